"""Opening and closing a job's incidents, also where no run has ended."""

from msgspec.structs import replace

from cron.ledger.mail import post
from cron.records.incident import Incident, Stage
from cron.records.job import Job
from cron.render import alerts as texts
from cron.setup import Setup
from cron.store import Event, Tx


def close_incidents(tx: Tx, job: Job, stage: str, now: float) -> tuple[Job, list[Incident]]:
    """Returns them as they were while open."""
    closed = [i for i in tx.incidents.of_job(job.id) if i.is_open and i.stage == stage]
    for incident in closed:
        ended = replace(incident, closed_at=now, owes_recovery=False, carried="", outage=0)
        tx.incidents.save(ended)
    return replace(job, troubles=job.troubles - {stage}), closed


def acknowledge_incident(tx: Tx, incident: Incident, now: float) -> Incident:
    """An outage's reminders are of all its jobs, so they are acknowledged together."""
    for each in tx.incidents.of_outage(incident.outage) or [incident]:
        tx.incidents.save(replace(each, acknowledged_at=each.acknowledged_at or now))
    tx.announce(Event("incident_updated", tx.jobs.get(incident.job_id)))
    return replace(incident, acknowledged_at=incident.acknowledged_at or now)


def alert_once(tx: Tx, setup: Setup, job: Job, stage: Stage, text: str, now: float) -> Job:
    """For a trouble that no run of the job meets. The caller saves the job."""
    if stage in job.troubles:
        return job
    post(tx, setup, job, None, "alert", text, setup.post.channels(job.spec, for_alert=True), now)
    tx.incidents.save(Incident(job.id, stage, "", text, now, now, count=1, told_at=now))
    tx.announce(Event("incident_updated", job))
    return replace(job, troubles=job.troubles | {stage})


def alert_stale(tx: Tx, setup: Setup, job: Job, now: float) -> Job:
    """--expect-every has run out. It alerts once, and counts again from the next report."""
    text = texts.stale(job, now)
    post(tx, setup, job, None, "alert", text, setup.post.channels(job.spec, for_alert=True), now)
    job, _ = close_incidents(tx, job, "stale", now)
    incident = Incident(job.id, "stale", "", text, now, now, count=1, told_at=now)
    tx.incidents.save(replace(incident, owes_recovery=True))
    tx.announce(Event("incident_updated", job))
    return replace(job, quiet_since=None, troubles=job.troubles | {"stale"})
