"""One import, top to bottom."""

import re
from pathlib import Path

import anyio.to_thread
from msgspec.structs import replace

from cron.definition.spec import OnEmpty
from cron.ledger.jobs import save_job
from cron.ledger.runs.claim import check_resumable
from cron.records.job import Job
from cron.store import Tx
from cron.support.errors import Refusal
from gateway.importers.hermes.plan import Plan
from gateway.importers.hermes.record import Record
from gateway.importers.hermes.source import read_home
from gateway.importers.notes import YOUR_CALL
from gateway.service.core import Service
from gateway.service.imports.hermes import report
from gateway.service.imports.hermes.convert import (
    WAITING,
    ImportedJob,
    convert_job,
    on_hermes_grid,
    store,
)
from gateway.service.imports.hermes.dry_run import check_jobs
from gateway.service.imports.staging import only_import
from gateway.service.jobs.pausing import resume_job
from gateway.service.jobs.validation import review
from gateway.service.operation import Json
from gateway.service.views import job_json

# A provider that cannot be called is only a warning when a job is saved.
_UNUSABLE = re.compile(r"^Provider .* has no (key|model)")


async def import_home(
    service: Service,
    root: Path,
    *,
    dry_run: bool,
    activate: bool,
    allow_shell: bool,
    on_empty: OnEmpty,
) -> Json:
    with only_import(service.home):
        now, loaded = service.clock.now(), await service.read_config()
        hermes = await anyio.to_thread.run_sync(read_home, root)
        present = await service.read(lambda tx: {job.id: job.name for job in tx.jobs.all()})
        plan = await anyio.to_thread.run_sync(
            lambda: Plan(
                hermes,
                service.home,
                loaded,
                service.environ,
                present,
                now,
                allow_shell=allow_shell,
                on_empty=on_empty,
            )
        )
        drafts, setup = await check_jobs(service, plan)
        imported_jobs, added, warnings = await anyio.to_thread.run_sync(
            lambda: (
                [
                    convert_job(*pair, now, activate=activate)
                    for pair in zip(plan.planned_jobs, drafts, strict=True)
                ],
                plan.added(),
                hermes.warnings + (plan.left_behind() if plan.planned_jobs else []),
            )
        )
        if imported_jobs and not dry_run:
            warnings += await _write(service, plan, imported_jobs, now)
        known = [(r, await _obstacles(service, r.id)) for r in hermes.jobs if r.id in present]
        rows = await (service.read if dry_run else service.write)(
            lambda tx: [_revisit(tx, service, *each, activate, dry_run) for each in known]
        )
    rows += [(each.job, report.of_new_job(each)) for each in imported_jobs]
    order = {record.id: number for number, record in enumerate(hermes.jobs)}
    rows.sort(key=lambda row: order[row[0].id])
    jobs = await anyio.to_thread.run_sync(lambda: [job_json(j, setup) | told for j, told in rows])
    warnings += report.advice([job for job, _ in rows], imported_jobs, on_empty, activate)
    if activate:
        warnings += service.warnings
    return {"jobs": jobs, "warnings": warnings, "added": added, "dry_run": dry_run}


async def _write(
    service: Service, plan: Plan, imported_jobs: list[ImportedJob], now: float
) -> list[str]:
    """The jobs go last, in one transaction, so none is ever without its files."""
    await anyio.to_thread.run_sync(plan.write_files)
    await service.reload()
    return await service.write(lambda tx: store(tx, service.setup, imported_jobs, now))


async def _obstacles(service: Service, job_id: str) -> list[str]:
    """What still keeps a paused job from an earlier import from working."""
    job = await service.read(lambda tx: tx.jobs.find(job_id))
    if not job.pause:
        return []
    found = await review(service, job.spec)
    obstacles = found.problems + [text for text in found.warnings if _UNUSABLE.search(text)]
    try:
        check_resumable(job, service.setup, service.clock.now())
    except Refusal as refusal:
        obstacles.append(str(refusal))
    obstacles += [line for line in (job.pause.reason or "").split("\n") if line.endswith(YOUR_CALL)]
    return list(dict.fromkeys(obstacles))


def _revisit(
    tx: Tx, service: Service, record: Record, obstacles: list[str], activate: bool, dry_run: bool
) -> tuple[Job, dict[str, object]]:
    """A job from an earlier import is left alone, unless it only waits to be activated."""
    job, now = tx.jobs.find(record.id), service.clock.now()
    if activate and job.pause and job.pause.reason == WAITING and not obstacles:
        if dry_run:
            job = replace(job, pause=None).planned(service.setup.zone, now)
        else:
            job = resume_job(tx, service, job)
        job = on_hermes_grid(job, record.next_run_at, now)
        job = job if dry_run else save_job(tx, job)
    return job, report.of_known_job(job, record, obstacles)
