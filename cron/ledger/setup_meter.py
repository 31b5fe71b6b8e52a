"""The account of the call that sets a watch up. It belongs to no run, and perhaps to no job yet."""

import anyio

from cron.engine import Engine
from cron.ledger import budget
from cron.ledger.budget import Cap, Correction
from cron.records.call import Role, Share
from cron.records.conversation import Identity, OverBudget, ToolCall, Usage
from cron.records.job import Job
from cron.store import Tx
from cron.store.tables.totals import Tally

# Stands for a job's id in the totals, for calls that are made before there is a job.
NO_JOB_YET = "set-up"


class SetupMeter:
    """Each step is committed at once, as no run's end would carry it. `spent` is the sum."""

    def __init__(self, engine: Engine, job: Job) -> None:
        self._engine, self._job = engine, job
        self._reserved = Correction("", 0, 0.0)
        self.spent = Share()
        self.warnings: list[str] = []

    async def reserve(self, who: Identity, worst_usd: float | None) -> None:
        now, call = self._engine.clock.now(), Share(calls=1, unknown_calls=1)
        wanted = Correction(self._engine.setup.day(now), 1, worst_usd or 0.0)

        def reserve(tx: Tx) -> Cap | None:
            if not (cap := budget.cap_reached(tx, self._engine.setup, self._job, now, worst_usd)):
                self._book(tx, wanted, call)
            return cap

        if cap := await self._engine.store.write(reserve):
            raise OverBudget(cap.message, cap.until)
        self._reserved, self.spent = wanted, self.spent + call

    async def settle(self, usage: Usage) -> None:
        cost, is_known = usage.cost_usd or 0.0, usage.cost_usd is not None
        share = Share(0, usage.input_tokens, usage.output_tokens, cost, -is_known)
        await self._correct(share, cost - self._reserved.usd if is_known else 0.0)

    async def refund(self, *, sent: bool) -> None:
        await self._correct(Share(calls=0 if sent else -1, unknown_calls=-1), -self._reserved.usd)

    async def note_side_effect(self) -> None:
        """Nothing repeats a set-up call, so there is nothing to guard."""

    def note_tool_call(self, call: ToolCall) -> None:
        """It has no tools."""

    def warn(self, text: str) -> None:
        self.warnings.append(text)

    async def _correct(self, share: Share, usd: float) -> None:
        correction = Correction(self._reserved.day, share.calls, usd)
        with anyio.CancelScope(shield=True):  # what was paid for is booked, even at a timeout
            await self._engine.store.write(lambda tx: self._book(tx, correction, share))
        self.spent += share

    def _book(self, tx: Tx, correction: Correction, share: Share) -> None:
        tally = Tally(
            model_calls=share.calls,
            input_tokens=share.input_tokens,
            output_tokens=share.output_tokens,
            cost_usd=share.known_usd,
            unpriced_wakes=share.unknown_calls,
        )
        budget.apply(tx, self._job.id, correction)
        tx.totals.add(self._job.id, correction.day, "", tally)
        tx.totals.add_share(self._job.id, correction.day, Role.SETUP, share)
