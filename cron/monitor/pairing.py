"""Matching each item that differs to its stored row. Items with equal keys are never merged."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from cron.monitor import likeness
from cron.monitor.fields import is_among
from cron.monitor.keys import Keys, is_named, key_fields, other_ids
from cron.monitor.rules import Rules
from cron.monitor.scan import Scan, digest_of
from cron.records.item import Item, ItemQuery, ItemRow, is_content_key
from cron.support.text import sha256

Fresh = tuple[int, Item]
# What an item, after its digest, has in common with its row.
Mark = Callable[[int, Item], Hashable | None]
# Fewer items than this may have the same content under new keys, and still be new.
_LEAST_REKEYED = 3


class Pairing(Struct, frozen=True):
    """`seen` has each fresh item, after its row if it has one. `left` are the rows that went.

    `stayed` are the rows that are there as they were, and `shared` the keys that several items in
    the source have. With `is_rekeyed`, most items were known by their content alone.
    """

    seen: list[tuple[ItemRow | None, Fresh]]
    left: list[ItemRow]
    stayed: list[ItemRow]
    shared: list[str]
    is_rekeyed: bool = False


def rows_needed(scan: Scan, now: float) -> ItemQuery:
    """A row that has left is stored under the digest of its content, as it may return rekeyed."""
    digests = {*scan.missing, *(each for d, item in scan.fresh for each in (d, digest_of(item)))}
    keys = {each for _, item in scan.fresh for each in (item.key, _short(item.key))}
    return ItemQuery(tuple(digests), tuple(keys), now)


def pair(rules: Rules, scan: Scan, rows: Sequence[ItemRow], *, is_edited: bool = False) -> Pairing:
    """`rows` are at least the `rows_needed`. After an edit, a likeness is enough."""
    missing, free, staying, apart = dict(scan.missing), [], [], []
    if rows and not is_edited:
        needed = rows_needed(scan, 0)
        digests, keys = set(needed.digests), set(needed.keys)
        apart = [row for row in rows if row.digest not in digests and row.item.key not in keys]
        rows = [row for row in rows if row.digest in digests or row.item.key in keys]
    # Of identical rows the newest goes first, and the latest to have gone is the first back.
    ordered = sorted(rows, key=lambda row: row.left_at or row.number, reverse=True)
    for row in (row for row in ordered if row.left_at is None):
        if missing.get(row.digest):
            missing[row.digest] -= 1
            free.append(row)
        else:
            staying.append(row)
    free += (row for row in ordered if row.left_at is not None)
    del missing, ordered
    now = _repeated([*(row.item for row in staying), *(item for _, item in scan.fresh)])
    shared = now | _repeated([row.item for row in (*staying, *free)])
    matcher = _Matcher(free, scan.fresh)
    matcher.match(lambda digest, item: digest ^ hash(item.key))
    matcher.match(lambda _, item: digest_of(item) if likeness.is_unmistakable(item) else None)
    # An owner who tests the key, or names it and hears of changes, follows the key itself.
    is_followed = any(is_among(name, rules.tested) for name in ("key", *key_fields(scan.keys)))
    if not (is_followed or (rules.id and ("changed" in rules.on or rules.is_event))):
        matcher.match_handed_on()
    matcher.match(lambda _, item: item.identity if item.identity not in shared else None)
    if shared:
        matcher.match(lambda _, i: (i.identity, i.title, i.link, _words(i, scan.keys)))
        matcher.match(lambda _, i: (i.identity, i.title, _words(i, scan.keys)))
    matcher.match_bare_keys()
    matcher.match(lambda _, item: _same_values(rules, item))
    if rules.clear_when or rules.spec.when_for:
        matcher.match(lambda _, item: _same_values(rules, item, rules.tested))
    is_rekeyed = matcher.match_rekeyed(rules, scan.keys, scan.count)
    if is_edited and not (staying or is_rekeyed):
        matcher.match_alike()
    left = [row for row in matcher.free if row.left_at is None]
    pairs = ((matcher.found.get(index), fresh) for index, fresh in enumerate(scan.fresh))
    seen = [(row, _under_its_key(row, fresh)) for row, fresh in pairs]
    staying += [row for row in apart if row.left_at is None]
    return Pairing(seen, left[::-1], staying, sorted(key for _, _, key in now), is_rekeyed)


def _short(key: str) -> str:
    """The key of a row that has nothing else, as format 1 stored a feed's old entries."""
    return "#" + sha256(key.encode(errors="replace"))[:12]


def _words(item: Item, keys: Keys) -> str:
    """Where a source gives all its items one key, its longest text tells them apart."""
    texts = (value for value in item.fields.values() if type(value) is str and value != item.link)
    return max(texts, key=len, default="") if keys.get(item.list) == ("key",) else ""


def _same_values(rules: Rules, item: Item, less: Sequence[str] = ()) -> Hashable | None:
    """With no key, an empty new column or a value's new type must not make an item new.

    Nor must the fields in `less`, which a condition follows over time.
    """
    if not is_content_key(item.key):
        return None
    named = ((n, likeness.plain(v)) for n, v in item.fields.items() if v not in (None, ""))
    kept = frozenset((n, v) for n, v in named if not (rules.hides_field(n) or is_among(n, less)))
    return (item.identity[:2], kept) if kept or not less else None


def _under_its_key(row: ItemRow | None, fresh: Fresh) -> Fresh:
    """A digest that stands for a key is kept, since a mute may name it."""
    digest, item = fresh
    is_kept = row and row.item.fields and is_content_key(row.item.key) and is_content_key(item.key)
    return (digest, replace(item, key=row.item.key)) if row and is_kept else fresh


def _repeated(items: list[Item]) -> set[tuple[str, str, str]]:
    keys = Counter(item.key for item in items)
    identities = Counter(item.identity for item in items if keys[item.key] > 1)
    return {each for each, n in identities.items() if n > 1}


class _Matcher:
    """Pairs fresh items with free rows, by one likeness after another."""

    def __init__(self, free: list[ItemRow], fresh: list[Fresh]) -> None:
        self.free, self._fresh = free, fresh
        self.found: dict[int, ItemRow] = {}

    def match(self, mark: Mark) -> None:
        self._take(self._alike(mark))

    def match_bare_keys(self) -> None:
        bare = {row.item.key: row for row in self.free if not row.item.fields}
        unpaired = (i for i in range(len(self._fresh) if bare else 0) if i not in self.found)
        keys = ((index, _short(self._fresh[index][1].key)) for index in unpaired)
        self._take({index: bare.pop(key) for index, key in keys if key in bare})

    def match_handed_on(self) -> None:
        """Keys that count the rows go to other items when one comes or goes."""
        if not self.free:
            return
        olds = {row.item.identity: row.item.title for row in reversed(self.free)}
        news = {item.identity: item.title for _, item in self._fresh}
        if all(olds.get(identity, title) == title for identity, title in news.items()):
            return

        def mark(_: int, item: Item) -> Hashable | None:
            is_kept = olds.get(item.identity) == news.get(item.identity)
            return None if is_kept or not is_named(item) else (*item.identity[:2], item.title)

        found = self._alike(mark)
        moves = ((row.item.identity, self._fresh[i][1].identity) for i, row in found.items())
        if any(old != new and (old in news or new in olds) for old, new in moves):
            self._take(found)

    def match_rekeyed(self, rules: Rules, keys: Keys, count: int) -> bool:
        """When most items have new keys and nothing else is new, as when links take a new form."""

        def mark(_: int, item: Item) -> Hashable | None:
            if likeness.is_dated(item.key) and item.key != item.link:
                return None  # Another day's row is another item.
            found = likeness.content(item, rules, keys.get(item.list, ()))
            rest = (found | {likeness.plain(item.title)}) - {item.link, item.key, ""}
            return (item.origin, rest) if rest else None

        def ids(_: int, item: Item) -> Hashable | None:
            return (
                (item.origin, *own) if (own := other_ids(item, keys.get(item.list, ()))) else None
            )

        unpaired = len(self._fresh) - len(self.found)
        if min(unpaired, len(self.free)) < _LEAST_REKEYED or 2 * unpaired < count:
            return False
        found, has_own_mark, has_own_id = self._alike(mark), self._own(mark), self._own(ids)
        olds, news = [row.item for row in found.values()], [self._fresh[i][1] for i in found]
        are_kin = likeness.share_own_word([old.key for old in olds], [new.key for new in news])
        for index, old, new, is_kin in zip([*found], olds, news, are_kin, strict=True):
            if likeness.is_renumbered(old.key, new.key):
                # The next run of the same checks has new ids, and nothing to show that it is old.
                has_date = any(map(likeness.is_dated, likeness.content(new, rules) - {new.key}))
                is_old = has_date or (new.link and new.link == old.link) or index in has_own_id
            else:  # What several items say is no sign of any one of them.
                is_old = index in has_own_mark or is_content_key(new.key)
            if not (is_old or is_kin):
                del found[index]
        if len(found) < _LEAST_REKEYED or 2 * len(found) < count:
            return False
        self._take(found)
        self._take({i: row for i, row in self._alike(ids).items() if i in has_own_id})
        return True

    def _own(self, mark: Mark) -> set[int]:
        """The fresh items whose mark no other has."""
        marks = [mark(*fresh) for fresh in self._fresh]
        counts = Counter(marks)
        return {index for index, each in enumerate(marks) if each and counts[each] == 1}

    def match_alike(self) -> None:
        if 2 * len(self.found) > len(self._fresh):
            return  # The keys still hold, so the others are new.
        for has_left in (False, True):
            rows = [row for row in self.free if (row.left_at is not None) == has_left]
            places = [index for index in range(len(self._fresh)) if index not in self.found]
            if rows and places:
                # Among all the items, so that what they all say is nobody's own.
                olds = [row.item for row in (*rows, *self.found.values())]
                news = [self._fresh[place][1] for place in (*places, *self.found)]
                pairs = likeness.by_shared_words(olds, news)
                self._take(
                    {places[n]: rows[o] for o, n in pairs if o < len(rows) and n < len(places)}
                )

    def _alike(self, mark: Mark) -> dict[int, ItemRow]:
        if not self.free or len(self.found) == len(self._fresh):
            return {}
        # Most marks are one row's alone, and a list for each would take more than the rows do.
        first: dict[Hashable, ItemRow] = {}
        later: dict[Hashable, list[ItemRow]] = defaultdict(list)
        for row in reversed(self.free):
            if (own := mark(row.digest, row.item)) is not None:
                if own in first:
                    later[own].append(first[own])
                first[own] = row
        found = {}
        for index, fresh in enumerate(self._fresh):
            if index not in self.found and (own := mark(*fresh)) in first:
                found[index] = first.pop(own)
                if later.get(own):
                    first[own] = later[own].pop()
        return found

    def _take(self, found: dict[int, ItemRow]) -> None:
        if taken := {row.number for row in found.values()}:
            self.found = self.found | found if self.found else found
            self.free = [row for row in self.free if row.number not in taken]
