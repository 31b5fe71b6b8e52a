"""This process's live runs: start them, cancel them, wait for them."""

import anyio
import structlog
from anyio.abc import TaskGroup

from cron.engine import Engine
from cron.ledger.runs.claim import Claim
from cron.ledger.runs.dry_ledger import DryLedger
from cron.ledger.runs.store_ledger import StoreLedger
from cron.pipeline import execute
from cron.steps.context import Context
from cron.support.cancel import CancelEvent
from cron.support.memory import bodies
from cron.support.owner import Owner

# For interrupted scripts to end and their runs to be recorded.
_WIND_DOWN = 8.0

log = structlog.get_logger()


class Runner:
    def __init__(self, engine: Engine, owner: Owner, tasks: TaskGroup) -> None:
        self.engine, self.owner, self._tasks = engine, owner, tasks
        self.live: dict[str, CancelEvent] = {}
        # Runs that ended without a commit. The ticker records them as interrupted.
        self.abandoned: set[str] = set()
        self._waiters: dict[str, anyio.Event] = {}

    def start(self, claim: Claim) -> None:
        cancel = self.live[claim.run.id] = CancelEvent()
        self._tasks.start_soon(self._execute, StoreLedger(self.engine, claim, cancel), name="run")

    async def test(self, claim: Claim) -> DryLedger:
        """Executes a run that was never claimed, up to its first model call, and stores nothing."""
        ledger = DryLedger(self.engine, claim, CancelEvent())
        await self._run(ledger, is_dry=True)
        return ledger

    def cancel(self, run_id: str) -> None:
        if cancel := self.live.get(run_id):
            cancel.set()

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
        for cancel in self.live.values():
            cancel.set("interrupted")

    async def _run(self, ledger: StoreLedger, *, is_dry: bool = False) -> None:
        clock, places = self.engine.clock, self.engine.places
        context = Context(
            ledger.setup, clock, places, ledger.secrets, ledger.cancel, is_dry, ledger.note_worker
        )
        with bodies.scope(ledger.setup.scratch):
            await execute(context, ledger)

    async def _execute(self, ledger: StoreLedger) -> None:
        run_id = ledger.run.id
        try:
            await self._run(ledger)
        except Exception:
            log.exception("run_not_recorded", job=ledger.job.name, run=run_id)
            self.abandoned.add(run_id)
        finally:
            del self.live[run_id]
            if waiter := self._waiters.pop(run_id, None):
                waiter.set()
