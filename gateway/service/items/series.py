"""One field of one item over time."""

from collections.abc import Iterable, Iterator
from itertools import groupby, pairwise
from typing import TypedDict

from msgspec import Struct

from cron.monitor.condition import Condition
from cron.monitor.fields import field_of, folded
from cron.records.item import ItemRow
from cron.records.job import Job
from cron.store import Tx
from cron.store.tables.item_history import ChangeFilter, PastChange
from cron.support.errors import NotFound
from cron.support.text import one_line
from cron.values import Notation, learn, number
from gateway.service.core import Service
from gateway.service.operation import Id, RowId, operation
from gateway.service.replies import OfJob, Time
from gateway.service.views import iso, zone_shown


class Series(Struct):
    job_id: Id
    item: RowId
    field: Id


class Point(TypedDict):
    """It held from `at` to `until`. A time that no point covers had no number, or no item."""

    at: Time
    until: Time
    value: float
    text: str


class Points(OfJob):
    item: int
    field: str
    points: list[Point]
    limits: list[float]
    gone: bool
    now: Time
    now_text: str | None
    thinned_until: Time | None


@operation("GET", "/api/crons/items/series")
async def series(service: Service, query: Series) -> Points:
    """One item's numeric field over time, oldest first, and the limits that --when sets on it."""

    def read(tx: Tx) -> Points:
        job, now = tx.jobs.find(query.job_id), service.clock.now()
        if not (row := tx.items.get(job.id, query.item)):
            raise NotFound(f"Job '{job.name}' has no item {query.item}.", field="item")
        # An item with one field answers to `number` and `value` too.
        is_sole = len(row.item.fields) == 1 and query.field in ("number", "value")
        name = folded(next(iter(row.item.fields)) if is_sole else query.field)
        lost = (at for each, at in tx.item_history.thinned(job.id).items() if folded(each) == name)
        thinned_until, latest = max(lost, default=None), field_of(row.item, query.field)
        changes, _ = tx.item_history.page(job.id, ChangeFilter(query.item))
        # Of several values at one time the last counts, and of equal ones in a row the first.
        values = dict(_values(row, changes[::-1], name, latest, thinned_until))
        steps = [next(same) for _, same in groupby(sorted(values.items()), lambda pair: pair[1])]
        notation = _notation(job, query.field, values.values())
        zone, conditions = zone_shown(job, service.setup), (job.spec.when, job.spec.clear_when)
        limits = (Condition(text).limits(query.field) for text in conditions if text)
        return {
            "job_id": job.id,
            "item": row.number,
            "field": query.field,
            "points": [
                Point(at=iso(at, zone), until=iso(end, zone), value=amount, text=_text(value))
                for (at, value), (end, _) in pairwise([*steps, (now, None)])
                if (amount := number(value, notation)) is not None
            ],
            "limits": [limit for each in limits for limit in each],
            "gone": row.left_at is not None,
            "now": iso(now, zone),
            "now_text": None if row.left_at or latest is None else _text(latest),
            "thinned_until": iso(thinned_until, zone),
        }

    return await service.read(read)


def _notation(job: Job, field: str, values: Iterable[object]) -> Notation:
    """As the job's condition reads the field, or else as the field's own past writes it."""
    columns = job.memory.monitor.items.columns if job.memory.monitor.items else {}
    known = (column.notation for name, column in columns.items() if folded(name) == folded(field))
    return learn(values, before=next(known, Notation()), locale=job.spec.locale)


def _text(value: object) -> str:
    return one_line(str(value), 100)


def _values(
    row: ItemRow, changes: list[PastChange], name: str, latest: object, thinned_until: float | None
) -> Iterator[tuple[float, object]]:
    """Each value with the time from which it held. None is a gap."""
    is_thinned = thinned_until is not None and thinned_until > row.first_at
    known: list[object] = []
    for past in changes:
        change = past.change
        field = next((each for each in change.fields if folded(each.name) == name), None)
        # A removal that moved nothing lists the fields as they were, each with no new value.
        is_listing = change.kind == "removed" and all(each.new is None for each in change.fields)
        if field and not known and field.old is not None:
            yield (change.since or past.at) if is_thinned else row.first_at, field.old
        if change.is_gone or (field and not (is_listing and len(change.fields) > 1)):
            known = [field.new if field and not change.is_gone else None]
            yield past.at, known[0]
    if not known:
        yield row.changed_at if is_thinned else row.first_at, latest
    elif known != [latest] and row.left_at is None:
        yield row.changed_at, latest
    if row.left_at is not None:
        yield row.left_at, None
