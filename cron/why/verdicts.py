"""One run in plain words: what became of it, what each gate was given, and where its mail is."""

from collections.abc import Iterator
from datetime import tzinfo

from cron.definition.settings import RELAY
from cron.records.reasons import Reason, Verdict
from cron.records.run import Detail, Run
from cron.store.tables.outbox import Entry
from cron.support.text import clip, local_time, one_line
from cron.support.units import counted

LONGEST_QUOTE = 1000

HOLDS: dict[Reason | None, str] = {
    Reason.PAUSED: "the job was paused",
    Reason.NEXT_PART: "the findings are being read part by part",
    Reason.BACKLOG_FULL: "the job holds as much as it can, so its sources were not read",
    Reason.COOLDOWN: "the cooldown since the last wake had not ended",
    Reason.OUTSIDE_HOURS: "it came outside the job's active hours",
    Reason.SETTLING: "the source had not held still for --settle ticks",
    Reason.BACKOFF: "an earlier wake had failed, and was waiting for its retry",
    Reason.CANCELLED: "the run that had it was cancelled",
    Reason.BUDGET: "a budget was used up",
    Reason.SNOOZED: "the job was snoozed",
    Reason.APPROVAL: "a tool call was waiting for approval",
}
_QUIET: dict[Reason | None, str] = {
    Reason.WAKE_GATE: 'the script closed the gate with {"wakeAgent": false}',
    Reason.EMPTY_OUTPUT: "the script printed nothing",
    Reason.PENDING: "the script's condition has not yet held for as long as --for asks",
    Reason.SAME_KEY: "the script gave the same key as before, a condition already reported",
    Reason.FIRST_RUN: "this was the first look, which only saves what is there",
    Reason.NOTHING_NEW: "the jobs that it collects from had nothing new",
    Reason.NOTHING_HELD: "nothing was left to release",
    Reason.HEARTBEAT_QUIET: "its heartbeat had nothing new to report",
    Reason.SCREENED_OUT: "the judge found nothing that meets --if",
    Reason.SOURCE_EDITED: "its source was edited while it was being read",
    Reason.OVERLAP: "the slot was skipped, because the run before it was still going (an overlap)",
}
_FAILURES: dict[Reason | None, str] = {
    Reason.SCRIPT_ERROR: "the script failed",
    Reason.SCRIPT_TIMEOUT: "the script ran out of time",
    Reason.NO_WORKER: "no worker of its pool could be reached",
    Reason.MONITOR_ERROR: "the monitor could not read its source",
    Reason.MODEL_ERROR: "the call to the model failed",
    Reason.EMPTY_RESPONSE: "the model's reply was empty",
    Reason.FAILURE_MARKER: "the model said that it could not do the task",
    Reason.TIMEOUT: "the wake ran out of time",
    Reason.BLOCKED_CONFIG: "the configuration does not let it run",
}
_OPENED = {
    "heartbeat": "its heartbeat was late, or signalled a failure",
    "collect": "there were new reports to collect",
    "monitor": "the monitor saw a change",
    "script": "the script opened the gate",
}
_TRIGGERS = {
    "manual": "The run was started by hand.",
    "catch_up": "The run was late: it caught up after a missed slot.",
    "retry": "The run only released what was held, and read no source.",
    "reply": "The run answered a reply to a report, and read no source.",
    "webhook": "The run was started by a webhook.",
    "file": "The run was started by the watch on its files, ahead of the schedule.",
    "source": "The run was started by word from its source, ahead of the schedule.",
    "after": "The run was started by the end of another job's run.",
    "heartbeat": "The run was started by the job's heartbeat.",
}
_VERDICTS = {
    Verdict.OPEN: "was open",
    Verdict.CLOSED: "was closed",
    Verdict.FORCED: "was forced open",
    Verdict.ERROR: "failed",
    Verdict.HELD: "waited",
}


def verdict(run: Run, zone: tzinfo) -> str:
    at = local_time(run.started_at, zone)
    if run.outcome is None:
        stage = "its gates opened, and it is waking" if run.woke else "it is checking its gates"
        return f"A run has been going since {at}: {stage}."
    if run.reason is Reason.MISSED:
        first = local_time(run.scheduled_for or run.started_at, zone)
        return (
            f"The model did not wake for {counted(run.missed_slots, 'missed slot')} from {first}."
        )
    if run.is_action:
        return f"At {at}, {run.gates[0].detail}"
    if run.reason is Reason.APPROVAL and run.spend.calls + bool(run.resumes):
        return f"The model woke at {at}, and stopped to ask for approval of a tool call."
    if run.trigger == "reply" and run.outcome == "ok":
        return f"The model woke at {at} and answered, because {run.gates[-1].detail}."
    if run.outcome in ("cancelled", "interrupted"):
        cause = ", because its process ended" if run.outcome == "interrupted" else ""
        kept = " What it had found was kept." if run.woke else ""
        return f"The run at {at} was {run.outcome}{cause}.{kept}"
    if run.outcome == "failed":
        cause = _FAILURES.get(run.reason, "wakegate itself went wrong")
        return f"The run at {at} failed: {cause}. {one_line(run.error or '', 300)}".strip()
    if run.reason is Reason.SILENT_MARKER:
        return (
            f"The model woke at {at}, because {_cause(run)}, but its reply was a silence marker, "
            "so nothing was sent."
        )
    if run.outcome != "ok":
        return f"The model did not wake at {at}: {_why_quiet(run)}."
    if run.spend.calls and not run.spend.past_screen.calls:
        return f"Only the judge was asked at {at}: {_cause(run)}, and what passed was reported."
    if run.spend.provider == RELAY:
        how = "the built-in relay passed the finding on as it was"
        return f"No model was called at {at}: {_cause(run)}, and {how}."
    if not run.spend.calls:
        return (
            f"No model was called at {at}, as this job needs none: {_cause(run)}, and it reported."
        )
    return f"The model woke at {at} and reported, because {_cause(run)}."


def _why_quiet(run: Run) -> str:
    reason = run.reason
    if run.outcome == "held":
        return f"its finding was held, because {HOLDS.get(reason, reason)}"
    if run.outcome == "no_change":
        # The gate's own words tell a source that stood still from a change that was filtered out.
        saw = next((f": {step.detail}" for step in run.gates if step.gate == "monitor"), "")
        return f"the monitor had nothing to report{saw}"
    return _QUIET.get(reason, str(reason))


def _cause(run: Run) -> str:
    if any(step.verdict is Verdict.FORCED for step in run.gates):
        return "--force opened a closed gate"
    if run.resumes:
        return "the approval that it had waited for was decided"
    if run.part > 1:
        return f"part {run.part} of {run.parts} of the findings was next"
    if any(step.gate == "hold" and step.verdict is Verdict.OPEN for step in run.gates):
        return "a finding held earlier was released"
    opened = [
        "the monitor took its first look" if s.reason is Reason.FIRST_RUN else _OPENED[s.gate]
        for s in run.gates
        if s.gate in _OPENED
    ]
    if run.trigger == "after":
        opened.insert(0, (run.context or "").partition("\n")[0].removesuffix(":"))
    return " and ".join(opened) or "the job has no gate"


def evidence(run: Run, detail: Detail) -> Iterator[str]:
    if run.trigger in _TRIGGERS:
        yield _TRIGGERS[run.trigger]
    for step in run.gates:
        if step.gate in _OPENED:
            yield f"The {step.gate} gate {_VERDICTS[step.verdict]}: {step.detail}"
        else:
            yield f"{step.gate.capitalize()}: {step.detail}"
    for label, text in (
        ("Its context was", run.context),
        ("It collected", detail.collected),
        ("The change was", detail.monitor_diff),
        ("The script printed", detail.script_output),
        ("The judge's verdicts were", detail.screened),
        ("The model replied", detail.response),
        *((f"It raised this {notice.kind}", notice.text) for notice in run.notices),
    ):
        if text:
            yield f"{label}:\n{clip(text, LONGEST_QUOTE)}"
    yield from (f"Warning: {warning}" for warning in run.warnings)


def mail(entries: list[Entry]) -> Iterator[str]:
    """One sentence for each channel, about its first part that has not arrived."""
    for channel in dict.fromkeys(entry.channel for entry in entries):
        unsent = next((e for e in entries if e.channel == channel and e.state != "sent"), None)
        if unsent is None:
            yield f"Its message was delivered to {channel}."
        elif unsent.state == "dropped":
            yield f"Its message to {channel} was dropped from the outbox."
        elif unsent.error:
            yield stuck_mail(unsent)
        else:
            yield f"Its message to {channel} is waiting in the outbox."


def stuck_mail(entry: Entry) -> str:
    plan = "will be tried again" if entry.state == "pending" else "has been given up on"
    return (
        f"A message to {entry.channel} is stuck in the outbox after "
        f"{counted(entry.attempts, 'attempt')}, and {plan}: {entry.error}"
    )
