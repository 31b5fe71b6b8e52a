"""Budgets. The worst case is reserved in the store before each call, so no race can overshoot."""

import shlex
from datetime import datetime, time, timedelta
from typing import TYPE_CHECKING

import anyio
from msgspec import Struct
from msgspec.structs import replace

from cron.agent import Identity, OverBudget, ToolCall, Usage
from cron.job import Job
from cron.run import Spend
from cron.setup import Setup
from cron.store import Tx
from cron.store.totals import ALL_JOBS
from cron.text import clip
from cron.units import MINUTE, dollars

if TYPE_CHECKING:
    from cron.attempt import Attempt

MAX_TOOL_CALLS_SHOWN = 1000
_WAIT_FOR_ROOM = 30.0


class Till:
    """The runs whose reservations may yet shrink, which is worth waiting for at a dollar cap."""

    def __init__(self) -> None:
        self.open: set[str] = set()
        self.changed = anyio.Event()

    def close(self, run_id: str) -> None:
        if run_id in self.open:
            self.open.remove(run_id)
            self.changed.set()
            self.changed = anyio.Event()


class Cap(Struct, frozen=True):
    message: str
    until: float
    is_dollars: bool


class Correction(Struct, frozen=True):
    """The difference between what was reserved on a day and what it came to."""

    day: str
    calls: int
    usd: float


class RunMeter:
    """Settling writes nothing until the next commit, so a locked database cannot lose a reply."""

    def __init__(self, attempt: "Attempt") -> None:
        self._attempt, self._engine = attempt, attempt.engine
        self._reserved = Correction("", 0, 0.0)
        self.correction: Correction | None = None

    async def reserve(self, who: Identity, worst_usd: float | None) -> None:
        till, deadline = self._engine.till, anyio.current_time() + _WAIT_FOR_ROOM
        while True:
            changed = till.changed
            if (cap := await self._try_reserve(who, worst_usd)) is None:
                return
            if not (cap.is_dollars and (till.open or changed.is_set())):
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
        self._engine.till.close(run.id)
        if cap is None:
            attempt.run, self._reserved = run, wanted
            self._engine.till.open.add(run.id)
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


def apply(tx: Tx, job_id: str, correction: Correction | None) -> None:
    if correction:
        tx.spending.add(job_id, correction.day, correction.calls, correction.usd)


def cap_reached(tx: Tx, setup: Setup, job: Job, now: float, worst_usd: float | None) -> Cap | None:
    """The cap that one more call could pass. A model with no price is bound by calls alone."""
    day, budget, spec = setup.day(now), setup.budget, job.spec
    today = datetime.fromtimestamp(now, setup.zone).date()
    tomorrow = datetime.combine(today + timedelta(1), time(), setup.zone).timestamp()
    first = (today.replace(day=1) + timedelta(32)).replace(day=1)
    next_month = datetime.combine(first, time(), setup.zone).timestamp()
    for name, limit, whose, period, until, is_dollars in (
        ("[budget] monthly_usd", budget.monthly_usd, ALL_JOBS, day[:7], next_month, True),
        ("[budget] daily_calls", budget.daily_calls, ALL_JOBS, day, tomorrow, False),
        ("this job's --daily-calls", spec.daily_calls, job.id, day, tomorrow, False),
        ("[budget] daily_usd", budget.daily_usd, ALL_JOBS, day, tomorrow, True),
        ("this job's --daily-usd", spec.daily_usd, job.id, day, tomorrow, True),
    ):
        if limit is None:
            continue
        calls, usd = tx.spending.within(whose, period)
        fix = f"Raise it with `wakegate cron edit {shlex.quote(job.name)}`."
        if whose == ALL_JOBS:
            fix = "Raise it in config.toml, then run `wakegate gateway reload`."
        if not is_dollars and calls >= limit:
            return Cap(f"The budget is used up: {name} is {limit:,}. {fix}", until, False)
        if is_dollars and worst_usd and usd + worst_usd > limit + 1e-9:
            lower = " No call fits under it, unless you lower max_output_tokens." * (
                worst_usd > limit
            )
            message = (
                f"The budget has no room: {name} is {dollars(limit)}, {dollars(max(usd, 0))} is "
                f"spent, and this call could cost {dollars(worst_usd)}.{lower} {fix}"
            )
            return Cap(message, until, True)
    return None
