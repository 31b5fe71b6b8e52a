"""Snoozing a job: its gates keep running, and what they find is held."""

from msgspec import Struct
from msgspec.structs import replace

from cron.gates import holds
from cron.ledger.history import record_action
from cron.ledger.jobs import save_job
from cron.records.reasons import Reason
from cron.records.run import Detail
from cron.store import Tx
from cron.support.text import local_time
from cron.support.units import Duration
from gateway.service.core import Service
from gateway.service.operation import OWNER, Id, Who, operation
from gateway.service.replies import (
    JobDone,
)
from gateway.service.views import job_json, zone_shown


class Snoozing(Struct):
    """Without a `duration`, a snooze ends now."""

    job_id: Id
    duration: Duration | None = None
    by: Who = OWNER


@operation("POST", "/api/crons/snooze")
async def snooze(service: Service, query: Snoozing) -> JobDone:
    """Hold the job's findings for a `duration`. They are reported when it ends."""

    def work(tx: Tx) -> JobDone:
        setup, now, job = service.setup, service.clock.now(), tx.jobs.find(query.job_id)
        until = now + query.duration if query.duration else None
        what = f"{query.by} ended the snooze"
        if until:
            what = f"{query.by} snoozed it until {local_time(until, zone_shown(job, setup))}"
        if until or (job.memory.snoozed_until or 0) > now:
            job = replace(job, memory=holds.snoozed(job.memory, until, now))
            job = save_job(tx, record_action(tx, setup, job, Reason.ACTION, what, Detail(), now))
        return {"ok": True, "job": job_json(job, setup), "warnings": service.warnings}

    return await service.write(work)
