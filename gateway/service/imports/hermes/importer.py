"""One import from Hermes, top to bottom."""

from functools import partial

import anyio.to_thread

from cron.records.job import Job
from cron.store import Tx
from gateway.importers.hermes.place import find_home
from gateway.importers.hermes.plan import Plan
from gateway.importers.hermes.record import Record
from gateway.importers.hermes.source import read_home
from gateway.service.core import Service
from gateway.service.imports.hermes import report
from gateway.service.imports.hermes.convert import convert_job, on_hermes_grid, store
from gateway.service.imports.hermes.dry_run import check_jobs
from gateway.service.imports.obstacles import remaining_obstacles
from gateway.service.imports.operations import HermesImport
from gateway.service.imports.report import Rows
from gateway.service.imports.waiting import activated, is_waiting
from gateway.service.operation import Json
from gateway.service.replies import Imported


async def run(service: Service, query: HermesImport) -> Imported:
    now = service.clock.now()
    present = await service.read(lambda tx: {job.id: job for job in tx.jobs.all()})
    plan = await _plan(service, query, present)
    drafts, setup = await check_jobs(service, plan)
    pairs, records = zip(plan.planned_jobs, drafts, strict=True), plan.hermes.jobs
    new = await anyio.to_thread.run_sync(
        lambda: {p.record.id: convert_job(p, d, now, activate=query.activate) for p, d in pairs}
    )
    added = await anyio.to_thread.run_sync(plan.added)
    left_behind = await anyio.to_thread.run_sync(plan.left_behind) if new else []
    warnings = plan.hermes.warnings + left_behind
    if new and not query.dry_run:
        # The jobs go last, in one transaction, so none is ever without its files.
        await anyio.to_thread.run_sync(plan.write_files)
        await service.reload()
        warnings += await service.write(lambda tx: store(tx, service.setup, [*new.values()], now))
    known = [record for record in records if record.id in present]
    obstacles = {each.id: await remaining_obstacles(service, present[each.id]) for each in known}
    jobs = {job_id: each.job for job_id, each in new.items()}
    jobs |= await (service.read if query.dry_run else service.write)(
        lambda tx: {r.id: _revisit(tx, service, r, obstacles[r.id], query) for r in known}
    )
    rows = Rows(setup, "Stop it in Hermes, then import again with --activate")

    def row(record: Record) -> Json:
        if each := new.get(record.id):
            return rows.new(each.job, each.planned.notes, report.brought(each))
        job = jobs[record.id]
        return rows.known(job, obstacles[job.id], report.changes_in_hermes(job, record))

    shown = await anyio.to_thread.run_sync(list, map(row, records))
    warnings += report.advice([*jobs.values()], [*new.values()], query.on_empty, query.activate)
    warnings += service.warnings if query.activate else []
    return {"jobs": shown, "warnings": warnings, "added": added, "dry_run": query.dry_run}


async def _plan(service: Service, query: HermesImport, present: dict[str, Job]) -> Plan:
    root = await anyio.to_thread.run_sync(find_home, query.path, service.home)
    hermes, loaded = await anyio.to_thread.run_sync(read_home, root), await service.read_config()
    names, now = {job.id: job.name for job in present.values()}, service.clock.now()
    plan = partial(Plan, allow_shell=query.allow_shell, on_empty=query.on_empty)
    return await anyio.to_thread.run_sync(
        plan, hermes, service.home, loaded, service.environ, names, now
    )


def _revisit(
    tx: Tx, service: Service, record: Record, obstacles: list[str], query: HermesImport
) -> Job:
    """A job from an earlier import is left alone, unless it only waits to be activated."""
    job = tx.jobs.find(record.id)
    if not (query.activate and is_waiting(job)) or obstacles:
        return job
    on_grid = partial(on_hermes_grid, record.next_run_at, service.clock.now())
    return activated(tx, service, job, on_grid, query.dry_run)
