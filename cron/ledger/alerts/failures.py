"""Alerts about a run that failed or is held. They carry its findings, so that none goes untold."""

from msgspec.structs import replace

from cron.gates import backlog
from cron.ledger.alerts import outages
from cron.ledger.alerts.notifier import Notifier
from cron.ledger.findings import held_by, sampled
from cron.ledger.progress import acts_of
from cron.records.finding import Findings, Part
from cron.records.incident import Incident, Stage, cause_of
from cron.records.result import RunResult
from cron.render import alerts as texts
from cron.render.progress import already_done
from cron.support.text import one_line, sha256

# The stages whose cause may lie outside the job.
_SHARED = ("monitor", "script", "pool", "model", "run", "budget")


def tell_failure(
    notifier: Notifier, stage: Stage, result: RunResult, released: Part | None, just_paused: bool
) -> None:
    job, error = notifier.job, result.error or ""
    is_one_cause = stage in ("budget", "backlog", "pool")
    incident = notifier.incident(stage, "" if is_one_cause else cause_of(result.reason, error))
    incident = replace(incident, count=incident.count + 1, summary=one_line(error, 300))
    held = _held(notifier) if notifier.run.woke or notifier.run.context else ()
    findings = released.shown if released else sampled(notifier.tx, held)
    acts = acts_of(notifier.tx, job, notifier.run, released) if notifier.run.woke else ()
    done = already_done(acts, goes_on=not released)
    alert = texts.alert(job, result, findings, notifier.zone, notifier.setup, just_paused, done)
    notifier.run = replace(notifier.run, message=alert)

    in_a_row = incident.count + sum(
        i.count for i in notifier.open_incidents(stage) if i.id != incident.id
    )
    patience = job.spec.alert_after or notifier.setup.settings.alert_after
    is_last_chance = job.due_at is None and job.state == "completed"
    is_due = in_a_row >= patience or result.outcome != "failed" or is_last_chance
    is_own = bool(result.explanation) or _is_last_word(notifier, incident, released)
    if released:  # Once other findings have been told, an earlier one is news again.
        for other in (*notifier.open_incidents("model"), *notifier.open_incidents("task")):
            notifier.tx.incidents.save(replace(other, carried=""))
    # Only a wake's findings stay held, for an outage's alert to carry.
    is_shared = stage in (("model", "run", "budget") if findings else _SHARED) and not released
    # What this job has done, or now never will, is for its own alert to tell.
    is_shared &= not (acts or is_last_chance)
    if is_shared and is_due and incident.told_at is None and not is_own:
        incident = outages.joined(notifier, incident, result)
    is_urgent = just_paused or any(finding.urgent and not finding.told for finding in findings)
    if is_own or just_paused or (is_due and incident.told_at is None):
        if is_own or not (is_shared and _is_gathered(notifier, incident, findings, is_urgent)):
            notifier.notify("alert", texts.with_relapse(alert, incident), carrying=findings)
        incident = replace(
            incident, told_at=notifier.now, owes_recovery=True, carried=_digest(findings)
        )
    elif stage != "budget" and incident.reminder_is_due(notifier.now):
        if not (is_shared and outages.takes_update(notifier, incident)):
            text = texts.reminder(alert, incident, notifier.now)
            notifier.notify("alert", text, carrying=findings)
        incident = notifier.reminded(incident)
    elif stage not in ("budget", "task") and incident.told_at is not None and not released:
        _tell_untold(notifier, incident, held)
    notifier.save(incident)


def tell_new_findings(notifier: Notifier) -> None:
    """While a failed or interrupted wake waits for its retry."""
    incidents = (*notifier.open_incidents("model"), *notifier.open_incidents("run"))
    if told := [incident for incident in incidents if incident.told_at is not None]:
        _tell_untold(notifier, told[0], _held(notifier))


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


def _is_gathered(notifier: Notifier, incident: Incident, found: Findings, is_urgent: bool) -> bool:
    if is_urgent and outages.takes_update(notifier, incident, at_once=True):
        return True
    return outages.takes_alert(notifier, incident, has_findings=bool(found) or is_urgent)


def _tell_untold(notifier: Notifier, incident: Incident, held: Findings) -> None:
    if not (untold := tuple(f for f in held if f.size and not f.told)):
        return
    is_shared, is_urgent = incident.stage in ("model", "run"), any(f.urgent for f in untold)
    if not (is_shared and outages.takes_update(notifier, incident, at_once=is_urgent)):
        shown = sampled(notifier.tx, untold)
        text = texts.still_held(notifier.job, shown, notifier.setup)
        notifier.notify("alert", text, carrying=shown)


def _digest(findings: Findings) -> str:
    return sha256("\0".join(finding.text for finding in findings).encode())[:16]
