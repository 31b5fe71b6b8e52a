"""Matching each item that differs to its stored row. Items with equal keys are never merged."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Sequence

from msgspec import Struct

from cron.gates.items.scan import Scan, digest_of
from cron.records.item import Item, ItemRow

Fresh = tuple[int, Item]


class Pairing(Struct, frozen=True):
    """`seen` has each fresh item, after its row if it has one. `left` are the rows that went.

    `shared` are the keys that several items in the source have.
    """

    seen: list[tuple[ItemRow | None, Fresh]]
    left: list[ItemRow]
    shared: list[str]


def pair(scan: Scan, rows: Sequence[ItemRow], *, is_feed: bool) -> Pairing:
    """`rows` are at least those of `scan.query`."""
    missing, free, staying = dict(scan.missing), [], []
    # Of identical rows the newest goes first, and the latest to have gone is the first back.
    for row in sorted(
        rows, key=lambda row: (row.left_at is not None, -(row.left_at or row.number))
    ):
        if row.left_at is not None:
            free.append(row)
        elif missing.get(row.digest):
            missing[row.digest] -= 1
            free.append(row)
        else:
            staying.append(row)
    now = _repeated([*(row.item for row in staying), *(item for _, item in scan.fresh)])
    shared = now | _repeated([row.item for row in (*staying, *free)])
    matcher = _Matcher(free, scan.fresh)
    matcher.match(lambda digest, item: (digest, item.key))
    if is_feed:  # Under a new guid, an entry with the same link, words and date.
        matcher.match(lambda _, i: digest_of(i) if i.link or i.fields.get("published") else None)
    matcher.match(lambda _, item: item.identity if item.identity not in shared else None)
    matcher.match(lambda _, item: (item.identity, item.title, item.link, _words(item, is_feed)))
    matcher.match(lambda _, item: (item.identity, item.title, _words(item, is_feed)))
    left = [row for row in matcher.free if row.left_at is None]
    seen = [(matcher.found.get(index), fresh) for index, fresh in enumerate(scan.fresh)]
    return Pairing(seen, left[::-1], sorted(key for _, _, key in now))


def _words(item: Item, is_feed: bool) -> object:
    return item.fields.get("summary") if is_feed else None


def _repeated(items: list[Item]) -> set[tuple[str, str, str]]:
    return {each for each, n in Counter(item.identity for item in items).items() if n > 1}


class _Matcher:
    """Pairs fresh items with free rows, by one likeness after another."""

    def __init__(self, free: list[ItemRow], fresh: list[Fresh]) -> None:
        self.free, self._fresh = free, fresh
        self.found: dict[int, ItemRow] = {}

    def match(self, likeness: Callable[[int, Item], Hashable | None]) -> None:
        if not self.free or len(self.found) == len(self._fresh):
            return
        alike: dict[Hashable, list[ItemRow]] = defaultdict(list)
        for row in reversed(self.free):
            alike[likeness(row.digest, row.item)].append(row)
        alike.pop(None, None)
        for index, fresh in enumerate(self._fresh):
            if index not in self.found and (rows := alike.get(likeness(*fresh))):
                self.found[index] = rows.pop()
        taken = {row.number for row in self.found.values()}
        self.free = [row for row in self.free if row.number not in taken]
