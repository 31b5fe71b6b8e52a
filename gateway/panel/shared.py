"""All that a read-only link may read: reports, items, and the names of jobs.

Each reply is cut down to the keys that are listed here, so that what an owner's route gains later
is not shared by accident. Alerts are left out, because they quote commands and settings.
"""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Annotated, Any, TypedDict

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from cron.definition.declare import Text
from cron.definition.masks import Mask, each_text, with_link_secrets
from cron.records.job import Job
from cron.store import Tx
from cron.support.errors import NotFound, Refusal
from gateway.panel.news import NewsPage, page_of_news
from gateway.panel.overview import JOBS_PER_PAGE
from gateway.service.core import Service
from gateway.service.items import reading
from gateway.service.items.series import Point, Series, series
from gateway.service.operation import Json, OneJob, operation
from gateway.service.views import iso, zone_shown


class _Report(TypedDict):
    id: int
    job_id: str | None
    job_name: str
    kind: str
    at: str
    timezone: str
    reply: str
    reply_html: str | None


class _Reports(TypedDict):
    messages: list[_Report]
    newer: int | None
    has_more: bool
    tags: dict[str, int]
    now: float


class _Named(TypedDict):
    item: int
    key: str
    title: str | None
    link: str | None
    list: str | None


class _Item(_Named):
    fields: Json
    first_seen_at: str
    left_at: str | None


class _Items(TypedDict):
    items: list[_Item]
    count: int
    total: int


class _Field(TypedDict):
    name: str
    old: Any
    new: Any


class _Change(_Named):
    kind: str
    fields: list[_Field]
    gone: bool
    at: str
    run_id: str


class _Changes(TypedDict):
    changes: list[_Change]
    thinned: list[reading.Thinned]
    total: int


class _Series(TypedDict):
    field: str
    points: list[Point]
    gone: bool
    now: str
    now_text: str | None
    thinned_until: str | None


def _name(job: Job) -> str:
    return f"job {job.id}" if job.name == job.private_name else job.name


def _mask(service: Service, tx: Tx, job: Job) -> Mask:
    """What every text of the job goes through. It may quote other jobs."""
    jobs = [job, *tx.jobs.quoted_by(job)]
    specs = (each.spec for each in jobs)
    secrets = with_link_secrets(service.setup.secrets_for(job.spec), specs).for_others()
    names = {each.private_name: f"job {each.id}" for each in jobs if each.private_name}

    def mask(text: str) -> str:
        for name in sorted(names, key=len, reverse=True):
            text = text.replace(name, names[name])
        return secrets.mask(text)

    return mask


def _find(tx: Tx, id_or_name: str) -> Job:
    """Raises NotFound, which suggests no names."""
    job = tx.jobs.lookup(id_or_name)
    if not job or (job.name == job.private_name and id_or_name != job.id):
        raise NotFound("There is no such job.", field="job_id")
    return job


async def _about(
    service: Service, job_id: str, shape: type, reply: Callable[[Mask], Awaitable[object]]
) -> Json:
    """An owner's reply about one job, or its error, as a second person may have it."""
    mask = await service.read(lambda tx: _mask(service, tx, _find(tx, job_id)))
    try:
        return dict(each_text(msgspec.convert(await reply(mask), shape), mask))
    except Refusal as refusal:
        raise type(refusal)(mask(str(refusal)), field=refusal.field) from None


class JobsPage(Struct):
    q: Text = ""
    page: Annotated[int, Meta(ge=1, le=10**6)] = 1


@operation("GET", "/api/shared/jobs", read_only_link=True)
async def jobs(service: Service, query: JobsPage) -> Json:
    """One page of the jobs' names."""

    def read(tx: Tx) -> Json:
        first = (query.page - 1) * JOBS_PER_PAGE
        if query.q:  # A search must not spell out a name that is withheld.
            found = tx.jobs.page(query.q, None, 0, -1)[0]
            found = [job for job in found if _name(job) == job.name or query.q == job.id]
            page, total = found[first : first + JOBS_PER_PAGE], len(found)
        else:
            page, total = tx.jobs.page("", None, first, JOBS_PER_PAGE)
        rows = [_job(service, job) for job in page]
        return {"jobs": rows, "total": total, "per_page": JOBS_PER_PAGE, "now": service.clock.now()}

    return await service.read(read)


@operation("GET", "/api/shared/job", read_only_link=True)
async def one_job(service: Service, query: OneJob) -> Json:
    """A job's name, and whether it has items."""
    return _job(service, await service.read(lambda tx: _find(tx, query.job_id)))


def _job(service: Service, job: Job) -> Json:
    zone, last = zone_shown(job, service.setup), job.history.last
    return {
        "id": job.id,
        "name": service.setup.secrets_for(job.spec).mask(_name(job)),
        "timezone": str(zone),
        "last_run_at": iso(last.at if last else None, zone),
        "has_items": job.spec.tracks_items,
        "has_condition": bool(job.spec.when),
    }


@operation("GET", "/api/shared/news", read_only_link=True)
async def reports(service: Service, query: NewsPage) -> Json:
    """One page of reports, newest first."""
    page = await page_of_news(service, replace(query, show="reports"), partial(_mask, service))
    return dict(msgspec.convert(page, _Reports))


@operation("GET", "/api/shared/items", read_only_link=True)
async def items(service: Service, query: reading.ItemQuery) -> Json:
    """One page of a job's items."""
    return await _about(
        service, query.job_id, _Items, partial(reading.page_of_items, service, query)
    )


@operation("GET", "/api/shared/items/history", read_only_link=True)
async def changes(service: Service, query: reading.Changes) -> Json:
    """The changes of a job's items that were news."""
    news = replace(query, hidden=False)
    return await _about(
        service, query.job_id, _Changes, lambda _: reading.item_history(service, news)
    )


@operation("GET", "/api/shared/items/series", read_only_link=True)
async def chart(service: Service, query: Series) -> Json:
    """One item's numeric field over time."""
    return await _about(service, query.job_id, _Series, lambda _: series(service, query))
