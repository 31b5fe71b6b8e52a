"""Jobs that fail in one way share an outage, which sends one alert and one recovery for them all.

A run only notes that its outage owes a message. `outage_mail` writes it.
"""

from msgspec.structs import replace

from cron.gates.causes import alert_channels, place_of, shared_cause
from cron.ledger.alerts.notifier import Notifier
from cron.records.incident import DOUBTS, Incident, Outage, Stage
from cron.records.result import RunResult
from cron.store import Tx
from cron.support.units import HOUR, MINUTE

# How long newly held findings wait for others, and a recovery for the outage's other jobs.
UPDATE_GAP = 15 * MINUTE
# With this many hosts, scripts or providers failing, another one is no news.
WIDESPREAD = 3


def joined(notifier: Notifier, incident: Incident, result: RunResult | None = None) -> Incident:
    """The incident, as a member of the outage of its cause. Only a failure has a `result`."""
    tx, now = notifier.tx, notifier.now
    place = place_of(notifier.setup, notifier.job, incident.stage)
    channels = alert_channels(notifier.setup, notifier.job)
    cause = shared_cause(notifier.setup, notifier.job, incident.stage, result)
    tx.outages.forget_ended(repaired_since=now - HOUR)
    for outage in tx.outages.with_cause(cause):
        if not outage.is_over and (_covers(outage, place) or now - outage.opened_at < HOUR):
            return replace(incident, outage=outage.id)
    return replace(incident, outage=tx.outages.save(Outage(cause, channels, now)).id)


def takes_alert(
    notifier: Notifier,
    outage: Outage | None,
    stage: Stage,
    has_findings: bool = False,
    *,
    is_urgent: bool = False,
) -> bool:
    """For an incident's first alert. If False, the caller sends it now."""
    if not outage:
        return False
    if is_urgent and takes_update(notifier, outage, 0):
        return True
    now, place = notifier.now, place_of(notifier.setup, notifier.job, stage)
    if outage.told_at is None or now - outage.told_at > HOUR or not _covers(outage, place):
        if _is_gathering(notifier, outage) or more_may_fail(notifier.tx, now, notifier.run.id):
            _want_alert(notifier.tx, outage, now)
            return True
        notifier.tx.outages.save(replace(outage, told_at=now, places=(place,)))
        return False
    if stage in (
        *DOUBTS,
        "repair",
    ):  # Most have no reminder to name them, and each has its own cure.
        return takes_update(notifier, outage, HOUR)
    # The owner has just heard of this cause. A reminder will name the job, if it runs again.
    can_wait = notifier.job.due_at is not None and not (has_findings or is_urgent)
    return can_wait or takes_update(notifier, outage)


def takes_update(notifier: Notifier, outage: Outage | None, gap: float = UPDATE_GAP) -> bool:
    """For a reminder, or more to tell, `gap` after the last. If False, the caller sends it now."""
    if not outage or not _is_gathering(notifier, outage):
        return False
    earliest = 0 if outage.told_at is None or not gap else outage.told_at + gap
    _want_alert(notifier.tx, outage, max(earliest, notifier.now))
    return True


def takes_recovery(notifier: Notifier, incident: Incident) -> bool:
    """For an incident that has just been closed. If False, the caller sends its recovery now."""
    if not (outage := notifier.tx.outages.get(incident.outage)):
        return False
    if outage.told_at is None:  # It passed before its alert went.
        return True
    if not _is_shared(notifier, outage):
        return False
    notifier.tx.incidents.save(replace(incident, closed_at=notifier.now, carried=""))
    notifier.tx.outages.save(replace(outage, recovered_at=outage.recovered_at or notifier.now))
    return True


def _covers(outage: Outage, place: str) -> bool:
    return place in outage.places or len(outage.places) >= WIDESPREAD


def _is_shared(notifier: Notifier, outage: Outage) -> bool:
    return notifier.tx.outages.has_other_job(outage.id, notifier.job.id)


def _is_gathering(notifier: Notifier, outage: Outage) -> bool:
    return outage.alert_at is not None or _is_shared(notifier, outage)


def more_may_fail(tx: Tx, now: float, but_run: str = "") -> bool:
    return tx.runs.any_live(but_run) or bool((due := tx.jobs.next_due()) and due[1] <= now)


def _want_alert(tx: Tx, outage: Outage, at: float) -> None:
    if outage.alert_at is None or at < outage.alert_at:
        tx.outages.save(replace(outage, alert_at=at))
