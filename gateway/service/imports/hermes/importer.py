"""One import from Hermes, top to bottom."""

from functools import partial
from pathlib import Path

import anyio.to_thread
from msgspec.structs import replace

from cron.definition.spec import OnEmpty
from cron.ledger.jobs import save_job
from cron.records.job import Job
from cron.store import Tx
from gateway.importers.hermes.plan import Plan
from gateway.importers.hermes.record import Record
from gateway.importers.hermes.source import read_home
from gateway.service.core import Service
from gateway.service.imports.hermes import report
from gateway.service.imports.hermes.convert import ImportedJob, convert_job, on_hermes_grid, store
from gateway.service.imports.hermes.dry_run import check_jobs
from gateway.service.imports.obstacles import is_waiting, remaining_obstacles
from gateway.service.imports.staging import only_import
from gateway.service.jobs.pausing import resume_job
from gateway.service.replies import Imported
from gateway.service.views import job_json


async def import_home(
    service: Service,
    root: Path,
    *,
    dry_run: bool,
    activate: bool,
    allow_shell: bool,
    on_empty: OnEmpty,
) -> Imported:
    with only_import(service.home):
        now = service.clock.now()
        present = await service.read(lambda tx: {job.id: job for job in tx.jobs.all()})
        plan = await _plan(service, root, present, allow_shell=allow_shell, on_empty=on_empty)
        hermes = plan.hermes
        drafts, setup = await check_jobs(service, plan)
        pairs = zip(plan.planned_jobs, drafts, strict=True)
        imported_jobs = await anyio.to_thread.run_sync(
            lambda: [convert_job(*pair, now, activate=activate) for pair in pairs]
        )
        added = await anyio.to_thread.run_sync(plan.added)
        left_behind = await anyio.to_thread.run_sync(plan.left_behind) if imported_jobs else []
        warnings = hermes.warnings + left_behind
        if imported_jobs and not dry_run:
            warnings += await _write(service, plan, imported_jobs, now)
        known = [
            (record, await remaining_obstacles(service, present[record.id]))
            for record in hermes.jobs
            if record.id in present
        ]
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


async def _plan(
    service: Service, root: Path, present: dict[str, Job], *, allow_shell: bool, on_empty: OnEmpty
) -> Plan:
    hermes, loaded = await anyio.to_thread.run_sync(read_home, root), await service.read_config()
    names, now = {job.id: job.name for job in present.values()}, service.clock.now()
    plan = partial(Plan, hermes, service.home, loaded, service.environ, names, now)
    return await anyio.to_thread.run_sync(lambda: plan(allow_shell=allow_shell, on_empty=on_empty))


async def _write(
    service: Service, plan: Plan, imported_jobs: list[ImportedJob], now: float
) -> list[str]:
    """The jobs go last, in one transaction, so none is ever without its files."""
    await anyio.to_thread.run_sync(plan.write_files)
    await service.reload()
    return await service.write(lambda tx: store(tx, service.setup, imported_jobs, now))


def _revisit(
    tx: Tx, service: Service, record: Record, obstacles: list[str], activate: bool, dry_run: bool
) -> tuple[Job, dict[str, object]]:
    """A job from an earlier import is left alone, unless it only waits to be activated."""
    job, now = tx.jobs.find(record.id), service.clock.now()
    if activate and is_waiting(job) and not obstacles:
        if dry_run:
            job = replace(job, pause=None).planned(service.setup.zone, now)
        else:
            job = resume_job(tx, service, job)
        job = on_hermes_grid(job, record.next_run_at, now)
        job = job if dry_run else save_job(tx, job)
    return job, report.of_known_job(job, record, obstacles)
