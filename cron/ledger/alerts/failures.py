"""Alerts about a run that failed or is held. They carry its findings, so that none goes untold."""

from msgspec.structs import replace

from cron.gates import backlog
from cron.gates.causes import own_cause
from cron.ledger.alerts import outages
from cron.ledger.alerts.notifier import Notifier
from cron.ledger.findings import held_by, sampled
from cron.ledger.progress import acts_of
from cron.records.finding import Findings, Part
from cron.records.incident import Incident, Stage
from cron.records.job import Job
from cron.records.result import RunResult
from cron.render import alerts as texts
from cron.render.progress import already_done
from cron.support.text import one_line, sha256

# The stages whose cause may lie outside the job.
_SHARED = ("monitor", "script", "pool", "model", "run", "budget")
# Only a wake's findings stay held, for an outage's alert to carry.
_SHARED_WITH_FINDINGS = ("model", "run", "budget")


def tell_failure(
    notifier: Notifier, stage: Stage, result: RunResult, released: Part | None, just_paused: bool
) -> None:
    job, error = notifier.job, result.error or ""
    incident = notifier.incident(stage, own_cause(stage, result))
    incident = replace(incident, count=incident.count + 1, summary=one_line(error, 300))
    held = _held(notifier) if notifier.run.woke or notifier.run.context else ()
    findings = released.shown if released else sampled(notifier.tx, held)
    acts = acts_of(notifier.tx, job, notifier.run, released) if notifier.run.woke else ()
    done = already_done(acts, goes_on=not released)
    alert = texts.alert(job, result, findings, notifier.zone, notifier.setup, just_paused, done)
    notifier.run = replace(notifier.run, message=alert)

    is_first = incident.told_at is None and _is_due(notifier, incident, result)
    has_more_to_say = _is_last_word(notifier, incident, released) or (
        result.explanation and not is_first
    )
    # The one decision. What only this job has done, found or lost is for its own alert to tell.
    is_own = has_more_to_say or acts or released or _is_last_run(job)
    outage = None
    if not is_own and stage in (_SHARED_WITH_FINDINGS if findings else _SHARED):
        incident = outages.joined(notifier, incident, result) if is_first else incident
        outage = notifier.tx.outages.get(incident.outage)

    if released:  # Once other findings have been told, an earlier one is news again.
        for other in (*notifier.open_incidents("model"), *notifier.open_incidents("task")):
            notifier.tx.incidents.save(replace(other, carried=""))
    if is_first or has_more_to_say or just_paused:
        is_urgent = just_paused or any(f.urgent and not f.told for f in findings)
        if not outages.takes_alert(notifier, outage, stage, bool(findings), is_urgent=is_urgent):
            notifier.notify("alert", texts.with_relapse(alert, incident), carrying=findings)
        incident = replace(notifier.told(incident), carried=_digest(findings))
    elif stage != "budget" and incident.reminder_is_due(notifier.now):
        if not outages.takes_update(notifier, outage):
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


def _is_due(notifier: Notifier, incident: Incident, result: RunResult) -> bool:
    """Whether --alert-after lets it be told."""
    others = (i for i in notifier.open_incidents(incident.stage) if i.id != incident.id)
    in_a_row = incident.count + sum(other.count for other in others)
    return in_a_row >= notifier.patience or result.outcome != "failed" or _is_last_run(notifier.job)


def _is_last_run(job: Job) -> bool:
    return job.due_at is None and job.state == "completed"


def _is_last_word(notifier: Notifier, incident: Incident, released: Part | None) -> bool:
    """Whether nothing after this run would tell of its findings."""
    if released:  # The same finding on every tick is told once.
        shown = released.shown
        return any(finding.text for finding in shown) and incident.carried != _digest(shown)
    is_over = notifier.job.slot is None and notifier.job.memory.release_at is None
    return is_over and notifier.run.trigger == "retry"


def _held(notifier: Notifier) -> Findings:
    return backlog.ready(held_by(notifier.tx, notifier.job))


def _tell_untold(notifier: Notifier, incident: Incident, held: Findings) -> None:
    if not (untold := tuple(f for f in held if f.size and not f.told)):
        return
    is_shared = incident.stage in _SHARED_WITH_FINDINGS
    outage = notifier.tx.outages.get(incident.outage) if is_shared else None
    gap = 0 if any(finding.urgent for finding in untold) else outages.UPDATE_GAP
    if not outages.takes_update(notifier, outage, gap):
        shown = sampled(notifier.tx, untold)
        text = texts.still_held(notifier.job, shown, notifier.setup)
        notifier.notify("alert", text, carrying=shown)


def _digest(findings: Findings) -> str:
    return sha256("\0".join(finding.text for finding in findings).encode())[:16]
