"""Claim what is due. Each slot gets its row here, once, before any work."""

from msgspec import Struct
from msgspec.structs import replace

from cron.gates import heartbeat, holds
from cron.ledger.findings import stop_settling
from cron.ledger.follow_ups import next_follow_up
from cron.ledger.history import file_run
from cron.ledger.incidents import alert_stale
from cron.ledger.runs.finish import finish_from_outside
from cron.ledger.triggers.heartbeat import check_heartbeat
from cron.ledger.triggers.queue import dequeue
from cron.records.job import Job, Pause
from cron.records.reasons import Reason
from cron.records.result import failed
from cron.records.run import Detail, Run, Trigger, new_run
from cron.schedule import PAST_GRACE, Once, is_fixed_time, next_slot, slots_due
from cron.setup import Setup
from cron.store import Event, Tx
from cron.store.tables.uptime import Gap
from cron.support.errors import Refusal
from cron.support.text import local_time

# A slot older than this was not met on time, whatever the cause.
LATE_AFTER = 60.0


class Claim(Struct, frozen=True):
    job: Job
    run: Run


class Claimer(Struct, frozen=True):
    """Lives for one transaction. `up_since` is when the ticker started."""

    tx: Tx
    setup: Setup
    owner: str
    now: float
    up_since: float = 0.0
    is_deaf: bool = False

    def claim_due(self, limit: int) -> list[Claim]:
        claims = []
        for job in self.tx.jobs.due(self.now, limit):
            try:
                if job.damage:
                    raise Refusal(job.damage)
                job, run = self._advance(job)
            except (Refusal, ValueError, OverflowError) as error:
                self._set_aside(job, str(error))
                break  # Its failure may have changed the jobs that follow it, so read them again.
            if run:
                claims.append(self.start(job, run))
            else:
                self.tx.jobs.save(job)
        return claims

    def start(self, job: Job, run: Run) -> Claim:
        job = replace(job, live_run=run.id)
        self.tx.runs.start(run, self.owner)
        self.tx.jobs.save(job)
        self.tx.announce(Event("cron_start", job, run))
        return Claim(job, run)

    def _advance(self, job: Job) -> tuple[Job, Run | None]:
        now = self.now
        if job.pause:
            return resumed(self.tx, self.setup, job, now), None
        if job.stale_at is not None and job.stale_at <= now and not job.live_run:
            job = alert_stale(self.tx, self.setup, job, now)
        if job.slot is not None and (job.next_run_at or 0) <= now:
            job, run = self._take_slot(job, job.slot)
            if run:
                return job, run
        if job.live_run:
            return job, None
        job = check_heartbeat(self.tx, self.setup, job, now, is_deaf=self.is_deaf)
        if job.follow_up_at is not None and job.follow_up_at <= now:
            return next_follow_up(self.tx, job, now)
        if job.queued_hooks:
            return dequeue(self.tx, job, now)
        if (release_at := job.memory.release_at) is not None and release_at <= now:
            return self._release(job)
        return job, None

    def _release(self, job: Job) -> tuple[Job, Run]:
        """A change that is still settling at its deadline goes with what is held."""
        settling = job.memory.monitor.settling
        if job.memory.unsettled and settling and settling.deadline <= self.now:
            job = stop_settling(self.tx, job)
        return job, new_run(job.id, "retry", self.now)

    def _take_slot(self, job: Job, first: float) -> tuple[Job, Run | None]:
        zone = job.zone(self.setup.zone)
        count, last = slots_due(job.schedule, zone, first, max(self.now - job.offset, first))
        job = replace(job, slot=next_slot(job.schedule, zone, last))
        first, last = first + job.offset, last + job.offset
        is_late = count > 1 or last < self.up_since or self.now - last > LATE_AFTER
        if job.live_run and not is_late:
            return self._skip(job, Reason.OVERLAP, first, 1), None
        if job.live_run or (is_late and job.spec.catch_up == "skip"):
            return self._skip(job, Reason.MISSED, first, count), None
        if count > 1:
            job = self._skip(job, Reason.MISSED, first, count - 1)
        if (slot := self._unused(job, last)) is None:
            return job, None
        job = replace(job, completed=job.completed + 1)
        trigger: Trigger = "catch_up" if is_late else "schedule"
        return replace(job, slot=None) if job.is_used_up else job, new_run(
            job.id, trigger, self.now, slot
        )

    def _unused(self, job: Job, slot: float) -> float | None:
        """After the clock is set back a time comes twice. A fixed time does not run again; a job
        that runs all day goes on, in slots a millisecond apart from the earlier ones."""
        slot = round(slot, 3)
        while self.tx.runs.has_slot(job.id, slot):
            if is_fixed_time(job.schedule) and not isinstance(job.schedule, Once):
                return None
            slot = round(slot + 0.001, 3)
        return slot

    def _skip(self, job: Job, reason: Reason, first: float, count: int) -> Job:
        run = new_run(job.id, "schedule", self.now, self._unused(job, first))
        # Born finished: a second live row would break the rule of one live run per job.
        run = replace(run, finished_at=self.now, outcome="skipped", reason=reason, file=None)
        run = replace(run, missed_slots=count if reason is Reason.MISSED else 0)
        self.tx.runs.start(run, None)
        return file_run(self.tx, self.setup, job, run, Detail())

    def _set_aside(self, job: Job, error: str) -> None:
        """A job that cannot be scheduled fails visibly, and alone."""
        paused = replace(job, pause=Pause(self.now, error))
        if any(live.run.job_id == job.id for live in self.tx.runs.live()):
            self.tx.jobs.save(paused)
            return
        run, result = new_run(job.id, "schedule", self.now), failed("run", Reason.INTERNAL, error)
        self.tx.runs.start(run, self.owner)
        finish_from_outside(self.tx, self.setup, paused, run, result, self.now)


def check_resumable(job: Job, setup: Setup, now: float) -> None:
    if job.damage:
        raise Refusal(f"Job '{job.name}' cannot be resumed. {job.damage}")
    if isinstance(job.schedule, Once) and job.slot is not None and job.slot < now - PAST_GRACE:
        raise Refusal(
            f"Job '{job.name}' was to run once, at {local_time(job.slot, job.zone(setup.zone))}, "
            "which is in the past. Give it a new time with `wakegate cron edit JOB --schedule`."
        )


def resumed(tx: Tx, setup: Setup, job: Job, now: float) -> Job:
    """The next time is computed from now, and what was held is released once."""
    if job.pause:
        tx.uptime.add_gap(job.id, Gap(job.pause.at, now, job.pause.reason))
    memory = replace(holds.release_now(job.memory, now), fruitless_wakes=0)
    beat = job.heartbeat and heartbeat.restarted(job.heartbeat, now)
    job = replace(job, pause=None, memory=memory, quiet_since=now, heartbeat=beat)
    tx.announce(Event("job_updated", job))
    return job if job.slot is None else job.planned(setup.zone, now)
