"""What an import says: per job, what came over, what differs and what to do next."""

import shlex

from cron.definition.spec import OnEmpty
from cron.records.job import Job
from cron.support.text import one_line
from cron.support.units import counted
from gateway.importers.hermes.record import Record
from gateway.service.imports.hermes.convert import ImportedJob
from gateway.service.imports.obstacles import is_waiting


def of_new_job(imported: ImportedJob) -> dict[str, object]:
    job, notes = imported.job, imported.planned.notes
    return {
        "imported": True,
        "brought": _brought(imported),
        "differences": notes.differences,
        "obstacles": notes.obstacles,
        "awaits_activation": is_waiting(job),
        "next_step": _next_step(job, bool(notes.obstacles)),
    }


def of_known_job(job: Job, record: Record, obstacles: list[str]) -> dict[str, object]:
    has_changed = not record.no_agent and record.prompt.strip() not in (job.spec.prompt.strip(), "")
    changed = "Its prompt in Hermes is another. Remove the job and import again to take that one."
    reason = job.pause.reason if job.pause else None
    is_told = obstacles or is_waiting(job)
    paused = [f"Paused: {one_line(reason, 400)}"] if reason and not is_told else []
    return {
        "imported": False,
        "brought": [],
        "differences": paused + [changed] * has_changed,
        "obstacles": obstacles,
        "awaits_activation": is_waiting(job),
        "next_step": _next_step(job, bool(obstacles)),
    }


def _brought(imported: ImportedJob) -> list[str]:
    job, planned, spec = imported.job, imported.planned, imported.job.spec
    parts = (
        spec.repeat and f"{job.completed} of {spec.repeat} done",
        spec.script,
        spec.has_monitor and ("monitor" if planned.baseline is None else "monitor and baseline"),
        spec.model and f"model {spec.model}",
        spec.skills and counted(len(spec.skills), "skill"),
        spec.tools and f"tools {'+'.join(spec.tools)}",
        spec.context_from and f"context from {counted(len(spec.context_from), 'job')}",
        spec.continuity and "continuity",
        planned.notepad and counted(len(planned.notepad), "note"),
        spec.deliver != "local" and f"to {spec.deliver}",
        planned.runs and counted(len(planned.runs), "past run"),
    )
    return [part for part in parts if isinstance(part, str) and part]


def _next_step(job: Job, has_obstacles: bool) -> str | None:
    if not job.pause:
        return None
    resume = f"`wakegate cron resume {shlex.quote(job.name)}`"
    if has_obstacles:
        return f"Fix what stops it, then run {resume}."
    if is_waiting(job):
        return f"Stop it in Hermes, then import again with --activate, or run {resume}."
    return f"It stays paused until {resume}."


def advice(
    jobs: list[Job], imported_jobs: list[ImportedJob], on_empty: OnEmpty, activate: bool
) -> list[str]:
    told = []
    if any(each.job.spec.on_empty for each in imported_jobs):
        other = "wake" if on_empty == "skip" else "skip"
        told.append(
            "Hermes versions differ on a pre-check that prints nothing: 0.19.0 skips the model, "
            f"and 0.21.5 is reported to wake it. These jobs have --on-empty {on_empty}; the import "
            f"and `cron edit` also take --on-empty {other}."
        )
    if present := len(jobs) - len(imported_jobs):
        told.append(
            f"Already here, and not imported again: {counted(present, 'job')}. "
            "`wakegate cron edit` changes one."
        )
    if any(map(is_waiting, jobs)):
        told.append(
            "Jobs arrive paused, so that nothing fires twice. Once Hermes no longer runs them, "
            "repeat this command with --activate."
        )
    elif activate and any(job.state == "scheduled" for job in jobs):
        told.append(
            "Hermes was not changed. Stop its gateway or pause its jobs, or they fire twice."
        )
    return told if jobs else ["This Hermes home has no jobs."]
