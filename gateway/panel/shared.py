"""All that a read-only link may read: reports, items, and the names of jobs.

Each reply is cut down to the keys that are listed here, so that what an owner's route gains later
is not shared by accident. Alerts are left out, because they quote commands and settings.
"""

from typing import Annotated, Any, TypedDict

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from cron.definition.declare import Text
from cron.records.job import Job
from cron.store import Tx
from cron.support.text import one_line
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


def _only(shape: type, reply: object) -> Json:
    return dict(msgspec.convert(reply, shape))


def _name(job: Job) -> str:
    """Hermes and earlier releases named a job after the start of its prompt or its message."""
    start = one_line(job.spec.prompt or job.spec.message or "", 40).removesuffix("…").strip()
    return f"job {job.id}" if start and job.name.startswith(start) else job.name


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
    return _job(service, await service.read(lambda tx: tx.jobs.find(query.job_id)))


def _job(service: Service, job: Job) -> Json:
    zone, last = zone_shown(job, service.setup), job.history.last
    return {
        "id": job.id,
        "name": _name(job),
        "timezone": str(zone),
        "last_run_at": iso(last.at if last else None, zone),
        "has_items": job.spec.tracks_items,
        "has_condition": bool(job.spec.when),
    }


@operation("GET", "/api/shared/news", read_only_link=True)
async def reports(service: Service, query: NewsPage) -> Json:
    """One page of reports, newest first."""
    return _only(_Reports, await page_of_news(service, replace(query, show="reports"), _name))


@operation("GET", "/api/shared/items", read_only_link=True)
async def items(service: Service, query: reading.ItemQuery) -> Json:
    """One page of a job's items."""
    return _only(_Items, await reading.list_items(service, query))


@operation("GET", "/api/shared/items/history", read_only_link=True)
async def changes(service: Service, query: reading.Changes) -> Json:
    """The changes of a job's items that were news."""
    return _only(_Changes, await reading.item_history(service, replace(query, hidden=False)))


@operation("GET", "/api/shared/items/series", read_only_link=True)
async def chart(service: Service, query: Series) -> Json:
    """One item's numeric field over time."""
    return _only(_Series, await series(service, query))
