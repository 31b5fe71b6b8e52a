"""A table's rows as items, from CSV as people and spreadsheets really save it."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from itertools import dropwhile, islice
from operator import itemgetter
from typing import Annotated

from cron.definition.declare import Declared, option
from cron.formats import SHAPED, Clues, Document, FilterError, Format, Table
from cron.formats.binary import describe_binary
from cron.formats.charset import decode_body
from cron.formats.rows import SAMPLE_ROWS, Row, records
from cron.formats.totals import totals_among
from cron.records.item import Item
from cron.support.text import one_line, with_lf
from cron.support.units import KIB, MIB

_SEPARATORS = "\t;,|"
_ONE_COLUMN = "\x1f"
# Of single lines above the table, for each of its rows.
_MOST_TITLES = 3
# Excel's own hint, and the comments that data portals put first.
_PREAMBLE = re.compile(r'(?:\s*"?sep=(.)"?[,;]*\n|\s*#[ #][^\n]*[^\n,;\t|]\n(?=#|\n))*', re.I)
_END = "\0end"
_START = 4000  # characters


class Csv(Format):
    class Options(Declared, frozen=True, kw_only=True):
        monitor_csv: Annotated[bool, option("filter", "read a table's rows as items")] = False

    KIND, TITLE, WHOLE = "csv", "The table's rows", {"monitor_csv": True}
    HAS_ITEMS = MAY_BE_EMPTY = True
    FOR_LESS = "Watch an export with fewer rows or columns, or the file without {--monitor-csv}"
    BORROWS = ("monitor_field",)

    @classmethod
    def fit(cls, clues: Clues) -> float:
        is_labelled = "csv" in clues.label or "tab-separated" in clues.label
        is_called_so = is_labelled or clues.path.endswith((".csv", ".tsv"))
        return SHAPED if is_called_so or _is_table(clues.text[:_START]) else 0

    def table(self, document: Document) -> Table:
        text, hinted = _text(document)
        if (found := records(_rows(text, hinted or _separator(text)), self)) is None:
            raise FilterError.of("{--monitor-csv} needs a header row, but the file is empty.")
        items = [*map(Item, found)]
        return Table(items, totals=totals_among(items))


def _is_table(start: str) -> bool:
    """Lines with the same number of one separator, below a header that has no values in it."""
    whole = start.splitlines()[: -1 if len(start) == _START else None]
    lines = [re.sub(r'"[^"]*"', "x", line) for line in whole if line.strip()]
    for separator in ",;\t" if len(lines) > 2 and not start.startswith("{") else "":
        width, names = lines[0].count(separator), lines[0].split(separator)
        is_header = all(re.match(r"\s*(?:[^\W\d]|$)", name) and len(name) < 60 for name in names)
        alike = sum(line.count(separator) == width for line in lines)
        if width and is_header and alike >= 0.9 * len(lines):
            return True
    return False


def _text(document: Document) -> tuple[str, str | None]:
    """The table's text, and its separator if it names one."""
    if describe_binary(document.raw, document.content_type):
        raise FilterError.of(
            "{--monitor-csv} needs text, but this is a binary file. {--monitor-sheet} reads a "
            "workbook."
        )
    text = with_lf(decode_body(document.raw, document.content_type)).replace("\xa0", " ")
    if re.match(r'\s*(?:<(?:!doctype|html|head|body|\?xml)\b|\{\s*"|\[\s*\{)', text, re.I):
        raise FilterError.of(
            "{--monitor-csv} needs a table, but the body starts {!r}. Point the monitor at the "
            "file itself.",
            one_line(text, 60),
        )
    preamble = _PREAMBLE.match(text[: 64 * KIB])
    return (text[preamble.end() :], preamble[1]) if preamble else (text, None)


def _reader(text: str, separator: str, *, strict: bool = False) -> Iterator[Row]:
    csv.field_size_limit(33 * MIB)
    # StringIO would copy it at four bytes a character.
    lines = map(itemgetter(0), re.finditer(r"[^\n]*\n|[^\n]+", text))
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _cells(text: str, separator: str) -> Iterator[Row]:
    """Tab-separated text has no quoting, but spreadsheets quote it all the same."""
    if separator == "\t" and '"' in text and _has_bare_quotes(text):
        return (line.split("\t") for line in f"{text}\n{_END}".split("\n"))
    return _reader(f"{text}\n{_END}", separator)


def _has_bare_quotes(text: str) -> bool:
    """Whether its lines are even rows, which quoting would run together or cannot explain."""
    lines = list(dropwhile(lambda line: "\t" not in line, filter(None, text.split("\n"))))
    if len({line.count("\t") for line in lines}) != 1:
        return False
    try:
        widths = list(map(len, _reader("\n".join(lines), "\t", strict=True)))
    except csv.Error:
        return True
    return len(widths) != len(lines) or len(set(widths)) != 1


def _rows(text: str, separator: str) -> Iterator[tuple[Row, int]]:
    """Each that has anything, less the empty cells at its end, and its width with those."""
    has_nul = "\0" in text
    for cells in _cells(text, separator):
        row = [c.strip().rstrip("\0") for c in cells] if has_nul else [*map(str.strip, cells)]
        while row and not row[-1]:
            row.pop()
        if row and row[-1].endswith(_END):
            if row != [_END]:
                raise FilterError(
                    f"A quote is never closed in the row that starts {one_line(row[0], 40)!r}, so "
                    "the rest would read as one cell. The file is cut short or damaged."
                )
        elif row:
            yield row, len(cells)


def _separator(text: str) -> str:
    """The one that splits most of the first rows alike, and then into most cells."""
    fits = {each: _fit(text, each) for each in _SEPARATORS}
    best = max(fits, key=fits.__getitem__)
    return best if fits[best][0] else _ONE_COLUMN


def _fit(text: str, separator: str) -> tuple[int, int]:
    rows = _reader(text[: 256 * KIB], separator)
    sizes = [len(row) for row in islice(filter(any, rows), SAMPLE_ROWS)]
    table = list(dropwhile(lambda size: size == 1, sizes))
    widths = Counter(size for size in table if size > 1)
    # In a single column, a cell here and there has a comma.
    if widths.total() * 2 <= len(table) or widths.total() * _MOST_TITLES < len(sizes):
        return 0, 0
    return max((count, width) for width, count in widths.items())
