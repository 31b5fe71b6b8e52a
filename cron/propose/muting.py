"""What could be muted, and what each mute would have hidden of a job's recent news."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from msgspec import Struct

from cron.definition.mutes import Mutes, item_mute
from cron.monitor.fields import is_among
from cron.records.item import ItemChange, is_content_key
from cron.store.tables.item_history import PastChange
from cron.support.text import one_line

_OFFERED = {"item": 10, "field": 10, "kind": 3}
_KINDS = {"added": "new items", "changed": "changed items", "removed": "removed items"}


class Offer(Struct, frozen=True):
    """`wakes` are the ticks that would have had no news left."""

    mute: str
    label: str
    changes: int
    wakes: int


def offers(about: Sequence[ItemChange], lately: Sequence[PastChange]) -> list[Offer]:
    """The mutes that would bear on these changes: items, fields and kinds, the commonest first."""
    counts: Counter[str] = Counter()
    labels: dict[str, str] = {}
    for change in about:
        for mute, label in _mutes_for(change):
            counts[mute] += 1
            labels.setdefault(mute, label)
    chosen = (
        [mute for mute, _ in counts.most_common() if mute.startswith(f"{what}:")][:most]
        for what, most in _OFFERED.items()
    )
    return [offer_for(mute, labels[mute], lately) for mutes in chosen for mute in mutes]


def _mutes_for(change: ItemChange) -> Iterator[tuple[str, str]]:
    name = change.title or ("this item" if is_content_key(change.key) else change.key)
    yield item_mute(change.key, change.list, change.origin), one_line(name, 60)
    for field in change.fields if change.kind == "changed" else ():
        if not field.hidden:
            yield f"field:{field.name}", label_of(f"field:{field.name}")
    yield f"kind:{change.kind}", _KINDS[change.kind]


def label_of(mute: str) -> str:
    what, _, name = mute.partition(":")
    if what == "kind":
        return _KINDS[name]
    return f"changes of {one_line(name, 60)}" if what == "field" else one_line(name, 60)


def offer_for(mute: str, label: str, lately: Sequence[PastChange]) -> Offer:
    """`lately` are changes that were news, or that only a mute hid."""
    mutes, by_run = Mutes.of([mute]), defaultdict(list)
    for past in lately:
        by_run[past.run_id].append(hides(mutes, past.change))
    return Offer(mute, label, sum(map(sum, by_run.values())), sum(map(all, by_run.values())))


def hides(mutes: Mutes, change: ItemChange) -> bool:
    if change.kind in mutes.kinds or mutes.has_item(change.key, change.list, change.origin):
        return True
    if not (mutes.fields and change.kind == "changed"):
        return False
    names = [field.name for field in change.fields if field.hidden != "unwatched"]
    told = [field.name for field in change.fields if not field.hidden] or names
    return bool(told) and all(is_among(name, mutes.fields) for name in told)
