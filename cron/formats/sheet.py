"""A workbook's rows as items: xlsx, xlsm, xlsb, xls and ods."""

import io
import json
import sys
from pathlib import Path
from typing import Annotated, Any

import msgspec

from cron.definition.declare import Declared, Text, option
from cron.formats import SIGNED, Clues, Document, FilterError, Format, Table
from cron.formats.charset import decode_body
from cron.formats.rows import records
from cron.formats.totals import totals_among
from cron.records.item import Item
from cron.support.errors import did_you_mean
from cron.support.notice import Notice
from cron.support.text import one_line
from cron.support.units import MIB

MAX_UNPACKED, MAX_MEMORY, MAX_SECONDS = 256 * MIB, 1024 * MIB, 20
# No sheet's name can hold it.
EVERY_SHEET = "*"
# Marks a body that is a workbook's cells, already taken out.
CELLS_TYPE = "text/x-wakegate-sheet"

Sheets = dict[str, list[list[Any]]]
_READER = str(Path(__file__).with_name("sheet_reader.py"))
_ZIP, _OLE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_MARKS = {
    _ZIP: (b"xl/worksheets/", b"opendocument.spreadsheet"),
    _OLE: ("Workbook".encode("utf-16-le"), "Book\0".encode("utf-16-le")),
}
_ENDINGS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


class Sheet(Format):
    class Options(Declared, frozen=True, kw_only=True):
        monitor_sheet: Annotated[
            Text | None,
            option(
                "filter",
                "read a workbook's rows as items, from this sheet or from all",
                "NAME",
                bare=EVERY_SHEET,
            ),
        ] = None

    options: Options
    KIND, TITLE, WHOLE = "workbook", "The workbook's rows", {"monitor_sheet": EVERY_SHEET}
    HAS_ITEMS = MAY_BE_EMPTY = HIDES_TEXT = True
    FOR_LESS = (
        "Look for a stray cell far from the table, name one sheet with {--monitor-sheet}, or watch "
        "an export with fewer rows or columns"
    )
    BORROWS = ("monitor_field",)
    EXTRA = ("python_calamine", "sheet")

    @classmethod
    def fit(cls, clues: Clues) -> float:
        marks = _MARKS.get(clues.raw[:4], ())
        is_called_so = bool(marks) and clues.path.endswith(_ENDINGS)
        return SIGNED * (is_called_so or any(mark in clues.raw for mark in marks))

    def table(self, document: Document) -> Table:
        """Of several sheets that have anything, each is a list."""
        sheets = {name: rows for name, rows in self._sheets(document).items() if rows}
        items, totals = list[Item](), list[Item]()
        for name, rows in sheets.items():
            width, listed = max(map(len, rows)), name * (len(sheets) > 1)
            rows.reverse()  # Each is let go once it is a record.
            found = records(((rows.pop(), width) for _ in range(len(rows))), self) or ()
            own = [Item(each, listed) for each in found]
            items += own
            totals += totals_among(own)
        return Table(items, totals=tuple(totals))

    def opened(self, document: Document) -> Document:
        cells = json.dumps(self._sheets(document), ensure_ascii=False)
        return Document(cells.encode(errors="replace"), CELLS_TYPE)

    def _sheets(self, document: Document) -> Sheets:
        if document.content_type != CELLS_TYPE:
            _check(document)
            return _read(document.raw, (self.options.monitor_sheet or "").strip(EVERY_SHEET))
        try:
            return msgspec.json.decode(document.raw, type=Sheets)
        except (ValueError, RecursionError) as error:
            raise _unreadable(str(error)) from None


def _unreadable(why: str) -> FilterError:
    return FilterError(f"The workbook cannot be read: {one_line(why, 200).rstrip('.')}.")


def _check(document: Document) -> None:
    import zipfile

    if not document.raw.startswith((_ZIP, _OLE)):
        start = one_line(decode_body(document.raw[:200], document.content_type), 60)
        raise FilterError.of(
            "{--monitor-sheet} needs an xlsx, xls or ods file, but the body starts {!r}. Point "
            "the monitor at the file itself. A table that is text needs {--monitor-csv}, and one "
            "in HTML {--monitor-css} tr {--monitor-items}.",
            start,
        )
    if document.raw.startswith(_ZIP):
        try:
            parts = zipfile.ZipFile(io.BytesIO(document.raw)).infolist()
        except (zipfile.BadZipFile, ValueError, NotImplementedError):
            raise _unreadable("it is cut short or damaged") from None
        if sum(part.file_size for part in parts) > MAX_UNPACKED:
            raise FilterError(
                f"The workbook unpacks to more than {MAX_UNPACKED // MIB} MiB. Watch a smaller one."
            )


def _read(raw: bytes, name: str) -> Sheets:
    import subprocess

    # -P keeps this folder off the import path, where its json.py would hide Python's.
    command = [sys.executable, "-P", _READER, str(MAX_MEMORY), str(MAX_SECONDS), name]
    try:
        done = subprocess.run(
            command, input=raw, capture_output=True, check=True, timeout=10 * MAX_SECONDS
        )
    except subprocess.SubprocessError:
        raise FilterError.of(
            "The workbook takes too much memory, or more than {} s, to read. {}.",
            MAX_SECONDS,
            Notice(Sheet.FOR_LESS),
        ) from None
    except (OSError, ValueError) as error:
        raise _unreadable(f"its reader did not start ({error})") from None
    answer = json.loads(done.stdout)
    if "names" in answer:
        known = one_line(", ".join(answer["names"]), 500)
        raise FilterError(
            f"The workbook has no sheet '{name}'.{did_you_mean(name, answer['names'])} Its sheets "
            f"are: {known}."
        )
    if "error" in answer:
        raise _unreadable(answer["error"])
    return {name: [*map(json.loads, rows)] for name, rows in answer["sheets"].items()}
