"""An item's earlier values, for a condition on `old`, on `first`, or on a span of time."""

from collections.abc import Iterable

from msgspec.structs import replace

from cron import values
from cron.formats import FilterError
from cron.monitor.columns import Columns, can_read
from cron.monitor.fields import MISSING, field_of, value_at
from cron.monitor.rules import Rules
from cron.records.item import Column, FieldChange, Fields, Item, ItemRow, PastValues

MAX_PAST_VALUES = 100_000
_LONGEST_FIRST = 200


def with_earlier_values(
    rules: Rules,
    columns: Columns,
    before: ItemRow,
    row: ItemRow,
    moved: Iterable[FieldChange],
    lost: Iterable[str],
) -> ItemRow:
    """`row` with what it must remember of `before`. `lost` are the fields that no item has now."""
    needed = {*lost, *(name for each in rules.conditions for name in each.old_names)}
    last = {
        name: value
        for name in needed
        if not can_read(rules, name, field_of(row.item, name), columns.get(name))
        and can_read(rules, name, value := last_value(before, name), columns.get(name))
    }
    return replace(
        row,
        last_values=last or None,
        first_values=_first_values(rules, before, row.item, moved) or None,
        past_values=_past_values(rules, columns, before, row) or None,
    )


def last_value(row: ItemRow, name: str) -> object:
    """It looks across a gap: a price of 1299, then none, then 999 has fallen."""
    return (row.last_values or {}).get(name, field_of(row.item, name))


def _first_values(
    rules: Rules, before: ItemRow, item: Item, moved: Iterable[FieldChange]
) -> Fields:
    """Short ones are kept for any field, since a condition may come to ask for them."""
    known = before.first_values or {}
    firsts = {
        field.name: field.old
        for field in moved
        if isinstance(field.old, int | float | str) and len(str(field.old)) <= _LONGEST_FIRST
    }
    for name in (name for each in rules.conditions for name in each.first_names):
        if (old := field_of(before.item, name)) not in (None, MISSING, field_of(item, name)):
            firsts[name] = old if (first := value_at(known, name)) is MISSING else first
    return firsts | known


def _past_values(rules: Rules, columns: Columns, before: ItemRow, row: ItemRow) -> PastValues:
    past, now = {}, row.changed_at
    for name, seconds in rules.windows.items():
        notation = columns.get(name, Column()).notation
        old, new = (values.number(field_of(each.item, name), notation) for each in (before, row))
        # A clock that was set back leaves times in the future.
        kept = [(min(at, now), value) for at, value in (before.past_values or {}).get(name, ())]
        kept += [(before.left_at or now, old)] if old is not None and old != new else []
        past[name] = [each for each in kept if each[0] + seconds > now]
        if len(past[name]) > MAX_PAST_VALUES:
            raise FilterError(
                f"'{name}' has had over {MAX_PAST_VALUES:,} values in the time that --when looks "
                "back. Shorten that time, or look less often."
            )
    return past
