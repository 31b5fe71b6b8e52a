"""The receipt: what was spent, and an estimate of what the gates saved."""

from collections import defaultdict
from collections.abc import Iterable
from typing import TypedDict

import anyio.to_thread
from msgspec.structs import replace

from cron.definition.declare import Text
from cron.ledger.setup_meter import NO_JOB_YET
from cron.records.call import Role, Share
from cron.schedule import parse_moment
from cron.store import Tx
from cron.store.tables.totals import ALL_JOBS, Tally
from gateway.service.core import Service
from gateway.service.jobs.selection import Selection
from gateway.service.operation import Nothing, operation
from gateway.service.replies import OfJob, Usage

ESTIMATE = (
    "saved_usd is an estimate: each tick that a gate stopped, at the job's mean cost per wake."
)


class Sums(Usage):
    ticks: int
    wakes: int
    saved_usd: float | None
    gated_ticks: int
    unpriced_wakes: int


class RoleSums(Usage):
    role: str


class Total(Sums):
    roles: list[RoleSums]


def tally_json(tally: Tally) -> Sums:
    """An amount of which no part is known is null, never zero."""
    return {
        "ticks": tally.ticks,
        "wakes": tally.wakes,
        "model_calls": tally.model_calls,
        "input_tokens": tally.input_tokens,
        "output_tokens": tally.output_tokens,
        "cost_usd": None
        if tally.unpriced_wakes and not tally.cost_usd
        else round(tally.cost_usd, 9),
        "saved_usd": None
        if tally.unpriced_ticks and not tally.saved_usd
        else round(tally.saved_usd, 9),
        "gated_ticks": tally.gated_ticks,
        "unpriced_wakes": tally.unpriced_wakes,
    }


def roles_json(tally: Tally, shares: dict[str, Share]) -> list[RoleSums]:
    """The tally's calls by what they were for. Roles with no call are left out."""
    whole = Share(
        tally.model_calls,
        tally.input_tokens,
        tally.output_tokens,
        tally.cost_usd,
        tally.unpriced_wakes,
    )
    wake = whole - sum(shares.values(), Share())
    # The tally counts runs of unknown cost, not calls, so these cannot be subtracted.
    shares = {Role.WAKE: replace(wake, unknown_calls=tally.unpriced_wakes), **shares}
    return [
        {
            "role": role,
            "model_calls": share.calls,
            "input_tokens": share.input_tokens,
            "output_tokens": share.output_tokens,
            "cost_usd": round(share.known_usd, 9) or (None if share.unknown_calls else 0.0),
        }
        for role, share in shares.items()
        if share.calls
    ]


class Period(Selection):
    since: Text = "30d"


class JobTotal(Total, OfJob):
    name: str | None


class Receipt(TypedDict):
    since: str
    jobs: list[JobTotal]
    total: Total
    note: str


@operation("GET", "/api/crons/costs")
async def costs(service: Service, query: Period) -> Receipt:
    """Ticks, wakes, tokens and dollars per job, in whole days since `since`."""
    setup, now = service.setup, service.clock.now()
    since = await anyio.to_thread.run_sync(
        lambda: setup.day(parse_moment(query.since, setup.zone, now, prefer_past=True))
    )

    def read(tx: Tx) -> Receipt:
        is_all = not (query.job_id or query.job_ids or query.tag)
        names = {job.id: job.name for job in (tx.jobs.all() if is_all else query.jobs(tx))}
        only = next(iter(names)) if len(names) == 1 and not is_all else None
        tallies, shares = tx.totals.by("job_id", only, since), tx.totals.shares(only, since)

        def sums(job_ids: Iterable[str]) -> Total:
            tally, roles = Tally(), defaultdict[str, Share](Share)
            for job_id in job_ids:
                tally += tallies.get(job_id, Tally())
                for role, share in shares.get(job_id, {}).items():
                    roles[role] += share
            return {**tally_json(tally), "roles": roles_json(tally, roles)}

        total = sums([ALL_JOBS] if is_all else names)
        ids = dict.fromkeys([*names, *(tallies if is_all else ())])
        names[NO_JOB_YET] = "(new watches)"
        jobs: list[JobTotal] = [
            {"job_id": job_id, "name": names.get(job_id), **sums([job_id])}
            for job_id in ids
            if job_id != ALL_JOBS
        ]
        jobs.sort(key=lambda job: (-(job["cost_usd"] or 0), -job["wakes"]))
        return {"since": since, "jobs": jobs, "total": total, "note": ESTIMATE}

    return await service.read(read)


class Day(Sums):
    day: str


class Cap(TypedDict):
    used: float
    limit: float | None


class Caps(TypedDict):
    daily_calls: Cap
    daily_usd: Cap
    monthly_usd: Cap


class Month(TypedDict):
    today: str
    days: list[Day]
    total: Total
    budget: Caps
    note: str


@operation("GET", "/api/crons/month")
async def month(service: Service, query: Nothing) -> Month:
    """This month's sums over all jobs, by day, and how much of each budget is used."""
    setup = service.setup
    today = setup.day(service.clock.now())

    def read(tx: Tx) -> Month:
        days = tx.totals.by("day", ALL_JOBS, today[:7])
        total = tx.totals.by("job_id", ALL_JOBS, today[:7]).get(ALL_JOBS, Tally())
        shares = tx.totals.shares(ALL_JOBS, today[:7]).get(ALL_JOBS, {})
        calls, usd = tx.spending.within(ALL_JOBS, today)
        monthly_usd, caps = tx.spending.within(ALL_JOBS, today[:7])[1], setup.budget
        return {
            "today": today,
            "days": [{"day": day, **tally_json(tally)} for day, tally in sorted(days.items())],
            "total": {**tally_json(total), "roles": roles_json(total, shares)},
            "budget": {
                "daily_calls": {"used": calls, "limit": caps.daily_calls},
                "daily_usd": {"used": usd, "limit": caps.daily_usd},
                "monthly_usd": {"used": monthly_usd, "limit": caps.monthly_usd},
            },
            "note": ESTIMATE,
        }

    return await service.read(read)
