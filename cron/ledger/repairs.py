"""Keeping a broken monitor's looks, and applying or undoing its repair."""

from collections.abc import Mapping

from msgspec.structs import replace

from cron.definition.define import Definition
from cron.ledger.alerts import outages
from cron.ledger.alerts.notifier import Notifier
from cron.ledger.findings import bodies_in_use, held_by
from cron.ledger.jobs import change_job
from cron.records.incident import Incident
from cron.records.job import Job
from cron.records.look import Past, Sighting
from cron.records.memory import Break, Observation, Snapshot
from cron.records.repair import Repair, Selectors
from cron.records.run import Run
from cron.render import repairs as texts
from cron.repair.signs import has_selectors
from cron.setup import Setup
from cron.store import Tx


def keep_look(tx: Tx, job: Job, broken: Break, sighting: Sighting | None, now: float) -> Job:
    """A look that could not be read joins the job's history, and shares that one's bounds."""
    last = tx.snapshots.history(job.id)[-1:]
    if sighting and sighting.snapshot.digest not in (each.snapshot.digest for each in last):
        broken = replace(broken, looks=broken.looks + 1)
        in_use = bodies_in_use(job, held_by(tx, job)) | {broken.good.digest}
        tx.snapshots.observe(job.id, Observation(now, sighting.snapshot), sighting.deflated, in_use)
    job = _with_state(job, broken=broken)
    tx.jobs.save(job)
    return job


def kept_looks(
    tx: Tx, job: Job, since: float
) -> tuple[list[tuple[float, Snapshot]], Mapping[str, bytes]]:
    archive = tx.snapshots.archive(job.id)
    looks = (each for each in tx.snapshots.history(job.id) if each.at >= since)
    return [(each.at, each.snapshot) for each in looks if each.snapshot.digest in archive], archive


def newest_broken_look(tx: Tx, job: Job) -> tuple[Snapshot | None, Past]:
    """With its body and the last good one. None unless the job's own options read that one."""
    broken, last = job.memory.monitor.broken, tx.snapshots.history(job.id)[-1:]
    is_own = broken and has_selectors(job.spec) and broken.selectors == Selectors.of(job.spec)
    if not (broken and last and is_own):
        return None, Past()
    newest = replace(last[0].snapshot, url=broken.good.url)
    digests = (broken.good.digest, newest.digest)
    return newest, Past({d: body for d in digests if (body := tx.snapshots.deflated(job.id, d))})


def give_selectors(tx: Tx, setup: Setup, job: Job, selectors: Selectors, now: float) -> Job:
    """As an edit does. Saves the job."""
    new = Definition(selectors.given_to(job.spec), job.schedule, [])
    return change_job(tx, setup, job, new, now, job.history.wake_usd)


def apply_repair(tx: Tx, setup: Setup, job: Job, repair: Repair, now: float) -> Job:
    job = _with_state(job, repair=replace(repair, at=now, run_id=None))
    return give_selectors(tx, setup, job, repair.new, now)


def tell_repaired(
    tx: Tx, setup: Setup, job: Job, run: Run, repair: Repair, now: float
) -> tuple[Job, Run]:
    """One message, which also stands for the recovery of whatever the break had opened."""
    job = _with_state(job, repair=replace(repair, at=now, run_id=run.id))
    notifier = Notifier(tx, setup, job, run, now)
    for stage in ("monitor", *["doubt"] * (not job.memory.monitor.doubts)):
        notifier.close(stage)
    # An incident that is over at once, so that a site's repairs share a message as its doubts do.
    incident = Incident(job.id, "repair", "", texts.changes(repair, "; "), now, now, closed_at=now)
    incident = outages.joined(notifier, replace(incident, count=1))
    waits = outages.takes_alert(notifier, tx.outages.get(incident.outage), "repair")
    tx.incidents.save(replace(incident, is_waiting=waits))
    (notifier.note if waits else notifier.notify)("recovery", texts.repaired(job, repair))
    return notifier.job, notifier.run


def _with_state(job: Job, **changes: object) -> Job:
    return replace(job, memory=replace(job.memory, monitor=replace(job.memory.monitor, **changes)))
