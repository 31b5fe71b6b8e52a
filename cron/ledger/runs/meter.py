"""A run's account. The worst case is reserved before each call, so no race passes a budget."""

import anyio
from msgspec.structs import replace

from cron.ledger import budget
from cron.ledger.budget import Cap, Correction
from cron.ledger.runs.open_run import OpenRun
from cron.records.call import Call, Role, Share
from cron.records.conversation import Identity, OverBudget, ToolCall, Usage
from cron.records.run import Spend, Trace
from cron.store import Tx
from cron.support.cancel import Paused, Stopped
from cron.support.text import clip
from cron.support.units import MINUTE

MAX_TOOL_CALLS_SHOWN = 1000
_WAIT_FOR_ROOM = 30.0


class RunMeter:
    """Settling writes nothing until the next commit, so a locked database cannot lose a reply."""

    def __init__(self, record: OpenRun, role: Role) -> None:
        self._record, self._engine, self._role = record, record.engine, role
        self._reserved = Correction("", 0, 0.0)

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
        record, now = self._record, self._engine.clock.now()
        wanted = Correction(self._engine.setup.day(now), 1, worst_usd or 0.0)
        spend = self._added(calls=1, unmetered_calls=1)
        run = replace(record.run, spend=replace(spend, provider=who.provider, model=who.model))
        number = record.call.number + 1 if record.call else 1
        call = Call(number, self._role, who.provider, who.model, now, worst_usd)

        def reserve(tx: Tx) -> Cap | Paused | Stopped | None:
            # The job and the config as they are now: the wake may have waited long for its place.
            job = tx.jobs.get(run.job_id)
            if not job or job.live_run != run.id:
                return Stopped()
            if run.woke and not job.memory.ready:  # All that it woke for has been dropped.
                return Stopped()
            if job.pause and job.pause != record.pause_at_start:
                return Paused()
            if cap := budget.cap_reached(tx, self._engine.setup, job, now, worst_usd):
                return cap
            budget.apply(tx, job.id, wanted)
            tx.runs.checkpoint(run, record.detail)
            tx.calls.save(run.id, call)
            return None

        obstacle = await record.commit(reserve)
        self._engine.reservations.close(run.id)
        if isinstance(obstacle, Exception):
            raise obstacle
        if obstacle is None:
            record.run, record.call, self._reserved = run, call, wanted
            self._engine.reservations.open.add(run.id)
        return obstacle

    async def settle(self, usage: Usage) -> None:
        cost, reserved = usage.cost_usd, self._reserved
        tokens = {"input_tokens": usage.input_tokens, "output_tokens": usage.output_tokens}
        self._add(**tokens, known_usd=cost or 0.0, unmetered_calls=-1, unpriced_calls=cost is None)
        self._update_call(state="settled", cost_usd=cost, **tokens)
        if usage.needs_price:
            run = self._record.run
            who = (run.spend.model or "", run.spend.provider or "")
            self._record.run = replace(run, spend=replace(run.spend, needs_price=who))
        if cost is not None:
            self._record.correction = Correction(reserved.day, 0, cost - reserved.usd)

    async def refund(self, *, sent: bool) -> None:
        calls = 0 if sent else -1
        self._add(calls=calls, unmetered_calls=-1)
        self._update_call(state="refunded", cost_usd=0.0)
        self._record.correction = Correction(self._reserved.day, calls, -self._reserved.usd)

    async def note_side_effect(self) -> None:
        record = self._record
        # A retry of the wake does not ask the judge again, so it repeats nothing of the judge's.
        if not (record.run.spend.had_side_effects or self._role is Role.SCREEN):
            run = replace(record.run, spend=replace(record.run.spend, had_side_effects=True))
            await record.commit(lambda tx: tx.runs.checkpoint(run, record.detail))
            record.run = run

    def note_tool_call(self, call: ToolCall) -> None:
        record = self._record
        mask = record.setup.secrets_in(record.job.spec).mask
        if len(calls := record.detail.tool_calls) < MAX_TOOL_CALLS_SHOWN:
            arguments, result = clip(mask(call.arguments), 4000), clip(mask(call.result), 4000)
            shown = ToolCall(clip(mask(call.name), 200), arguments, result, call.is_error)
            record.detail = replace(record.detail, tool_calls=[*calls, shown])

    def warn(self, text: str) -> None:
        self._record.add(Trace(warnings=(text,)))

    def _added(self, **amounts: float) -> Spend:
        old = self._record.run.spend
        spend = replace(old, **{name: getattr(old, name) + n for name, n in amounts.items()})
        if self._role is Role.WAKE:
            return spend
        share = old.shares.get(self._role, Share()) + (spend.total - old.total)
        return replace(spend, shares=old.shares | {self._role: share})

    def _add(self, **amounts: float) -> None:
        self._record.run = replace(self._record.run, spend=self._added(**amounts))

    def _update_call(self, **changes: object) -> None:
        if call := self._record.call:
            self._record.call = replace(call, **changes)
