"""The texts of messages that speak for many jobs at once."""

from collections.abc import Sequence

from msgspec.structs import replace

from cron.records.finding import Findings
from cron.records.incident import Incident, Outage
from cron.records.job import Job
from cron.records.repair import Repair
from cron.render import repairs
from cron.render.alerts import carried, doubt, task_of, with_relapse
from cron.setup import Setup
from cron.support.text import fenced, first_few
from cron.support.units import counted, roughly

_MOST_NAMED, _MOST_GROUPS = 30, 8


def outage(
    outage: Outage,
    newest: Incident,
    explanation: str,
    jobs: Sequence[Job],
    places: Sequence[str],
    found: Sequence[tuple[Job, Findings]],
    setup: Setup,
    now: float,
) -> str:
    """`found` are the jobs that hold untold findings, each with those that fit."""
    state = "on hold" if newest.stage == "budget" else "failing"
    age = f", after {roughly(now - outage.opened_at)}" if outage.told_at else ""
    lines = [f"{counted(len(jobs), 'job')} {state} in the same way{age}: {newest.summary}\n"]
    if explanation:
        lines.append(f"{explanation}\n")
    if any(places):
        lines.append(f"Where: {first_few(places, 5)}")
    lines.append(f"Jobs: {_names(jobs)}")
    if paused := [job for job in jobs if job.pause]:
        lines.append(f"Paused, until `wakegate cron resume`: {_names(paused)}")
    for job, findings in found:
        if findings and (text := carried(job, findings, setup)):
            lines.append(f"\n'{job.name}' found:\n{text}")
        elif findings:
            lines.append(f"\n'{job.name}' has this task:\n{task_of(job, setup, 200)}")
    if more := [job for job, findings in found if not findings]:
        lines.append(f"\nThese hold findings too, which `wakegate cron held` shows: {_names(more)}")
    kept = "Findings are kept, and reported once the model answers. " if found else ""
    lines.append(
        f"\n{kept}Other jobs that fail in this way are added without an alert: `wakegate cron "
        f"incidents` lists all, and `wakegate cron incidents ack {newest.id}` stops the reminders."
    )
    return with_relapse("\n".join(lines), replace(newest, told_at=outage.told_at))


def doubts(incidents: Sequence[Incident], jobs: Sequence[Job], places: Sequence[str]) -> str:
    """Those that are alike are told once, in the words of the first."""
    if len(jobs) == 1:
        return doubt(jobs[0], incidents[0].stage, "\n".join(each.summary for each in incidents))
    by_id, alike = {job.id: job for job in jobs}, dict[str, tuple[list[Job], str]]()
    for each in incidents:
        group, _ = alike.setdefault(each.cause or each.summary, ([], each.summary))
        group.append(by_id[each.job_id])
    parts = [f"{counted(len(jobs), 'job')} may be missing news. Where: {first_few(places, 5)}"]
    parts += _grouped([*alike.values()])
    if offered := [job for job in jobs if job.offered_repair]:
        parts.append(f"`wakegate cron repair JOB` offers a repair for: {_names(offered)}")
    parts.append(
        "`wakegate cron incidents` has each job's own doubt and cure, and `wakegate cron incidents "
        "ack ID` stops the reminders of one and its like."
    )
    return "\n\n".join(parts)


def mended(applied: Sequence[tuple[Job, Repair]], place: str) -> str:
    if len(applied) == 1:
        return repairs.repaired(*applied[0])
    alike: dict[str, list[Job]] = {}
    for job, repair in applied:
        alike.setdefault(repairs.changes(repair), []).append(job)
    parts = [f"{len(applied):,} jobs have mended themselves, after {place} changed its layout."]
    parts += _grouped([(jobs, fenced(changes)) for changes, jobs in alike.items()])
    parts.append("`wakegate cron repair JOB` shows the evidence, and with --undo takes it back.")
    parts += [repairs.JOB_FILE] * any(job.is_from_file for job, _ in applied)
    return "\n\n".join(parts)


def _grouped(groups: Sequence[tuple[Sequence[Job], str]]) -> list[str]:
    parts = [f"{_names(jobs)}:\n{text}" for jobs, text in groups[:_MOST_GROUPS]]
    rest = {job.id: job for jobs, _ in groups[_MOST_GROUPS:] for job in jobs}
    return parts + [f"And in other ways: {_names([*rest.values()])}"] * bool(rest)


def outage_over(
    incidents: Sequence[Incident],
    jobs: Sequence[Job],
    untried: Sequence[Job],
    failing: Sequence[Job],
    now: float,
) -> str:
    age = roughly(now - min(incident.opened_at for incident in incidents))
    lines = [f"{counted(len(jobs), 'job')} recovered, after {age}: {_names(jobs)}"]
    if untried:
        lines.append(f"Not tried again yet, and will alert if they still fail: {_names(untried)}")
    if failing:
        lines.append(f"Still failing: {_names(failing)}")
    return "\n".join([*lines, f"The failure was: {incidents[0].summary}"])


def _names(jobs: Sequence[Job]) -> str:
    return first_few(sorted(job.name for job in jobs), _MOST_NAMED)
