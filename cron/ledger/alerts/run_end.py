"""Who is told what when a run ends: its report, and one alert and one recovery per incident."""

from cron.gates import backlog
from cron.ledger.alerts import outages
from cron.ledger.alerts.blind_spots import (
    doubts_of,
    tell_doubts,
    tell_unpriced,
    tell_unread,
    uncapped_model,
)
from cron.ledger.alerts.conditions import follow_condition
from cron.ledger.alerts.failures import tell_failure, tell_new_findings, tell_urgent_findings
from cron.ledger.alerts.notifier import Notifier
from cron.records.finding import Part
from cron.records.incident import END_QUIETLY, RELAPSE_WINDOW
from cron.records.job import Job
from cron.records.reasons import Reason, Verdict
from cron.records.result import RunResult
from cron.records.run import Run
from cron.render import alerts as texts


def tell(
    notifier: Notifier, result: RunResult, released: Part | None, *, just_paused: bool
) -> tuple[Job, Run]:
    """`released` is the part that the run has just crossed off, if any."""
    for stage in sorted(notifier.job.troubles):
        if _has_passed(notifier, stage, result, released):
            _recover(notifier, stage)
    if result.outcome == "ok":
        notifier.post("report", result.message or "", for_alert=False)
    if result.stage:
        tell_failure(notifier, result.stage, result, released, just_paused)
    elif result.reason is Reason.BACKOFF:
        tell_new_findings(notifier)
    if result.reason is Reason.BUDGET or (
        result.reason is Reason.APPROVAL and not notifier.run.woke
    ):
        tell_urgent_findings(notifier)
    if released:
        tell_unread(notifier, result, released)
    if notifier.job.memory.monitor.doubts and _has_looked(notifier):
        tell_doubts(notifier)
    if who := uncapped_model(notifier):
        tell_unpriced(notifier, *who)
    if notifier.job.memory.key or "condition" in notifier.job.troubles:
        follow_condition(notifier, result)
    return notifier.job, notifier.run


def _has_passed(notifier: Notifier, stage: str, result: RunResult, released: Part | None) -> bool:
    """Recovery means that the stage which failed has succeeded."""
    spec = notifier.job.spec
    if stage in ("monitor", "script"):
        verdicts = [step.verdict for step in notifier.run.gates if step.gate == stage]
        is_gone = not (spec.script if stage == "script" else spec.has_monitor)
        return is_gone or (bool(verdicts) and Verdict.ERROR not in verdicts)
    return {
        "model": result.replied,
        "budget": result.replied or result.reason is Reason.SCREENED_OUT,
        "task": result.replied and result.stage != "task",
        "run": result.stage != "run" and result.outcome != "cancelled",
        "pool": result.stage != "pool" and bool(notifier.run.worker or not spec.run_on),
        "stale": result.outcome == "ok",
        "unread": released is not None and not (released.rest or released.unread),
        "unpriced": result.replied and not uncapped_model(notifier),
        "partial": not doubts_of(notifier, "partial"),
        "doubt": not doubts_of(notifier, "doubt"),
        "queue": not notifier.job.queued_hooks,
        "backlog": not backlog.is_full(notifier.job.memory),
    }.get(stage, False)


def _recover(notifier: Notifier, stage: str) -> None:
    flapping = (i for i in notifier.open_incidents(stage) if i.is_flapping)
    if any(0 <= notifier.now - incident.last_at < RELAPSE_WINDOW for incident in flapping):
        return
    owed = [i for i in notifier.close(stage) if i.owes_recovery and stage not in END_QUIETLY]
    if own := [incident for incident in owed if not outages.takes_recovery(notifier, incident)]:
        write = texts.reporting_again if stage == "stale" else texts.recovery
        notifier.notify("recovery", write(notifier.job, own, notifier.now))


def _has_looked(notifier: Notifier) -> bool:
    return any(s.gate == "monitor" and s.verdict is not Verdict.ERROR for s in notifier.run.gates)
