"""Queueing a run for an inbound hook."""

from msgspec.structs import replace

from cron.gates import backlog
from cron.store import Tx
from cron.support.errors import Conflict, Overloaded
from gateway.service.core import Service
from gateway.service.runs.control import PAUSED

MAX_QUEUED_HOOKS = 100


async def accept_hook(service: Service, job_id: str, delivery_id: str, context: str) -> bool:
    """Queues a run, on disk, for a hook whose signature has passed. False for a repeated id."""

    def queue(tx: Tx) -> bool:
        job = tx.jobs.find(job_id)
        if job.state != "scheduled":
            raise Conflict(PAUSED)
        if tx.hooks.has_seen(job.id, delivery_id):
            return False
        if job.queued_hooks >= MAX_QUEUED_HOOKS:
            raise Overloaded(
                f"{MAX_QUEUED_HOOKS} hooks are waiting for this job. Send it again later."
            )
        # Each waiting hook may become a finding, and a hook that is accepted is never dropped.
        if backlog.is_full(job.memory, job.queued_hooks, tx.hooks.waiting_size(job.id)):
            raise Overloaded("This job holds as many findings as it can. Send it again later.")
        tx.hooks.add(job.id, delivery_id, service.setup.secrets_for(job.spec).mask(context))
        tx.jobs.save(replace(job, queued_hooks=job.queued_hooks + 1))
        return True

    return await service.write(queue)
