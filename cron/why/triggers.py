"""What starts a job besides its schedule, and how that stands now."""

from collections.abc import Iterator
from datetime import tzinfo

from cron.records.job import Job
from cron.render.heartbeat import standing
from cron.store import Tx
from cron.support.text import local_time
from cron.support.units import counted


def heartbeat(job: Job, zone: tzinfo) -> list[str]:
    return [standing(job, job.heartbeat, zone)] if job.heartbeat else []


def waiting_for(tx: Tx, job: Job, zone: tzinfo) -> Iterator[str]:
    if job.queued_hooks:
        yield f"It has {counted(job.queued_hooks, 'trigger')} waiting for a run."
    for job_ids, verb, latest in (
        (job.spec.after, "reported", tx.runs.last_report),
        (job.spec.after_failure, "failed", tx.runs.last_failure),
    ):
        for other in filter(None, map(tx.jobs.get, job_ids)):
            run = latest(other.id)
            last = f"last did at {local_time(run.started_at, zone)}" if run else "has not yet"
            paused = " That job is paused." if other.pause else ""
            yield f"It runs when '{other.name}' has {verb}, which it {last}.{paused}"
