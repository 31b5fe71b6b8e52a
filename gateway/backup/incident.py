"""Failed scheduled backups as an incident of the gateway: one alert, reminders, and a recovery."""

from msgspec.structs import replace

from cron.definition.spec import JobSpec
from cron.ledger.mail import post
from cron.records.incident import Incident
from cron.records.run import MailKind
from cron.render.alerts import reminder
from cron.store import Event, Tx
from cron.store.tables.uptime import GATEWAY
from cron.support.text import one_line
from cron.support.units import MINUTE, counted, roughly
from gateway.loader import Loaded

RETRY_AFTER = 15 * MINUTE
WILL_RETRY = "The gateway tries again within 15 minutes."


def open_incident(tx: Tx) -> Incident | None:
    own = tx.incidents.of_job(GATEWAY)
    return next((each for each in own if each.is_open and each.stage == "backup"), None)


def record_failure(tx: Tx, loaded: Loaded, error: str, now: float) -> None:
    incident = open_incident(tx) or Incident(GATEWAY, "backup", "", "", now, now)
    incident = replace(
        incident, count=incident.count + 1, summary=one_line(error, 500), last_at=now
    )
    alert = f"The scheduled backup failed. {incident.summary} {WILL_RETRY}"
    if incident.told_at is None:
        _tell(tx, loaded, "alert", alert, now)
        incident = replace(incident, told_at=now, owes_recovery=True)
    elif incident.reminder_is_due(now):
        _tell(tx, loaded, "alert", reminder(alert, incident, now), now)
        incident = replace(incident, told_at=now, reminders=incident.reminders + 1)
    _save(tx, incident)


def record_recovery(tx: Tx, loaded: Loaded, now: float) -> None:
    if incident := close_incident(tx, now):
        failures, age = counted(incident.count, "failure"), roughly(now - incident.opened_at)
        _tell(tx, loaded, "recovery", f"Backups work again, after {failures} in {age}.", now)


def close_incident(tx: Tx, now: float) -> Incident | None:
    if incident := open_incident(tx):
        _save(tx, replace(incident, closed_at=now, owes_recovery=False))
    return incident


def _save(tx: Tx, incident: Incident) -> None:
    tx.incidents.save(incident)
    tx.announce(Event("incident_updated"))


def _tell(tx: Tx, loaded: Loaded, kind: MailKind, text: str, now: float) -> None:
    routing = loaded.routing
    as_a_new_job = JobSpec(deliver=routing.canonical(loaded.config.cron.deliver))
    channels = routing.channels(as_a_new_job, for_alert=True) or routing.directory.names[:1]
    post(tx, loaded.setup, None, None, kind, text, channels, now)
