"""A run's account. The worst case is reserved before each call, so no race passes a budget."""

from typing import TYPE_CHECKING

import anyio
from msgspec.structs import replace

from cron.ledger.budget import Cap, Correction, apply, cap_reached
from cron.records.conversation import Identity, OverBudget, ToolCall, Usage
from cron.records.run import Spend
from cron.store import Tx
from cron.support.text import clip
from cron.support.units import MINUTE

if TYPE_CHECKING:
    from cron.attempt import Attempt

MAX_TOOL_CALLS_SHOWN = 1000
_WAIT_FOR_ROOM = 30.0


class RunMeter:
    """Settling writes nothing until the next commit, so a locked database cannot lose a reply."""

    def __init__(self, attempt: "Attempt") -> None:
        self._attempt, self._engine = attempt, attempt.engine
        self._reserved = Correction("", 0, 0.0)
        self.correction: Correction | None = None

    async def reserve(self, who: Identity, worst_usd: float | None) -> None:
        reservations, deadline = self._engine.reservations, anyio.current_time() + _WAIT_FOR_ROOM
        while True:
            changed = reservations.changed
            if (cap := await self._try_reserve(who, worst_usd)) is None:
                return
            if not (cap.is_dollars and (reservations.open or changed.is_set())):
                raise OverBudget(cap.message, cap.until)
            with anyio.CancelScope(deadline=deadline) as waiting:
                await changed.wait()
            if waiting.cancelled_caught:
                message = "Calls under way have reserved the rest of the budget."
                raise OverBudget(message, self._engine.clock.now() + MINUTE)

    async def _try_reserve(self, who: Identity, worst_usd: float | None) -> Cap | None:
        attempt, now, correction = self._attempt, self._engine.clock.now(), self.correction
        wanted = Correction(attempt.setup.day(now), 1, worst_usd or 0.0)
        spend = replace(
            self._added(calls=1, unmetered_calls=1), provider=who.provider, model=who.model
        )
        run = replace(attempt.run, spend=spend)

        def reserve(tx: Tx) -> Cap | None:
            apply(tx, run.job_id, correction)
            if cap := cap_reached(tx, attempt.setup, attempt.job, now, worst_usd):
                return cap
            apply(tx, run.job_id, wanted)
            tx.runs.checkpoint(run, attempt.detail)
            return None

        cap = await attempt.commit(reserve)
        self.correction = None
        self._engine.reservations.close(run.id)
        if cap is None:
            attempt.run, self._reserved = run, wanted
            self._engine.reservations.open.add(run.id)
        return cap

    async def settle(self, usage: Usage) -> None:
        cost, reserved = usage.cost_usd, self._reserved
        self._record(
            input_tokens=usage.input_tokens,
            output_tokens=usage.output_tokens,
            known_usd=cost or 0.0,
            unmetered_calls=-1,
            unpriced_calls=cost is None,
        )
        if cost is not None:
            self.correction = Correction(reserved.day, 0, cost - reserved.usd)

    async def refund(self, *, sent: bool) -> None:
        calls = 0 if sent else -1
        self._record(calls=calls, unmetered_calls=-1)
        self.correction = Correction(self._reserved.day, calls, -self._reserved.usd)

    async def note_side_effect(self) -> None:
        attempt = self._attempt
        if not attempt.run.spend.had_side_effects:
            run = replace(attempt.run, spend=replace(attempt.run.spend, had_side_effects=True))
            await attempt.commit(lambda tx: tx.runs.checkpoint(run, attempt.detail))
            attempt.run = run

    def note_tool_call(self, call: ToolCall) -> None:
        calls, mask = self._attempt.detail.tool_calls, self._attempt.secrets.mask
        if len(calls) < MAX_TOOL_CALLS_SHOWN:
            arguments, result = clip(mask(call.arguments), 4000), clip(mask(call.result), 4000)
            calls.append(ToolCall(clip(mask(call.name), 200), arguments, result, call.is_error))

    def warn(self, text: str) -> None:
        self._attempt.warn(text)

    def _added(self, **amounts: float) -> Spend:
        spend = self._attempt.run.spend
        return replace(spend, **{name: getattr(spend, name) + n for name, n in amounts.items()})

    def _record(self, **amounts: float) -> None:
        self._attempt.run = replace(self._attempt.run, spend=self._added(**amounts))
