"""Giving the monitor's step what is stored, and a place to run."""

from collections import ChainMap
from typing import cast

import anyio.to_thread
from msgspec import Struct
from msgspec.structs import replace

from cron.definition.spec import JobSpec
from cron.formats import FilterError
from cron.monitor.comparison import Visit
from cron.monitor.rules import Rules
from cron.monitor.step import Step, can_scan_ahead, has_same_bytes, idle, is_idle, patience
from cron.monitor.stories import one_by_one
from cron.ports import Ledger
from cron.records.item import ItemQuery, pack_records, unpack_records
from cron.records.look import Links, MonitorVerdict, Past, Sighting
from cron.records.memory import Break, Position
from cron.records.run import Detail, Trace
from cron.render.doubts import in_words
from cron.steps.context import Context
from cron.steps.monitor.filtering import in_worker
from cron.steps.monitor.for_store import replay_for_store, scan_for_store, step_for_store
from cron.steps.monitor.new_secrets import masked_again
from cron.steps.monitor.repairing import step_or_repair
from cron.steps.monitor.views import views
from cron.steps.reading import follow_links
from cron.support.errors import Refusal, SourceError
from cron.support.memory import bodies
from cron.support.units import KIB, MIB
from cron.support.urls import redirect_note

_DIFFED_IN_A_THREAD = 128 * KIB
# Past these, the looks that a break has kept are thinned evenly.
_MOST_REPLAYED, _REPLAYED_BYTES, _REPLAY_DEADLINE = 500, 64 * MIB, 300.0


class Seen(Struct, frozen=True):
    verdict: MonitorVerdict
    sighting: Sighting
    # For the job's script, in WAKEGATE_INPUT.
    script_input: dict[str, object]
    trace: Trace


async def take_step(
    context: Context,
    ledger: Ledger,
    sighting: Sighting,
    position: Position | None = None,
    unverified: int = 0,
) -> Seen:
    """Raises SourceError."""
    job, now, zone = ledger.job, context.clock.now(), context.setup.zone
    spec, state = job.spec, job.memory.monitor
    deadline = job.slot_after(patience(spec) + 1, zone, now) if spec.settle else 0
    given = (job.zone(zone), ledger.run.force, context.is_dry, deadline, position)
    visit = Visit(sighting.snapshot, now, *given)
    try:
        rules = Rules(spec, visit.zone)
    except Refusal as refusal:  # An earlier release took a condition that could never hold.
        raise SourceError(str(refusal)) from None

    async def take(under: JobSpec, broken: Break | None) -> Step:
        try:
            if broken:
                return await _replay(ledger, under, broken, visit, sighting)
            return await _step(context, ledger, rules, visit, sighting)
        except (FilterError, SourceError) as error:
            note = redirect_note(spec.first_url, sighting.snapshot.url)
            raise SourceError(f"{note} {error}".strip()) from None

    if is_idle(rules, state, visit) and not state.broken:
        done = idle(state, visit)
    else:
        done = await step_or_repair(context, ledger, rules, sighting, take)
        if not context.is_dry:
            views.keep(job.id, done.verdict.state, done.comparison.view)
    verdict = replace(done.verdict, state=replace(done.verdict.state, unverified=unverified))
    return Seen(verdict, sighting, _script_input(rules, done), _trace(context, rules, done))


async def _step(
    context: Context, ledger: Ledger, rules: Rules, visit: Visit, sighting: Sighting
) -> Step:
    job, state = ledger.job, ledger.job.memory.monitor
    is_same = has_same_bytes(rules, state, visit)
    needs_bodies = (
        not is_same or rules.is_text or visit.wants_text or visit.force or job.spec.script
    )
    past = await ledger.past(with_bodies=bool(needs_bodies))
    new = {visit.snapshot.digest: sighting.deflated} if sighting.deflated else {}
    past = replace(past, bodies={**past.bodies, **new}, view=views.of(job.id, state))
    may_have_new_secrets = not is_same and context.secrets is not context.setup.secrets
    if may_have_new_secrets:
        state, past = await anyio.to_thread.run_sync(masked_again, context.secrets, state, past)
    given, scanned, rows = (job.spec, state, visit), None, list[bytes]()
    look = (job.spec, visit, past)
    if job.spec.tracks_items:
        query, memory = None, state.items
        if is_same and visit.now >= ((memory and memory.tested_at) or 0):
            query = ItemQuery(now=visit.now)
        elif can_scan_ahead(rules, state, visit):
            scanned, query, view = await in_worker(
                job, scan_for_store, *given, past, await ledger.item_digests(), look=look
            )
            past = replace(past, view=view)
        rows = await ledger.item_rows(query)
        if may_have_new_secrets:
            masked = map(context.secrets.mask, unpack_records(rows))
            rows = await anyio.to_thread.run_sync(pack_records, masked)
    size = sum(snapshot.size for snapshot in (visit.snapshot, *state.snapshots))
    if rules.is_text and not (rules.reader.key or size > _DIFFED_IN_A_THREAD):
        return await anyio.to_thread.run_sync(step_for_store, *given, past, rows, scanned)
    done = await in_worker(job, step_for_store, *given, past, rows, scanned, look=look)
    if not done.comparison.wanted:
        return done
    # The step is taken again from the same start, so the pages are committed with their look.
    wanted, admitted = done.comparison.wanted, bodies.admitted()
    del done
    bodies.release()
    visit = replace(visit, links=Links(await follow_links(context, job, ledger.run, wanted)))
    await bodies.reserve(admitted)
    given = (job.spec, state, visit)
    return await in_worker(job, step_for_store, *given, past, rows, scanned, look=look)


async def _replay(
    ledger: Ledger, spec: JobSpec, broken: Break, visit: Visit, sighting: Sighting
) -> Step:
    job, past, now = ledger.job, await ledger.past(with_bodies=True), visit.snapshot
    since = min(filter(None, (broken.since, broken.untested_since)), default=None)
    looks, archive = await ledger.kept_looks(since) if since else ([], {})
    most = min(_MOST_REPLAYED, _REPLAYED_BYTES // max(now.size, 1))
    visits = [
        Visit(replace(snapshot, size=now.size, url=now.url), at, visit.zone)
        for at, snapshot in looks[:: -(-len(looks) // most) or 1]
    ]
    new = {now.digest: sighting.deflated} if sighting.deflated else {}
    bodies = ChainMap({**past.bodies, **new}, cast(dict[str, bytes], archive))
    # A repair, like an edit, has what was settling held as it is.
    past = Past(bodies, past.settling if spec == job.spec else ())
    rows = await ledger.item_rows(None) if spec.tracks_items else []
    given = (spec, replace(job.memory.monitor, broken=broken), visit, past, rows, visits)
    look = (spec, visit, past)
    done = await in_worker(job, replay_for_store, *given, deadline=_REPLAY_DEADLINE, look=look)
    if len(visits) >= broken.looks:
        return done
    warning = (
        f"Of the {broken.looks:,} looks while it was broken, {len(visits):,} were read again. What "
        "came and went between those is not told."
    )
    warnings = (warning, *done.comparison.warnings)
    return replace(done, comparison=replace(done.comparison, warnings=warnings))


def _script_input(rules: Rules, done: Step) -> dict[str, object]:
    if not rules.spec.script:
        return {}
    texts: dict[str, object] = {
        "previous": done.comparison.previous,
        "current": done.comparison.current,
    }
    changes = [c.as_json() for finding in done.verdict.found for c in one_by_one(finding.changes)]
    return texts | {"changes": changes} if rules.spec.tracks_items else texts


def _trace(context: Context, rules: Rules, done: Step) -> Trace:
    found, comparison = done.verdict.found, done.comparison
    diffs = [f.text for f in found if f.kind in ("change", "interim", "items", "picture")]
    # A text that changed is kept as one of the job's versions, and not again with its run.
    shown = comparison.shown if context.is_dry or (found and not any(diffs)) else None
    doubts = (in_words(doubt, rules.spec) for doubt in done.verdict.state.doubts)
    detail = Detail(monitor_output=shown, monitor_diff="\n".join(diffs) or None)
    return Trace((), (*doubts, *comparison.warnings), detail)
