"""A field that some items have under another name, as when only a list's new rows are redesigned.

An item that merely lacks the field, or says "Sold out" in its place, is no sign of that.
"""

import re
from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from cron.formats import Parts
from cron.monitor.fields import MISSING, as_text, field_of, flattened, is_among, is_empty
from cron.monitor.keys import is_name
from cron.monitor.operators import Scope
from cron.monitor.rules import Rules
from cron.records.item import Column, Item
from cron.support.text import one_line

_FIGURE = re.compile(r"\d+(?:[.,' ]\d+)*")
# With nothing in its place, fewer gaps than this may be nulls that the source leaves out.
_MANY_GAPS = 5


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
        if _has(item, name) or (field_of(item, name) is None and not rules.spec.monitor_field):
            continue
        taken = item.fields.values() if rules.spec.monitor_field else ()
        for part, value in own.items():
            if part in usual or is_empty(value) or value in taken or is_among(part, others):
                continue
            if _shape(value) in shapes or _would_match(rules, name, item, value, columns):
                return one_line(f"{part}: {as_text(value)}", 100)
    lists = {item.list for item, cell in zip(items, cells, strict=True) if cell is not MISSING}
    lacking = [item for item in lacking if item.list in lists]
    return one_line(as_text(lacking[0].fields), 200) if len(lacking) >= _MANY_GAPS else None


def _has(item: Item, name: str) -> bool:
    return (value := field_of(item, name)) not in (None, MISSING) and type(value) is not dict


def _shape(value: Any) -> str:
    return "yes or no" if type(value) is bool else _FIGURE.sub("0", as_text(value)).casefold()


def _would_match(
    rules: Rules, name: str, item: Item, value: Any, columns: dict[str, Column]
) -> bool:
    ways = rules.reads(name)
    is_no_number = "number" in ways and (type(value) is bool or is_name(value))
    if not (rules.when and ways) or "switch" in ways or is_no_number:
        return False
    mended = replace(item, fields=item.fields | {name: as_text(value)})
    was, now = (rules.when.test(Scope(each, 0, rules.zone, columns)) for each in (item, mended))
    return bool(now and not was)
