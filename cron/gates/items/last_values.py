"""A condition on `old` looks across a gap: a price of 1299, then none, then 999 has fallen."""

from msgspec import Struct

from cron.gates.items.condition import Condition
from cron.gates.items.fields import field_of
from cron.records.item import Fields, Item, ItemRow


class LastValues(Struct, frozen=True):
    """The last values of the fields that have none now, and of those that have one again."""

    missing: Fields
    back: Fields


def last_values(condition: Condition, before: ItemRow, item: Item) -> LastValues:
    found, kept = LastValues({}, {}), before.last_values or {}
    for name in condition.old_names:
        last = kept[name] if name in kept else field_of(before.item, name)
        if not condition.can_use(name, field_of(item, name)):
            if condition.can_use(name, last):
                found.missing[name] = last
        elif name in kept:
            found.back[name] = last
    return found
