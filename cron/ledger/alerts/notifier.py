"""A job's incidents, and the notices about them that a finished run posts."""

from msgspec.structs import replace

from cron.ledger.findings import mark_told
from cron.ledger.incidents import close_incidents
from cron.ledger.mail import post
from cron.records.finding import Findings
from cron.records.incident import END_QUIETLY, RELAPSE_WINDOW, Incident, Stage
from cron.records.job import Job
from cron.records.run import Announcement, MailKind, Run
from cron.setup import Setup
from cron.store import Tx

# An error that never reads the same twice must not alert on every tick.
MAX_OPEN_PER_STAGE = 3


class Notifier:
    """Lives for one transaction. `job` and `run` follow what it does; the caller saves them."""

    def __init__(self, tx: Tx, setup: Setup, job: Job, run: Run, now: float) -> None:
        self.tx, self.setup, self.job, self.run, self.now = tx, setup, job, run, now
        self.zone = job.shown_zone(setup.zone)
        self.patience = job.spec.alert_after or setup.settings.alert_after

    def incident(
        self, stage: Stage, cause: str, relapse_window: float = RELAPSE_WINDOW
    ) -> Incident:
        """The open incident with this cause, one that has relapsed, or a new one."""
        now = self.now
        for incident in self.tx.incidents.of_job(self.job.id):
            is_recent = incident.closed_at is None or now - incident.closed_at < relapse_window
            if (incident.stage, incident.cause) == (stage, cause) and is_recent:
                return incident if incident.is_open else _reopened(incident, now)
        if len(already_open := self.open_incidents(stage)) >= MAX_OPEN_PER_STAGE:
            return already_open[0]
        return Incident(self.job.id, stage, cause, "", now, now)

    def open_incidents(self, stage: str) -> list[Incident]:
        return [i for i in self.tx.incidents.of_job(self.job.id) if i.is_open and i.stage == stage]

    def told(self, incident: Incident) -> Incident:
        return replace(incident, told_at=self.now, owes_recovery=True)

    def reminded(self, incident: Incident) -> Incident:
        return replace(self.told(incident), reminders=incident.reminders + 1)

    def save(self, incident: Incident) -> None:
        self.tx.incidents.save(replace(incident, last_at=self.now))
        self.job = replace(self.job, troubles=self.job.troubles | {incident.stage})

    def close(self, stage: str) -> list[Incident]:
        self.job, closed = close_incidents(self.tx, self.job, stage, self.now)
        return closed

    def notify(
        self,
        kind: MailKind,
        text: str,
        *,
        carrying: Findings = (),
        for_alert: bool = True,
    ) -> None:
        self.post(kind, text, for_alert=for_alert)
        self.note(kind, text)
        if carrying:
            self.job = mark_told(self.tx, self.job, carrying)

    def note(self, kind: MailKind, text: str) -> None:
        self.run = replace(self.run, notices=(*self.run.notices, Announcement(kind, text)))

    def post(self, kind: MailKind, text: str, *, for_alert: bool) -> None:
        channels = self.setup.post.channels(self.job.spec, for_alert=for_alert)
        post(self.tx, self.setup, self.job, self.run, kind, text, channels, self.now)


def _reopened(incident: Incident, now: float) -> Incident:
    if incident.owes_recovery:  # The owner has not heard yet that it was well.
        return replace(incident, closed_at=None)
    incident = replace(incident, closed_at=None, acknowledged_at=None)
    if incident.told_at is None:  # Its count towards --alert-after starts again.
        return replace(incident, count=0)
    if incident.stage in END_QUIETLY:
        return incident
    relapses = incident.relapses + 1
    return replace(incident, opened_at=now, count=0, told_at=None, reminders=0, relapses=relapses)
