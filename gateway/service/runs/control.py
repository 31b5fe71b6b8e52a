"""Starting, dry-running, awaiting and cancelling runs."""

from functools import partial
from typing import Annotated, Literal, NotRequired, TypedDict

import anyio
from msgspec import Meta, Struct
from msgspec.structs import replace

from cron.definition.settings import RELAY
from cron.definition.validate import convert
from cron.ledger.jobs import linked, memory_after_edit, new_job_id
from cron.ledger.runs.claim import Claim, Claimer
from cron.ledger.runs.recover import interrupt_orphans
from cron.ledger.triggers.followers import latest_trigger
from cron.records.heartbeat import Heartbeat
from cron.records.job import Job
from cron.records.reasons import Reason
from cron.records.run import Outcome, Run, Step, new_run
from cron.schedule import Manual
from cron.store import Tx
from cron.support.errors import Conflict, NotFound, Refusal
from cron.support.units import MIB, counted
from gateway.service.core import Service
from gateway.service.jobs.manage import split_input
from gateway.service.jobs.selection import Selection
from gateway.service.jobs.validation import advice, validated
from gateway.service.operation import Id, Json, OneJob, operation
from gateway.service.replies import Done, OfJob, RunJson
from gateway.service.views import Views

PAUSED = "Job is paused/disabled; resume it before running."
REALLY_RAN = (
    "The script really ran. One that keeps its own state, outside WAKEGATE_STATE, may have used "
    "up a finding."
)
_LONGEST_WAIT = 20.0
_FOREIGN_POLL = 0.1

Context = Annotated[str, Meta(max_length=MIB)]


class Extras(Struct):
    force: bool = False
    context: Context = ""


class Running(Selection):
    """`refuse_paused` is for doors that act for someone else, such as a chat agent.

    A `tag` leaves out jobs that are paused or completed. `runs` has a run for each of the others.
    """

    force: bool = False
    context: Context = ""
    refuse_paused: bool = False


class Started(Done, OfJob):
    status: Literal["running", "already_running"]
    elapsed: NotRequired[float]
    run: RunJson
    runs: list[RunJson]


@operation("POST", "/api/crons/run")
async def run_now(service: Service, query: Running) -> Started:
    """One extra run, which uses no slot and no repeat. Waits only for a look at a file."""
    claims, live, runs, warnings = await service.write(partial(_claim, service, query))
    for each in claims:
        service.runner.start(each)
    # Creating a job, or writing its file, starts a look by itself. That is soon over.
    if looking := {run.job_id: run.id for run in live if run.trigger in ("file", "source")}:
        with anyio.move_on_after(_LONGEST_WAIT):
            for run_id in looking.values():
                await service.runner.wait(run_id, _LONGEST_WAIT)
        again = replace(query, job_id=None, job_ids=tuple(looking), tag=())
        later, still, shown, _ = await service.write(partial(_claim, service, again))
        for each in later:
            service.runner.start(each)
        claims, live = claims + later, still + [run for run in live if run.job_id not in looking]
        runs = shown + [run for run in runs if run["job_id"] not in looking]
    if claims and live:
        warnings.append(f"Already running, and not started again: {counted(len(live), 'job')}.")
    answer: Started = {
        "ok": bool(claims),
        "job_id": runs[0]["job_id"],
        "status": "running" if claims else "already_running",
        "run": runs[0],
        "runs": runs,
        "warnings": warnings + service.warnings,
    }
    if not claims:
        answer["elapsed"] = round(service.clock.now() - live[0].started_at, 1)
    return answer


def _claim(
    service: Service, query: Running, tx: Tx
) -> tuple[list[Claim], list[Run], list[RunJson], list[str]]:
    """The new runs, those that were live already, both as JSON, and warnings."""
    if service.stopping.is_set():
        raise Conflict("The gateway is stopping. Try again in a moment.")
    setup, owner, now = service.setup, service.runner.owner, service.clock.now()
    interrupt_orphans(tx, setup, owner, now)
    (jobs, warnings), claims, live = _runnable(query.jobs(tx), query), [], []
    for job in jobs:
        if busy := tx.runs.get(job.live_run or ""):
            live.append(busy)
        else:
            run = _manual_run(tx, service, job, Extras(query.force, query.context))
            claims.append(Claimer(tx, setup, owner.name, now).start(job, run))
    runs = [claim.run for claim in claims] + live
    return claims, live, [*map(Views(tx, setup).run, runs)], warnings


def _runnable(jobs: list[Job], query: Running) -> tuple[list[Job], list[str]]:
    if query.tag:
        if not (active := [job for job in jobs if job.state == "scheduled"]):
            raise Conflict("Each of these jobs is paused or completed. Resume them, or name one.")
        rest = len(jobs) - len(active)
        return active, [f"Paused or completed, and not run: {counted(rest, 'job')}."] * bool(rest)
    for job in jobs:
        if job.damage:
            raise Refusal(job.damage)
        if job.pause and query.refuse_paused:
            raise Conflict(PAUSED)
    return jobs, []


def _manual_run(tx: Tx, service: Service, job: Job, extras: Extras) -> Run:
    context = service.setup.secrets_for(job.spec).mask(extras.context).strip() or None
    if not context and job.spec.runs_after and isinstance(job.schedule, Manual):
        context = latest_trigger(tx, job.spec)  # Without a report, it would have nothing to act on.
    return replace(
        new_run(job.id, "manual", service.clock.now()), force=extras.force, context=context
    )


class OneRun(Struct):
    run_id: Id


class Ended(TypedDict):
    ok: NotRequired[bool]
    run: RunJson


@operation("GET", "/api/crons/wait")
async def wait(service: Service, query: OneRun) -> Ended:
    """The run once it has ended, or as it stands after 20 seconds."""

    def read(tx: Tx) -> RunJson:
        if not (run := tx.runs.get(query.run_id)):
            raise NotFound(f"There is no run {query.run_id}. Its job may have been removed.")
        return Views(tx, service.setup).run(run)

    with anyio.move_on_after(_LONGEST_WAIT):
        await service.runner.wait(query.run_id, _LONGEST_WAIT)
        # A run that another process owns gives no signal here.
        while (await service.read(read))["outcome"] is None:  # noqa: ASYNC110
            await anyio.sleep(_FOREIGN_POLL)
    if service.ticker is None:  # No gateway will carry the run's mail, or its further parts.
        await _wake_for_remaining_parts(service, (await service.read(read))["job_id"])
        await service.courier.flush(_LONGEST_WAIT)
    return {"run": await service.read(read)}


async def _wake_for_remaining_parts(service: Service, job_id: str) -> None:
    def claim(tx: Tx) -> Claim | None:
        job, now = tx.jobs.get(job_id), service.clock.now()
        hold = job.memory.hold if job and not (job.live_run or job.pause) else None
        if not (job and hold and hold.reason is Reason.NEXT_PART):
            return None
        claimer = Claimer(tx, service.setup, service.runner.owner.name, now)
        return claimer.start(job, new_run(job.id, "retry", now))

    while started := await service.write(claim):
        service.runner.start(started)
        while started.run.id in service.runner.live:
            await service.runner.wait(started.run.id, _LONGEST_WAIT)


@operation("POST", "/api/crons/cancel")
async def cancel(service: Service, query: OneJob) -> Ended:
    """Set the live run's cancel event, and wait for it to end. What it found is kept."""
    job = await service.read(lambda tx: tx.jobs.find(query.job_id))
    if not (run_id := job.live_run):
        raise Conflict(f"Job '{job.name}' has no live run.")

    def ask_its_owner(tx: Tx) -> None:
        tx.runs.request_cancel(run_id)
        interrupt_orphans(tx, service.setup, service.runner.owner, service.clock.now())

    if run_id in service.runner.live:
        service.runner.cancel(run_id)
    else:
        await service.write(ask_its_owner)
    return {**await wait(service, OneRun(run_id)), "ok": True}


class DryRun(TypedDict):
    would_wake: bool
    outcome: Outcome | None
    reason: Reason | None
    message: str | None
    error: str | None
    prompt: str | None
    screen_prompt: str | None
    screened: str | None
    parts: int
    gates: tuple[Step, ...]
    script_output: str | None
    monitor_output: str | None
    monitor_diff: str | None
    warnings: list[str]


@operation("POST", "/api/crons/test")
async def test(service: Service, given: Json) -> DryRun:
    """A dry run of `job_id`, a job's fields, or both. It calls no model and stores nothing."""
    extras = convert({k: v for k in ("force", "context") if (v := given.pop(k, None))}, Extras)
    fields, controls, warnings = split_input(given)
    job, notes = await _job_to_test(service, fields, controls.job_id)
    run = await service.read(lambda tx: _manual_run(tx, service, job, extras))
    if job.spec.runs_after and not run.context:
        notes.append("The run has no report of another job to act on. --context TEXT gives it one.")
    dry = await service.runner.test(Claim(job, run))
    run, detail = dry.run, dry.detail
    ran_script = bool(job.spec.monitor_script or job.spec.monitor_command)
    ran_script = ran_script or any(step.gate == "script" for step in run.gates)
    return {
        "would_wake": dry.would_call_model or (run.spend.provider == RELAY and not run.error),
        "outcome": run.outcome,
        "reason": run.reason,
        "message": run.message,
        "error": run.error,
        "prompt": detail.prompt,
        "screen_prompt": detail.screen_prompt,
        "screened": detail.screened,
        "parts": run.parts,
        "gates": run.gates,
        "script_output": detail.script_output,
        "monitor_output": detail.monitor_output,
        "monitor_diff": detail.monitor_diff,
        "warnings": [*warnings, *notes, *run.warnings, *([REALLY_RAN] if ran_script else [])],
    }


async def _job_to_test(service: Service, fields: Json, job_id: str | None) -> tuple[Job, list[str]]:
    old = await service.read(lambda tx: tx.jobs.find(job_id)) if job_id else None
    if old and not fields:
        return old, []
    new = await validated(
        service, fields if old else fields | {"schedule": fields.get("schedule") or "manual"}, old
    )
    definition, now = new.definition, service.clock.now()
    job = old or Job(new_job_id(), definition.spec, definition.schedule, now)
    spec = await service.read(lambda tx: linked(tx, job.id, replace(definition.spec, name="")))
    spec = replace(spec, name=definition.spec.name or "test")
    memory = memory_after_edit(job.memory, job.spec, spec, now)
    fresh = Heartbeat(now, zone=spec.tz or service.setup.zone.key)
    beat = (job.heartbeat or fresh) if spec.heartbeat else None
    job = replace(job, spec=spec, schedule=definition.schedule, memory=memory, heartbeat=beat)
    return job, new.review.warnings + advice(service, new)
