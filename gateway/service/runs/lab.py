"""Experiments on a job's history: what other filters and holds would have done, and which."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import anyio
import anyio.to_thread
from anyio.lowlevel import RunVar
from msgspec import Struct

from cron.definition.define import define, with_fields
from cron.definition.options import flag, option_table
from cron.definition.spec import JobSpec
from cron.formats.filters import check_filters
from cron.formats.options import Filters
from cron.gates.items.rules import check_rules
from cron.lab.backtest import Trial, backtest
from cron.lab.recording import PastRun, Recording, past_runs
from cron.lab.suggest import Suggestion, as_flags, suggest
from cron.lab.summary import caveats, headline, no_noise, too_little_history
from cron.records.job import Job
from cron.support.errors import Conflict, Overloaded, Refusal
from cron.support.workers import TooSlow, offload
from gateway.service.core import Service
from gateway.service.jobs.manage import sort_input, update
from gateway.service.operation import Id, Json, operation
from gateway.service.views import iso, zone_shown

QUEUE_DEADLINE = FINDER_DEADLINE = REPLAY_DEADLINE = 60.0
FEWEST_OBSERVATIONS = 3

_bench: RunVar[anyio.Semaphore] = RunVar("lab_bench")


@operation("POST", "/api/crons/backtest")
async def run_backtest(service: Service, given: Json) -> Json:
    """Replay `job_id`'s history with these filter and hold fields. Nothing is changed."""
    fields, standing, warnings = sort_input(given)
    if not standing.job_id:
        raise Refusal("job_id is required.")
    job = await _find(service, standing.job_id)
    replayable = {o["name"] for o in option_table() if o["group"] in ("filter", "items", "hold")}
    if ignored := ", ".join(flag(name) for name in fields if name not in replayable):
        warnings.append(f"Only filters and holds are replayed. Ignored: {ignored}.")
    fields = {k: v for k, v in fields.items() if k in replayable and v is not None}
    spec = await anyio.to_thread.run_sync(_edited, service, job, fields)
    async with _turn():
        read = Recording.read if spec.has_monitor else past_runs
        history = await service.read(lambda tx: read(tx, job.id))
        [trial] = await _trials(service, job, history, [spec])
    if trial.errors and trial.errors == trial.observations:
        raise Refusal(f"These filters fit none of the stored observations. {trial.first_error}")
    zone, mask = zone_shown(job, service.setup), service.setup.secrets_for(spec).mask
    saved_usd = _saved_usd(service, job, trial)
    sentences = [headline(job, spec, trial, saved_usd), *caveats(job, trial, zone)]
    return {
        "job_id": job.id,
        "timezone": str(zone),
        "observations": trial.observations,
        "wakes_before": trial.wakes_before,
        "wakes_after": trial.wakes_after,
        "saved_usd": saved_usd,
        "summary": mask(" ".join(sentences)),
        "dropped": [
            {"at": iso(d.at, zone), "diff": mask(d.diff), "alike": d.alike} for d in trial.dropped
        ],
        "dropped_more": trial.dropped_count - len(trial.dropped),
        "errors": trial.errors,
        "held_until": iso(trial.held_until, zone),
        "warnings": warnings,
    }


class NoiseQuery(Struct):
    job_id: Id
    apply: bool = False


@operation("POST", "/api/crons/noise")
async def noise(service: Service, query: NoiseQuery) -> Json:
    """Propose filters for what changes on nearly every tick. `apply` saves the recommended ones."""
    job = await _find(service, query.job_id)
    async with _turn():
        recording = await service.read(lambda tx: Recording.read(tx, job.id))
        count = len(recording.observations)
        proposed = await _proposed(job, recording) if count >= FEWEST_OBSERVATIONS else []
        edits = [suggestion for suggestion in proposed if suggestion.fields]
        specs = [with_fields(job.spec, edit.fields) for edit in edits]
        trials = await _trials(service, job, recording, specs) if edits else []
    # Only the first proposal is safe to apply unread. A later one may hide the watched value.
    best = proposed[0] if proposed and proposed[0].fields else None
    if count < FEWEST_OBSERVATIONS:
        note = too_little_history(job, count, FEWEST_OBSERVATIONS)
    elif best:
        note = " ".join(caveats(job, trials[0], zone_shown(job, service.setup)))
    else:
        note = f"No filter is recommended. {proposed[0].why}" if proposed else no_noise(count)
    warnings = await _apply(service, job, best) if query.apply and best else []
    return {
        "job_id": job.id,
        "observations": trials[0].observations if trials else count,
        "suggestions": [
            _suggestion_json(service, job, edit, trial) | {"recommended": edit is best}
            for edit, trial in zip(edits, trials, strict=True)
        ],
        "applied": query.apply and best is not None,
        "note": service.setup.secrets_for(job.spec).mask(note) or None,
        "warnings": warnings,
    }


async def _find(service: Service, job_id: str) -> Job:
    job = await service.read(lambda tx: tx.jobs.find(job_id))
    if job.damage:
        raise Refusal(f"Job '{job.name}' cannot be replayed. {job.damage}")
    return job


def _edited(service: Service, job: Job, fields: Json) -> JobSpec:
    spec = define(fields, job, service.setup.zone, service.clock.now()).spec
    check_filters(Filters.of(spec))
    check_rules(spec)
    return spec


@asynccontextmanager
async def _turn() -> AsyncIterator[None]:
    """One experiment at a time, so that monitors keep the other workers."""
    bench = _bench.get(None) or anyio.Semaphore(1)
    _bench.set(bench)
    try:
        with anyio.fail_after(QUEUE_DEADLINE):
            await bench.acquire()
    except TimeoutError:
        raise Overloaded("Other backtests are still running. Try again in a minute.") from None
    try:
        yield
    finally:
        bench.release()


async def _proposed(job: Job, recording: Recording) -> list[Suggestion]:
    try:
        return await offload(suggest, job.spec, recording, timeout=FINDER_DEADLINE)
    except TooSlow as error:
        fix = "Narrow the source with --monitor-css or --monitor-json first"
        raise Refusal(f"The search for noise was stopped: {error}. {fix}.") from None


async def _trials(
    service: Service, job: Job, history: Recording | list[PastRun], specs: list[JobSpec]
) -> list[Trial]:
    zone = job.zone(service.setup.zone)
    try:
        return await offload(backtest, job, zone, history, specs, timeout=REPLAY_DEADLINE)
    except TooSlow as error:
        fix = "Simplify --monitor-ignore, or watch less"
        raise Refusal(f"The replay was stopped: {error}. {fix}.") from None


def _saved_usd(service: Service, job: Job, trial: Trial) -> float | None:
    wake_usd = job.history.wake_usd if service.setup.calls_model(job.spec) else 0.0
    spared = trial.wakes_before - trial.wakes_after
    return None if wake_usd is None else round(spared * wake_usd, 6) or 0.0


def _suggestion_json(service: Service, job: Job, edit: Suggestion, trial: Trial) -> Json:
    mask = service.setup.secrets_for(job.spec).mask
    return {
        "flags": as_flags(edit.fields),
        "fields": edit.fields,
        "why": mask(edit.why),
        "hides": [mask(sample) for sample in edit.hides],
        "wakes_before": trial.wakes_before,
        "wakes_after": trial.wakes_after,
        "saved_usd": (saved_usd := _saved_usd(service, job, trial)),
        "summary": headline(job, None, trial, saved_usd),
    }


async def _apply(service: Service, job: Job, edit: Suggestion) -> list[str]:
    if (await _find(service, job.id)).spec != job.spec:
        raise Conflict("The job was edited during the search, so nothing was applied. Try again.")
    return list((await update(service, {"job_id": job.id, **edit.fields}))["warnings"])
