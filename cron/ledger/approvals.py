"""Approvals inside a transaction: asking, answering, and carrying the paused wake on.

A wake that asks ends its run, so it keeps no place and its job goes on ticking. Its findings stay
held, and the next wake after the answer is its continuation.
"""

from msgspec.structs import replace

from cron.definition.spec import JobSpec
from cron.gates import holds
from cron.ledger.history import record_action
from cron.ledger.mail import post
from cron.records.approval import Approval, ApprovalState, PausedWake
from cron.records.conversation import ApprovalRequest, SavedConversation
from cron.records.finding import Part
from cron.records.job import Job
from cron.records.memory import Awaited
from cron.records.reasons import Reason
from cron.records.result import RunResult
from cron.records.run import Announcement, Detail, Run
from cron.render import approvals as texts
from cron.setup import Setup
from cron.store import Event, Tx
from cron.support.errors import Conflict
from cron.support.text import one_line

# An edit of one of these could make a call do something other than what was shown.
DECIDE_THE_CALL = (
    "tools",
    "approve",
    "workdir",
    "env",
    "provider",
    "model",
    "message",
    "no_agent",
)


def ask(
    tx: Tx,
    setup: Setup,
    job: Job,
    run: Run,
    request: ApprovalRequest,
    part: Part | None,
    now: float,
) -> tuple[Approval, Run]:
    """Stores the paused wake, and posts the question."""
    follow_up = tx.follow_ups.get(run.follow_up)
    approval = Approval(
        job.id,
        run.id,
        request.tool,
        request.shown,
        now,
        now + job.spec.approve_timeout,
        follow_up=run.follow_up,
    )
    approval = tx.approvals.add(approval, PausedWake(request.conversation, part))
    text = texts.question(job, approval, job.shown_zone(setup.zone))
    channels = [follow_up.channel] if follow_up and follow_up.channel else []
    for for_alert in (False, True):
        channels = channels or setup.post.channels(job.spec, for_alert=for_alert)
    reply_to = follow_up.reply_to if follow_up else None
    post(tx, setup, job, run, "approval", text, channels, now, reply_to=reply_to)
    tx.announce(Event("approval_updated", job))
    notices = (*run.notices, Announcement("approval", text))
    return approval, replace(run, awaits=approval.id, notices=notices)


def answer(
    tx: Tx, setup: Setup, job: Job, approval: Approval, state: ApprovalState, by: str, now: float
) -> tuple[Job, Approval]:
    """Makes the paused wake due. Raises Conflict unless it is pending. The caller saves the job."""
    if approval.state_at(now) != "pending":
        raise Conflict(texts.too_late(approval, now), field="id")
    if follow_up := tx.follow_ups.get(approval.follow_up):
        tx.follow_ups.save(replace(follow_up, due_at=now))
        job = replace(job, follow_up_at=now)
    elif job.memory.ready:
        awaited = Awaited(approval.id, approval.expires_at, is_answered=True)
        job = replace(job, memory=holds.release_now(replace(job.memory, approval=awaited), now))
    else:
        raise Conflict(f"The findings that approval {approval.id} was for are gone.", field="id")
    approval = _decided(tx, replace(approval, answered_by=by), state, now)
    what = f"{by} {state} {approval.tool}: {one_line(approval.shown)}"
    return record_action(tx, setup, job, Reason.ACTION, what, Detail(), now), approval


def resume(tx: Tx, approval_id: int | None, now: float) -> tuple[Approval, PausedWake] | None:
    """The paused wake, with the decision on its next call. Silence until now is a denial."""
    approval = tx.approvals.get(approval_id)
    if not (approval and (wake := tx.approvals.wake(approval.id))):
        return None
    if approval.state == "pending":
        approval = _decided(tx, approval, "expired", now)
    conversation, part = wake.conversation, wake.part
    if not approval.is_used and approval.state in ("approved", "denied", "expired"):
        conversation = replace(conversation, decision=approval.state)
    return approval, PausedWake(conversation, part)


def save_progress(tx: Tx, approval_id: int | None, conversation: SavedConversation) -> bool:
    """A later try starts from here, after the approved call. False if it has been withdrawn."""
    approval = tx.approvals.get(approval_id)
    if not (approval and (wake := tx.approvals.wake(approval.id))):
        return False
    tx.approvals.save(replace(approval, is_used=True))
    tx.approvals.set_wake(approval.id, replace(wake, conversation=conversation))
    return True


def may_resume_again(result: RunResult) -> bool:
    """Whether a continuation that got no reply can be tried again from where it was saved."""
    is_final = result.replied or result.permanent or result.overflow or result.refused
    return not (is_final or result.approval or result.outcome == "cancelled")


def close(tx: Tx, approval_id: int | None, now: float) -> None:
    """Forgets the paused wake. A call that has not started by now never will."""
    if approval := tx.approvals.get(approval_id):
        tx.approvals.set_wake(approval.id, None)
        if approval.state in ("pending", "approved") and not approval.is_used:
            _decided(tx, approval, "withdrawn", now)


def withdraw(tx: Tx, job: Job, now: float) -> Job:
    """The job's findings wait no longer, and go to a new wake. The caller saves the job."""
    if not job.memory.approval:
        return job
    close(tx, job.memory.approval.id, now)
    return replace(job, memory=holds.release_now(replace(job.memory, approval=None), now))


def after_edit(tx: Tx, job: Job, old: JobSpec, now: float) -> Job:
    if all(getattr(old, name) == getattr(job.spec, name) for name in DECIDE_THE_CALL):
        return job
    for follow_up in tx.follow_ups.of_job(job.id):
        close(tx, follow_up.approval, now)
        tx.follow_ups.save(replace(follow_up, approval=None, due_at=now))
        job = replace(job, follow_up_at=now)
    return withdraw(tx, job, now)


def after_drop(tx: Tx, job: Job, dropped: set[int], now: float) -> Job:
    wake = tx.approvals.wake(job.memory.approval.id) if job.memory.approval else None
    was_shown = wake and wake.part and any(f.id in dropped for f in wake.part.shown)
    return withdraw(tx, job, now) if was_shown else job


def _decided(tx: Tx, approval: Approval, state: ApprovalState, now: float) -> Approval:
    approval = replace(approval, state=state, answered_at=now)
    tx.approvals.save(approval)
    if (asker := tx.runs.get(approval.run_id)) and asker.awaits:
        tx.runs.amend(replace(asker, awaits=None))
    tx.announce(Event("approval_updated", tx.jobs.get(approval.job_id)))
    return approval
