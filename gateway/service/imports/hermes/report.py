"""What only an import from Hermes says: of each job, and of them all."""

from cron.definition.spec import OnEmpty
from cron.records.job import Job
from cron.support.units import counted
from gateway.importers.hermes.record import Record
from gateway.service.imports.hermes.convert import ImportedJob
from gateway.service.imports.report import already_here
from gateway.service.imports.waiting import is_waiting


def changes_in_hermes(job: Job, record: Record) -> list[str]:
    """Since an earlier import."""
    has_changed = not record.no_agent and record.prompt.strip() not in (job.spec.prompt.strip(), "")
    changed = "Its prompt in Hermes is another. Remove the job and import again to take that one."
    return [changed] * has_changed


def brought(imported: ImportedJob) -> list[str]:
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
    told += already_here(len(jobs) - len(imported_jobs))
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
