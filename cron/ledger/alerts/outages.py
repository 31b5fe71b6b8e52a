"""Jobs that fail in one way share an outage, which sends one alert and one recovery for them all.

A run only notes that its outage owes a message. `send_due` writes it, from how things then stand.
"""

from urllib.parse import urlsplit

from msgspec.structs import replace

from cron.gates import backlog
from cron.ledger.alerts.notifier import Notifier
from cron.ledger.findings import held_by, mark_told, sampled
from cron.ledger.mail import post
from cron.records.finding import Findings
from cron.records.incident import DOUBTS, Incident, Outage, Stage, cause_of
from cron.records.job import Job
from cron.records.result import RunResult
from cron.records.run import MailKind, Run
from cron.render import alerts as texts
from cron.setup import Setup
from cron.store import Tx
from cron.support.units import HOUR, MINUTE

# How long an alert waits for runs under way, which may be about to fail too.
GATHER = 30.0
# How long newly held findings wait for others, and a recovery for the outage's other jobs.
UPDATE_GAP = 15 * MINUTE
# With this many hosts, scripts or providers failing, another one is no news.
_WIDESPREAD = 3
# Characters of findings in one message. The rest stay held and untold.
_CARRIED = 8000


def joined(notifier: Notifier, incident: Incident, result: RunResult | None = None) -> Incident:
    """The incident, as a member of the outage of its cause. A doubt has no `result`."""
    tx, now = notifier.tx, notifier.now
    place = _place(notifier.setup, notifier.job, incident.stage)
    channels = tuple(sorted(notifier.setup.post.channels(notifier.job.spec, for_alert=True)))
    # However it shows, a pool that cannot be reached is one outage, and so is a site's redesign.
    kind = place if incident.stage in ("pool", "doubt") else ""
    if result and not kind:
        error = (result.error or "").replace(f"'{notifier.job.name}'", "").replace(place, "")
        kind = cause_of(result.reason, error)
    cause = " ".join([*channels, incident.stage, kind])
    tx.outages.forget_ended()
    for outage in tx.outages.with_cause(cause):
        if not outage.is_over and (_covers(outage, place) or now - outage.opened_at < HOUR):
            return replace(incident, outage=outage.id)
    return replace(incident, outage=tx.outages.save(Outage(cause, channels, now)).id)


def takes_alert(
    notifier: Notifier,
    outage: Outage | None,
    stage: Stage,
    has_findings: bool = False,
    *,
    is_urgent: bool = False,
) -> bool:
    """For an incident's first alert. If False, the caller sends it now."""
    if not outage:
        return False
    if is_urgent and takes_update(notifier, outage, 0):
        return True
    now, place = notifier.now, _place(notifier.setup, notifier.job, stage)
    if outage.told_at is None or now - outage.told_at > HOUR or not _covers(outage, place):
        if _is_gathering(notifier, outage) or _more_may_fail(notifier.tx, now, notifier.run.id):
            _want_alert(notifier.tx, outage, now)
            return True
        notifier.tx.outages.save(replace(outage, told_at=now, places=(place,)))
        return False
    if stage in DOUBTS:  # Most have no reminder to name them, and each has its own cure.
        return takes_update(notifier, outage, HOUR)
    # The owner has just heard of this cause. A reminder will name the job, if it runs again.
    can_wait = notifier.job.due_at is not None and not (has_findings or is_urgent)
    return can_wait or takes_update(notifier, outage)


def takes_update(notifier: Notifier, outage: Outage | None, gap: float = UPDATE_GAP) -> bool:
    """For a reminder, or more to tell, `gap` after the last. If False, the caller sends it now."""
    if not outage or not _is_gathering(notifier, outage):
        return False
    earliest = 0 if outage.told_at is None or not gap else outage.told_at + gap
    _want_alert(notifier.tx, outage, max(earliest, notifier.now))
    return True


def takes_recovery(notifier: Notifier, incident: Incident) -> bool:
    """For an incident that has just been closed. If False, the caller sends its recovery now."""
    if not (outage := notifier.tx.outages.get(incident.outage)):
        return False
    if outage.told_at is None:  # It passed before its alert went.
        return True
    if not _is_shared(notifier, outage):
        return False
    notifier.tx.incidents.save(replace(incident, closed_at=notifier.now, carried=""))
    notifier.tx.outages.save(replace(outage, recovered_at=outage.recovered_at or notifier.now))
    return True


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
    return abs(now - at) >= GATHER or not _more_may_fail(tx, now)


def _alerted(tx: Tx, setup: Setup, outage: Outage, now: float) -> Outage:
    members = [incident for incident in tx.incidents.of_outage(outage.id) if incident.is_open]
    members.sort(key=lambda incident: (not incident.is_waiting, -incident.last_at))
    if members and members[0].stage in DOUBTS:
        members = _with_news(members)
    if not (jobs := _jobs(tx, members)):
        return replace(outage, alert_at=None)
    places = tuple(dict.fromkeys(_place(setup, job, members[0].stage) for job in jobs))
    if members[0].stage in DOUBTS:
        _post(tx, setup, outage, jobs, "alert", texts.doubts(members, jobs, places), now)
    elif not _post_failure(tx, setup, outage, members[0], jobs, places, now):
        return replace(outage, alert_at=None)
    reminders = max(incident.reminders for incident in members)
    for incident in members:  # From here on, their reminders fall due together.
        told = replace(incident, told_at=now, owes_recovery=True, is_waiting=False)
        tx.incidents.save(replace(told, reminders=reminders))
    return replace(outage, told_at=now, places=places[:_WIDESPREAD], alert_at=None)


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
        text = texts.alert(jobs[0], result, findings, zone, setup, bool(jobs[0].pause))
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
        text = texts.recovery(jobs[0], well, since)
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
    tx: Tx, setup: Setup, outage: Outage, jobs: list[Job], kind: MailKind, text: str, now: float
) -> None:
    post(tx, setup, jobs[0] if len(jobs) == 1 else None, None, kind, text, outage.channels, now)


def _jobs(tx: Tx, incidents: list[Incident]) -> list[Job]:
    jobs = filter(None, map(tx.jobs.get, {incident.job_id for incident in incidents}))
    return sorted(jobs, key=lambda job: job.name)


def _place(setup: Setup, job: Job, stage: str) -> str:
    spec = job.spec
    if stage in ("monitor", *DOUBTS):
        url = urlsplit(spec.shown_url or "")
        return url.netloc.rpartition("@")[2] or spec.monitor_script or job.name
    if stage == "pool":
        return f"pool '{spec.run_on}'"
    if stage == "model":
        return setup.agent.identify(spec).provider or ""
    return (spec.script or job.name) if stage == "script" else ""


def _covers(outage: Outage, place: str) -> bool:
    return place in outage.places or len(outage.places) >= _WIDESPREAD


def _is_shared(notifier: Notifier, outage: Outage) -> bool:
    return notifier.tx.outages.has_other_job(outage.id, notifier.job.id)


def _is_gathering(notifier: Notifier, outage: Outage) -> bool:
    return outage.alert_at is not None or _is_shared(notifier, outage)


def _more_may_fail(tx: Tx, now: float, but_run: str = "") -> bool:
    return tx.runs.any_live(but_run) or bool((due := tx.jobs.next_due()) and due[1] <= now)


def _want_alert(tx: Tx, outage: Outage, at: float) -> None:
    if outage.alert_at is None or at < outage.alert_at:
        tx.outages.save(replace(outage, alert_at=at))
