"""End a run. Its row, the job's findings and holds, incidents, mail and totals change together."""

from functools import partial

from msgspec.structs import replace

from cron.gates import backlog, holds
from cron.gates.parts import after_part
from cron.ledger import approvals
from cron.ledger.alerts.notifier import Notifier
from cron.ledger.alerts.outage_mail import send_due
from cron.ledger.alerts.run_end import tell
from cron.ledger.findings import change_findings, held_by
from cron.ledger.follow_ups import finish_follow_up
from cron.ledger.history import file_run, write_output
from cron.ledger.progress import settle_progress
from cron.ledger.triggers.followers import trigger_followers
from cron.records.finding import Finding, Part
from cron.records.job import Job, LastRun, Pause
from cron.records.memory import Awaited, Memory
from cron.records.reasons import Reason
from cron.records.result import RunResult
from cron.records.run import Detail, Run
from cron.render.alerts import not_read
from cron.setup import Setup
from cron.store import Tx
from cron.support.text import clip

FRUITLESS = f"{holds.MAX_FRUITLESS_WAKES} wakes in a row may have cost tokens and gave no reply"


def finish(
    tx: Tx,
    setup: Setup,
    job: Job,
    run: Run,
    detail: Detail,
    result: RunResult,
    now: float,
    part: Part | None = None,
) -> tuple[Job, Run]:
    """`part` is what its wake was shown. The caller has the output file written."""
    run = ended(run, result, now)
    if run.trigger == "reply":
        return finish_follow_up(tx, setup, job, run, detail, result, now)
    job, run = _follow_approvals(tx, setup, job, run, result, part, now)
    if result.conversation and result.outcome == "ok":
        tx.conversations.save(run.id, job.id, result.conversation)
    if not run.woke and (result.stage or result.outcome == "cancelled" or _was_edited(result)):
        job, run = _rescued(tx, job, run, result, now)
    released = part if part and releases(result, part) else None
    if released:
        job = change_findings(tx, job, lambda findings: after_part(findings, released))
        run = with_unread(job, run, released)
    last = LastRun(run.started_at, now, result.outcome, result.error and clip(result.error, 1000))
    job = replace(
        job,
        live_run=None,
        memory=_remember(job.memory, setup, run, result, part, now),
        history=replace(job.history, last=last),
        quiet_since=now if result.outcome == "ok" else job.quiet_since,
    )
    job = _with_reports_counted(job, result, released)
    gives_up = job.memory.fruitless_wakes >= holds.MAX_FRUITLESS_WAKES and not job.pause
    if gives_up:
        job = replace(job, pause=Pause(now, FRUITLESS))
    lasts = job.troubles or job.memory.key or job.memory.monitor.doubts
    has_news = result.outcome in ("ok", "held") or result.stage or lasts
    # After a refusal of several findings, the alert waits until it is known which one it was.
    is_narrowing = result.refused and not (released or run.spend.had_side_effects)
    if (has_news or released) and not is_narrowing:
        told = result if released else replace(result, refused=False)  # They will be tried again.
        job, run = tell(Notifier(tx, setup, job, run, now), told, released, just_paused=gives_up)
    if part:
        settle_progress(tx, run, result, released)
    job = file_run(tx, setup, job, run, detail)
    tx.jobs.save(job)
    trigger_followers(tx, setup, job, run, now)
    send_due(tx, setup, now)
    return job, run


def finish_from_outside(
    tx: Tx, setup: Setup, job: Job, run: Run, result: RunResult, now: float
) -> None:
    """Ends a run that no task is executing."""
    detail = tx.runs.detail(run.id)
    job, run = finish(tx, setup, job, run, detail, result, now)
    tx.after_commit.append(partial(write_output, setup, job, run, detail))


def ended(run: Run, result: RunResult, now: float) -> Run:
    return replace(
        run,
        finished_at=now,
        outcome=result.outcome,
        reason=result.reason,
        message=result.message,
        error=result.error,
    )


def releases(result: RunResult, part: Part) -> bool:
    """The rule: the model has answered the part, or the alert that follows will carry it whole."""
    return result.replied or result.overflow or (result.refused and len(part.shown) == 1)


def with_unread(job: Job, run: Run, part: Part) -> Run:
    if not part.unread:
        return run
    return replace(run.with_trace((), (not_read(job, part),)), unread=part.unread_size)


def _follow_approvals(
    tx: Tx, setup: Setup, job: Job, run: Run, result: RunResult, part: Part | None, now: float
) -> tuple[Job, Run]:
    """Closes the approval that the run carried on from, and opens the one that it asks for."""
    if run.resumes and not approvals.may_resume_again(result):
        approvals.close(tx, run.resumes, now)
        job = replace(job, memory=replace(job.memory, approval=None))
    if not (result.approval and part):
        return job, run
    approval, run = approvals.ask(tx, setup, job, run, result.approval, part, now)
    # A diff that the model has seen is no longer extended: a later change is a finding of its own.
    job = change_findings(tx, job, lambda held: tuple(replace(f, net=None) for f in held))
    awaited = Awaited(approval.id, approval.expires_at)
    job = replace(job, memory=holds.until_answered(job.memory, awaited))
    left = held_by(tx, job)
    if {finding.id for finding in part.shown} <= {finding.id for finding in left}:
        return job, run
    job = approvals.withdraw(tx, job, now)  # What it asks about was dropped during the wake.
    return replace(job, memory=backlog.summarised(job.memory, left)), replace(run, awaits=None)


def _with_reports_counted(job: Job, result: RunResult, released: Part | None) -> Job:
    """For --max-reports. The parts of one change are one report, whichever of them spoke."""
    if not (job.spec.max_reports and released):
        return job
    has_spoken = result.outcome == "ok" or (job.is_reporting and released.number > 1)
    if released.rest:
        return replace(job, is_reporting=has_spoken)
    job = replace(job, reports=job.reports + has_spoken, is_reporting=False)
    return replace(job, slot=None) if job.has_reported_enough else job


def _was_edited(result: RunResult) -> bool:
    return result.reason is Reason.SOURCE_EDITED


def _rescued(tx: Tx, job: Job, run: Run, result: RunResult, now: float) -> tuple[Job, Run]:
    """The gates gave no verdict, and no later tick would find a hook's body or a reminder again."""
    if run.trigger == "retry" or job.damage or (job.spec.has_gate and not run.context):
        return job, run
    lost = Finding.of("context" if run.context else "slot", run.context or "", now, file=run.file)
    job = change_findings(tx, job, lambda findings: backlog.add(findings, [lost]))
    is_planned = job.memory.hold and job.memory.hold.release_at is not None
    memory = job.memory if is_planned else holds.for_next_slot(job.memory, now)
    return replace(job, memory=memory), replace(run, woke=result.stage == "run")


def _remember(
    memory: Memory, setup: Setup, run: Run, result: RunResult, part: Part | None, now: float
) -> Memory:
    unsafe = run.spend.had_side_effects
    if result.stage == "script":
        explained_at = memory.error_explained_at if result.explanation is None else now
        errors = memory.script_errors + 1
        return replace(memory, script_errors=errors, error_explained_at=explained_at)
    if part and releases(result, part):
        return holds.after_release(memory, part, now, replied=result.replied)
    if result.outcome == "cancelled":
        return holds.for_next_slot(memory, now, Reason.CANCELLED)
    if not memory.ready or not (run.woke or run.trigger == "retry"):
        return memory
    if result.stage == "budget":
        return holds.over_budget(memory, result.until, unsafe_to_repeat=unsafe)
    if result.reason is Reason.PAUSED:
        return holds.until_resumed(memory, now)
    if part and result.refused:
        return holds.after_refusal(memory, part, now, unsafe_to_repeat=unsafe)
    if not result.stage:
        return memory
    return holds.after_failure(
        memory,
        now,
        setup.settings.retry_after,
        permanent=result.permanent,
        may_have_cost=run.spend.may_have_cost,
        unsafe_to_repeat=unsafe,
        asked_until=result.until,
    )
