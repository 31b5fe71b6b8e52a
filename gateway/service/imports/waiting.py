"""An imported job is paused until it is activated, or until what stops it is put right."""

from collections.abc import Callable

from msgspec.structs import replace

from cron.ledger.jobs import save_job
from cron.records.job import Job, Pause
from cron.store import Tx
from cron.support.text import clip
from gateway.importers.notes import ImportNotes
from gateway.service.core import Service
from gateway.service.jobs.pausing import resume_job


def is_waiting(job: Job) -> bool:
    return job.pause is not None and job.pause.awaits_activation


def paused_for(notes: ImportNotes, at: float, *own_reasons: str) -> Pause | None:
    reason = clip("\n".join([*own_reasons, *notes.obstacles]), 4000)
    return Pause(at, reason, to_settle=tuple(notes.to_settle)) if reason else None


def activated(
    tx: Tx, service: Service, job: Job, timed: Callable[[Job], Job], dry_run: bool
) -> Job:
    """`timed` gives it its first slot."""
    if dry_run:
        return timed(replace(job, pause=None).planned(service.setup.zone, service.clock.now()))
    return save_job(tx, timed(resume_job(tx, service, job)))
