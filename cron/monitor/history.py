"""What is kept of a tick's changes: a count of every kind, and a bounded sample of the changes."""

from collections import Counter
from collections.abc import Iterable, Sequence
from heapq import nsmallest

from msgspec.structs import replace

from cron.monitor.differences import unlike_entries
from cron.monitor.fields import shortened
from cron.monitor.text.excerpt import excerpts
from cron.records.item import OTHER_FIELDS, ChangeCount, ChangeKind, FieldChange, Hidden, ItemChange

MAX_NEWS_KEPT = 1000
MAX_HIDDEN_KEPT = 500
_MAX_FIELDS_KEPT = 50
_LONGEST_VALUE = 500
_MAX_KINDS = 100


def count_changes(changes: Iterable[ItemChange]) -> tuple[ChangeCount, ...]:
    """The commonest first. Each field of a changed item counts."""
    counts: Counter[tuple[ChangeKind, str, Hidden | None]] = Counter()
    for change in changes:
        if change.kind != "changed":
            counts[change.kind, "", change.hidden] += 1
        for field in change.fields if change.kind == "changed" else ():
            counts["changed", field.name, field.hidden or change.hidden] += 1
    for (kind, name, hidden), count in counts.most_common()[_MAX_KINDS:]:
        if name:
            del counts[kind, name, hidden]
            counts[kind, OTHER_FIELDS, hidden] += count
    return tuple(ChangeCount(*kind, count) for kind, count in counts.most_common())


def sample_changes(changes: Sequence[ItemChange]) -> tuple[ItemChange, ...]:
    """Where not all can be kept, changes of the rarest fields are, so that noise hides no other."""
    news, hidden = ([c for c in changes if bool(c.hidden) == wanted] for wanted in (False, True))
    hidden.sort(key=lambda change: change.kind == "changed")
    return tuple(map(_brief, (*_rarest(news, MAX_NEWS_KEPT), *_rarest(hidden, MAX_HIDDEN_KEPT))))


def _rarest(changes: list[ItemChange], most: int) -> list[ItemChange]:
    if len(changes) <= most:
        return changes
    counts = Counter(name for change in changes for name in change.topics)
    return nsmallest(most, changes, lambda c: min(map(counts.__getitem__, c.topics), default=0))


def _brief(change: ItemChange) -> ItemChange:
    return replace(change, fields=tuple(map(_narrowed, change.fields[:_MAX_FIELDS_KEPT])))


def _narrowed(field: FieldChange) -> FieldChange:
    """What is kept of long values is where they differ."""
    old, new = field.old, field.new
    if all(shortened(side, _LONGEST_VALUE) is side for side in (old, new)):
        return field
    if isinstance(old, str) and isinstance(new, str):
        old, new = excerpts(old, new)
    old, new = (shortened(side, 4 * _LONGEST_VALUE) for side in unlike_entries(old, new))
    if None in (old, new) or field.hidden:
        old, new = shortened(old, _LONGEST_VALUE), shortened(new, _LONGEST_VALUE)
    return replace(field, old=old, new=new)
