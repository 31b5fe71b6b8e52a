"""Put the ledger right after something outside changed: a dead process, the clock, the config."""

from collections.abc import Collection
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from cron.gates import heartbeat, holds
from cron.ledger.runs.finish import finish_from_outside
from cron.ledger.triggers.heartbeat import follow_edit
from cron.records.job import Job
from cron.records.reasons import Reason
from cron.records.result import INTERRUPTED
from cron.schedule import Cron, Interval
from cron.setup import Setup
from cron.store import Tx
from cron.store.tables.uptime import GATEWAY, Gap
from cron.support.errors import Refusal
from cron.support.owner import Owner

Record = TypeVar("Record", bound=Struct)


def interrupt_orphans(
    tx: Tx, setup: Setup, me: Owner, now: float, abandoned: Collection[str] = ()
) -> None:
    """Ends dead processes' runs. Their slots are not run again, but their findings are kept."""
    for live in tx.runs.live(except_owner="" if abandoned else me.name):
        is_orphan = live.run.id in abandoned or not me.is_alive(live.owner)
        if not is_orphan or not (job := tx.jobs.get(live.run.job_id)):
            continue
        finish_from_outside(tx, setup, job, live.run, INTERRUPTED, now)


def note_downtime(tx: Tx, gap: Gap) -> None:
    """Nothing could fire in the gap, and no heartbeat's sender is to blame for it."""
    tx.uptime.add_gap(GATEWAY, gap)
    for job in tx.jobs.mentioning('"heartbeat":{'):
        if job.heartbeat:
            beat = heartbeat.after_downtime(job.heartbeat, job.spec, gap.began_at, gap.ended_at)
            tx.jobs.save(replace(job, heartbeat=beat))


def follow_clock_back(tx: Tx, setup: Setup, seconds: float, now: float) -> None:
    """Intervals and delays are real elapsed time, so they move with the clock."""
    for job in tx.jobs.all():
        memory = holds.shifted(job.memory, -seconds)
        if memory.hold and memory.hold.reason in (Reason.BUDGET, Reason.OUTSIDE_HOURS):
            memory = holds.release_now(memory, now)  # Its run works the hold out afresh.
        pause = _moved(job.pause, -seconds, "at", "until") if job.pause else None
        job = _moved(replace(job, memory=memory, pause=pause), -seconds, "quiet_since")
        if job.heartbeat:
            beat = _moved(job.heartbeat, -seconds, "since", "started_at", "trouble_at", "clear_at")
            job = replace(job, heartbeat=beat)
        for incident in tx.incidents.of_job(job.id):
            times = ("opened_at", "last_at", "told_at", "closed_at")
            tx.incidents.save(_moved(incident, -seconds, *times))
        if job.slot is not None and isinstance(job.schedule, Interval):
            # A job made while the gateway was down may never have seen the later time.
            slot = max(round(job.slot - seconds, 3), min(job.slot, now))
            job = replace(job, slot=slot)
        tx.jobs.save(_replanned(job, setup, now))


def follow_config(tx: Tx, setup: Setup, now: float) -> None:
    """After a start or a reload: a new zone moves cron times, and a new key or cap may now work."""
    if tx.uptime.zone() != setup.zone.key:
        tx.uptime.set_zone(setup.zone.key)
        for job in tx.jobs.mentioning('"kind":"cron"'):
            if not job.spec.tz and (job.next_run_at or 0) > now:
                tx.jobs.save(_replanned(job, setup, now))
        for job in tx.jobs.mentioning('"heartbeat":{'):
            tx.jobs.save(follow_edit(tx, setup, job, job.spec.heartbeat, now))
    for job in tx.jobs.mentioning('"ends_on_reload":true'):
        if job.memory.hold and job.memory.hold.ends_on_reload:
            tx.jobs.save(replace(job, memory=holds.release_now(job.memory, now)))


def _moved(record: Record, seconds: float, *fields: str) -> Record:
    times = {name: getattr(record, name) for name in fields}
    return replace(record, **{name: at + seconds for name, at in times.items() if at is not None})


def _replanned(job: Job, setup: Setup, now: float) -> Job:
    try:
        is_cron = isinstance(job.schedule, Cron) and job.slot is not None
        return job.planned(setup.zone, now) if is_cron else job
    except Refusal:  # Its zone is gone, which its next claim will report.
        return job
