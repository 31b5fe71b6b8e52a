"""Accepting the repair that a broken watch offers, and undoing one."""

from msgspec.structs import replace

from cron.ledger.history import record_action
from cron.ledger.jobs import save_job
from cron.ledger.repairs import apply_repair, give_selectors, keep_look, newest_broken_look
from cron.records.job import Job
from cron.records.look import Past
from cron.records.memory import Snapshot
from cron.records.reasons import Reason
from cron.records.repair import Repair
from cron.records.run import Detail
from cron.render import repairs as texts
from cron.steps.monitor.filtering import in_worker
from cron.steps.monitor.repairing import search_looks
from cron.store import Tx
from cron.support.errors import Conflict
from gateway.service.core import Service
from gateway.service.jobs.manage import Described, described
from gateway.service.operation import OWNER, Id, OneJob, Who, operation


class Repairing(OneJob):
    """`id` is that of the job's `repair_status`, so that no other is taken for the one shown."""

    id: Id | None = None
    by: Who = OWNER


@operation("POST", "/api/crons/repair/find")
async def find(service: Service, query: OneJob) -> Described:
    """Search a broken watch's newest look for a repair, even under `repair: off`, and offer it."""
    return described(service, await with_offer(service, query.job_id), [])


async def with_offer(service: Service, job_id: str) -> Job:
    def read(tx: Tx) -> tuple[Job, Snapshot | None, Past]:
        job = tx.jobs.find(job_id)
        return job, *newest_broken_look(tx, job)

    job, newest, past = await service.read(read)
    broken = job.memory.monitor.broken
    if not (broken and newest) or job.offered_repair:
        return job
    found = await in_worker(job, search_looks, job.spec, broken.good, newest, past, ())

    def offer(tx: Tx) -> Job:
        job = tx.jobs.find(job_id)
        if not (still := job.memory.monitor.broken):
            return job
        return keep_look(tx, job, replace(still, offer=found.repair), None, service.clock.now())

    return await service.write(offer)


@operation("POST", "/api/crons/repair/accept")
async def accept(service: Service, query: Repairing) -> Described:
    """Apply the repair that `job_id` offers. Its next run reads the looks that it has kept."""

    def work(tx: Tx) -> Job:
        job, now = tx.jobs.find(query.job_id), service.clock.now()
        offer = _meant(job.offered_repair, query, f"Job '{job.name}' offers no repair.")
        job = apply_repair(tx, service.setup, job, offer, now)
        return _logged(tx, service, job, f"{query.by} accepted a repair", offer)

    job = await service.write(work)
    return described(service, job, [texts.JOB_FILE] if job.is_from_file else [])


@operation("POST", "/api/crons/repair/undo")
async def undo(service: Service, query: Repairing) -> Described:
    """Give `job_id` the options that it had before its repair. It does not apply that again."""

    def work(tx: Tx) -> Job:
        job, now = tx.jobs.find(query.job_id), service.clock.now()
        nothing = f"Job '{job.name}' has no repair to undo, or has been edited since."
        repair = _meant(job.applied_repair, query, nothing)
        job = give_selectors(tx, service.setup, job, repair.old, now)
        return _logged(tx, service, job, f"{query.by} undid a repair", repair)

    return described(service, await service.write(work), [])


def _meant(repair: Repair | None, query: Repairing, nothing: str) -> Repair:
    if not repair:
        raise Conflict(nothing)
    if query.id not in (None, repair.id):
        raise Conflict("The job has found another repair since. Look at that one first.")
    return repair


def _logged(tx: Tx, service: Service, job: Job, did: str, repair: Repair) -> Job:
    what, now = f"{did}: {texts.changes(repair, '; ')}", service.clock.now()
    return save_job(tx, record_action(tx, service.setup, job, Reason.ACTION, what, Detail(), now))
