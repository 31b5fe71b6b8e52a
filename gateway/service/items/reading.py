"""A job's items, each one's history, and what its options hid."""

from datetime import tzinfo
from typing import Annotated, TypedDict

from msgspec import Meta, Struct

from cron.definition.declare import Text
from cron.definition.masks import Mask
from cron.definition.mutes import Mutes, item_mute
from cron.monitor.fields import field_names
from cron.monitor.rules import Rules
from cron.monitor.wording import counts_in_words, describe, keys_in_words
from cron.records.item import PAGE, ItemMemory, ItemRow
from cron.records.job import Job
from cron.store import Tx
from cron.store.tables.item_history import MAX_DAYS, ChangeFilter, PastChange
from cron.store.tables.items import ItemFilter
from cron.support.units import DAY
from cron.values import describe as describe_notation
from gateway.service.core import Service
from gateway.service.operation import Id, Json, Offset, RowId, operation
from gateway.service.replies import OfJob, Time
from gateway.service.views import iso, shaped, zone_shown

PageSize = Annotated[int, Meta(ge=1, le=1000)]
Days = Annotated[int, Meta(ge=1, le=MAX_DAYS)]
LATELY = 7


class ItemQuery(Struct):
    """Each word of `q` must be in the item. `matching` is about --when.

    `gone` lists the items that have left the source. A `key` finds its items, gone or not.
    """

    job_id: Id
    q: Text = ""
    list: Text | None = None
    key: Text | None = None
    matching: bool | None = None
    gone: bool = False
    offset: Offset = 0
    limit: PageSize = 50


class ItemName(TypedDict):
    item: int
    key: str
    title: str | None
    link: str | None
    list: str | None
    origin: str | None
    mute: str


class ItemJson(ItemName):
    # The job's other URLs that have had the same story.
    also_in: tuple[str, ...]
    fields: Json
    matches: bool | None
    first_seen_at: Time
    changed_at: Time
    left_at: Time | None
    muted: bool


class ListKey(TypedDict):
    fields: tuple[str, ...]
    list: str | None


class ItemList(OfJob):
    has_items: bool
    count: int
    keys: list[ListKey]
    keyed_by: str
    # For each field that the condition names, how it is read, if its column has shown that.
    readings: dict[str, str]
    when: str | None
    fields: list[str]
    items: list[ItemJson]
    total: int


@operation("GET", "/api/crons/items")
async def list_items(service: Service, query: ItemQuery) -> ItemList:
    """One page of the job's items, the newest first."""
    return await page_of_items(service, query, str)


async def page_of_items(service: Service, query: ItemQuery, mask: Mask) -> ItemList:
    is_gone = None if query.key and not query.gone else query.gone
    wanted = ItemFilter(query.q, query.list, query.key, query.matching, is_gone, mask)

    def read(tx: Tx) -> ItemList:
        job = tx.jobs.find(query.job_id)
        rows, total = tx.items.page(job.id, wanted, query.offset, query.limit)
        memory, zone = job.memory.monitor.items or ItemMemory(), zone_shown(job, service.setup)
        mutes = Mutes.of(job.spec.mute)
        return {
            "job_id": job.id,
            "has_items": job.spec.tracks_items,
            "count": memory.count,
            "keys": [{"list": name or None, "fields": key} for name, key in memory.keys.items()],
            "keyed_by": keys_in_words(memory.keys),
            "readings": {
                n: words
                for n, c in memory.columns.items()
                if (words := describe_notation(c.notation))
            },
            "when": job.spec.when,
            "fields": [*field_names([row.item for row in rows]), *[PAGE] * job.spec.monitor_follow],
            "items": [_item_json(job, row, mutes, zone) for row in rows],
            "total": total,
        }

    return await service.read(read)


def _item_json(job: Job, row: ItemRow, mutes: Mutes, zone: tzinfo) -> ItemJson:
    item = row.item
    return {
        "item": row.number,
        "key": item.key,
        "title": item.title or None,
        "link": item.link or None,
        "list": item.list or None,
        "origin": item.origin or None,
        "fields": item.fields | _page_fields(row),
        "also_in": row.also_in,
        "matches": row.matches if job.spec.when else None,
        "first_seen_at": iso(row.first_at, zone),
        "changed_at": iso(row.changed_at, zone),
        "left_at": iso(row.left_at, zone),
        "mute": item_mute(item.key, item.list, item.origin),
        "muted": mutes.has_item(item.key, item.list, item.origin),
    }


def _page_fields(row: ItemRow) -> dict[str, str]:
    if row.wait:
        return {PAGE: "(still to read)"}
    if row.page and row.page.error:
        return {PAGE: f"(not read: {row.page.error})"}
    return {PAGE: row.page.text} if row.page else {}


class Changes(Struct):
    """`item` is an item's number. `hidden` keeps the hidden changes, or with false the news.

    With `noise_last`, the news comes first, and then the rarest kinds of hidden change.
    """

    job_id: Id
    item: RowId | None = None
    run_id: Id | None = None
    hidden: bool | None = None
    noise_last: bool = False
    offset: Offset = 0
    limit: PageSize = 50


class ChangeJson(ItemName):
    kind: str
    fields: list[Json]
    gone: bool
    hidden: str | None
    at: Time
    run_id: str
    text: str


class Thinned(TypedDict):
    """Up to `until`, not every change of `field` was kept. Null is for items that came or went."""

    field: str | None
    until: Time


class ChangeList(OfJob):
    changes: list[ChangeJson]
    total: int
    thinned: list[Thinned]


@operation("GET", "/api/crons/items/history")
async def item_history(service: Service, query: Changes) -> ChangeList:
    """The latest changes of the job's items, or of one item, or in one run. The newest first."""
    wanted = ChangeFilter(query.item, query.run_id, query.hidden)

    def read(tx: Tx) -> ChangeList:
        job = tx.jobs.find(query.job_id)
        changes, total = tx.item_history.page(
            job.id, wanted, query.offset, query.limit, noise_last=query.noise_last
        )
        zone = zone_shown(job, service.setup)
        shown = [change_json(job, past, zone) for past in changes]
        lost = tx.item_history.thinned(job.id).items()
        thinned = [Thinned(field=name or None, until=iso(at, zone)) for name, at in lost]
        return {"job_id": job.id, "changes": shown, "total": total, "thinned": thinned}

    return await service.read(read)


def change_json(job: Job, past: PastChange, zone: tzinfo) -> ChangeJson:
    change = past.change
    mute, text = (
        item_mute(change.key, change.list, change.origin),
        describe(Rules(job.spec), change),
    )
    return shaped(ChangeJson, past, **change.as_json(), at=iso(past.at, zone), text=text, mute=mute)


class CountQuery(Struct):
    job_id: Id
    days: Days = LATELY


class CountJson(TypedDict):
    kind: str
    field: str | None
    hidden: str | None
    count: int
    text: str
    mute: str


class CountList(OfJob):
    days: int
    counts: list[CountJson]


@operation("GET", "/api/crons/items/counts")
async def change_counts(service: Service, query: CountQuery) -> CountList:
    """How often each kind of change came lately, and what hid it, if anything did."""

    def read(tx: Tx) -> CountList:
        job = tx.jobs.find(query.job_id)
        counts = tx.item_history.counts(job.id, service.clock.now() - query.days * DAY)
        shown = []
        for each, text in zip(counts, counts_in_words(counts), strict=True):
            mute = f"field:{each.field}" if each.field else f"kind:{each.kind}"
            shown.append(shaped(CountJson, each, field=each.field or None, text=text, mute=mute))
        return {"job_id": job.id, "days": query.days, "counts": shown}

    return await service.read(read)
