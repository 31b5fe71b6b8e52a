"""One import from a page watcher or a feed list, top to bottom. Only the readers differ."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import anyio.to_thread
from msgspec.structs import replace

from cron.definition.declare import flag
from cron.ledger.jobs import add_job
from cron.records.job import Job, Pause
from cron.schedule import Cron, Interval, parse_schedule
from cron.store import Tx
from cron.support.errors import Refusal, about_field
from cron.support.units import HOUR, counted
from gateway.importers import opml
from gateway.importers.additions import Additions
from gateway.importers.changedetection import watches as changedetection
from gateway.importers.plan import plan_jobs
from gateway.importers.urlwatch import jobs as urlwatch
from gateway.importers.watch import Found, Watch
from gateway.service.core import Service
from gateway.service.imports.obstacles import note_review, remaining_obstacles, valid_fields
from gateway.service.imports.operations import WatchImport
from gateway.service.imports.report import Rows, already_here
from gateway.service.imports.staging import staged_home
from gateway.service.imports.waiting import activated, is_waiting, paused_for
from gateway.service.jobs.validation import Draft, check_expressions, draft
from gateway.service.operation import Json
from gateway.service.replies import Imported

READERS: dict[str, Callable[[Path], Found]] = {
    "changedetection": changedetection.read,
    "urlwatch": urlwatch.read,
    "opml": opml.read,
}
_UNREMARKABLE = ("name", "schedule", "monitor_url", "first_run", "provider")
_NO_BASELINE = (
    "A job's first look only saves a baseline: it costs nothing, and a change from before it is "
    "not reported. --activate takes those looks at once; after `wakegate cron resume`, use "
    "`wakegate cron run`. Keep the old program running until `wakegate cron list` shows a last "
    "run for each job, and let it check once more."
)


class Checked(NamedTuple):
    watch: Watch
    draft: Draft


async def run(service: Service, query: WatchImport, program: str) -> Imported:
    given = await _for_every_job(service, query)
    found = await anyio.to_thread.run_sync(READERS[program], Path(query.path))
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
    if new and not query.dry_run:  # The jobs go last, so that none is ever without its channel.
        await anyio.to_thread.run_sync(additions.write)
        await service.reload()
    ids = [job_id for job_id in watches if job_id in new or job_id in names]
    jobs = await (service.read if query.dry_run else service.write)(
        lambda tx: _place(tx, service, ids, new, query)
    )
    stopped = (job for job in jobs if job.id not in new and not is_waiting(job))
    obstacles = {job.id: await remaining_obstacles(service, job) for job in stopped}
    rows = Rows(staged.setup, "Import again with --activate")

    def row(job: Job) -> Json:
        if job.id not in new:
            return rows.known(job, obstacles.get(job.id, []))
        watch = watches[job.id]
        brought = (k for k in watch.fields if k not in _UNREMARKABLE and getattr(job.spec, k))
        return rows.new(job, watch.notes, [*map(flag, brought)])

    shown = await anyio.to_thread.run_sync(list, map(row, jobs))
    warnings = found.warnings + _advice(jobs, [job for job in jobs if job.id in new])
    warnings += service.warnings if query.activate else []
    added = additions.summary()
    return {"jobs": shown, "warnings": warnings, "added": added, "dry_run": query.dry_run}


async def _for_every_job(service: Service, query: WatchImport) -> Json:
    """A mistake in these options is the command's, not each job's."""
    shared = {"schedule": query.schedule, "deliver": query.deliver, "prompt": query.prompt}
    given = {name: value for name, value in shared.items() if value and value.strip()}
    with about_field("schedule"):
        parse_schedule(given.get("schedule", "manual"), service.setup.zone, service.clock.now())
    with about_field("deliver"):
        (await service.read_config()).routing.canonical(given.get("deliver"))
    return given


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
    tx: Tx, service: Service, ids: list[str], new: dict[str, Checked], query: WatchImport
) -> list[Job]:
    """Adds the new jobs. One from an earlier import is left alone, unless it waits to start."""
    jobs, now = [], service.clock.now()
    for number, job_id in enumerate(ids, 1):
        if each := new.get(job_id):
            own = ["It was paused before the import."] * each.watch.is_paused
            waiting = Pause(now, "Imported, and not yet started.", awaits_activation=True)
            pause = paused_for(each.watch.notes, now, *own) or waiting
            definition, wake_usd = each.draft.definition, each.draft.wake_usd
            if query.dry_run:
                job = Job(job_id, definition.spec, definition.schedule, now, pause=pause)
                job = job.planned(service.setup.zone, now)
            else:
                job = add_job(tx, service.setup, job_id, definition, now, pause, wake_usd)
        else:
            job = tx.jobs.find(job_id)
        if query.activate and is_waiting(job):
            job = activated(tx, service, job, partial(_looking_soon, now, number), query.dry_run)
        jobs.append(job)
    return jobs


def _looking_soon(now: float, number: int, job: Job) -> Job:
    """Baselines are taken at once, a second apart, since a change before them is not reported."""
    if not isinstance(job.schedule, Interval | Cron):
        return job
    period = job.schedule.seconds if isinstance(job.schedule, Interval) else HOUR
    return replace(job, slot=round(now + number % period, 3))


def _advice(jobs: list[Job], new: list[Job]) -> list[str]:
    told = already_here(len(jobs) - len(new))
    if local := sum(job.spec.deliver == "local" for job in new):
        told.append(
            f"With no channel, and so reporting only to a file: {counted(local, 'job')}. "
            "--deliver names one, on the import or on `wakegate cron edit`."
        )
    if any(map(is_waiting, jobs)):
        told.append("Jobs arrive paused. To start them, repeat this command with --activate.")
    if not all(job.memory.has_looked for job in jobs):
        told.append(_NO_BASELINE)
    return told if jobs else ["There is nothing to import."]
