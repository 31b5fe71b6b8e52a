"""The receipt: what was spent, and an estimate of what the gates saved."""

import anyio.to_thread
from msgspec import Struct

from cron.definition.spec import Text
from cron.schedule import parse_moment
from cron.store import Tx
from cron.store.totals import ALL_JOBS, Tally
from gateway.service.core import Service
from gateway.service.operation import Id, Json, Nothing, operation

ESTIMATE = (
    "saved_usd is an estimate: each tick that a gate stopped, at the job's mean cost per wake."
)


def tally_json(tally: Tally) -> Json:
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


class Period(Struct):
    job_id: Id | None = None
    since: Text = "30d"


@operation("GET", "/api/crons/costs")
async def costs(service: Service, query: Period) -> Json:
    """Ticks, wakes, tokens and dollars per job, in whole days since `since`."""
    setup, now = service.setup, service.clock.now()
    since = await anyio.to_thread.run_sync(
        lambda: setup.day(parse_moment(query.since, setup.zone, now, prefer_past=True))
    )

    def read(tx: Tx) -> Json:
        only = tx.jobs.find(query.job_id) if query.job_id else None
        tallies = tx.totals.by("job_id", only.id if only else None, since)
        total = tallies.get(only.id if only else ALL_JOBS, Tally())
        names = {job.id: job.name for job in ([only] if only else tx.jobs.all())}
        jobs = [
            {
                "job_id": job_id,
                "name": names.get(job_id),
                **tally_json(tallies.get(job_id, Tally())),
            }
            for job_id in dict.fromkeys([*names, *tallies])
            if job_id != ALL_JOBS
        ]
        jobs.sort(key=lambda job: (-(job["cost_usd"] or 0), -job["wakes"]))
        return {"since": since, "jobs": jobs, "total": tally_json(total), "note": ESTIMATE}

    return await service.read(read)


@operation("GET", "/api/crons/month")
async def month(service: Service, query: Nothing) -> Json:
    """This month's sums over all jobs, by day, and how much of each budget is used."""
    setup = service.setup
    today = setup.day(service.clock.now())

    def read(tx: Tx) -> Json:
        days = tx.totals.by("day", ALL_JOBS, today[:7])
        total = tx.totals.by("job_id", ALL_JOBS, today[:7]).get(ALL_JOBS, Tally())
        calls, usd = tx.spending.within(ALL_JOBS, today)
        used = {
            "daily_calls": calls,
            "daily_usd": usd,
            "monthly_usd": tx.spending.within(ALL_JOBS, today[:7])[1],
        }
        return {
            "today": today,
            "days": [{"day": day, **tally_json(tally)} for day, tally in sorted(days.items())],
            "total": tally_json(total),
            "budget": {
                name: {"used": used[name], "limit": getattr(setup.budget, name)} for name in used
            },
            "note": ESTIMATE,
        }

    return await service.read(read)
