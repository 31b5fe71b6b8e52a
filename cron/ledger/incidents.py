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
    """An outage's reminders are of all its jobs, so they are acknowledged together.

    One site's doubts may differ, and one that is harmless says nothing of the others.
    """
    for each in tx.incidents.of_outage(incident.outage) or [incident]:
        if each.stage != "doubt" or each.cause == incident.cause:
            tx.incidents.save(replace(each, acknowledged_at=each.acknowledged_at or now))
    tx.announce(Event("incident_updated", tx.jobs.get(incident.job_id)))
    return replace(incident, acknowledged_at=incident.acknowledged_at or now)


def open_incident(tx: Tx, setup: Setup, job: Job, incident: Incident) -> Job:
    """Sends its summary as the alert. The caller saves the job."""
    channels, now = setup.post.channels(job.spec, for_alert=True), incident.opened_at
    post(tx, setup, job, None, "alert", incident.summary, channels, now)
    tx.incidents.save(replace(incident, count=1, told_at=now))
    tx.announce(Event("incident_updated", job))
    return replace(job, troubles=job.troubles | {incident.stage})


def alert_once(tx: Tx, setup: Setup, job: Job, stage: Stage, text: str, now: float) -> Job:
    """For a trouble that no run of the job meets. The caller saves the job."""
    if stage in job.troubles:
        return job
    return open_incident(tx, setup, job, Incident(job.id, stage, "", text, now, now))


def alert_stale(tx: Tx, setup: Setup, job: Job, now: float) -> Job:
    """--expect-every has run out. It alerts once, and counts again from the next report."""
    incident = Incident(job.id, "stale", "", texts.stale(job, now), now, now, owes_recovery=True)
    job, _ = close_incidents(tx, job, "stale", now)
    return open_incident(tx, setup, replace(job, quiet_since=None), incident)
