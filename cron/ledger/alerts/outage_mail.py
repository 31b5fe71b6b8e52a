"""The alerts and recoveries that outages owe, written from how things stand when they are due."""

from msgspec.structs import replace

from cron.gates import backlog
from cron.gates.causes import place_of
from cron.ledger.alerts.outages import UPDATE_GAP, WIDESPREAD, more_may_fail
from cron.ledger.findings import held_by, mark_told, sampled
from cron.ledger.mail import post
from cron.records.finding import Findings
from cron.records.incident import DOUBTS, Incident, Outage
from cron.records.job import Job
from cron.records.result import RunResult
from cron.records.run import MailKind, Run
from cron.render import alerts
from cron.render import outages as texts
from cron.setup import Setup
from cron.store import Tx
from cron.support.units import HOUR

# How long an alert waits for runs under way, which may be about to fail too.
GATHER = 30.0
# Characters of findings in one message. The rest stay held and untold.
_CARRIED = 8000


def send_due(tx: Tx, setup: Setup, now: float) -> None:
    """Call with every job saved."""
    for outage in tx.outages.waiting():
        if _alert_is_due(tx, outage.alert_at, now):
            outage = tx.outages.save(_alerted(tx, setup, outage, now))
        if (since := outage.recovered_at) is not None and (
            abs(now - since) >= UPDATE_GAP or not tx.outages.has_untried(outage.id, since)
        ):
            tx.outages.save(_recovered(tx, setup, outage, since, now))


def _alert_is_due(tx: Tx, at: float | None, now: float) -> bool:
    """A time too far ahead means that the clock was set back."""
    if at is None or now < at <= now + HOUR:
        return False
    return abs(now - at) >= GATHER or not more_may_fail(tx, now)


def _alerted(tx: Tx, setup: Setup, outage: Outage, now: float) -> Outage:
    members = tx.incidents.of_outage(outage.id)
    if members and members[0].stage == "repair":
        return _told_of_repairs(tx, setup, outage, [i for i in members if i.is_waiting], now)
    members = [incident for incident in members if incident.is_open]
    members.sort(key=lambda incident: (not incident.is_waiting, -incident.last_at))
    if members and members[0].stage in DOUBTS:
        members = _with_news(members)
    if not (jobs := _jobs(tx, members)):
        return replace(outage, alert_at=None)
    places = tuple(dict.fromkeys(place_of(setup, job, members[0].stage) for job in jobs))
    if members[0].stage in DOUBTS:
        _post(tx, setup, outage, jobs, "alert", texts.doubts(members, jobs, places), now)
    elif not _post_failure(tx, setup, outage, members[0], jobs, places, now):
        return replace(outage, alert_at=None)
    reminders = max(incident.reminders for incident in members)
    for incident in members:  # From here on, their reminders fall due together.
        told = replace(incident, told_at=now, owes_recovery=True, is_waiting=False)
        tx.incidents.save(replace(told, reminders=reminders))
    return replace(outage, told_at=now, places=places[:WIDESPREAD], alert_at=None)


def _told_of_repairs(
    tx: Tx, setup: Setup, outage: Outage, untold: list[Incident], now: float
) -> Outage:
    mended = [(job, job.applied_repair) for job in _jobs(tx, untold) if job.applied_repair]
    for incident in untold:
        tx.incidents.save(replace(incident, is_waiting=False))
    if not (jobs := [job for job, _ in mended]):  # Each has been undone meanwhile.
        return replace(outage, alert_at=None)
    place = place_of(setup, jobs[0], "repair")
    # One job's notice names the run that mended it, which gives it an Undo button.
    run = tx.runs.get(mended[0][1].run_id or "") if len(jobs) == 1 else None
    _post(tx, setup, outage, jobs, "recovery", texts.mended(mended, place), now, run)
    return replace(outage, told_at=now, places=(place,), alert_at=None)


def _with_news(doubts: list[Incident]) -> list[Incident]:
    """A doubt may stay open for good, and is told again only with a new one like it."""
    new = {each.cause for each in doubts if each.is_waiting}
    return [i for i in doubts if i.is_waiting or (i.cause in new and not i.acknowledged_at)]


def _post_failure(
    tx: Tx,
    setup: Setup,
    outage: Outage,
    newest: Incident,
    jobs: list[Job],
    places: tuple[str, ...],
    now: float,
) -> bool:
    found = _take_untold(tx, jobs) if newest.stage in ("model", "run", "budget") else []
    if outage.recovered_at is not None and not (found or any(job.pause for job in jobs)):
        return False  # Its recovery will name those that still fail.
    run = tx.runs.last_failure(newest.job_id)
    said = _explanation(run) if run and newest.stage == "script" else ""
    if len(jobs) == 1 and run and run.error:
        result = RunResult(run.outcome or "failed", error=run.error, explanation=said)
        findings, zone = found[0][1] if found else (), jobs[0].shown_zone(setup.zone)
        text = alerts.alert(jobs[0], result, findings, zone, setup, bool(jobs[0].pause))
        post(tx, setup, jobs[0], run, "alert", text, outage.channels, now)
    else:
        text = texts.outage(outage, newest, said, jobs, places, found, setup, now)
        _post(tx, setup, outage, jobs, "alert", text, now)
    return True


def _explanation(run: Run) -> str:
    """A failed run's message is the alert that it would have sent alone."""
    return (run.message or "").partition(f"{run.error}\n\n")[2]


def _recovered(tx: Tx, setup: Setup, outage: Outage, since: float, now: float) -> Outage:
    members = tx.incidents.of_outage(outage.id)
    well = [i for i in members if not i.is_open and i.owes_recovery]
    if not (jobs := _jobs(tx, well)):  # They have all failed again.
        return replace(outage, recovered_at=None)
    untried = [i for i in members if i.is_open and i.last_at < since]
    failing = _jobs(tx, [i for i in members if i.is_open and i.last_at >= since])
    if len(jobs) == 1 and not untried:
        text = alerts.recovery(jobs[0], well, since)
    else:
        text = texts.outage_over(well, jobs, _jobs(tx, untried), failing, since)
    _post(tx, setup, outage, jobs, "recovery", text, now)
    for incident in well:
        tx.incidents.save(replace(incident, owes_recovery=False, outage=0))
    for incident in untried:  # If it still fails, that is news again.
        tx.incidents.save(replace(incident, owes_recovery=False, outage=0, told_at=None))
    return replace(outage, recovered_at=None, is_over=True)


def _take_untold(tx: Tx, jobs: list[Job]) -> list[tuple[Job, Findings]]:
    """Urgent ones first. A job whose findings do not fit comes with none."""
    held = [(job, backlog.ready(held_by(tx, job))) for job in jobs]
    held.sort(key=lambda each: not any(f.urgent and not f.told for f in each[1]))
    found, room = [], _CARRIED
    for job, findings in held:
        if untold := tuple(finding for finding in findings if not finding.told):
            shown = sampled(tx, untold, room) if room > 0 else ()
            room -= sum(len(finding.text) + 200 for finding in shown)
            tx.jobs.save(mark_told(tx, job, shown))
            found.append((job, shown))
    return found


def _post(
    tx: Tx,
    setup: Setup,
    outage: Outage,
    jobs: list[Job],
    kind: MailKind,
    text: str,
    now: float,
    run: Run | None = None,
) -> None:
    post(tx, setup, jobs[0] if len(jobs) == 1 else None, run, kind, text, outage.channels, now)


def _jobs(tx: Tx, incidents: list[Incident]) -> list[Job]:
    jobs = filter(None, map(tx.jobs.get, {incident.job_id for incident in incidents}))
    return sorted(jobs, key=lambda job: job.name)
