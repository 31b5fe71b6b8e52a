"""The texts of alerts, reminders and recoveries."""

import shlex
from collections.abc import Sequence
from datetime import tzinfo

from cron.records.finding import Finding, Part
from cron.records.incident import Incident
from cron.records.job import Job
from cron.records.result import RunResult
from cron.render.brief import Brief
from cron.render.message import cut_notes, in_brief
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
    done: str = "",
) -> str:
    parts = [f"Job '{job.name}' {_HEADLINES.get(result.outcome, 'failed')}: {result.error}"]
    parts += filter(None, (result.explanation, done))
    if just_paused and job.pause:
        resume = f"wakegate cron resume {shlex.quote(job.name)}"
        parts.append(f"It is now paused: {job.pause.reason}. Fix the cause, then run `{resume}`.")
    if found := carried(job, findings, setup):
        parts.append(f"{_what_next(job, result, zone)} It found:\n{found}")
    elif findings:
        parts.append(f"{_what_next(job, result, zone)} Its task:\n{task_of(job, setup, 4000)}")
    return "\n\n".join(parts)


def with_relapse(alert_text: str, incident: Incident) -> str:
    if not incident.relapses or incident.told_at is not None:
        return alert_text
    if incident.relapses == 1:
        return f"{alert_text}\n\nIt had recovered less than an hour before."
    return f"{alert_text}\n\nIt comes and goes, so you will hear when it has worked for an hour."


def doubt(job: Job, stage: str, words: str) -> str:
    is_partial = stage == "partial"
    state = "keeps failing to read a part of its source" if is_partial else "may be missing news"
    return f"Job '{job.name}' {state}.\n{words}"


def task_of(job: Job, setup: Setup, longest: int) -> str:
    return clip(setup.secrets_in(job.spec).mask(job.spec.message or job.spec.prompt), longest)


def carried(job: Job, findings: Sequence[Finding], setup: Setup) -> str:
    """The findings that came with their text, and a word on those that did not."""
    notes = cut_notes(findings, setup.output_dir(job.id))
    if more := sum(bool(finding.size) and not finding.text for finding in findings):
        held = f"wakegate cron held {shlex.quote(job.name)}"
        notes.append(f"It holds {counted(more, 'more finding')}: `{held}` lists them")
    shown = [finding for finding in findings if finding.text or not finding.size]
    brief = Brief(job.spec, max((f.at for f in shown), default=0), job.shown_zone(setup.zone))
    text = in_brief(brief, shown, setup.output_dir(job.id))
    return text + "".join(f"\n\n[{note}]" for note in notes)


def _what_next(job: Job, result: RunResult, zone: tzinfo) -> str:
    if result.replied:
        return "It will not be retried."
    if result.refused:
        return "The model cannot answer this finding, so it is told as it is, and not retried."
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


def still_held(job: Job, findings: Sequence[Finding], setup: Setup) -> str:
    found = carried(job, findings, setup)
    return f"Job '{job.name}' is still failing, and has more to report:\n{found}"


def urgent(job: Job, findings: Sequence[Finding], setup: Setup) -> str:
    found = carried(job, findings, setup)
    why = "waits for an approval" if job.memory.approval else "is over its budget"
    return f"Job '{job.name}' {why}, but this is urgent:\n{found}"


def not_read(job: Job, part: Part) -> str:
    """The run's own account of what --max-parts left out."""
    size = sum(finding.size for finding in part.unread)
    return (
        f"The change was too large for --max-parts {job.spec.max_parts}: the model did not read "
        f"{part.unread_size:,} of its {size:,} characters."
    )


def unread(job: Job, problem: str, file: str | None, kept: int) -> str:
    return (
        f"Job '{job.name}' found more than it may read. {problem} All of it is in {file}\n\n"
        f"To have it read, raise --max-parts or --max-input with `wakegate cron edit "
        f"{shlex.quote(job.name)}`. To have less to read, `wakegate cron noise "
        f"{shlex.quote(job.name)}` proposes filters. Until then, each such run's file has the "
        f"rest, and at least the newest {kept} are kept."
    )


def unread_deleted(job: Job, until: float, kept: int, setup: Setup) -> str:
    return (
        f"Job '{job.name}' has more than {kept} changes that were not read whole, and the oldest "
        f"are now being deleted, so far up to {local_time(until, job.shown_zone(setup.zone))}. "
        f"The others are in {setup.output_dir(job.id)}\n\n"
        "To have changes read, raise the job's --max-parts or --max-input. To keep more, raise "
        "keep_runs and keep_megabytes under [cron]."
    )


def read_in_part(job: Job, findings: Sequence[Finding], setup: Setup) -> str:
    """For a finding that an older version cut when it stored it."""
    notes = cut_notes(findings, setup.output_dir(job.id))
    return f"Job '{job.name}' had nothing to report on what its model read. {' '.join(notes)}"


def unpriced(job: Job, model: str, provider: str) -> str:
    return (
        f"Job '{job.name}' was answered by '{model}', which has no known price, so no dollar cap "
        f"binds it. Set price = {{ input = …, output = … }} under [providers.{provider}], or "
        "refresh = true under [prices], then run `wakegate gateway reload`."
    )


def backlog_full(job: Job) -> str:
    return (
        f"It holds {counted(job.memory.held, 'finding')} of {job.memory.held_size:,} characters, "
        "which is the limit, so its sources are not read until they are released. "
        f"`wakegate cron held {shlex.quote(job.name)}` says why they wait."
    )


def queue_full(job: Job) -> str:
    name = shlex.quote(job.name)
    cure = f"`wakegate cron resume {name}`" if job.pause else f"`wakegate cron why {name}`"
    return (
        f"Job '{job.name}' has {counted(job.queued_hooks, 'run')} waiting and holds "
        f"{counted(job.memory.held, 'finding')}, so it takes no more triggers until there is room. "
        f"What other jobs report meanwhile is only in their own history. Try {cure}."
    )


def digest_behind(digest: Job, source: Job) -> str:
    name = shlex.quote(digest.name)
    cure = f"Try `wakegate cron resume {name}`" if digest.pause else "Run it more often"
    return (
        f"Job '{digest.name}' is so far behind with the reports of '{source.name}' that the oldest "
        f"are being deleted before it has read them. {cure}, or raise [cron] keep_runs."
    )


def recovery(job: Job, incidents: Sequence[Incident], now: float) -> str:
    age = roughly(now - min(incident.opened_at for incident in incidents))
    failures = counted(sum(incident.count for incident in incidents), "failure")
    return f"Job '{job.name}' has recovered, after {failures} in {age}."


def reporting_again(job: Job, incidents: Sequence[Incident], now: float) -> str:
    age = roughly(now - min(incident.opened_at for incident in incidents))
    return f"Job '{job.name}' has recovered: it is reporting again, {age} after the alert."


def condition(job: Job, incident: Incident, now: float) -> str:
    return (
        f"Job '{job.name}' still finds what it reported {roughly(now - incident.opened_at)} ago: "
        f"{incident.summary}\n\n"
        f"`wakegate cron incidents ack {incident.id}` stops these reminders."
    )


def all_clear(job: Job, incident: Incident, now: float) -> str:
    age = roughly(now - incident.opened_at)
    return (
        f"Job '{job.name}' is all clear. It no longer finds what it reported {age} ago: "
        f"{incident.summary}"
    )


def stale(job: Job, now: float) -> str:
    age = roughly(now - (job.quiet_since or now))
    return (
        f"Job '{job.name}' has had nothing to report for {age}. "
        f"Its gate may be stuck: `wakegate cron why {shlex.quote(job.name)}` shows what it sees."
    )
