"""Fields that changed in the same way in many items, as when a source changes its schema."""

from collections import defaultdict
from collections.abc import Hashable, Sequence

from cron.monitor.fields import as_text
from cron.monitor.likeness import plain
from cron.monitor.text.align import common_ends
from cron.records.item import FieldChange

_OF_FORM = ("type", "renamed", "link")


def changed_alike(
    changes: Sequence[Sequence[FieldChange]], count: int = 0, *, of_form_only: bool = False
) -> dict[str, list[FieldChange]]:
    """Each such field with its changes. `changes` has those of each item, of `count` in all.

    A change of form says nothing of any one item, so it need not have come to them all.
    """
    ways: dict[str, dict[Hashable, list[FieldChange]]] = defaultdict(lambda: defaultdict(list))
    for fields in changes:
        gone = {plain(f.old) for f in fields if f.new is None}
        come = {plain(f.new) for f in fields if f.old is None}
        for field in fields:
            ways[field.name][_way(field, gone & come)].append(field)
    alike = {}
    for name, found in ways.items():
        way, *others = found
        is_of_form = isinstance(way, tuple) and way[0] in _OF_FORM
        if not others and (is_of_form or (not of_form_only and len(found[way]) >= count)):
            alike[name] = found[way]
    return alike


def _way(field: FieldChange, renamed: set[str]) -> tuple[str, ...]:
    old, new = field.old, field.new
    if None in (old, new) and plain(new if old is None else old) in renamed:
        return ("renamed",)
    if new is None:
        return ("gone",)
    if old is not None and plain(old) == plain(new):
        return ("type",)
    if isinstance(old, str) and isinstance(new, str) and "://" in old and "://" in new:
        head, tail = common_ends(old, new)
        return "link", old[head : len(old) - tail], new[head : len(new) - tail]
    return "value", as_text(old), as_text(new)
