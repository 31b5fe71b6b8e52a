"""Comparing a body with a job's stored items. Each public function runs in a worker.

An ordinary tick is `scan_body`, a read of the few rows that it names, and `compare_scan`. A first
look, and the first after an edit, is `compare_afresh`, with all the rows.
"""

from collections.abc import Iterable, Iterator, Sequence

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from cron.definition.spec import JobSpec
from cron.formats import Document, FilterError
from cron.formats.bundle import documents
from cron.formats.reader import Reader
from cron.gates.items.changes import Outcome, compare_rows
from cron.gates.items.history import count_changes, sample_changes
from cron.gates.items.keys import Keys
from cron.gates.items.net import net_changes
from cron.gates.items.rules import Rules, reading_key
from cron.gates.items.scan import Scan, scan
from cron.gates.items.table import ItemTable
from cron.gates.items.wording import finding_of, is_plain_feed, listing
from cron.records.finding import Findings
from cron.records.item import ItemChange, ItemMemory, ItemQuery, ItemRow, ItemUpdate
from cron.records.memory import Snapshot, Watch
from cron.support.memory.compression import decompress
from cron.support.text import sha256

_decode_row = msgspec.json.Decoder(ItemRow).decode


class Body(Struct, frozen=True):
    snapshot: Snapshot
    deflated: bytes | None

    def documents(self) -> list[Document]:
        raw = decompress(self.deflated) if self.deflated else b""
        return documents(raw, self.snapshot.content_type, self.snapshot.url)


class ItemTick(Struct, frozen=True):
    """What a comparison starts from. `waiting` are the changes that are still settling."""

    spec: JobSpec
    before: Watch
    current: Snapshot
    now: float
    waiting: tuple[ItemChange, ...] = ()


class ItemComparison(Struct, frozen=True):
    """Its result. `found` includes what was waiting, and `has_moved` if this tick altered that."""

    before: Watch
    after: Watch
    found: Findings = ()
    has_moved: bool = False
    update: ItemUpdate = ItemUpdate()
    warnings: tuple[str, ...] = ()


def scan_body(
    spec: JobSpec, body: Body, keys: Keys, digests: Sequence[int]
) -> tuple[bytes, ItemQuery]:
    """The Scan, encoded for `compare_scan`, and the rows that it needs. Raises FilterError."""
    found = scan(Rules(spec), body.documents(), keys, digests)
    return msgspec.json.encode(found), found.query


def compare_scan(tick: ItemTick, scanned: bytes, records: Sequence[str]) -> ItemComparison:
    found, rows = msgspec.json.decode(scanned, type=Scan), [*map(_decode_row, records)]
    memory = tick.before.items or ItemMemory()
    outcome = compare_rows(Rules(tick.spec), memory, found, rows, tick.now)
    return conclude(tick, outcome, outcome.saved)


def compare_afresh(
    tick: ItemTick, last: Body | None, body: Body, records: Sequence[str]
) -> ItemComparison:
    """Raises FilterError."""
    current, rows = body.documents(), [*map(_decode_row, records)]
    table = ItemTable(tick.spec, tick.before.items, rows) if last else ItemTable(tick.spec)
    if last:
        table.reread(last.documents(), current, tick.now)
        # Those that have rows now need not be known by their old ids.
        listed = {_entry_id(row.item.key) for row in table.rows.values() if tick.before.entries}
        entries = tuple(each for each in tick.before.entries if each not in listed)
        tick = replace(tick, before=replace(tick.before, entries=entries))
    outcome, stored = table.look(current, tick.now), {row.number: row for row in rows}
    if not last:
        _require_all_pages(tick.spec, current)
    outcome.warnings.extend(_format_warnings(tick.spec, current))
    saved = (row for number, row in table.rows.items() if stored.get(number) != row)
    return conclude(tick, outcome, saved, stored.keys() - table.rows.keys())


def _require_all_pages(spec: JobSpec, current: list[Document]) -> None:
    """What a first look misses of a list would later pass for news. Raises FilterError."""
    if spec.follows_pages:
        found = scan(Rules(spec), current, {}, ())
        for origin in found.failed.keys() & found.origins:
            raise FilterError(f"One of the list's pages cannot be read. {found.failed[origin]}")


def _format_warnings(spec: JobSpec, current: list[Document]) -> Iterator[str]:
    """Signs, at a first look or after an edit, that the flags do not say what was meant."""
    is_one_page = len(current) == len({document.origin for document in current})
    if spec.follows_pages and spec.monitor_pages != 1 and is_one_page:
        yield "No link to a next page was found. If the list has more pages, check --monitor-next."
    reader = Reader(spec)
    if not reader.parses:
        read = reader.table if spec.has_items else reader.whole
        yield from {hint: 0 for each in current if not each.error for hint in read(each).hints}


def conclude(
    tick: ItemTick, outcome: Outcome, saved: Iterable[ItemRow] = (), deleted: Iterable[int] = ()
) -> ItemComparison:
    """From what happened to the items, to the finding, the rows to write and the next watch."""
    spec, before = tick.spec, tick.before
    changes, entries = _less_old_entries(outcome.changes, before.entries)
    news = net_changes(Rules(spec), tick.waiting, changes)
    # So that a field which changes in every row cannot push a new one past --max-parts.
    news.sort(key=lambda change: change.kind != "added")
    rows = tuple(row.encoded() for row in saved)
    return ItemComparison(
        before,
        Watch(tick.current, filters=reading_key(spec), entries=entries, items=outcome.memory),
        (finding_of(spec, news, tick.now),) if news else (),
        news != list(tick.waiting),
        ItemUpdate(rows, tuple(deleted), sample_changes(changes), count_changes(changes)),
        tuple(outcome.warnings),
    )


def _less_old_entries(
    changes: list[ItemChange], entries: tuple[str, ...]
) -> tuple[list[ItemChange], tuple[str, ...]]:
    """A feed job from before items knew the entries that had left by these ids alone."""
    if not entries:
        return changes, ()
    known, kept = dict.fromkeys(entries), []
    for change in changes:
        if change.kind == "added" and (entry := _entry_id(change.key)) in known:
            del known[entry]
            change = replace(change, hidden="returned")
        kept.append(change)
    return kept, tuple(known)


def _entry_id(key: str) -> str:
    return sha256(key.encode())[:16]


def as_listed(spec: JobSpec, body: Body, keys: Keys, room: int) -> str:
    """What the monitor sees, for a reader. Raises FilterError."""
    if is_plain_feed(spec) or not spec.has_items:
        return as_filtered(spec, body)
    found = scan(Rules(spec), body.documents(), keys, ())
    return listing([item for _, item in found.fresh], found.keys, room)


def as_filtered(spec: JobSpec, body: Body) -> str:
    """The body as the filters keep it, or nothing if they do not fit it."""
    raw, snapshot = decompress(body.deflated) if body.deflated else b"", body.snapshot
    try:
        return Reader(spec).text(Document(raw, snapshot.content_type, snapshot.url)).text
    except FilterError:
        return ""
