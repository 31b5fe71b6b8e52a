"""End a run. Its row, the job's holds, incidents, mail and totals change together."""

from msgspec.structs import replace

from cron.attempt import Attempt
from cron.gates import holds
from cron.ledger.alerts import Alerts
from cron.ledger.budget import Correction, apply
from cron.ledger.history import file_run, tally
from cron.records.job import Job, LastRun, Pause
from cron.records.memory import Finding, Memory
from cron.records.result import RunResult
from cron.records.run import Detail, Run
from cron.setup import Setup
from cron.store import Event, Tx
from cron.support.text import clip

FRUITLESS = f"{holds.MAX_FRUITLESS_WAKES} wakes in a row may have cost tokens and gave no reply"


def finish_attempt(
    tx: Tx, attempt: Attempt, result: RunResult, correction: Correction | None = None
) -> Run:
    setup, now = attempt.setup, attempt.engine.clock.now()
    apply(tx, attempt.job.id, correction)
    job = tx.jobs.get(attempt.job.id)
    if job and (job.damage or job.live_run == attempt.run.id):
        return finish(tx, setup, job, attempt.run, attempt.detail, result, now)
    # The job was removed under it. Only what it spent is still of interest.
    run = replace(attempt.run, outcome="cancelled", finished_at=now, file=None)
    tally(tx, setup, attempt.job, run)
    tx.announce(Event("cron_complete", attempt.job, run))
    return run


def finish(
    tx: Tx, setup: Setup, job: Job, run: Run, detail: Detail, result: RunResult, now: float
) -> Run:
    run = replace(
        run,
        finished_at=now,
        outcome=result.outcome,
        reason=result.reason,
        message=result.message,
        error=result.error,
    )
    if not run.woke and (result.stage or result.outcome == "cancelled"):
        job, run = _rescued(job, run, result, now)
    woken_for = job.memory.findings if run.woke or run.context else ()
    last = LastRun(run.started_at, now, result.outcome, result.error and clip(result.error, 1000))
    job = replace(
        job,
        live_run=None,
        memory=_remember(job.memory, setup, run, result, now),
        history=replace(job.history, last=last),
        quiet_since=now if result.outcome == "ok" else job.quiet_since,
    )
    gives_up = job.memory.fruitless_wakes >= holds.MAX_FRUITLESS_WAKES and not job.pause
    if gives_up:
        job = replace(job, pause=Pause(now, FRUITLESS))
    if result.outcome == "ok" or result.stage or job.troubles or job.memory.key:
        job, run = Alerts(tx, setup, job, run, now).tell(result, woken_for, just_paused=gives_up)
    if result.overflow:  # No retry could fit either, and the alert has carried the findings.
        job = replace(job, memory=holds.released(job.memory))
    job, run = file_run(tx, setup, job, run, detail)
    tx.jobs.save(job)
    return run


def _rescued(job: Job, run: Run, result: RunResult, now: float) -> tuple[Job, Run]:
    """The gates gave no verdict, and no later tick would find a hook's body or a reminder again."""
    if run.trigger == "retry" or job.damage or (job.spec.has_gate and not run.context):
        return job, run
    room, context = holds.room_for(job.spec), run.context or ""
    lost = Finding("context" if context else "slot", clip(context, room), now)
    memory = holds.for_next_slot(holds.keep(job.memory, [lost], room), now)
    return replace(job, memory=memory), replace(run, woke=result.stage == "run")


def _remember(memory: Memory, setup: Setup, run: Run, result: RunResult, now: float) -> Memory:
    unsafe = run.spend.had_side_effects
    if result.replied:
        return holds.after_reply(memory, now)
    if result.stage == "script":
        explained_at = memory.error_explained_at if result.explanation is None else now
        errors = memory.script_errors + 1
        return replace(memory, script_errors=errors, error_explained_at=explained_at)
    if result.stage == "budget":
        return holds.over_budget(memory, result.until, unsafe_to_repeat=unsafe)
    if result.outcome == "cancelled":
        return holds.for_next_slot(memory, now)
    if result.stage and memory.findings and (run.woke or run.trigger == "retry"):
        return holds.after_failure(
            memory,
            now,
            setup.settings.retry_after,
            permanent=result.permanent,
            may_have_cost=run.spend.may_have_cost,
            unsafe_to_repeat=unsafe,
        )
    return memory
