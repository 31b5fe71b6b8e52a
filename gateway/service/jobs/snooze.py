"""Snoozing a job: its gates keep running, and what they find is held."""

from msgspec.structs import replace

from cron.gates import holds
from cron.ledger.history import record_action
from cron.ledger.jobs import save_job
from cron.records.job import Job
from cron.records.reasons import Reason
from cron.records.run import Detail
from cron.store import Tx
from cron.support.text import local_time
from cron.support.units import Duration
from gateway.service.core import Service
from gateway.service.jobs.pausing import JobsDone, listed
from gateway.service.jobs.selection import Selection
from gateway.service.operation import OWNER, Who, operation
from gateway.service.views import zone_shown


class Snoozing(Selection):
    """Without a `duration`, a snooze ends now."""

    duration: Duration | None = None
    by: Who = OWNER


@operation("POST", "/api/crons/snooze")
async def snooze(service: Service, query: Snoozing) -> JobsDone:
    """Hold the jobs' findings for a `duration`. They are reported when it ends."""

    def snoozed(tx: Tx, job: Job) -> Job:
        setup, now = service.setup, service.clock.now()
        until = now + query.duration if query.duration else None
        what = f"{query.by} ended the snooze"
        if until:
            what = f"{query.by} snoozed it until {local_time(until, zone_shown(job, setup))}"
        if until or (job.memory.snoozed_until or 0) > now:
            job = replace(job, memory=holds.snoozed(job.memory, until, now))
            job = save_job(tx, record_action(tx, setup, job, Reason.ACTION, what, Detail(), now))
        return job

    jobs = await service.write(lambda tx: [snoozed(tx, job) for job in query.jobs(tx)])
    return await listed(service, jobs, [])
