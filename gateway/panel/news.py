"""What happened, across all jobs: the panel's list of reports and alerts."""

import functools
from collections import deque
from collections.abc import Callable, Iterator
from typing import Annotated, Literal

import anyio.to_thread
from msgspec import Meta, Struct

from cron.definition.declare import Text, Texts
from cron.definition.masks import Mask
from cron.definition.tags import tidy_tags
from cron.records.incident import GATEWAY_NAME
from cron.records.job import Job
from cron.store import Event, Tx
from cron.support.text import has_words
from gateway.panel.pictures import pictures_of
from gateway.panel.reply_html import reply_html
from gateway.service.core import Service
from gateway.service.operation import Json, Nothing, RowId, operation
from gateway.service.views import iso, zone_shown

PER_PAGE = 25

# What a job's name and messages go through, before they are searched or shown.
MaskFor = Callable[[Tx, Job], Mask]


class NewsPage(Struct):
    """Every word of `q` must be in the text or the job's name. `before` is a message's id."""

    q: Text = ""
    job_id: Text = ""
    tag: Texts = ()
    show: Literal["all", "unread", "reports", "alerts"] = "all"
    before: Annotated[int, Meta(ge=1, lt=2**62)] | None = None


def matching_messages(
    tx: Tx, service: Service, query: NewsPage, mask_for: MaskFor | None = None
) -> Iterator[Json]:
    """The messages that match, on any page, newest first."""
    job_of: Callable[[str], Job | None] = functools.cache(tx.jobs.get)
    mask_of = functools.cache(
        lambda job_id: mask_for(tx, job) if mask_for and (job := job_of(job_id)) else str
    )
    tags = set(tidy_tags(query.tag))
    for message in tx.news.newest(unread_only=query.show == "unread"):
        if query.show == ("alerts" if message.kind == "report" else "reports"):
            continue
        if query.job_id and message.job_id != query.job_id:
            continue
        job = job_of(message.job_id or "")
        if tags and tags.isdisjoint(job.spec.tags if job else ()):
            continue
        name, text = map(
            mask_of(message.job_id or ""), (job.name if job else GATEWAY_NAME, message.text)
        )
        zone = zone_shown(job, service.setup)
        if has_words(f"{name}\n{text}", query.q):
            yield {
                **{key: getattr(message, key) for key in ("id", "job_id", "run_id", "kind")},
                "job_name": name,
                "has_items": bool(job and job.spec.tracks_items),
                "at": iso(message.at, zone),
                "timezone": str(zone),
                "is_read": bool(message.is_read),
                "by_model": bool(message.by_model),
                "reply": text,
            }


def feed_id(tx: Tx) -> str | None:
    """Tells one address of the feed from the next, and opens none."""
    return digest[:12] if (digest := tx.news.feed_digest()) else None


@operation("GET", "/api/panel/news")
async def news(service: Service, query: NewsPage) -> Json:
    """One page of reports and alerts, newest first."""
    return await page_of_news(service, query)


async def page_of_news(service: Service, query: NewsPage, mask_for: MaskFor | None = None) -> Json:
    def read(tx: Tx) -> Json:
        found: list[Json] = []
        passed: deque[int] = deque(maxlen=PER_PAGE + 1)
        for message in matching_messages(tx, service, query, mask_for):
            if query.before and message["id"] >= query.before:
                passed.append(message["id"])
                continue
            run = tx.runs.get(message["run_id"] or "") if message["kind"] == "report" else None
            found.append(message | {"pictures": pictures_of(run)})
            if len(found) > PER_PAGE:
                break
        return {
            "messages": found[:PER_PAGE],
            # The `before` of the page of newer ones. That of the first page is null.
            "newer": passed[0] if len(passed) > PER_PAGE else None,
            "has_more": len(found) > PER_PAGE,
            "unread": tx.news.count_unread(),
            "newest": next((message.id for message in tx.news.newest()), None),
            "tags": tx.jobs.count_by_tag(),
            "feed": feed_id(tx),
            "now": service.clock.now(),
        }

    def add_html(messages: list[Json]) -> None:
        for each in messages:
            each["reply_html"] = reply_html(each["reply"]) if each["by_model"] else None

    page = await service.read(read)
    await anyio.to_thread.run_sync(add_html, page["messages"])
    return page


@operation("GET", "/api/panel/unread")
async def unread(service: Service, query: Nothing) -> Json:
    """How many reports and alerts have not been read."""
    return {"unread": await service.read(lambda tx: tx.news.count_unread())}


class Marking(Struct):
    """With `and_older`, every message up to these. What came since stays unread."""

    ids: Annotated[tuple[RowId, ...], Meta(max_length=PER_PAGE)]
    is_read: bool = True
    and_older: bool = False


@operation("POST", "/api/panel/news/mark")
async def mark(service: Service, query: Marking) -> Json:
    """Mark messages as read, or as unread."""

    def work(tx: Tx) -> Json:
        for last in query.ids:
            tx.news.mark(0 if query.and_older else last, last, is_read=query.is_read)
        tx.announce(Event("news_updated"))
        return {"unread": tx.news.count_unread()}

    return await service.write(work)
