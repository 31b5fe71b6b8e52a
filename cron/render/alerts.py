"""The texts of alerts, reminders and recoveries."""

import shlex
from collections.abc import Sequence
from datetime import tzinfo

from cron.records.incident import Incident
from cron.records.job import Job
from cron.records.memory import Finding
from cron.records.result import RunResult
from cron.render.message import raw, what_was_cut
from cron.setup import Setup
from cron.support.text import clip, local_time
from cron.support.units import counted, roughly

_HEADLINES = {"interrupted": "was interrupted", "held": "is on hold"}


def alert(
    job: Job,
    result: RunResult,
    findings: Sequence[Finding],
    zone: tzinfo,
    setup: Setup,
    just_paused: bool,
) -> str:
    parts = [f"Job '{job.name}' {_HEADLINES.get(result.outcome, 'failed')}: {result.error}"]
    if result.explanation:
        parts.append(result.explanation)
    if just_paused and job.pause:
        resume = f"wakegate cron resume {shlex.quote(job.name)}"
        parts.append(f"It is now paused: {job.pause.reason}. Fix the cause, then run `{resume}`.")
    if found := raw(findings):
        note = what_was_cut(job.memory, setup.output_dir(job.id))
        parts.append(f"{_what_next(job, result, zone)} It found:\n{found}{note}")
    elif findings:
        task = setup.secrets_for(job.spec).mask(job.spec.message or job.spec.prompt)
        parts.append(f"{_what_next(job, result, zone)} Its task:\n{clip(task, 4000)}")
    return "\n\n".join(parts)


def _what_next(job: Job, result: RunResult, zone: tzinfo) -> str:
    if result.replied:
        return "It will not be retried."
    if result.overflow:
        return "This is too large for the model, and will not be retried: lower --max-input."
    if job.pause:
        return "It will be retried when the job is resumed."
    if (release_at := job.memory.release_at) is not None:
        return f"It will be retried at {local_time(release_at, zone)}."
    if job.slot is None:
        return f"No retry is left: `wakegate cron run {shlex.quote(job.name)}` tries again."
    return "It is kept for the job's next run."


def reminder(alert_text: str, incident: Incident, now: float) -> str:
    age, runs = roughly(now - incident.opened_at), counted(incident.count, "run")
    return (
        f"Still failing, after {age} and {runs}. {alert_text}\n\n"
        f"`wakegate cron incidents ack {incident.id}` stops these reminders."
    )


def still_held(job: Job, findings: Sequence[Finding]) -> str:
    return f"Job '{job.name}' is still failing, and has more to report:\n{raw(findings)}"


def recovery(job: Job, incidents: Sequence[Incident], now: float) -> str:
    age = roughly(now - min(incident.opened_at for incident in incidents))
    failures = counted(sum(incident.count for incident in incidents), "failure")
    return f"Job '{job.name}' has recovered, after {failures} in {age}."


def condition(job: Job, incident: Incident, now: float) -> str:
    return (
        f"{job.name}: '{incident.cause}' still holds, after {roughly(now - incident.opened_at)}. "
        f"It was reported as: {incident.summary}\n\n"
        f"`wakegate cron incidents ack {incident.id}` stops these reminders."
    )


def all_clear(job: Job, incident: Incident, now: float) -> str:
    age = roughly(now - incident.opened_at)
    return f"{job.name}: all clear. '{incident.cause}' has ended, after {age}."


def stale(job: Job, now: float) -> str:
    age = roughly(now - (job.quiet_since or now))
    return (
        f"Job '{job.name}' has had nothing to report for {age}. "
        f"Its gate may be stuck: `wakegate cron why {shlex.quote(job.name)}` shows what it sees."
    )
