"""A field that some items have under another name, as when only a list's new rows are redesigned.

An item that merely lacks the field, or says "Sold out" in its place, is no sign of that.
"""

import re
from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from cron.formats import Parts
from cron.monitor.fields import MISSING, as_text, field_of, flattened, is_among, is_empty
from cron.monitor.operators import Scope
from cron.monitor.rules import Rules
from cron.records.item import Column, Item
from cron.support.text import one_line
from cron.values.readable import is_time

_FIGURE = re.compile(r"\d+(?:[.,' ]\d+)*")
_UNIT = re.compile(r"[^\W\d]+|[^\w\s.,:-]")
# Fewer rows than this may all have an optional field by chance, or all lack it.
_MANY_ROWS = 5


def is_in_every_row(cells: list[Any]) -> bool:
    return len(cells) >= _MANY_ROWS and MISSING not in cells


def sign_of_new_name(
    rules: Rules,
    name: str,
    items: Sequence[Item],
    cells: list[Any],
    parts: Parts,
    columns: dict[str, Column],
) -> str | None:
    """A sample of an item that shows it. `cells` are the field's values, one for each item."""
    lacking = [item for item, cell in zip(items, cells, strict=True) if cell is MISSING]
    # A value that has become an object is there under a longer name.
    nested = [item for item, cell in zip(items, cells, strict=True) if type(cell) is dict]
    if not (lacking or parts or (nested and rules.reads(name))):
        return None
    parts = parts or [(item, dict(flattened(item.fields))) for item in items]
    if not (having := [own for item, own in parts if _has(item, name)]):
        return None
    usual = {part for own in having for part in own}
    shapes = {_shape(cell) for cell in cells if not is_empty(cell)}
    others = columns.keys() - {name}
    for item, own in parts:
        is_null = field_of(item, name) in (None, "", [], {}) and not rules.spec.monitor_field
        if is_null or _has(item, name):
            continue
        taken = item.fields.values() if rules.spec.monitor_field else ()
        for part, value in own.items():
            if part in usual or is_empty(value) or value in taken or is_among(part, others):
                continue
            if "number" in rules.reads(name):
                is_like = _is_amount(value, shapes) and not is_time(part, value)
            else:
                is_like = _shape(value) in shapes or _would_match(rules, name, item, value, columns)
            if is_like:
                return one_line(f"{part}: {as_text(value)}", 100)
    lists = {item.list for item, cell in zip(items, cells, strict=True) if cell is not MISSING}
    lacking = [item for item in lacking if item.list in lists]
    is_odd = columns[name].was_in_every_row and len(lacking) >= _MANY_ROWS
    return one_line(as_text(lacking[0].fields), 200) if is_odd else None


def _has(item: Item, name: str) -> bool:
    return not is_empty(value := field_of(item, name)) and type(value) is not dict


def _shape(value: Any) -> str:
    return "yes or no" if type(value) is bool else _FIGURE.sub("0", as_text(value)).casefold()


def _is_amount(value: Any, shapes: set[str]) -> bool:
    """A number that is written as the column's are, or has a sign or a unit of theirs."""
    units = set(_UNIT.findall(shape := _shape(value)))
    is_alike = shape in shapes or any(not units.isdisjoint(_UNIT.findall(each)) for each in shapes)
    return "0" in shape and is_alike


def _would_match(
    rules: Rules, name: str, item: Item, value: Any, columns: dict[str, Column]
) -> bool:
    if not rules.when or rules.reads(name) <= {"switch"}:
        return False
    mended = replace(item, fields=item.fields | {name: as_text(value)})
    scopes = (Scope(each, rules.now, rules.zone, columns) for each in (item, mended))
    was, now = map(rules.when.test, scopes)
    return bool(now and not was)
