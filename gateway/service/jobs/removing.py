"""Removing jobs."""

import anyio.to_thread

from cron.ledger.jobs import remove_jobs, remove_output, unreported
from cron.records.job import Job
from cron.store import Tx
from cron.support.units import counted
from gateway.service.core import Service
from gateway.service.jobs.selection import Confirmed
from gateway.service.operation import operation
from gateway.service.replies import Done, Named


class Removed(Done, Named):
    count: int
    removed: list[Named]


@operation("POST", "/api/crons/delete")
async def delete(service: Service, query: Confirmed) -> Removed:
    """Cancel the jobs' live runs, and remove them with their history and output."""

    def work(tx: Tx) -> tuple[list[Job], list[str]]:
        query.check_count(jobs := query.jobs(tx), "remove")
        warnings = remove_jobs(tx, jobs, service.clock.now(), dry_run=query.dry_run)
        if query.dry_run and (unread := sum(tx.news.count_unread(job.id) for job in jobs)):
            warnings.insert(0, f"News would lose {counted(unread, 'unread message')}.")
        return jobs, warnings

    jobs, warnings = await (service.read if query.dry_run else service.write)(work)
    if not query.dry_run:
        await clear_away(service, jobs)
    for job in jobs:
        if lost := unreported(job):
            fate = "which would be discarded" if query.dry_run else "now discarded"
            warnings.append(f"Job '{job.name}' held {lost}, {fate}.")
    named: list[Named] = [{"job_id": job.id, "name": job.name} for job in jobs]
    return {"ok": True, **named[0], "count": len(jobs), "removed": named, "warnings": warnings}


async def clear_away(service: Service, removed: list[Job]) -> None:
    for job in removed:
        service.runner.cancel(job.live_run or "")

    def remove_outputs() -> None:
        for job in removed:
            remove_output(service.setup, job)

    await anyio.to_thread.run_sync(remove_outputs)
