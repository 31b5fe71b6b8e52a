"""What an import of watches says: of each job, and of them all."""

import shlex

from cron.definition.declare import flag
from cron.records.job import Job
from cron.support.text import one_line
from cron.support.units import counted
from gateway.importers.watch import Watch
from gateway.service.imports.obstacles import is_waiting
from gateway.service.operation import Json

_UNREMARKABLE = ("name", "schedule", "monitor_url", "first_run", "provider")
_NO_BASELINE = (
    "A job's first look only saves a baseline: it costs nothing, and a change from before it is "
    "not reported. --activate takes those looks at once; after `wakegate cron resume`, use "
    "`wakegate cron run`. Keep the old program running until `wakegate cron list` shows a last "
    "run for each job, and let it check once more."
)


def of_new_job(job: Job, watch: Watch) -> Json:
    brought = [key for key in watch.fields if key not in _UNREMARKABLE and getattr(job.spec, key)]
    return {
        "imported": True,
        "brought": [flag(key) for key in brought],
        "differences": watch.notes.differences,
        "obstacles": watch.notes.obstacles,
        "awaits_activation": is_waiting(job),
        "next_step": _next_step(job, watch.notes.obstacles),
    }


def of_known_job(job: Job, obstacles: list[str]) -> Json:
    reason = job.pause.reason if job.pause and not (obstacles or is_waiting(job)) else None
    return {
        "imported": False,
        "brought": [],
        "differences": [f"Paused: {one_line(reason, 400)}"] if reason else [],
        "obstacles": obstacles,
        "awaits_activation": is_waiting(job),
        "next_step": _next_step(job, obstacles),
    }


def _next_step(job: Job, obstacles: list[str]) -> str | None:
    resume = f"`wakegate cron resume {shlex.quote(job.name)}`"
    if obstacles:
        return f"Put that right with `wakegate cron edit`, or accept it, and run {resume}."
    if is_waiting(job):
        return f"Import again with --activate, or run {resume}."
    return f"It stays paused until {resume}." if job.pause else None


def advice(jobs: list[Job], new: list[Job]) -> list[str]:
    told = []
    if known := len(jobs) - len(new):
        told.append(f"Already here, and not imported again: {counted(known, 'job')}.")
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
