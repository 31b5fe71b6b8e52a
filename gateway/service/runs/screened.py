"""What a job's judge has hidden lately, and why."""

from msgspec import Struct

from cron.store import Tx
from gateway.service.core import Service
from gateway.service.operation import MAX_ROWS, Id, Json, Limit, operation
from gateway.service.views import iso, zone_shown


class Screened(Struct):
    """`all` adds what passed."""

    job_id: Id
    all: bool = False
    limit: Limit = 50


@operation("GET", "/api/crons/screened")
async def screened(service: Service, query: Screened) -> Json:
    """What the judge of --if has hidden, newest first, each with its reason."""

    def read(tx: Tx) -> Json:
        job = tx.jobs.find(query.job_id)
        zone = zone_shown(job, service.setup)
        newest = tx.judgements.newest(job.id, min(query.limit, MAX_ROWS), passed_too=query.all)
        shared = ("run_id", "passed", "reason", "text", "times")
        judgements = [
            {"at": iso(each.at, zone), **{name: getattr(each, name) for name in shared}}
            for each in newest
        ]
        return {"job_id": job.id, "timezone": str(zone), "judgements": judgements}

    return await service.read(read)
