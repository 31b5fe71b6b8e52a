"""One look at a list: its items against the job's rows."""

from collections.abc import Iterator, Sequence
from itertools import count, takewhile

from msgspec.structs import replace

from cron.monitor import edits, likeness
from cron.monitor.comparison import Comparison, Turn
from cron.monitor.following import Follower
from cron.monitor.pairing import Pairing, pair
from cron.monitor.rules import Rules
from cron.monitor.scan import Scan
from cron.monitor.series import folded
from cron.monitor.tracking import Tracker
from cron.records.doubt import Doubt
from cron.records.item import ItemMemory, ItemRow, is_content_key
from cron.support.text import one_line

# With fewer, a list that is all new is no sign that it overflowed between two looks.
_LEAST_OVERFLOW = 3
_MOST_RESTLESS = 200


def compare_items(
    turn: Turn, memory: ItemMemory, scan: Scan, rows: Sequence[ItemRow], *, is_reshaped: bool
) -> Comparison:
    """Its state, changes and rows. `is_reshaped`: those were read otherwise than the items."""
    rules, state, visit = turn.rules, turn.state, turn.visit
    now, horizon = visit.now, visit.now - rules.spec.monitor_forget
    known = [row for row in rows if row.left_at is None or row.left_at > horizon or row.wait]
    if moved := edits.successors(state, memory, scan, known):
        known = [_from(moved.get(row.item.origin), row) for row in known]
        memory = replace(memory, origins=tuple(moved.get(each, each) for each in memory.origins))
    pairing = pair(rules, scan, known, is_edited=is_reshaped)
    if is_reshaped or pairing.is_rekeyed:
        pairing = edits.aligned(rules, state, pairing)
    # Numbers are given downwards, so that the highest first is the newest first, in source order.
    last_number = memory.last_number + sum(row is None for row, _ in pairing.seen)
    kind = Follower if rules.follows or memory.waiting else Tracker
    tracker = kind(rules, memory, scan, count(last_number, -1), now)
    # A URL that was taken off the job is forgotten, and its items with it.
    dropped = set(memory.origins) - {*scan.origins, *scan.failed}
    unread = [row for row in pairing.left if row.item.origin in scan.failed]
    tracker.saved += [tracker.forgotten(row) for row in pairing.left if row.item.origin in dropped]
    tracker.saved += unread if moved else []
    whole = scan.origins.keys() - scan.failed.keys()
    left = [row for row in pairing.left if row.item.origin in whole]
    _track(rules, tracker, replace(pairing, left=left), _pushed_out(memory, scan, left))
    if rules.when and not rules.is_event:
        is_all_due = must_retest(memory, scan, now) or bool(edits.edited(state, rules))
        for row in sorted(pairing.stayed, key=lambda row: -row.number):
            if is_all_due or (row.due_at is not None and row.due_at <= now):
                tracker.retest(row)
    is_chosen_now = not state.seen or "keys" in edits.edited(state, rules)
    after = ItemMemory(
        scan.keys,
        scan.count + len(unread),
        last_number,
        tuple(o for o in dict.fromkeys((*memory.origins, *scan.origins)) if o not in dropped),
        scan.last_items | {o: end for o, end in memory.last_items.items() if o in scan.failed},
        scan.columns,
        tuple(sorted({*memory.restless, *tracker.restless}))[:_MOST_RESTLESS],
        len(scan.left_out) if is_chosen_now else memory.left_out,
        now if rules.knows_time else None,
        {name: min(memory.kept_since.get(name, now), now) for name in rules.windows},
        scan.holds,
        totals=scan.totals,
    )
    wanted: tuple[str, ...] = ()
    if isinstance(tracker, Follower):
        after, wanted = tracker.finish(rows, visit.links, after), tracker.wanted
    doubts = (*scan.doubts, *_gaps(rules, after, scan), *tracker.doubts.values())
    return Comparison(
        replace(state, view="", items=after, doubts=doubts),
        warnings=tuple(_warnings(rules, memory, scan, pairing)),
        changes=folded(rules, tracker.changes),
        saved=tracker.saved,
        wanted=wanted,
    )


def must_retest(memory: ItemMemory, scan: Scan, now: float) -> bool:
    """Whether any row may test otherwise: a column reads differently, or the clock went back."""
    return scan.columns != memory.columns or now < (memory.tested_at or now)


def _from(origin: str | None, row: ItemRow) -> ItemRow:
    return row if origin is None else replace(row, item=replace(row.item, origin=origin))


def _track(rules: Rules, tracker: Tracker, pairing: Pairing, pushed: set[int]) -> None:
    arrivals = [item for row, (_, item) in pairing.seen if row is None]
    left, guesses = pairing.left, {}
    if arrivals and not rules.when and "added" in rules.on:
        pairs = likeness.likely_edits([row.item for row in left], arrivals)
        guesses = {id(arrivals[new]): left[old] for old, new in pairs}
    for row, (digest, item) in pairing.seen:
        if row:
            tracker.see(row, digest, item)
        else:
            tracker.arrive(digest, item, guesses.get(id(item)))
    replaced = {row.number for row in guesses.values()}
    for row in left:
        tracker.remove(
            row, "pages" if row.number in pushed else None, is_edit=row.number in replaced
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


def _gaps(rules: Rules, memory: ItemMemory, scan: Scan) -> Iterator[Doubt]:
    """The parts of a list that were not read."""
    yield from (Doubt("part_unread", origin, error) for origin, error in scan.failed.items())
    if scan.with_more and not rules.spec.monitor_pages:
        yield Doubt("list_cut", scan.with_more[0], str(scan.pages))
    # A selector that left out many from the start is there to choose among the rows.
    if len(scan.left_out) > memory.left_out and 4 * memory.left_out <= scan.count:
        yield Doubt("rows_left_out", "", one_line(scan.left_out[-1], 200))


def _warnings(rules: Rules, memory: ItemMemory, scan: Scan, pairing: Pairing) -> Iterator[str]:
    if shared := [key for key in pairing.shared if not is_content_key(key)]:
        yield (
            f"Several items have the key '{one_line(shared[0], 60)}'. They are kept apart by their "
            "content; --monitor-id can name fields that tell them apart."
        )
    is_paged = rules.spec.follows_pages
    arrivals = sum(row is None and i.origin in memory.origins for row, (_, i) in pairing.seen)
    least = 1 if is_paged else _LEAST_OVERFLOW
    if memory.count and arrivals == scan.count >= least and not rules.is_ranking:
        yield (
            "Every item is new since the last look, so some may have been missed. Look more "
            f"often, or {'raise --monitor-pages' if is_paged else 'check the key'}."
        )
