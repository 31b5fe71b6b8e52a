"""Exporting every job's definition as TOML, and applying such a file."""

from typing import TypedDict

import anyio.to_thread
from msgspec import Struct
from msgspec.structs import replace

from cron.definition.declare import Texts
from cron.ledger.jobs import add_job, change_job, forget_job, has_links, unreported, with_links
from cron.records.job import Job, Pause
from cron.sources.web.request import has_secret_in_body
from cron.store import Tx
from cron.support.errors import Conflict, Refusal
from cron.support.units import counted
from gateway.jobfile.shown import shown_fields, shown_name
from gateway.jobfile.tables import read_tables, write_tables
from gateway.jobfile.wording import job_refusal
from gateway.service.core import Service
from gateway.service.jobfile.diff import JobDiff, describe
from gateway.service.jobfile.plan import Change, Plan, Planner
from gateway.service.jobs.pausing import pause_job, resume_job
from gateway.service.jobs.removing import clear_away
from gateway.service.jobs.selection import tagged
from gateway.service.operation import operation
from gateway.service.replies import Done


class Exporting(Struct):
    tag: Texts = ()


class Exported(TypedDict):
    toml: str
    jobs: int
    warnings: list[str]


@operation("GET", "/api/crons/export")
async def export(service: Service, query: Exporting) -> Exported:
    """Every job's definition as TOML, with no run state and no secrets."""
    setup, jobs = service.setup, await service.read(lambda tx: list(tx.jobs.all()))
    chosen = await service.read(lambda tx: tagged(tx, query.tag)) if query.tag else jobs
    sound = [job for job in chosen if not job.damage]

    def text() -> str:
        names = {job.id: shown_name(job.spec, setup) for job in jobs}
        return write_tables({names[job.id]: shown_fields(job.spec, setup, names) for job in sound})

    warnings = [f"Job '{job.name}' is left out. {job.damage}" for job in chosen if job.damage]
    if others := len(jobs) - len(chosen):
        warnings.append(
            f"The file has {counted(len(sound), 'job')}. Applied with --prune, it would remove "
            f"the other {others:,}."
        )
    warnings += [
        f"Job '{job.name}' seems to have a secret in its --monitor-body, and so has the file."
        for job in sound
        if has_secret_in_body(job.spec)
    ]
    if count := sum(job.pause is not None for job in sound):
        warnings.append(
            f"The file does not record pauses ({counted(count, 'job')} here), so another home "
            "would run every job. `wakegate cron apply --paused` creates them paused."
        )
    return {"toml": await anyio.to_thread.run_sync(text), "jobs": len(sound), "warnings": warnings}


class Applying(Struct):
    """`paused` creates the new jobs paused. `force` lets `prune` remove every job there is."""

    toml: str
    dry_run: bool = False
    prune: bool = False
    paused: bool = False
    force: bool = False


class Applied(Done):
    dry_run: bool
    created: int
    updated: int
    removed: int
    unchanged: int
    changes: list[JobDiff]


@operation("POST", "/api/crons/apply")
async def apply(service: Service, query: Applying) -> Applied:
    """Make the jobs match a file, in one transaction or not at all."""
    plan = await _planned(service, query)
    diffs = await anyio.to_thread.run_sync(describe, plan, service.setup)
    if diffs and not query.dry_run:
        removed = await service.write(lambda tx: _commit(tx, service, plan))
        await clear_away(service, removed)
        plan.removals = removed
    verb = "would be" if query.dry_run else "was"
    plan.warnings += [
        f"Job '{job.name}' held {lost}, and that {verb} discarded with it."
        for job in plan.removals
        if (lost := unreported(job))
    ]
    actions = [diff.action for diff in diffs]
    return {
        "ok": True,
        "dry_run": query.dry_run,
        "created": actions.count("create"),
        "updated": actions.count("update"),
        "removed": actions.count("remove"),
        "unchanged": plan.unchanged,
        "changes": diffs,
        "warnings": [*map(service.setup.secrets.mask, plan.warnings), *service.warnings],
    }


async def _planned(service: Service, query: Applying) -> Plan:
    tables = await anyio.to_thread.run_sync(read_tables, query.toml)
    jobs = await service.read(lambda tx: list(tx.jobs.all()))
    planner = await anyio.to_thread.run_sync(
        lambda: Planner(service, jobs, tables, prune=query.prune)
    )
    unlisted = len(planner.unlisted)
    if query.prune and not query.force and 0 < unlisted == sum(not job.damage for job in jobs):
        raise Refusal(
            f"It names none of this home's jobs, so --prune would remove them all ({unlisted:,}). "
            "Check that it is the right file, and if so add --force."
        )
    plan = await planner.plan()
    if query.paused:
        plan.changes = [c if c.old else replace(c, pause=True) for c in plan.changes]
    if not tables:
        plan.warnings.append("The file has no [jobs.NAME] table.")
    elif unlisted and not query.prune:
        plan.warnings.append(f"Not in the file, and left alone: {counted(unlisted, 'job')}.")
    return plan


def _commit(tx: Tx, service: Service, plan: Plan) -> list[Job]:
    """Returns the jobs that it removed."""
    removed = [_unchanged(tx, job) for job in plan.removals]
    for job in removed:
        # No job that stays links to it, so remove_jobs' search of all the others is spared.
        forget_job(tx, job)
    # Old links go first, or one that is being turned round would look like a circle.
    for change in plan.changes:
        if (
            change.old
            and change.new
            and change.old.spec.runs_after != change.new.definition.spec.runs_after
        ):
            tx.followers.set(change.job_id, ())
    # Every new job exists before any link is made, so that order and cycles do not matter.
    for step in (_add_unlinked, _update):
        for change in plan.changes:
            try:
                step(tx, service, change)
            except Refusal as refusal:
                raise type(refusal)(job_refusal(change.name, None, refusal)) from None
    for made in (tx.jobs.get(change.job_id) for change in plan.changes if change.old):
        if made and made.spec.has_monitor and not made.is_from_file:
            tx.jobs.save(replace(made, is_from_file=True))
    return removed


def _unchanged(tx: Tx, seen: Job) -> Job:
    if not (job := tx.jobs.get(seen.id)) or job.spec != seen.spec:
        raise Conflict(f"Someone else changed '{seen.name}' meanwhile. Apply the file again.")
    return job


def _add_unlinked(tx: Tx, service: Service, change: Change) -> None:
    if change.new and not change.old:
        now, definition = service.clock.now(), change.new.definition
        if has_links(spec := definition.spec):
            definition = replace(definition, spec=with_links(spec, lambda field, ids: ()))
        pause = Pause(now, change.paused_reason) if change.pause else None
        new = (change.job_id, definition, now, pause, change.new.wake_usd)
        add_job(tx, service.setup, *new, is_from_file=spec.has_monitor)


def _update(tx: Tx, service: Service, change: Change) -> None:
    is_linked = change.new and has_links(change.new.definition.spec)
    if not (change.old or is_linked):
        return  # It was added as it is to be.
    job = _unchanged(tx, change.old) if change.old else tx.jobs.find(change.job_id)
    now = service.clock.now()
    if new := change.new:
        job = change_job(tx, service.setup, job, new.definition, now, new.wake_usd)
    if change.pause and not job.pause:
        pause_job(tx, job, now, change.paused_reason, None)
    elif change.pause is False:
        resume_job(tx, service, job)
