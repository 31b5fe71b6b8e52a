"""A table's row of totals, known by its figures being the sums of their columns."""

import math
import re
from collections.abc import Iterator, Sequence
from typing import Any

from msgspec.structs import replace

from cron import values
from cron.formats import Table
from cron.records.item import Fields, Item
from cron.support.text import one_line
from cron.values.numeric import BARE, DEBIT

# Notes may stand below it.
_LAST_ROWS, _SAMPLE = 5, 50
# A row is taken for one if the odds are this much against its being the sum by chance. They are
# the size of its sums, times these for each further row that it adds up, and for an unlike shape.
_LEAST_ODDS, _EACH_ROW, _UNLIKE = 200, 5, 8
# Cents that are shown rounded need not add up.
_ROUNDING = 0.011


def totals_among(items: Sequence[Item]) -> tuple[Item, ...]:
    """The last row that has figures, or else the first, if it adds up the others."""
    rows = [item.fields for item in items]
    ends = (at for at in range(len(rows))[: -_LAST_ROWS - 1 : -1] if _figures(rows[at]))
    if (end := next(ends, 0)) < 2:
        return ()
    if _adds_up(rows[end], rows[:end]):
        return (items[end],)
    return (items[0],) if _adds_up(rows[0], rows[1 : end + 1]) else ()


def label_of(item: Item) -> str:
    """What a row of totals is known by while its figures change."""
    words = (str(cell) for cell in item.fields.values() if cell and not _is_figure(cell))
    return one_line(next(words, "(no name)"), 100)


def less_totals(table: Table, labels: Sequence[str], when: str | None) -> Table:
    """Without those that have one of the labels, unless the condition asks for them by name."""
    named = [text.casefold() for _, text in re.findall(r"""(['"])(.+?)\1""", when or "")]
    for total in table.totals:
        label = label_of(total)
        if label in labels and not any(text in label.casefold() for text in named):
            hint = (
                f"The row '{label}' adds up the others, so it is no item. To watch it, quote that "
                "name in --when."
            )
            items = [item for item in table.items if item.fields is not total.fields]
            table = replace(table, items=items, hints=(*table.hints, hint))
    return table


def _is_figure(cell: Any) -> bool:
    if isinstance(cell, str):
        return len(cell) < 40 and bool(BARE.fullmatch(cell) or DEBIT.fullmatch(cell))
    return type(cell) in (int, float)


def _figures(row: Fields) -> list[str]:
    return [name for name, cell in row.items() if _is_figure(cell)]


def _adds_up(row: Fields, others: list[Fields]) -> bool:
    """Its other figures may be averages or rates. But a row with an id of its own is an item."""
    sample, figures = others[:_SAMPLE], [n for n in _figures(row) if values.number(row[n])]
    sums = {name: parts for name in figures for parts in _parts(row[name], name, others)}
    is_unlike = any(
        all(_is_figure(each.get(name)) for each in sample)
        if row.get(name)
        else all(each.get(name) for each in sample)
        for name in others[0].keys() - _figures(row)
    )
    has_id = bool(figures) and figures[0] == next(iter(row)) and figures[0] not in sums
    if has_id or 2 * len(sums) + is_unlike <= len(figures):
        return False
    # Round figures, and columns that are multiples of one another, say little.
    shapes = {
        tuple(n // unit for n in parts) for parts in sums.values() if (unit := math.gcd(*parts))
    }
    odds = math.prod(abs(sum(shape)) for shape in shapes) * (_UNLIKE if is_unlike else 1)
    rows = max(map(len, shapes), default=2)
    # One figure that is the sum of two may as well be a bundle's price.
    is_telling = rows > 2 or len(shapes) > 1 or is_unlike
    return is_telling and bool(odds * _EACH_ROW ** min(rows - 2, 3) >= _LEAST_ODDS)


def _parts(cell: Any, name: str, others: list[Fields]) -> Iterator[list[int]]:
    """The column's values in hundredths, if several make up this one."""
    sample = [row.get(name) for row in others[:_SAMPLE]]
    notation = values.learn([cell, *sample])

    def read(cell: Any) -> float:
        return (values.number(cell, notation) or 0) if _is_figure(cell) else 0

    total, first = read(cell), [*map(read, sample)]
    # This spares adding up nearly every long column.
    if min(first) * max(first) >= 0 and abs(sum(first)) > abs(total) + _ROUNDING:
        return
    parts = [part for row in others if (part := read(row.get(name)))]
    if len(parts) > 1 and abs(sum(parts) - total) < min(_ROUNDING, abs(total) / 1000):
        yield [round(100 * part) for part in parts]
