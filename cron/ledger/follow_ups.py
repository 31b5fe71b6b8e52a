"""Replies to reports. Each waits for its job to be free, and is answered by a run of its own.

Such a run reads no source, and touches none of the job's findings, holds or incidents.
"""

from msgspec.structs import replace

from cron.ledger import approvals
from cron.ledger.history import file_run
from cron.ledger.mail import post
from cron.ledger.progress import acts_of
from cron.records.approval import FollowUp
from cron.records.job import Job
from cron.records.result import RunResult
from cron.records.run import Detail, Run, new_run
from cron.render.approvals import unanswered
from cron.render.progress import already_done
from cron.setup import Setup
from cron.store import Tx
from cron.support.errors import Overloaded

MAX_WAITING = 10
# A reply that is in hand at every crash may be their cause.
_MOST_INTERRUPTIONS = 3


def add_follow_up(tx: Tx, job: Job, follow_up: FollowUp) -> Job:
    """The caller saves the job."""
    if len(tx.follow_ups.of_job(job.id)) >= MAX_WAITING:
        raise Overloaded(f"{MAX_WAITING} replies are waiting for this job. Let it answer first.")
    tx.follow_ups.save(follow_up)
    return _with_next_due(tx, job)


def next_follow_up(tx: Tx, job: Job, now: float) -> tuple[Job, Run | None]:
    """The run that answers the oldest reply that is due."""
    if not (due := [each for each in tx.follow_ups.of_job(job.id) if each.due_at <= now]):
        return _with_next_due(tx, job), None
    run = new_run(job.id, "reply", now)
    return job, replace(run, context=due[0].text, follow_up=due[0].id)


def finish_follow_up(
    tx: Tx, setup: Setup, job: Job, run: Run, detail: Detail, result: RunResult, now: float
) -> tuple[Job, Run]:
    if follow_up := tx.follow_ups.get(run.follow_up):
        run = _settle(tx, setup, job, run, follow_up, result, now)
    job = file_run(tx, setup, _with_next_due(tx, replace(job, live_run=None)), run, detail)
    tx.jobs.save(job)
    return job, run


def _settle(
    tx: Tx, setup: Setup, job: Job, run: Run, follow_up: FollowUp, result: RunResult, now: float
) -> Run:
    is_cut_short = result.outcome == "interrupted" and not run.spend.had_side_effects
    if is_cut_short and follow_up.interruptions < _MOST_INTERRUPTIONS:
        tx.follow_ups.save(replace(follow_up, interruptions=follow_up.interruptions + 1))
        return run
    approvals.close(tx, follow_up.approval, now)
    if result.approval:
        approval, run = approvals.ask(tx, setup, job, run, result.approval, None, now)
        tx.follow_ups.save(replace(follow_up, approval=approval.id, due_at=approval.expires_at))
        return run
    tx.follow_ups.remove(follow_up.id)
    if result.conversation:
        tx.conversations.save(follow_up.run_id, job.id, result.conversation)
    done = already_done(acts_of(tx, job, run), goes_on=False)
    tx.progress.remove(run)
    text = result.message or f"{unanswered(job, result)}\n\n{done}".strip()
    channels = filter(None, [follow_up.channel])
    post(tx, setup, job, run, "answer", text, channels, now, reply_to=follow_up.reply_to)
    return replace(run, answers=follow_up.run_id)


def _with_next_due(tx: Tx, job: Job) -> Job:
    times = (follow_up.due_at for follow_up in tx.follow_ups.of_job(job.id))
    return replace(job, follow_up_at=min(times, default=None))
