"""Experiments on a job's history: what other filters and holds would have done."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TypedDict

import anyio
import anyio.to_thread
from anyio.lowlevel import RunVar

from cron.backtest.recording import PastRun, Recording, past_runs
from cron.backtest.summary import caveats, headline
from cron.backtest.trial import Trial, backtest
from cron.definition.declare import flag
from cron.definition.define import define
from cron.definition.options import option_table
from cron.definition.spec import JobSpec
from cron.records.job import Job
from cron.support.errors import Conflict, Overloaded, Refusal
from cron.support.notice import Notice
from cron.support.processes.workers import TooSlow, offload
from gateway.service.core import Service
from gateway.service.jobs.editing import update
from gateway.service.jobs.manage import split_input
from gateway.service.jobs.validation import check_expressions
from gateway.service.operation import Json, operation
from gateway.service.replies import OfJob, Time
from gateway.service.views import iso, zone_shown

QUEUE_DEADLINE = REPLAY_DEADLINE = 60.0

_lock: RunVar[anyio.Semaphore] = RunVar("backtest_lock")


class DroppedWake(TypedDict):
    at: Time
    diff: str
    alike: int


class Backtest(OfJob):
    timezone: str
    observations: int
    wakes_before: int
    wakes_after: int
    saved_usd: float | None
    summary: str
    dropped: list[DroppedWake]
    dropped_more: int
    errors: int
    held_until: Time | None
    warnings: list[str]


@operation("POST", "/api/crons/backtest")
async def run_backtest(service: Service, given: Json) -> Backtest:
    """Replay `job_id`'s history with these filter and hold fields. Nothing is changed."""
    fields, controls, warnings = split_input(given)
    if not controls.job_id:
        raise Refusal("job_id is required.", field="job_id")
    job = await find_job(service, controls.job_id)
    replayable = {o["name"] for o in option_table() if o["group"] in ("filter", "items", "hold")}
    if ignored := ", ".join(flag(name) for name in fields if name not in replayable):
        warnings.append(f"Only filters and holds are replayed. Ignored: {ignored}.")
    fields = {k: v for k, v in fields.items() if k in replayable and v is not None}
    spec = await anyio.to_thread.run_sync(_edited, service, job, fields)
    async with one_at_a_time():
        read = Recording.read if spec.has_monitor else past_runs
        history = await service.read(lambda tx: read(tx, job.id))
        [trial] = await trials_of(service, job, history, [spec])
    if trial.errors and trial.errors == trial.observations:
        raise Refusal(f"These filters fit none of the stored observations. {trial.first_error}")
    zone, mask = zone_shown(job, service.setup), service.setup.secrets_for(spec).mask
    saved_usd = saved_by(service, job, trial)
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


async def find_job(service: Service, job_id: str) -> Job:
    job = await service.read(lambda tx: tx.jobs.find(job_id))
    if job.damage:
        raise Refusal(f"Job '{job.name}' cannot be replayed. {job.damage}")
    return job


def _edited(service: Service, job: Job, fields: Json) -> JobSpec:
    spec = define(fields, job, service.setup.zone, service.clock.now()).spec
    check_expressions(spec)
    return spec


@asynccontextmanager
async def one_at_a_time() -> AsyncIterator[None]:
    """One experiment at a time, so that monitors keep the other workers."""
    lock = _lock.get(None) or anyio.Semaphore(1)
    _lock.set(lock)
    try:
        with anyio.fail_after(QUEUE_DEADLINE):
            await lock.acquire()
    except TimeoutError:
        raise Overloaded("Other backtests are still running. Try again in a minute.") from None
    try:
        yield
    finally:
        lock.release()


async def trials_of(
    service: Service, job: Job, history: Recording | list[PastRun], specs: list[JobSpec]
) -> list[Trial]:
    zone = job.zone(service.setup.zone)
    try:
        return await offload(
            backtest, job, zone, history, specs, timeout=REPLAY_DEADLINE, lane="long"
        )
    except TooSlow as error:
        fix = Notice("Simplify {--monitor-ignore}, or watch less")
        raise Refusal.of("The replay was stopped: {}. {}.", error, fix) from None


def saved_by(service: Service, job: Job, trial: Trial) -> float | None:
    wake_usd = job.history.wake_usd if service.setup.calls_model(job.spec) else 0.0
    spared = trial.wakes_before - trial.wakes_after
    return None if wake_usd is None else round(spared * wake_usd, 6) or 0.0


async def save_filters(service: Service, job: Job, fields: Json) -> list[str]:
    """Only onto the job as it was when they were chosen. Returns the edit's warnings."""
    if (await find_job(service, job.id)).spec != job.spec:
        raise Conflict("The job was edited during the search, so nothing was applied. Try again.")
    return list((await update(service, {"job_id": job.id, **fields}))["warnings"])
