"""Muting an item, a field or a kind of change, and seeing first what that would hide."""

from collections.abc import Callable
from itertools import islice
from typing import Annotated, NotRequired

import anyio.to_thread
from msgspec import Meta, Struct

from cron.definition.declare import Text
from cron.definition.define import define
from cron.definition.mutes import Mutes, parse_mute
from cron.ledger.history import record_action
from cron.ledger.jobs import change_job, save_job
from cron.propose.muting import Offer, hides, label_of, offer_for, offers
from cron.records.job import Job
from cron.records.reasons import Reason
from cron.records.run import Detail
from cron.store import Tx
from cron.store.tables.item_history import ChangeFilter, PastChange
from cron.support.errors import NotFound, about_field, did_you_mean
from cron.support.text import one_line
from cron.support.units import DAY
from gateway.service.core import Service
from gateway.service.items.reading import LATELY, ChangeJson, Days, change_json
from gateway.service.operation import Id, RowId, operation
from gateway.service.replies import JobJson, OfJob, Ok
from gateway.service.views import job_json, zone_shown

# Each is weighed against every recent change, so a job's older mutes are only listed.
_WEIGHED = 30
_EXAMPLES = 3


class MuteQuery(Struct):
    """With `run_id`, the offers are about that run's news, and with `item` about one item of it.

    `examples` adds, by mute, the newest changes that each offer would have hidden.
    """

    job_id: Id
    run_id: Id | None = None
    item: RowId | None = None
    days: Days = LATELY
    examples: bool = False


class MuteList(OfJob):
    days: int
    changes: int
    wakes: int
    muted: list[Offer]
    offers: list[Offer]
    examples: NotRequired[dict[str, list[ChangeJson]]]


@operation("GET", "/api/crons/mutes")
async def list_mutes(service: Service, query: MuteQuery) -> MuteList:
    """What is muted and what could be, each with the changes and wakes that it hides lately."""

    def read(tx: Tx) -> tuple[Job, list[PastChange]]:
        job = tx.jobs.find(query.job_id)
        since = service.clock.now() - query.days * DAY
        return job, tx.item_history.page(job.id, ChangeFilter(since=since))[0]

    def weigh(job: Job, lately: list[PastChange], about: list[PastChange]) -> MuteList:
        news = [past for past in lately if not past.change.hidden]
        mutable = [past for past in lately if past.change.hidden in (None, "mute")]
        recent = job.spec.mute[-_WEIGHED:]
        muted = [offer_for(m, label_of(m), mutable if m in recent else []) for m in job.spec.mute]
        offered = offers([past.change for past in about or news], news)
        found: MuteList = {
            "job_id": job.id,
            "days": query.days,
            "changes": len(news),
            "wakes": len({past.run_id for past in news}),
            "muted": muted,
            "offers": [offer for offer in offered if offer.mute not in job.spec.mute],
        }
        if query.examples:
            found["examples"] = {o.mute: examples(job, o.mute, news or about) for o in offered}
        return found

    def examples(job: Job, mute: str, news: list[PastChange]) -> list[ChangeJson]:
        mutes, zone = Mutes.of([mute]), zone_shown(job, service.setup)
        hidden = (past for past in news if hides(mutes, past.change))
        return [change_json(job, past, zone) for past in islice(hidden, _EXAMPLES)]

    job, lately = await service.read(read)
    about = await service.read(lambda tx: _news_of(tx, job, query)) if query.run_id else []
    return await anyio.to_thread.run_sync(weigh, job, lately, about)


def _news_of(tx: Tx, job: Job, query: MuteQuery) -> list[PastChange]:
    """A run that released held findings reported what was found since the report before it."""
    own, _ = tx.item_history.page(job.id, ChangeFilter(query.item, query.run_id, is_hidden=False))
    if own or not (run := tx.runs.get(query.run_id or "")):
        return own
    earlier = (
        r for r in tx.runs.newest(job.id, 200, run.id) if r.outcome == "ok" and r.part == r.parts
    )
    since = next((each.finished_at for each in earlier), None)
    news, _ = tx.item_history.page(job.id, ChangeFilter(query.item, is_hidden=False, since=since))
    return [past for past in news if past.at <= run.started_at]


class Muting(Struct):
    """Each of `mute` is item:KEY, field:NAME or kind:KIND. `by` goes in the job's history."""

    job_id: Id
    mute: Annotated[tuple[Text, ...], Meta(min_length=1, max_length=1000)]
    by: Annotated[str, Meta(max_length=200)] = ""


class Muted(Ok):
    changed: bool
    job: JobJson


@operation("POST", "/api/crons/mute")
async def mute(service: Service, query: Muting) -> Muted:
    """Add to the job's mutes. Findings that it already holds stay."""
    return await _change(service, query, "muted", lambda job, named: [*job.spec.mute, *named])


@operation("POST", "/api/crons/unmute")
async def unmute(service: Service, query: Muting) -> Muted:
    """Take mutes off. What they hid meanwhile wakes nobody."""

    def without(job: Job, named: list[str]) -> list[str]:
        for each in named:
            if each not in job.spec.mute:
                hint = did_you_mean(each, job.spec.mute)
                raise NotFound(
                    f"Job '{job.name}' has no mute '{one_line(each, 80)}'.{hint}", field="mute"
                )
        return [each for each in job.spec.mute if each not in named]

    return await _change(service, query, "unmuted", without)


async def _change(
    service: Service, query: Muting, verb: str, edit: Callable[[Job, list[str]], list[str]]
) -> Muted:
    with about_field("mute"):
        named = [parse_mute(each) for each in query.mute]

    def work(tx: Tx) -> Muted:
        setup, now, old = service.setup, service.clock.now(), tx.jobs.find(query.job_id)
        new = define({"mute": edit(old, named)}, old, setup.zone, now)
        job = change_job(tx, setup, old, new, now, old.history.wake_usd)
        if job.spec != old.spec:
            what = one_line(f"{verb} {', '.join(named)}") + f", by {query.by}" * bool(query.by)
            job = save_job(tx, record_action(tx, setup, job, Reason.ACTION, what, Detail(), now))
        return {"ok": True, "changed": job.spec != old.spec, "job": job_json(job, setup)}

    return await service.write(work)
