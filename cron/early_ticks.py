"""Starts a job's tick ahead of its schedule, when its source has told of a change."""

import asyncio
import math
from contextlib import suppress

import anyio

from cron.ledger.runs.claim import Claim, Claimer
from cron.records.job import Job
from cron.records.run import Trigger, new_run
from cron.runner import Runner
from cron.schedule import Once
from cron.store import Tx
from cron.support.errors import StoreError

_TRY_AGAIN = 1.5
_MOST_CAUSES = 1000


def is_active(job: Job) -> bool:
    return job.state == "scheduled" and not (isinstance(job.schedule, Once) or job.is_used_up)


class EarlyTicks:
    def __init__(self, runner: Runner, trigger: Trigger) -> None:
        self._runner, self._engine, self._trigger = runner, runner.engine, trigger
        # For each job, when each cause, such as a file, will have been quiet for long enough.
        self._due: dict[str, dict[str, float]] = {}
        self._heard = anyio.Event()

    def note(self, job_id: str, cause: str = "", delay: float = 0) -> None:
        # A thread's callback has no task, and anyio's clock may refuse to work without one.
        due, now = self._due.setdefault(job_id, {}), asyncio.get_running_loop().time()
        due[cause if len(due) < _MOST_CAUSES or cause in due else ""] = now + delay
        self._heard.set()

    async def run(self) -> None:
        while True:
            self._heard, now = anyio.Event(), anyio.current_time()
            for job_id in [job for job, due in self._due.items() if min(due.values()) <= now]:
                if waiting := {c: at for c, at in self._due.pop(job_id).items() if at > now}:
                    self._due[job_id] = waiting
                if not await self.tick(job_id):
                    self.note(job_id, "", _TRY_AGAIN)
            soonest = min((min(due.values()) for due in self._due.values()), default=math.inf)
            with anyio.CancelScope(deadline=soonest):
                await self._heard.wait()

    async def tick(self, job_id: str) -> bool:
        """False if it must be tried again: a run under way may have read the source too early."""

        def claim(tx: Tx) -> Claim | bool:
            job, now = tx.jobs.get(job_id), self._engine.clock.now()
            if not (job and is_active(job) and job.spec.has_monitor) or job.live_run:
                return not (job and job.live_run)
            claimer = Claimer(tx, self._engine.setup, self._runner.owner.name, now)
            return claimer.start(job, new_run(job.id, self._trigger, now))

        with suppress(StoreError), anyio.CancelScope(shield=True):
            if isinstance(claimed := await self._engine.store.write(claim), Claim):
                self._runner.start(claimed)
            return bool(claimed)
        return False
