"""Alerts about a run that failed or is held. They carry its findings, so that none goes untold."""

from msgspec.structs import replace

from cron.gates import backlog
from cron.ledger.alerts.notifier import Notifier
from cron.ledger.findings import held_by, sampled
from cron.records.finding import Findings, Part
from cron.records.incident import Incident, Stage, cause_of
from cron.records.result import RunResult
from cron.render import alerts as texts
from cron.support.text import one_line, sha256


def tell_failure(
    notifier: Notifier, stage: Stage, result: RunResult, released: Part | None, just_paused: bool
) -> None:
    job, error = notifier.job, result.error or ""
    is_one_cause = stage in ("budget", "backlog")
    incident = notifier.incident(stage, "" if is_one_cause else cause_of(result.reason, error))
    incident = replace(incident, count=incident.count + 1, summary=one_line(error, 300))
    held = _held(notifier) if notifier.run.woke or notifier.run.context else ()
    findings = released.shown if released else sampled(notifier.tx, held)
    alert = texts.alert(job, result, findings, notifier.zone, notifier.setup, just_paused)
    notifier.run = replace(notifier.run, message=alert)

    in_a_row = incident.count + sum(
        i.count for i in notifier.open_incidents(stage) if i.id != incident.id
    )
    patience = job.spec.alert_after or notifier.setup.settings.alert_after
    is_last_chance = job.due_at is None and job.state == "completed"
    is_due = in_a_row >= patience or result.outcome != "failed" or is_last_chance
    has_news = (
        just_paused or bool(result.explanation) or _is_last_word(notifier, incident, released)
    )
    if released:  # Once other findings have been told, an earlier one is news again.
        for other in (*notifier.open_incidents("model"), *notifier.open_incidents("task")):
            notifier.tx.incidents.save(replace(other, carried=""))
    if has_news or (is_due and incident.told_at is None):
        notifier.notify("alert", alert, carrying=findings)
        incident = replace(
            incident, told_at=notifier.now, owes_recovery=True, carried=_digest(findings)
        )
    elif stage != "budget" and incident.reminder_is_due(notifier.now):
        notifier.notify("alert", texts.reminder(alert, incident, notifier.now), carrying=findings)
        incident = notifier.reminded(incident)
    elif stage not in ("budget", "task") and incident.told_at is not None and not released:
        _tell_untold(notifier, held)
    notifier.save(incident)


def tell_new_findings(notifier: Notifier) -> None:
    """While a failed or interrupted wake waits for its retry."""
    incidents = (*notifier.open_incidents("model"), *notifier.open_incidents("run"))
    if any(incident.told_at is not None for incident in incidents):
        _tell_untold(notifier, _held(notifier))


def tell_urgent_findings(notifier: Notifier) -> None:
    """A budget or an approval keeps them from the model, but not from the owner."""
    if urgent := sampled(notifier.tx, tuple(f for f in _held(notifier) if f.urgent and not f.told)):
        text = texts.urgent(notifier.job, urgent, notifier.setup)
        notifier.notify("alert", text, carrying=urgent, for_alert=False)


def _is_last_word(notifier: Notifier, incident: Incident, released: Part | None) -> bool:
    """Whether nothing after this run would tell of its findings."""
    if released:  # The same finding on every tick is told once.
        shown = released.shown
        return any(finding.text for finding in shown) and incident.carried != _digest(shown)
    is_over = notifier.job.slot is None and notifier.job.memory.release_at is None
    return is_over and notifier.run.trigger == "retry"


def _held(notifier: Notifier) -> Findings:
    return backlog.ready(held_by(notifier.tx, notifier.job))


def _tell_untold(notifier: Notifier, held: Findings) -> None:
    if untold := sampled(notifier.tx, tuple(f for f in held if f.size and not f.told)):
        notifier.notify(
            "alert", texts.still_held(notifier.job, untold, notifier.setup), carrying=untold
        )


def _digest(findings: Findings) -> str:
    return sha256("\0".join(finding.text for finding in findings).encode())[:16]
