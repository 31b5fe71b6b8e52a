"""A monitor's tick: read the source, filter it, and compare it with what was seen."""

import zlib

import anyio.to_thread
from msgspec import Struct
from msgspec.structs import replace

from cron.attempt import Attempt
from cron.formats.filters import FilterError, Filters
from cron.gates.compare import Body, compare
from cron.gates.monitor import Comparison, MonitorVerdict, filters_key, judge, sha256
from cron.records.memory import Snapshot
from cron.sources.url import Page, fetch, too_large
from cron.support.cancel import Stopped
from cron.support.errors import SourceError
from cron.support.units import KIB
from cron.support.workers import TooSlow, offload

FILTER_DEADLINE = 30.0
_DIFFED_IN_A_THREAD = 128 * KIB


class Reading(Struct, frozen=True):
    """`deflated` is None when the store already has these bytes."""

    verdict: MonitorVerdict
    snapshot: Snapshot
    deflated: bytes | None
    previous: str | None
    current: str | None


async def read_source(attempt: Attempt) -> Page | None:
    """None if the source says that it has not changed. Raises SourceError."""
    spec = attempt.job.spec
    if spec.monitor_script:
        body = await attempt.run_script(spec.monitor_script)
        if spec.monitor_max_bytes and len(body) > spec.monitor_max_bytes:
            raise too_large(spec.monitor_max_bytes)
        return Page(body)
    with attempt.cancel.scope():
        return await fetch(spec, attempt.secrets, attempt.job.memory.watch.seen)
    raise Stopped


async def watch(attempt: Attempt, page: Page | None) -> Reading:
    job, force, now = attempt.job, attempt.run.force, attempt.engine.clock.now()
    spec, before, deflated = job.spec, job.memory.watch, None
    if page:
        snapshot, deflated = await anyio.to_thread.run_sync(_pack, attempt, page)
    else:
        snapshot = before.seen or Snapshot("")
    is_same = before.seen is not None and before.seen.digest == snapshot.digest
    if is_same and before.filters == filters_key(Filters.of(spec)) and not force:
        found = Comparison(before, replace(before, seen=snapshot, settling=None))
    else:
        found = await _compare(attempt, Body(snapshot, deflated), now)
    patient = replace(spec, settle=None) if force else spec
    verdict = judge(patient, found, now, lambda n: job.slot_after(n, attempt.setup.zone, now))
    if force and not verdict.finding:
        verdict = replace(verdict, finding=found.as_it_stands(now))
    if verdict.finding:
        attempt.detail.monitor_output = found.current
        attempt.detail.monitor_diff = (
            verdict.finding.text if verdict.finding.kind == "change" else None
        )
    return Reading(verdict, snapshot, deflated, found.previous, found.current)


def _pack(attempt: Attempt, page: Page) -> tuple[Snapshot, bytes | None]:
    # Each secret has a mask of its own, so one giving way to another is still a change.
    body, seen = attempt.secrets.mask_bytes(page.body), attempt.job.memory.watch.seen
    snapshot = Snapshot(sha256(body), page.content_type, page.etag, page.last_modified, len(body))
    return snapshot, None if seen and seen.digest == snapshot.digest else zlib.compress(body)


async def _compare(attempt: Attempt, current: Body, now: float) -> Comparison:
    job, memory = attempt.job, attempt.job.memory
    snapshots = (memory.watch.seen, memory.reported)
    seen, reported = await attempt.engine.store.read(
        lambda tx: [
            Body(s, tx.snapshots.deflated(job.id, s.digest)) if s else None for s in snapshots
        ]
    )
    if current.deflated is None and seen:
        current = replace(current, deflated=seen.deflated)
    inputs = (job.spec, memory, now, attempt.run.force, current, seen, reported)
    size = sum(body.snapshot.size for body in (current, seen, reported) if body)
    try:
        if Filters.of(job.spec).active or size > _DIFFED_IN_A_THREAD:
            return await offload(compare, *inputs, timeout=FILTER_DEADLINE)
        return await anyio.to_thread.run_sync(compare, *inputs)
    except FilterError as error:
        raise SourceError(str(error)) from None
    except TooSlow as error:
        fix = "Simplify --monitor-ignore" if job.spec.monitor_ignore else "Watch a smaller source"
        raise SourceError(f"The source could not be filtered: {error}. {fix}.") from None
