"""A script's lasting condition: its incident, its reminders and its all-clear."""

from msgspec.structs import replace

from cron.ledger.alerts.notifier import Notifier
from cron.records.incident import Incident
from cron.records.reasons import Reason, Verdict
from cron.records.result import RunResult
from cron.render import alerts as texts
from cron.schedule import parse_hours
from cron.support.notice import Code
from cron.support.text import one_line

_RUNS_SEARCHED = 20


def follow_condition(notifier: Notifier, result: RunResult) -> None:
    """A gate line's `key`. Its reminders and all-clear go where reports go, in their hours."""
    job, key, hours = notifier.job, notifier.job.memory.key, notifier.job.spec.active_hours
    known = next((i for i in notifier.open_incidents("condition") if i.cause == key), None)
    if key and not known and result.outcome == "ok":
        notifier.close("condition")
        summary = one_line(result.message or "", 300)
        now = notifier.now
        notifier.save(Incident(job.id, "condition", key, summary, now, now, count=1, told_at=now))
    elif hours and not parse_hours(hours).contains(notifier.now, notifier.zone):
        return
    elif not key and _script_is_quiet(notifier) and (closed := notifier.close("condition")):
        notifier.notify("recovery", texts.all_clear(job, closed[0], notifier.now), for_alert=False)
    elif known and result.reason is Reason.SAME_KEY:
        known = replace(known, count=known.count + 1)
        if known.reminder_is_due(notifier.now) and (job.memory.snoozed_until or 0) <= notifier.now:
            notifier.notify("alert", texts.condition(job, known, notifier.now), for_alert=False)
            known = notifier.reminded(known)
        notifier.save(known)


def _script_is_quiet(notifier: Notifier) -> bool:
    """Whether it last had nothing to say. A report with no key may be of the same trouble."""
    for run in (notifier.run, *notifier.tx.runs.newest(notifier.job.id, _RUNS_SEARCHED)):
        if verdicts := [step.verdict for step in run.gates if step.gate == "script"]:
            return Verdict.CLOSED in verdicts or bool(run.warnings_of(Code.EMPTY_OUTPUT))
    return True
