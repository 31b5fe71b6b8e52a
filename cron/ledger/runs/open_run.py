"""A run's record while it is being made, and the way to commit some of it."""

from collections.abc import Callable
from typing import TypeVar

import structlog
from msgspec.structs import replace

from cron.engine import Engine
from cron.ledger import budget
from cron.ledger.runs.claim import Claim
from cron.records.call import Call
from cron.records.run import Detail, Trace
from cron.store import Tx
from cron.support.cancel import CancelEvent
from cron.support.errors import StoreError

Result = TypeVar("Result")

log = structlog.get_logger()


class OpenRun:
    def __init__(self, engine: Engine, claim: Claim, cancel: CancelEvent) -> None:
        self.engine, self.setup, self.cancel = engine, engine.setup, cancel
        self.job, self.run, self.detail = claim.job, claim.run, Detail()
        self.secrets = self.setup.secrets_for(claim.job.spec)
        # A manual run of a paused job may call its model. A pause that comes later binds it.
        self.pause_at_start = claim.job.pause
        # The latest model call, and what it changes in the budgets. Both go with the next commit.
        self.call: Call | None = None
        self.correction: budget.Correction | None = None

    def add(self, trace: Trace) -> None:
        if trace.steps or trace.warnings:
            self.run = self.run.with_trace(trace.steps, trace.warnings, self.secrets.mask)
        self.detail = self.detail.updated(trace.detail)

    def note_worker(self, worker: str) -> None:
        self.run = replace(self.run, worker=worker)

    async def commit(self, work: Callable[[Tx], Result]) -> Result:
        """A finding or a reply is in hand, so a locked or full database is waited out."""

        def settle_and_work(tx: Tx) -> Result:
            budget.apply(tx, self.job.id, self.correction)
            if self.call and tx.runs.get(self.run.id):
                tx.calls.save(self.run.id, self.call)
            return work(tx)

        delay = 0.25
        while True:
            try:
                result = await self.engine.store.write(settle_and_work)
            except StoreError as error:
                if self.cancel.why == "interrupted" or not error.may_pass:
                    raise
                log.error("commit_failed", job=self.job.name, error=str(error), retry_in=delay)
            else:
                self.correction = None
                return result
            await self.engine.clock.sleep(delay)
            delay = min(delay * 2, 5)
