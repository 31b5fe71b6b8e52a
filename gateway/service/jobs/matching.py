"""What an edit has made match, so that its reply can say what the next look will tell of."""

from contextlib import suppress
from datetime import tzinfo

from cron.definition.spec import JobSpec
from cron.formats import FilterError
from cron.monitor.comparison import Visit
from cron.monitor.edits import edited
from cron.monitor.offline import OfflineMonitor
from cron.monitor.rules import Rules
from cron.records.item import PackedRows
from cron.records.job import Job
from cron.records.memory import MonitorState
from cron.support.processes.workers import TooSlow, offload
from gateway.service.core import Service

_NAMED = 20
_DEADLINE = 10.0
# A longer list would keep the edit waiting.
_MOST_ITEMS = 10_000


async def now_matching(service: Service, job: Job) -> list[str]:
    """The titles of such items at the last look, and then a count of any more."""
    state, zone = job.memory.monitor, job.zone(service.setup.zone)
    if not (job.spec.when and job.spec.tracks_items and (seen := state.seen)):
        return []
    is_long = state.items and state.items.count > _MOST_ITEMS
    if is_long or not edited(state, Rules(job.spec, zone)) - {"source"}:
        return []
    body, rows = await service.read(
        lambda tx: (tx.snapshots.deflated(job.id, seen.digest), tx.items.all(job.id))
    )
    given = (job.spec, state, rows, {seen.digest: body or b""}, service.clock.now(), zone)
    with suppress(FilterError, TooSlow):  # The edit stands, and the next look has the last word.
        return await offload(_titles, *given, timeout=_DEADLINE)
    return []


def _titles(
    spec: JobSpec,
    state: MonitorState,
    records: list[bytes],
    bodies: dict[str, bytes],
    now: float,
    zone: tzinfo,
) -> list[str]:
    assert state.seen
    done = OfflineMonitor(spec, state, PackedRows(records), bodies).visit(
        Visit(state.seen, now, zone)
    )
    news = (c for c in done.comparison.changes if c.kind == "added" and not c.hidden)
    titles = [change.title or change.key for change in news]
    return titles[:_NAMED] + [f"and {len(titles) - _NAMED:,} more"] * (len(titles) > _NAMED)
