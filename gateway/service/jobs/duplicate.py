"""Copying a job."""

import itertools

from msgspec.structs import replace

from cron.definition.define import fields_of
from cron.ledger.jobs import add_job, new_job_id
from cron.records.job import Job, Pause
from cron.store import Tx
from cron.support.errors import Refusal
from gateway.service.core import Service
from gateway.service.jobs.validation import draft
from gateway.service.operation import OneJob, operation
from gateway.service.replies import JobDone
from gateway.service.views import job_json


@operation("POST", "/api/crons/duplicate")
async def duplicate(service: Service, query: OneJob) -> JobDone:
    """A paused copy of the job's options, masked values included, without its history."""
    old = await service.read(lambda tx: tx.jobs.find(query.job_id))
    if old.damage:
        raise Refusal(f"Job '{old.name}' cannot be copied. {old.damage}")
    new, now = await draft(service, fields_of(old.spec), None, allow_past=True), service.clock.now()
    pause = Pause(now, f"A copy of '{old.name}'")

    def add(tx: Tx) -> Job:
        spec = replace(old.spec, name=_copy_name(tx, old.name))
        copy = replace(new.definition, spec=spec)
        job = add_job(tx, service.setup, new_job_id(), copy, now, pause, new.wake_usd)
        if old.name == old.private_name:
            tx.jobs.save(replace(job, was_private_name=job.name))
        return job

    job = job_json(await service.write(add), service.setup)
    return {"ok": True, "job": job, "warnings": new.review.problems + service.warnings}


def _copy_name(tx: Tx, name: str) -> str:
    numbers = itertools.chain([""], (f" {number}" for number in itertools.count(2)))
    names = (f"{name[:180].rstrip()} (copy{number})" for number in numbers)
    return next(each for each in names if not tx.jobs.named(each))
