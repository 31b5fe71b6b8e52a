"""What happened to each item that differs, and whether it is news."""

from collections.abc import Iterator, Sequence
from itertools import count, takewhile

from msgspec import Struct
from msgspec.structs import replace

from cron.gates.items.condition import Condition
from cron.gates.items.differences import all_fields, changed_fields
from cron.gates.items.fields import field_of, is_among
from cron.gates.items.last_values import last_values
from cron.gates.items.pairing import Pairing, pair
from cron.gates.items.rules import Rules, option_digests
from cron.gates.items.scan import Scan, digest_of
from cron.records.item import (
    ChangeKind,
    FieldChange,
    Hidden,
    Item,
    ItemChange,
    ItemMemory,
    ItemRow,
    is_content_key,
)
from cron.support.text import one_line

# With fewer, a list that is all new is no sign that it overflowed between two looks.
_LEAST_OVERFLOW = 3


class Outcome(Struct, frozen=True):
    """What one look did to a job's items: `changes`, hidden ones too, and the rows to write."""

    memory: ItemMemory
    changes: list[ItemChange] = []
    saved: list[ItemRow] = []
    warnings: list[str] = []

    @property
    def news(self) -> list[ItemChange]:
        return [change for change in self.changes if not change.hidden]


def compare_rows(
    rules: Rules, memory: ItemMemory, scan: Scan, rows: Sequence[ItemRow], now: float
) -> Outcome:
    """`rows` are at least those of `scan.query`."""
    horizon = now - rules.spec.monitor_forget
    remembered = [row for row in rows if row.left_at is None or row.left_at > horizon]
    pairing = pair(scan, remembered, is_feed=rules.spec.monitor_feed)
    # Numbers are given downwards, so that the highest first is the newest first, in source order.
    last_number = memory.last_number + sum(row is None for row, _ in pairing.seen)
    tracker = _Tracker(rules, memory, count(last_number, -1), now)
    for row, (digest, item) in pairing.seen:
        tracker.see(row, digest, item)
    unread = [row for row in pairing.left if row.item.origin in scan.failed]
    # A URL that was taken off the job is forgotten, and its items with it.
    dropped = set(memory.origins) - {"", *scan.origins, *scan.failed}
    pushed = _pushed_out(memory, scan, pairing.left)
    for row in pairing.left:
        if row.item.origin in dropped:
            tracker.forget(row)
        elif row.item.origin not in scan.failed:
            tracker.remove(row, "pages" if row.number in pushed else None)
    origins = tuple(o for o in dict.fromkeys((*memory.origins, *scan.origins)) if o not in dropped)
    problems = tuple(
        f"Not all of {origin or 'the source'} was read, so nothing counts as removed. {error}"
        for origin, error in scan.failed.items()
    )
    total, options = scan.count + len(unread), option_digests(rules.spec)
    last = scan.last_items | {o: end for o, end in memory.last_items.items() if o in scan.failed}
    after = ItemMemory(scan.keys, total, last_number, origins, options, problems, last)
    return Outcome(
        after, tracker.changes, tracker.saved, [*_warnings(rules, memory, scan, pairing)]
    )


def _pushed_out(memory: ItemMemory, scan: Scan, left: list[ItemRow]) -> set[int]:
    """The rows that stood after all that are still there, and so may be on a page not read."""
    pushed: set[int] = set()
    for origin in scan.with_more:
        gone = {row.digest: row.number for row in left if row.item.origin == origin}
        last = memory.last_items.get(origin, ())
        end = [gone[digest] for digest in takewhile(gone.__contains__, reversed(last))]
        # If all whose order is known have gone, so may those before them.
        pushed.update(end if len(end) < len(last) else gone.values())
    return pushed


def _warnings(rules: Rules, memory: ItemMemory, scan: Scan, pairing: Pairing) -> Iterator[str]:
    yield from scan.warnings
    if shared := [key for key in pairing.shared if not is_content_key(key)]:
        yield (
            f"Several items have the key '{one_line(shared[0], 60)}'. They are kept apart by their "
            "content; --monitor-id can name fields that tell them apart."
        )
    is_paged = rules.spec.follows_pages
    arrivals = sum(row is None and i.origin in memory.origins for row, (_, i) in pairing.seen)
    if memory.count and arrivals == scan.count >= (1 if is_paged else _LEAST_OVERFLOW):
        yield (
            "Every item is new since the last look, so some may have been missed. Look more "
            f"often, or {'raise --monitor-pages' if is_paged else 'check the key'}."
        )


class _Tracker:
    """Collects the changes and the new rows, as it is shown each item that differs."""

    def __init__(
        self, rules: Rules, memory: ItemMemory, numbers: Iterator[int], now: float
    ) -> None:
        self._rules, self._origins, self._now = rules, memory.origins, now
        self._numbers = numbers
        self.changes: list[ItemChange] = []
        self.saved: list[ItemRow] = []

    def see(self, before: ItemRow | None, digest: int, item: Item) -> None:
        rules, now, old = self._rules, self._now, before.item if before else None
        matches = rules.matches(item, old, bool(before and before.matches))
        number, first_at = (
            (before.number, before.first_at) if before else (next(self._numbers), now)
        )
        row = ItemRow(
            number, item, digest, first_at, now, matches, None, before.lapsed_at if before else None
        )
        if before is None:
            # A first look only records, but what already meets a condition is worth telling.
            if item.origin in self._origins or (rules.when and matches):
                self._note("added", row, None, None if matches else "condition")
        elif rules.when and rules.is_event:
            row = self._test_change(rules.when, before, row)
        else:
            row = self._compare(before, row)
        self.saved.append(row)

    def forget(self, row: ItemRow) -> None:
        lapsed_at = self._now if row.matches else row.lapsed_at
        self.saved.append(replace(row, left_at=self._now, lapsed_at=lapsed_at))

    def remove(self, row: ItemRow, why: Hidden | None) -> None:
        counted = row.matches and not self._rules.is_event
        digest = digest_of(row.item) if self._rules.spec.monitor_feed else row.digest
        row = replace(row, left_at=self._now, digest=digest)
        is_news = self._note("removed", row, None, why if counted else "condition")
        lapsed_at = row.lapsed_at if not counted else None if is_news else self._now
        self.saved.append(replace(row, lapsed_at=lapsed_at))

    def _test_change(self, when: Condition, before: ItemRow, row: ItemRow) -> ItemRow:
        """For a condition on `old`."""
        item, last = row.item, last_values(when, before, row.item)
        if not row.matches and last.back and when.holds(item, before.item, last.back):
            row = replace(row, matches=True)
            moved = changed_fields(self._rules, before.item, item)
            moved = {name: each for name, each in moved.items() if not is_among(name, last.back)}
            moved |= {n: FieldChange(n, old, field_of(item, n)) for n, old in last.back.items()}
            self._note("changed", row, before, None, moved)
        else:
            self._note("changed", row, before, None if row.matches else "condition")
        return replace(row, last_values=last.missing or None)

    def _compare(self, before: ItemRow, row: ItemRow) -> ItemRow:
        was_there = before.left_at is None
        if was_there and before.matches and not row.matches:
            is_news = self._note("removed", row, before, None)
            return replace(row, lapsed_at=None if is_news else self._now)
        if not row.matches:
            self._note("changed" if was_there else "added", row, before, "condition")
            return row
        if not (was_there and before.matches):
            horizon = self._now - self._rules.spec.monitor_forget
            if before.lapsed_at is None or before.lapsed_at <= horizon:
                self._note("added", row, before if was_there else None, None)
                return replace(row, lapsed_at=None)
            self._note("added", row, None, "returned")
        self._note("changed", row, before, None)
        return replace(row, lapsed_at=None)

    def _note(
        self,
        kind: ChangeKind,
        row: ItemRow,
        before: ItemRow | None,
        why: Hidden | None,
        moved: dict[str, FieldChange] | None = None,
    ) -> bool:
        """Records a change. It is news, and this returns True, unless `why` or a rule hides it."""
        rules, item = self._rules, row.item
        moved = moved or (changed_fields(rules, before.item, item) if before else {})
        if kind == "changed":
            if not moved:
                return False
            why = why or rules.hides(kind, item)
            # A condition on `old` has said for itself which fields matter.
            if not (why or rules.is_event) and all(each.hidden for each in moved.values()):
                why = next(iter(moved.values())).hidden
            fields = tuple(moved.values())
        else:
            why = why or rules.hides(kind, item)
            fields = tuple(moved.values()) if kind == "removed" else ()
            fields = fields or all_fields(rules, item, moved, is_gone=kind == "removed")
        names = (item.key, item.title, item.link, item.list, item.origin)
        self.changes.append(
            ItemChange(
                kind,
                row.number,
                *names,
                fields,
                why,
                row.left_at is not None,
                before.changed_at if before else None,
            )
        )
        return why is None
