"""The buttons that a listening channel's messages carry."""

import secrets
from collections.abc import Sequence
from typing import NamedTuple

from cron.records.chat import Action, Button
from cron.records.job import Job
from cron.store import Tx
from cron.store.tables.outbox import Entry
from cron.support.text import one_line
from cron.support.units import DAY
from gateway.config.channels import ChannelSettings

_LASTS = 30 * DAY
# Every subscriber to a topic can read its tokens.
_LASTS_ON_NTFY = DAY
_MOST_ON_NTFY = 3
_LONGEST_LABEL = 40


class Choice(NamedTuple):
    """Choices with the same `menu` exclude each other."""

    label: str
    action: Action
    menu: str | None = None
    expires_at: float | None = None


def most_buttons(settings: ChannelSettings) -> int:
    return _MOST_ON_NTFY if settings.kind == "ntfy" else 8


def offer(
    tx: Tx, channel: str, settings: ChannelSettings, choices: Sequence[Choice], now: float
) -> tuple[tuple[str, str], ...]:
    """Stores a button for each choice that fits. Returns their labels and tokens."""
    lasts, shown = _LASTS_ON_NTFY if settings.kind == "ntfy" else _LASTS, []
    for label, action, menu, expires_at in choices[: most_buttons(settings)]:
        token = secrets.token_urlsafe(18)
        tx.buttons.add(Button(token, channel, action, expires_at or now + lasts, menu))
        shown.append((one_line(label, _LONGEST_LABEL), token))
    return tuple(shown)


def usual_choices(tx: Tx, entry: Entry) -> list[Choice]:
    """For a report, an alert, a repair or an approval, as things stand when it is sent."""
    if entry.is_bounce or not (job := tx.jobs.get(entry.job_id)):
        return []

    def choice(label: str, verb: str, **given: object) -> Choice:
        return Choice(label, Action(verb, job.id, entry.run_id, given))

    if entry.kind == "report":
        less = [choice("Less like this", "less")] if job.spec.tracks_items else []
        return [choice("Snooze", "snooze_menu"), *less, choice("Why", "why")]
    if entry.kind == "alert":
        incident = _incident_of_alert(tx, job, entry)
        ack = [choice("Acknowledge", "acknowledge", id=incident)] if incident else []
        if repair := job.offered_repair:
            ack.insert(0, choice("Accept the repair", "accept_repair", id=repair.id))
        return [*ack, choice("Retry", "run"), choice("Pause", "pause"), choice("Why", "why")]
    if entry.kind == "recovery" and (made := job.applied_repair) and made.run_id == entry.run_id:
        return [choice("Undo", "undo_repair", id=made.id)] if made.run_id else []
    run = tx.runs.get(entry.run_id or "")
    if entry.kind == "approval" and run and (approval := tx.approvals.get(run.awaits)):
        menu, given = f"approval {approval.id}", {"id": approval.id}
        return [
            Choice(label, Action(label.lower(), job.id, run.id, given), menu, approval.expires_at)
            for label in ("Approve", "Deny")
        ]
    return []


def _incident_of_alert(tx: Tx, job: Job, entry: Entry) -> int | None:
    """The open incident whose alert was raised nearest to this one."""
    told = {
        incident.id: abs(incident.told_at - entry.queued_at)
        for incident in tx.incidents.of_job(job.id)
        if incident.is_open and incident.told_at and not incident.acknowledged_at
    }
    return min(told, key=told.__getitem__, default=None)
