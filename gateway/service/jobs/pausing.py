"""Pausing and resuming jobs."""

import anyio.to_thread
from msgspec.structs import replace

from cron.definition.declare import Text
from cron.ledger.jobs import save_job
from cron.ledger.runs.claim import check_resumable, resumed
from cron.records.job import Job, Pause, State
from cron.store import Tx
from cron.support.errors import Refusal
from cron.support.notice import Notice
from cron.support.units import Duration
from gateway.service.core import Service
from gateway.service.jobs.selection import Selection
from gateway.service.operation import operation
from gateway.service.replies import Done, JobJson
from gateway.service.views import encoded, job_json


class JobSelection(Selection):
    all: bool = False

    def in_state(self, tx: Tx, state: State) -> list[Job]:
        """Of a group, only those that the request would change."""
        if self.all and not self.tag:
            return [job for job in tx.jobs.all() if job.state == state]
        return [job for job in self.jobs(tx) if job.state == state or not self.tag]


class Pausing(JobSelection):
    reason: Text | None = None
    duration: Duration | None = None


class JobsDone(Done):
    job: JobJson | None
    jobs: list[JobJson]


@operation("POST", "/api/crons/pause")
async def pause(service: Service, query: Pausing) -> JobsDone:
    """Pause jobs, until they are resumed or for a `duration`. A model call already sent goes on."""
    now = service.clock.now()
    until = now + query.duration if query.duration else None
    jobs = await service.write(
        lambda tx: [
            pause_job(tx, job, now, query.reason, until) for job in query.in_state(tx, "scheduled")
        ]
    )
    warnings = [
        f"'{job.name}' has a live run, which will make no further model call. "
        "`wakegate cron cancel` stops it."
        for job in jobs
        if job.live_run
    ]
    return await listed(service, jobs, warnings)


@operation("POST", "/api/crons/resume")
async def resume(service: Service, query: JobSelection) -> JobsDone:
    """Resume jobs. Their next time is computed from now, with no backlog."""

    def work(tx: Tx) -> tuple[list[Job], list[str]]:
        jobs, warnings = [], []
        for job in query.in_state(tx, "paused"):
            try:
                jobs.append(job := resume_job(tx, service, job))
            except Refusal as refusal:
                if not (query.all or query.tag):
                    raise
                warnings.append(str(refusal))
            if job.state == "completed":
                cure = (
                    "{--max-reports}" if job.has_reported_enough else "{--schedule} or {--repeat}"
                )
                warnings.append(
                    Notice("'{}' has no runs left. Edit its {}.", job.name, Notice(cure))
                )
        return jobs, warnings

    return await listed(service, *await service.write(work))


def pause_job(tx: Tx, job: Job, now: float, reason: str | None, until: float | None) -> Job:
    before = job.pause or Pause(now)
    pause = Pause(before.at, reason, until) if reason else replace(before, until=until)
    return save_job(tx, replace(job, pause=pause))


def resume_job(tx: Tx, service: Service, job: Job) -> Job:
    if job.pause:
        check_resumable(job, service.setup, service.clock.now())
        job = resumed(tx, service.setup, job, service.clock.now())
        tx.jobs.save(job)
    return job


async def listed(service: Service, jobs: list[Job], warnings: list[str]) -> JobsDone:
    shown = await anyio.to_thread.run_sync(
        lambda: [encoded(job_json(j, service.setup)) for j in jobs]
    )
    first = shown[0] if shown else None
    return {"ok": True, "job": first, "jobs": shown, "warnings": warnings + service.warnings}
