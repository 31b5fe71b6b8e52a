"""The step as a worker takes it. Each worker loads this file, so it imports only pure code."""

from collections.abc import Sequence
from contextlib import suppress

import msgspec
from msgspec.structs import replace

from cron.definition.spec import JobSpec
from cron.formats import FilterError
from cron.formats.memo import remembering
from cron.monitor.comparison import Visit
from cron.monitor.history import count_changes, sample_changes
from cron.monitor.scan import Scan
from cron.monitor.step import Step, scan_ahead, step
from cron.records.item import ItemQuery, ItemUpdate, PackedRows, held, pack_rows
from cron.records.look import Past
from cron.records.memory import MonitorState
from cron.repair.replay import replay
from cron.repair.signs import is_suspect

# With more changes, the step scans again. That takes far less memory than passing them on.
MOST_CARRIED = 20_000


def try_first_look(spec: JobSpec, visit: Visit, past: Past) -> None:
    """Only to learn whether it fits in memory. A body that was not loaded is the last one again."""
    if visit.snapshot.digest in past.bodies:
        with suppress(FilterError):
            step_for_store(spec, MonitorState(), visit, Past(past.bodies), [], None)


def scan_for_store(
    spec: JobSpec, state: MonitorState, visit: Visit, past: Past, digests: Sequence[int]
) -> tuple[bytes | None, ItemQuery | None, bytes | None]:
    """The scan stays encoded, as the rows do, so that a long list costs the event loop little."""
    with remembering(past.view) as memo:
        found, query = scan_ahead(spec, state, visit, past, digests)
    if len(found.fresh) > MOST_CARRIED:
        return None, None, memo.packed()
    return msgspec.json.encode(found), query, memo.packed()


def step_for_store(
    spec: JobSpec,
    state: MonitorState,
    visit: Visit,
    past: Past,
    records: list[bytes],
    scanned: bytes | None,
) -> Step:
    found = msgspec.json.decode(scanned, type=Scan) if scanned else None
    with remembering(past.view if spec.tracks_items else None) as memo:
        done = step(spec, state, visit, past, rows := PackedRows(records), found)
    if spec.tracks_items:
        done = replace(done, comparison=replace(done.comparison, view=memo.packed()))
    if is_suspect(spec, state, rows, done):
        done = replace(done, comparison=replace(done.comparison, is_suspect=True))
    if not spec.script:  # Only a script reads these.
        done = replace(done, comparison=replace(done.comparison, previous=None, current=None))
    return _packed(done)


def replay_for_store(
    spec: JobSpec,
    state: MonitorState,
    visit: Visit,
    past: Past,
    records: list[bytes],
    kept: Sequence[Visit],
) -> Step:
    return _packed(replay(spec, state, visit, past, held(PackedRows(records)), kept))


def _packed(done: Step) -> Step:
    saved, changes = done.comparison.saved, done.comparison.changes
    if not (saved or changes or done.comparison.deleted):
        return done
    rows = pack_rows(saved)
    update = ItemUpdate(
        rows, done.comparison.deleted, sample_changes(changes), count_changes(changes)
    )
    return Step(replace(done.verdict, items=update), replace(done.comparison, saved=[], changes=[]))
