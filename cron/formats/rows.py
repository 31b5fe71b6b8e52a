"""From a table's rows to its records: past any title, and named by the header."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice, zip_longest
from operator import itemgetter
from typing import Any

from cron.formats import FilterError, Format
from cron.formats.renames import renamed, split_rules
from cron.records.item import MAX_ITEMS, Fields
from cron.support.memory.sharing import sharer

MAX_COLUMNS = 1000
MAX_CELLS = 5_000_000
SAMPLE_ROWS = 100

_DIGITS = re.compile(r"\d+")

Row = list[str]


def records(rows: Iterator[tuple[list[Any], int]], format: Format) -> list[Fields] | None:
    """Each row comes less the empty cells at its end, and with its width as it was written.

    None if there is not even a header. Raises FilterError.
    """
    top = []
    for row, written in islice(rows, SAMPLE_ROWS):
        _check_size(len(row), 1)  # A few rows of millions of cells would not fit in memory.
        top.append((row, written))
    if not top:
        return None
    texts = [[*map(str, row)] for row, _ in top]
    start = _title_rows(texts, [written for _, written in top])
    header = [] if _is_data(texts[start], texts[start + 1 :]) else texts[start]
    names, blanks, found = (
        _names(header, MAX_COLUMNS),
        [""] * len(header),
        list[Fields](),
    )
    named = set(names[: len(header)]) - {f"column {n}" for n in range(1, len(header) + 1)}
    width, is_all_named = len(header), len(named) == len(header)
    new_names = split_rules(format.given.get("monitor_field", ()))[0]
    shared = sharer()
    for row in map(itemgetter(0), chain(top[start + bool(header) :], rows)):
        record = dict(zip(names, row + blanks[len(row) :], strict=False))
        if len(row) > len(header) or not is_all_named:
            # A column with no name is a field only of the rows that fill it.
            record = {name: cell for name, cell in record.items() if cell != "" or name in named}
            width = max(width, len(row))
        found.append(shared(format.filters.blank_values(renamed(record, new_names))))
        if len(found) > MAX_ITEMS:
            raise FilterError(
                f"The table has more than {MAX_ITEMS:,} rows. Watch a smaller export."
            )
        _check_size(width, len(found))
    return found


def _check_size(width: int, rows: int) -> None:
    if width > MAX_COLUMNS or width * rows > MAX_CELLS:
        raise FilterError(
            f"The table has more than {MAX_COLUMNS:,} columns or {MAX_CELLS:,} cells. "
            "Watch a smaller export."
        )


def _title_rows(rows: list[Row], written: list[int]) -> int:
    """A title, or a note such as the export's date, is narrower than the table under it."""
    widths = Counter(map(len, rows))
    usual = max(widths, key=lambda width: (widths[width] * (width > 1), width), default=0)

    def has_figure(some: list[Row]) -> bool:
        return any(_is_figure(cell) for row in some for cell in row)

    def is_title(n: int, row: Row) -> bool:
        filled = [cell for cell in row if cell]
        if len(row) >= usual:
            return len(filled) == 1 and usual > 2
        is_note = row[0].startswith("#") or row[0].endswith(":") or has_figure([row])
        is_short = len(filled) == 1 or len(filled) * 2 < usual
        # A header may end in empty cells. It is a title only above a header that stands out.
        is_above_names = not has_figure(rows[n + 1 : n + 2])
        stands_out = written[n] < usual or has_figure(rows[n + 2 : n + 3])
        return is_note or is_short or (is_above_names and stands_out)

    return next((n for n, row in enumerate(rows) if not is_title(n, row)), 0)


def _is_data(first: Row, below: list[Row]) -> bool:
    """Whether there is no header: each column of figures starts with one, written like the rest."""
    if all(map(_is_figure, filter(None, first))):
        return True
    tops = {}
    for number, (top, *cells) in enumerate(zip_longest(first, *below, fillvalue="")):
        if (filled := [*filter(None, cells)]) and all(map(_is_figure, filled)):
            if _DIGITS.sub("0", top) not in {_DIGITS.sub("0", cell) for cell in filled}:
                return False
            tops[number] = top
    # Years, weeks or sizes may name the columns beside a label.
    figures = [*tops.values()]
    is_scale = len(figures) > 2 and figures == sorted(figures)
    return 0 in tops or not (is_scale or all(map(str.isdecimal, figures)))


def _is_figure(cell: str) -> bool:
    return bool(re.fullmatch(r"[-+$€£]?\d[\d\s.,:/TZ+%-]*", cell))


def _names(header: Row, width: int) -> list[str]:
    names: dict[str, None] = {}
    for number, cell in zip_longest(range(1, width + 1), header, fillvalue=""):
        name = " ".join(str(cell).split()) or f"column {number}"
        while name in names:
            name = f"{name} {number}"
        names[name] = None
    return list(names)
