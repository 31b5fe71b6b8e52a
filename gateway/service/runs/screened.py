"""What a job's judge has hidden lately, and why."""

from typing import TypedDict

from msgspec import Struct

from cron.store import Tx
from gateway.service.core import Service
from gateway.service.operation import MAX_ROWS, Id, Limit, operation
from gateway.service.replies import OfJob, Time
from gateway.service.views import iso, shaped, zone_shown


class Screened(Struct):
    """`all` adds what passed."""

    job_id: Id
    all: bool = False
    limit: Limit = 50


class JudgementJson(TypedDict):
    at: Time
    run_id: str
    passed: bool
    reason: str
    text: str
    times: int


class Judgements(OfJob):
    timezone: str
    judgements: list[JudgementJson]


@operation("GET", "/api/crons/screened")
async def screened(service: Service, query: Screened) -> Judgements:
    """What the judge of --if has hidden, newest first, each with its reason."""

    def read(tx: Tx) -> Judgements:
        job = tx.jobs.find(query.job_id)
        zone = zone_shown(job, service.setup)
        newest = tx.judgements.newest(job.id, min(query.limit, MAX_ROWS), passed_too=query.all)
        judgements = [shaped(JudgementJson, each, at=iso(each.at, zone)) for each in newest]
        return {"job_id": job.id, "timezone": str(zone), "judgements": judgements}

    return await service.read(read)
