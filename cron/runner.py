"""This process's live runs: start them, cancel them, wait for them."""

import anyio
import structlog
from anyio.abc import TaskGroup

from cron.attempt import Attempt, Engine
from cron.ledger.claim import Claim
from cron.pipeline import execute
from cron.support.owner import Owner

# For interrupted scripts to end and their runs to be recorded.
_WIND_DOWN = 8.0

log = structlog.get_logger()


class Runner:
    def __init__(self, engine: Engine, owner: Owner, tasks: TaskGroup) -> None:
        self.engine, self.owner, self._tasks = engine, owner, tasks
        self.live: dict[str, Attempt] = {}
        # Runs that ended without a commit. The ticker records them as interrupted.
        self.abandoned: set[str] = set()
        self._waiters: dict[str, anyio.Event] = {}

    def start(self, claim: Claim) -> None:
        attempt = self.live[claim.run.id] = Attempt(self.engine, claim.job, claim.run)
        self._tasks.start_soon(self._execute, attempt, name="run")

    def cancel(self, run_id: str) -> None:
        if attempt := self.live.get(run_id):
            attempt.cancel.set()

    async def wait(self, run_id: str, timeout: float) -> None:
        if run_id in self.live:
            with anyio.move_on_after(timeout):
                await self._waiters.setdefault(run_id, anyio.Event()).wait()

    async def drain(self, grace: float) -> None:
        """Gives live runs `grace` seconds, then interrupts them."""
        async with anyio.create_task_group() as race:

            async def interrupt() -> None:
                await self.engine.clock.sleep(grace)
                self.interrupt_all()
                race.cancel_scope.deadline = anyio.current_time() + _WIND_DOWN

            race.start_soon(interrupt)
            while self.live:
                await self.wait(next(iter(self.live)), grace + _WIND_DOWN)
            race.cancel_scope.cancel()

    def interrupt_all(self) -> None:
        for attempt in self.live.values():
            attempt.cancel.set("interrupted")

    async def _execute(self, attempt: Attempt) -> None:
        run_id = attempt.run.id
        try:
            await execute(attempt)
        except Exception:
            log.exception("run_not_recorded", job=attempt.job.name, run=run_id)
            self.abandoned.add(run_id)
        finally:
            del self.live[run_id]
            if waiter := self._waiters.pop(run_id, None):
                waiter.set()
