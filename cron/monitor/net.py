"""Summing up an item's changes while --settle waits. Those that are undone vanish."""

from collections.abc import Iterable

from msgspec.structs import replace

from cron.monitor.rules import Rules
from cron.records.item import FieldChange, ItemChange


def net_changes(
    rules: Rules, waiting: Iterable[ItemChange], later: Iterable[ItemChange]
) -> list[ItemChange]:
    """`later` has the hidden changes too, since one of those can undo what is waiting."""
    net = {change.number: change for change in waiting}
    for change in later:
        earlier = net.get(change.number)
        summed = _summed(rules, earlier, change) if earlier else None if change.hidden else change
        if summed:
            net[change.number] = summed
        else:
            net.pop(change.number, None)
    return list(net.values())


def _summed(rules: Rules, earlier: ItemChange, later: ItemChange) -> ItemChange | None:
    if later.kind == "removed":
        # Where leaving is no news, what arrived stays news even though it has left again.
        return earlier if later.hidden else None if earlier.kind == "added" else later
    if earlier.kind == "removed":
        if later.kind == "changed" or later.hidden == "condition":
            return earlier
        if rules.when or "changed" not in rules.on:
            return None
    elif later.kind == "added":
        return earlier
    fields = {field.name: field for field in earlier.fields}
    for field in later.fields:
        old = fields[field.name].old if field.name in fields else field.old
        fields[field.name] = FieldChange(field.name, old, field.new, field.hidden)
    if earlier.kind == "added":
        return replace(later, kind="added", fields=tuple(fields.values()), hidden=None)
    moved = tuple(field for field in fields.values() if field.old != field.new)
    is_news = any(not field.hidden for field in moved)
    return replace(later, kind="changed", fields=moved, hidden=None) if is_news else None
