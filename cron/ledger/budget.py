"""Budgets: what has been reserved and spent, and the cap that one more call could pass."""

import shlex
from datetime import datetime, time, timedelta

from msgspec import Struct

from cron.records.job import Job
from cron.setup import Setup
from cron.store import Tx
from cron.store.tables.totals import ALL_JOBS
from cron.support.units import dollars


class Cap(Struct, frozen=True):
    message: str
    until: float
    is_dollars: bool


class Correction(Struct, frozen=True):
    """The difference between what was reserved on a day and what it came to."""

    day: str
    calls: int
    usd: float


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
