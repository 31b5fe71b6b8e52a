"""The runs that wait their turn at a job, each with the text that will be its context."""

from msgspec.structs import replace

from cron.gates import backlog
from cron.ledger.history import record_action
from cron.ledger.incidents import alert_once
from cron.records.job import Job
from cron.records.reasons import Reason
from cron.records.run import Detail, Run, Trigger, new_run, new_run_id
from cron.render.alerts import queue_full
from cron.setup import Setup
from cron.store import Tx
from cron.support.text import one_line
from cron.support.units import counted

MAX_WAITING = 1000


def enqueue(tx: Tx, setup: Setup, job: Job, trigger: Trigger, context: str, now: float) -> Job:
    """For triggers whose sender cannot be asked to come back later. The caller saves the job."""
    is_full = backlog.is_full(job.memory, job.queued_hooks, tx.hooks.waiting_size(job.id))
    if is_full or job.queued_hooks >= MAX_WAITING:
        return alert_once(tx, setup, job, "queue", queue_full(job), now)
    tx.hooks.add(job.id, new_run_id(now), setup.secrets_for(job.spec).mask(context), trigger)
    return replace(job, queued_hooks=job.queued_hooks + 1)


def dequeue(tx: Tx, job: Job, now: float) -> tuple[Job, Run | None]:
    """The next waiting run. Reports that piled up share a wake, unless a script is to see each."""
    if not (first := tx.hooks.peek(job.id)):
        return replace(job, queued_hooks=0), None
    tx.hooks.take(first)
    context, left = first.context, job.queued_hooks - 1
    may_join = first.trigger == "after" and job.spec.needs_agent and not job.spec.script
    while may_join and (more := tx.hooks.peek(job.id)) and more.trigger == "after":
        if len(joined := f"{context}\n\n{more.context}") > job.spec.max_input:
            break
        tx.hooks.take(more)
        context, left = joined, left - 1
    run = replace(new_run(job.id, first.trigger, now), context=context)
    return replace(job, queued_hooks=left), run


def drop_waiting(tx: Tx, setup: Setup, job: Job, now: float) -> tuple[Job, int]:
    """Discards the waiting triggers, and says so in the history. The caller saves the job."""
    if not (contexts := tx.hooks.take_all_but_hooks(job.id)):
        return job, 0
    job = replace(job, queued_hooks=job.queued_hooks - len(contexts))
    what = f"{counted(len(contexts), 'waiting trigger')} dropped: {one_line(contexts[0])}"
    detail = Detail(unread="\n\n".join(contexts))
    return record_action(tx, setup, job, Reason.DROPPED, what, detail, now), len(contexts)
