"""One import from a page watcher or a feed list, top to bottom. Only the readers differ."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import anyio.to_thread
from msgspec.structs import replace

from cron.ledger.jobs import add_job, save_job
from cron.records.job import Job, Pause
from cron.schedule import Cron, Interval, parse_schedule
from cron.store import Tx
from cron.support.errors import Refusal, about_field
from cron.support.units import HOUR
from gateway.importers import opml
from gateway.importers.additions import Additions
from gateway.importers.changedetection import watches as changedetection
from gateway.importers.plan import plan_jobs
from gateway.importers.urlwatch import jobs as urlwatch
from gateway.importers.watch import Found, Watch
from gateway.service.core import Service
from gateway.service.imports import watch_report as report
from gateway.service.imports.obstacles import (
    is_waiting,
    note_review,
    paused_for,
    remaining_obstacles,
    valid_fields,
)
from gateway.service.imports.staging import only_import, staged_home
from gateway.service.jobs.pausing import resume_job
from gateway.service.jobs.validation import Draft, check_expressions, draft
from gateway.service.operation import Json
from gateway.service.replies import Imported
from gateway.service.views import job_json

READERS: dict[str, Callable[[Path], Found]] = {
    "changedetection": changedetection.read,
    "urlwatch": urlwatch.read,
    "opml": opml.read,
}


class Checked(NamedTuple):
    watch: Watch
    draft: Draft


async def import_watches(
    service: Service, program: str, path: Path, given: Json, *, dry_run: bool, activate: bool
) -> Imported:
    """`given` has the options that every new job takes."""
    with only_import(service.home):
        await _check_given(service, given)
        found = await anyio.to_thread.run_sync(READERS[program], path)
        names = await service.read(lambda tx: {job.id: job.name for job in tx.jobs.all()})
        additions = await anyio.to_thread.run_sync(
            lambda: Additions(service.home, service.environ, program, has_jobs=bool(names))
        )
        watches = await anyio.to_thread.run_sync(plan_jobs, found, names, given, additions)
        async with staged_home(service, additions) as staged:
            new = {
                job_id: checked
                for job_id, watch in watches.items()
                if job_id not in names and (checked := await _check(service, staged, watch, found))
            }
        if new and not dry_run:  # The jobs go last, so that none is ever without its channel.
            await anyio.to_thread.run_sync(additions.write)
            await service.reload()
        ids = [job_id for job_id in watches if job_id in new or job_id in names]
        jobs = await (service.read if dry_run else service.write)(
            lambda tx: _place(tx, service, ids, new, dry_run=dry_run, activate=activate)
        )
    told = [await _told(service, job, new.get(job.id)) for job in jobs]
    rows = await anyio.to_thread.run_sync(
        lambda: [job_json(job, staged.setup) | each for job, each in zip(jobs, told, strict=True)]
    )
    warnings = found.warnings + report.advice(jobs, [job for job in jobs if job.id in new])
    warnings += service.warnings if activate else []
    return {"jobs": rows, "warnings": warnings, "added": additions.summary(), "dry_run": dry_run}


async def _told(service: Service, job: Job, new: Checked | None) -> Json:
    if new:
        return report.of_new_job(job, new.watch)
    obstacles = [] if is_waiting(job) else await remaining_obstacles(service, job)
    return report.of_known_job(job, obstacles)


async def _check_given(service: Service, given: Json) -> None:
    """A mistake in these is the command's, not each job's."""
    with about_field("schedule"):
        parse_schedule(given.get("schedule", "manual"), service.setup.zone, service.clock.now())
    with about_field("deliver"):
        (await service.read_config()).routing.canonical(given.get("deliver", ""))


async def _check(service: Service, staged: Service, watch: Watch, found: Found) -> Checked | None:
    try:
        new = await draft(staged, watch.fields, None)
        if new.review.refusals:
            await anyio.to_thread.run_sync(check_expressions, new.definition.spec)
    except Refusal:
        kept = await anyio.to_thread.run_sync(
            valid_fields, watch.fields, watch.notes, staged.setup.zone, staged.clock.now()
        )
        if not kept.keys() & {"monitor_url", "monitor_command"}:
            found.skip(watch.fields["name"], "It has no whole http:// or https:// URL.")
            return None
        new = await draft(staged, kept | {"deliver": watch.fields.get("deliver", "")}, None)
    note_review(new, watch.notes, staged.home, service.home)
    return Checked(watch, new)


def _place(
    tx: Tx,
    service: Service,
    ids: list[str],
    new: dict[str, Checked],
    *,
    dry_run: bool,
    activate: bool,
) -> list[Job]:
    """Adds the new jobs. One from an earlier import is left alone, unless it waits to start."""
    jobs, now = [], service.clock.now()
    for number, job_id in enumerate(ids, 1):
        if not (each := new.get(job_id)):
            job = tx.jobs.find(job_id)
        elif dry_run:
            definition, pause = each.draft.definition, _pause(each.watch, now)
            job = Job(job_id, definition.spec, definition.schedule, now, pause=pause)
            job = job.planned(service.setup.zone, now)
        else:
            definition, pause = each.draft.definition, _pause(each.watch, now)
            job = add_job(tx, service.setup, job_id, definition, now, pause, each.draft.wake_usd)
        if activate and is_waiting(job):
            job = replace(job, pause=None) if dry_run else resume_job(tx, service, job)
            job = _looking_soon(job, now, number)
            job = job if dry_run else save_job(tx, job)
        jobs.append(job)
    return jobs


def _looking_soon(job: Job, now: float, number: int) -> Job:
    """Baselines are taken at once, a second apart, since a change before them is not reported."""
    if not isinstance(job.schedule, Interval | Cron):
        return job
    period = job.schedule.seconds if isinstance(job.schedule, Interval) else HOUR
    return replace(job, slot=round(now + number % period, 3))


def _pause(watch: Watch, now: float) -> Pause:
    own = ["It was paused before the import."] * watch.is_paused
    waiting = Pause(now, "Imported, and not yet started.", awaits_activation=True)
    return paused_for(watch.notes, now, *own) or waiting
