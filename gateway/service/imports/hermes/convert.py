"""A planned job, once checked, as a stored one: its state, its memory and its ledger rows."""

from dataclasses import dataclass
from zoneinfo import ZoneInfo

from msgspec.structs import replace

from cron.ledger.history import RECENT_TICKS
from cron.ledger.jobs import add_job, save_job
from cron.records.job import History, Job, LastRun, Pause
from cron.records.memory import Memory, MonitorState, Observation, Snapshot
from cron.records.run import Detail
from cron.schedule import PAST_GRACE, Interval, Once
from cron.setup import Setup
from cron.store import Tx
from cron.support.errors import Refusal
from cron.support.memory.compression import compress
from cron.support.text import local_time, sha256
from gateway.importers.hermes.plan import PlannedJob
from gateway.importers.hermes.record import instant
from gateway.service.imports.waiting import paused_for
from gateway.service.jobs.validation import Draft

_WAITING = "Imported from Hermes. Resume it once Hermes no longer runs it."


@dataclass(frozen=True)
class ImportedJob:
    planned: PlannedJob
    draft: Draft
    job: Job


def convert_job(planned: PlannedJob, draft: Draft, now: float, *, activate: bool) -> ImportedJob:
    record, zone, schedule = planned.record, planned.zone, draft.definition.schedule
    job = Job(
        record.id,
        draft.definition.spec,
        schedule,
        instant(record.created_at, zone) or now,
        completed=record.count[1],
        quiet_since=now,
        memory=_memory(planned),
        history=_history(planned, draft.wake_usd),
    ).planned(zone, now)
    has_fired = isinstance(schedule, Once) and record.last_run_at and schedule.at <= now
    if record.state == "completed" or job.is_used_up or has_fired:
        planned.notes.differs("It has no runs left. Edit its --schedule or --repeat for more.")
        return ImportedJob(planned, draft, replace(job, slot=None))
    if isinstance(schedule, Once) and schedule.at < now - PAST_GRACE:
        job = replace(job, slot=schedule.at)
        planned.notes.blocks(
            f"Its one time, {local_time(schedule.at, zone)}, is in the past. "
            "Give it another with `wakegate cron edit JOB --schedule`.",
            checkable=True,
        )
    job = replace(
        on_hermes_grid(record.next_run_at, now, job), pause=_pause(planned, now, activate)
    )
    return ImportedJob(planned, draft, job)


def on_hermes_grid(next_run_at: str, now: float, job: Job) -> Job:
    """An interval keeps its phase, so a daily job keeps its hour."""
    due = instant(next_run_at, job.zone(ZoneInfo("UTC")))
    if not isinstance(job.schedule, Interval) or due is None or job.slot is None:
        return job
    period = job.schedule.seconds
    return replace(job, slot=round(now + ((due - now) % period or period), 3))


def _pause(planned: PlannedJob, now: float, activate: bool) -> Pause | None:
    record, notes = planned.record, planned.notes
    if record.is_paused:
        at = instant(record.paused_at, planned.zone) or now
        own = record.paused_reason or "It was paused in Hermes."
        return paused_for(notes, min(at, now), own)
    waiting = None if activate else Pause(now, _WAITING, awaits_activation=True)
    return paused_for(notes, now) or waiting


def _memory(planned: PlannedJob) -> Memory:
    if planned.baseline is None:
        return Memory()
    seen = Snapshot(sha256(planned.baseline))
    return Memory(has_looked=True, monitor=MonitorState(seen, seen.digest))


def _history(planned: PlannedJob, wake_usd: float | None) -> History:
    runs, record, last = [past.run for past in planned.runs], planned.record, None
    if runs and (run := runs[-1]).outcome:
        last = LastRun(run.started_at, run.started_at, run.outcome, run.error and run.error[:1000])
    elif at := instant(record.last_run_at, planned.zone):
        failed = record.last_status == "error"
        last = LastRun(at, at, "failed" if failed else "ok", record.last_error[:1000] or None)
    kept = sum(not run.is_quiet for run in runs)
    recent = "".join((run.outcome or " ")[0] for run in runs[-RECENT_TICKS:])
    return History(last, recent, len(runs) - kept, kept, stretch=kept, wake_usd=wake_usd)


def store(tx: Tx, setup: Setup, imported_jobs: list[ImportedJob], now: float) -> list[str]:
    """Returns warnings. Hermes's runs join the ledger but not the totals, which are our own."""
    warnings = []
    for each in imported_jobs:
        # Its sources may come later in the list, or read from it in turn.
        alone = replace(each.draft.definition, spec=replace(each.job.spec, context_from=()))
        add_job(tx, setup, each.job.id, alone, now, each.job.pause, None)
        save_job(tx, each.job)
        if (baseline := each.planned.baseline) is not None and (
            seen := each.job.memory.monitor.seen
        ):
            observed = Observation(now, seen)
            tx.snapshots.observe(each.job.id, observed, compress(baseline), {seen.digest})
        for key, value in each.planned.notepad.items():
            try:
                tx.notes.set(each.job.id, key, value)
            except Refusal as refusal:
                warnings.append(f"A note of '{each.job.name}' was left out. {refusal}")
    stretches = dict.fromkeys((each.job.id for each in imported_jobs), 0)
    runs = (past.run for each in imported_jobs for past in each.planned.runs)
    for run in sorted(runs, key=lambda run: run.started_at):
        stretches[run.job_id] += not run.is_quiet
        tx.runs.start(run, None)
        tx.runs.finish(run, Detail(), stretches[run.job_id])
    return warnings
