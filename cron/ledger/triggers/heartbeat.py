"""--heartbeat: a ping on time is only noted. A late or failed one queues a run, once.

Each function returns the job, which its caller saves.
"""

from msgspec.structs import replace

from cron.gates import backlog, heartbeat
from cron.ledger.findings import change_findings, held_by
from cron.ledger.incidents import close_incidents
from cron.ledger.mail import post
from cron.ledger.triggers.queue import enqueue
from cron.records.finding import Finding
from cron.records.heartbeat import Heartbeat, Ping, Trouble
from cron.records.incident import Incident
from cron.records.job import Job
from cron.render import heartbeat as texts
from cron.schedule import parse_hours
from cron.setup import Setup
from cron.store import Event, Tx
from cron.support.text import one_line


def take_ping(tx: Tx, setup: Setup, job: Job, ping: Ping, now: float) -> Job:
    if not (beat := job.heartbeat) or ping.signal == "log":
        return job
    if ping.signal == "start":
        return replace(job, heartbeat=replace(beat, started_at=now))
    if ping.signal == "success":
        if beat.trouble:
            job, _ = close_incidents(tx, job, "heartbeat", now)
            tx.announce(Event("incident_updated", job))
        return replace(job, heartbeat=heartbeat.after_success(beat, now))
    text = texts.failed(job, ping, now, job.shown_zone(setup.zone))
    return _report(tx, setup, job, beat, "failed", text, now)


def check_heartbeat(tx: Tx, setup: Setup, job: Job, now: float, *, is_deaf: bool) -> Job:
    """The ticker's look at a job that has no live run. `is_deaf`: no ping can arrive."""
    if not (beat := job.heartbeat):
        return job
    if job.late_at is not None and job.late_at <= now:
        text = texts.late(job, beat, job.zone(setup.zone), is_deaf=is_deaf)
        return _report(tx, setup, job, beat, "late", text, now)
    # The all-clear waits for the trouble's own run, so that it never comes first.
    if beat.clear_at is not None and beat.clear_at <= now and not job.queued_hooks:
        return _all_clear(tx, setup, job, beat, now)
    return job


def follow_edit(tx: Tx, setup: Setup, job: Job, old: str | None, now: float) -> Job:
    """A new period or schedule is counted from now. Without one, the URL stops working."""
    if job.spec.heartbeat:
        beat, zone = job.heartbeat or Heartbeat(now), job.spec.tz or setup.zone.key
        beat = beat if job.spec.heartbeat == old else heartbeat.restarted(beat, now)
        return replace(job, heartbeat=heartbeat.in_zone(beat, job.spec, zone, now))
    if not old:
        return job
    tx.ping_keys.remove(job.id)
    return close_incidents(tx, replace(job, heartbeat=None), "heartbeat", now)[0]


def _report(
    tx: Tx, setup: Setup, job: Job, beat: Heartbeat, trouble: Trouble, text: str, now: float
) -> Job:
    """A failure that follows lateness is news, since it says why. A second failure is not."""
    known = next(
        (i for i in tx.incidents.of_job(job.id) if i.is_open and i.stage == "heartbeat"), None
    )
    incident = known or Incident(job.id, "heartbeat", "", "", now, now, told_at=now)
    summary = one_line(text, 300)
    tx.incidents.save(replace(incident, summary=summary, last_at=now, count=incident.count + 1))
    troubles = job.troubles | {"heartbeat"}
    job = replace(job, heartbeat=heartbeat.in_trouble(beat, trouble, now), troubles=troubles)
    tx.announce(Event("incident_updated", job))
    return job if beat.trouble == trouble else enqueue(tx, setup, job, "heartbeat", text, now)


def _all_clear(tx: Tx, setup: Setup, job: Job, beat: Heartbeat, now: float) -> Job:
    """It is sent if the owner has heard of the trouble, and joins the trouble if that is held."""
    zone, report = job.zone(setup.zone), tx.runs.last_report(job.id)
    was_reported = report and (report.finished_at or 0) >= (beat.trouble_at or 0)
    was_told = was_reported or any(finding.told for finding in held_by(tx, job))
    hours = parse_hours(job.spec.active_hours) if job.spec.active_hours else None
    if was_told and hours and not hours.contains(now, zone):
        return replace(job, heartbeat=replace(beat, clear_at=hours.next_opening(now, zone)))
    text = texts.all_clear(job, beat, zone)
    if job.memory.ready:
        cleared = Finding.of("context", text, now, told=bool(was_told), screened=True)
        job = change_findings(tx, job, lambda findings: backlog.add(findings, [cleared]))
    if was_told:
        channels = setup.post.channels(job.spec, for_alert=False)
        post(tx, setup, job, None, "recovery", text, channels, now)
    return replace(job, heartbeat=replace(beat, trouble_at=None, clear_at=None))
