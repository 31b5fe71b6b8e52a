"""Jobs, runs, incidents and mail as JSON."""

import functools
from collections.abc import Callable, Iterable
from datetime import datetime, tzinfo
from typing import Any, TypeVar, cast, overload

import msgspec

from cron.definition.masks import masked
from cron.definition.options import options_set
from cron.definition.spec import JobSpec
from cron.monitor.wording import keys_in_words
from cron.records.finding import Finding
from cron.records.incident import GATEWAY_NAME, Incident
from cron.records.job import Job
from cron.records.reasons import Reason
from cron.records.run import Run
from cron.render import repairs
from cron.render.doubts import in_words
from cron.render.heartbeat import expects
from cron.schedule import Cron, Interval, Once, zone_of
from cron.setup import Setup
from cron.store import Tx
from cron.store.tables.outbox import Entry
from cron.support.errors import Refusal
from cron.support.text import one_line
from cron.support.units import Duration
from cron.why.verdicts import HOLDS
from gateway.service.operation import Json
from gateway.service.replies import (
    Delivery,
    FindingJson,
    HeartbeatJson,
    IncidentJson,
    ItemStatus,
    JobJson,
    JobStatus,
    MailJson,
    RepairStatus,
    RunJson,
    ScheduleJson,
)
from gateway.service.webui.profiles import IN_EVERY_JOB

Shape = TypeVar("Shape")

_OUTCOMES = {
    "o": "ok",
    "s": "silent",
    "n": "no_change",
    "h": "held",
    "f": "failed",
    "k": "skipped",
    "c": "cancelled",
    "i": "interrupted",
}


@overload
def iso(time: float, zone: tzinfo) -> str: ...
@overload
def iso(time: float | None, zone: tzinfo) -> str | None: ...
def iso(time: float | None, zone: tzinfo) -> str | None:
    if time is None:
        return None
    moment = datetime.fromtimestamp(round(time, 3), zone)
    return moment.isoformat(timespec="milliseconds" if moment.microsecond else "seconds")


def zone_shown(job: Job | None, setup: Setup) -> tzinfo:
    zone = job.shown_zone(setup.zone) if job else setup.zone
    try:
        return zone_of(job.schedule, zone) if job and isinstance(job.schedule, Cron) else zone
    except Refusal:
        return zone


def job_json(job: Job, setup: Setup, options: Iterable[str] = JobSpec.__struct_fields__) -> JobJson:
    """`options` are the fields of its definition to include."""
    zone, last, memory, pause = zone_shown(job, setup), job.history.last, job.memory, job.pause
    hold = memory.hold
    is_snoozed = (memory.snoozed_until or 0) > (last.finished_at if last else 0)
    is_error = last and last.outcome in ("failed", "interrupted")
    who = setup.agent.identify(job.spec) if job.spec.needs_agent else None
    status: JobStatus = {
        "id": job.id,
        "schedule": _schedule(job, zone),
        "schedule_display": job.spec.schedule,
        "timezone": str(zone),
        "repeat": {"times": job.spec.repeat, "completed": job.completed},
        "enabled": job.state == "scheduled",
        "state": job.state,
        "paused": pause is not None,
        "paused_at": iso(pause.at, zone) if pause else None,
        "paused_reason": pause.reason if pause else None,
        "paused_until": iso(pause.until, zone) if pause else None,
        "created_at": iso(job.created_at, zone),
        "next_run_at": iso(job.next_run_at, zone),
        "last_run_at": iso(last.at, zone) if last else None,
        "last_status": "error" if is_error or job.delivery_error else "ok" if last else None,
        "last_outcome": last.outcome if last else None,
        "last_error": job.damage or (last.error if last and is_error else None),
        "last_delivery_error": job.delivery_error,
        "held": memory.held,
        "held_reason": hold.reason if hold else Reason.SETTLING if memory.unsettled else None,
        "held_until": iso(memory.release_at, zone),
        "item_status": _item_status(job),
        "doubts": [in_words(doubt, job.spec) for doubt in memory.monitor.doubts],
        "repair_status": _repair_status(job, zone),
        "reports": job.reports,
        "heartbeat_status": heartbeat_json(job, zone),
        "waiting_runs": job.queued_hooks,
        "snoozed_until": iso(memory.snoozed_until, zone) if is_snoozed else None,
        "approval_id": asked.id if (asked := memory.approval) and not asked.is_answered else None,
        "live_run_id": job.live_run,
        "needs_attention": not job.is_well,
        "recent": [_OUTCOMES[letter] for letter in job.history.recent],
        "answered_by": {"provider": who.provider, "model": who.model} if who else None,
    }
    return {"id": job.id, **options_json(job.spec, setup, options), **status, **IN_EVERY_JOB}


def options_json(spec: JobSpec, setup: Setup, names: Iterable[str]) -> Json:
    mask, spec = setup.secrets_in(spec).mask, masked(spec)
    if names is JobSpec.__struct_fields__:
        return _usual() | as_json(spec, options_set(spec), mask)
    return as_json(spec, names, mask)


def as_json(spec: JobSpec, names: Iterable[str], mask: Callable[[str], str] = str) -> Json:
    return {name: _shown(getattr(spec, name), mask) for name in names}


@functools.cache
def _usual() -> Json:
    """Most of a job's options are at their defaults, and a list may have thousands of jobs."""
    return as_json(JobSpec(), JobSpec.__struct_fields__)


def _item_status(job: Job) -> ItemStatus | None:
    if not (job.spec.has_items and (items := job.memory.monitor.items)):
        return None
    return {"count": items.count, "keyed_by": keys_in_words(items.keys)}


def _repair_status(job: Job, zone: tzinfo) -> RepairStatus | None:
    if not (repair := job.offered_repair or job.applied_repair):
        return None
    return {
        "id": repair.id,
        "state": "offered" if job.offered_repair else "applied",
        "changes": repairs.changes(repair),
        "evidence": repairs.evidence(repair),
        "options": repair.new.options,
        "at": None if job.offered_repair else iso(repair.at, zone),
    }


def heartbeat_json(job: Job, zone: tzinfo) -> HeartbeatJson | None:
    if not (beat := job.heartbeat):
        return None
    return {
        "state": beat.state,
        "expects": expects(job, beat),
        "last_ping_at": iso(beat.pinged_at, zone),
        "late_at": iso(job.late_at, zone),
    }


def finding_json(finding: Finding, job: Job, setup: Setup, now: float) -> FindingJson:
    """`text` is as much of it as was loaded. `reason` is null while a wake is reading it."""
    hold, zone = job.memory.hold, zone_shown(job, setup)
    reason, until = (hold.reason, hold.release_at) if hold else (None, None)
    if finding.state == "settling" and (settling := job.memory.monitor.settling):
        reason, until = Reason.SETTLING, settling.deadline
    if job.pause:
        reason, until = Reason.PAUSED, job.pause.until
    return shaped(
        FindingJson,
        finding,
        at=iso(finding.at, zone),
        age=round(max(now - finding.at, 0), 3),
        reason=reason,
        why=HOLDS.get(reason, "a wake is reading it"),
        until=iso(until, zone),
    )


def _shown(value: Any, mask: Callable[[str], str]) -> Any:
    if isinstance(value, tuple):
        return [_shown(item, mask) for item in value]
    return mask(str(value)) if isinstance(value, str | Duration) else value


def _schedule(job: Job, zone: tzinfo) -> ScheduleJson:
    schedule = job.schedule
    kind: Any = schedule.__struct_config__.tag
    shown: ScheduleJson = {"kind": kind, "expression": job.spec.schedule}
    if isinstance(schedule, Interval):
        shown["seconds"] = schedule.seconds
    elif isinstance(schedule, Once):
        shown["run_at"] = iso(schedule.at, zone)
    return shown


class Views:
    """Shapes rows that name a job, reading each job once. Lives for one transaction."""

    def __init__(self, tx: Tx, setup: Setup) -> None:
        self._tx, self._setup = tx, setup
        self._jobs: dict[str, tuple[str | None, tzinfo]] = {}

    def _job(self, job_id: str) -> tuple[str | None, tzinfo]:
        if job_id not in self._jobs:
            job = self._tx.jobs.get(job_id)
            self._jobs[job_id] = job.name if job else None, zone_shown(job, self._setup)
        return self._jobs[job_id]

    def run(self, run: Run) -> RunJson:
        (name, zone), spend = self._job(run.job_id), run.spend
        return shaped(
            RunJson,
            run,
            job_name=name,
            timezone=str(zone),
            scheduled_for=iso(run.scheduled_for, zone),
            started_at=iso(run.started_at, zone),
            finished_at=iso(run.finished_at, zone),
            provider=spend.provider,
            model=spend.model,
            model_calls=spend.calls,
            input_tokens=spend.input_tokens,
            output_tokens=spend.output_tokens,
            cost_usd=spend.cost_usd,
            output_file=self._setup.output_file(run) if run.outcome else None,
            deliveries=[] if run.is_quiet else _deliveries(self._tx.outbox.of_run(run.id)),
        )

    def incident(self, incident: Incident) -> IncidentJson:
        name, zone = self._job(incident.job_id)
        is_acked = incident.acknowledged_at is not None
        return shaped(
            IncidentJson,
            incident,
            job_name=name if incident.job_id else GATEWAY_NAME,
            timezone=str(zone),
            state="closed" if not incident.is_open else "acknowledged" if is_acked else "open",
            opened_at=iso(incident.opened_at, zone),
            last_seen_at=iso(incident.last_at, zone),
            alerted_at=iso(incident.told_at, zone),
            acknowledged_at=iso(incident.acknowledged_at, zone),
            closed_at=iso(incident.closed_at, zone),
        )

    def entry(self, entry: Entry) -> MailJson:
        _, zone = self._job(entry.job_id)
        is_waiting = entry.state == "pending" and entry.next_at
        return shaped(
            MailJson,
            entry,
            timezone=str(zone),
            queued_at=iso(entry.queued_at, zone),
            next_attempt_at=iso(entry.next_at, zone) if is_waiting else None,
            preview=one_line(entry.text),
        )


def _deliveries(entries: list[Entry]) -> list[Delivery]:
    """One per channel: the first part that has not arrived speaks for the whole."""
    deliveries: list[Delivery] = []
    for channel in dict.fromkeys(entry.channel for entry in entries):
        parts = [entry for entry in entries if entry.channel == channel]
        worst = next((part for part in parts if part.state != "sent"), parts[0])
        is_dropped = worst.state == "dropped"
        deliveries.append(
            {
                "channel": channel,
                "state": "failed" if is_dropped else worst.state,
                "attempts": max(part.attempts for part in parts),
                "error": "It was dropped from the outbox." if is_dropped else worst.error,
            }
        )
    return deliveries


def shaped(shape: type[Shape], record: object, **others: object) -> Shape:
    """A reply with these `others`, and the rest of its fields just as the record has them."""
    names = shape.__annotations__
    return cast("Shape", {n: others[n] if n in others else getattr(record, n) for n in names})


def encoded(value: Shape) -> Shape:
    """Encoded at once, so that a long list neither fills memory nor holds up the event loop."""
    return cast("Shape", msgspec.Raw(msgspec.json.encode(value, enc_hook=str)))
