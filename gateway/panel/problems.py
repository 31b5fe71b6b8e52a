"""What needs the owner's attention: open incidents, and mail that has not arrived."""

import itertools
from collections.abc import Collection

import anyio
from msgspec import Struct

from cron.render.message import first_words
from cron.store import Changes, Tx
from cron.store.tables.outbox import Entry
from gateway.delivery.retries import next_up
from gateway.service.core import Service
from gateway.service.delivery.mail import Entries, retry_mail
from gateway.service.operation import Json, RowId, operation
from gateway.service.views import Views

# A little longer than the slowest channel's own deadline.
_LONGEST_TRY = 70.0


def problems(tx: Tx, service: Service, limit: int, job_id: str | None = None) -> Json:
    """Up to `limit` of each kind, but always a message of every channel that is failing."""
    views = Views(tx, service.setup)
    incidents = tx.incidents.most_pressing(limit + 1, job_id)
    queues = [_unsent(tx, channel, limit + 1, job_id) for channel in tx.outbox.unsent_channels()]
    mail = [entry for turn in itertools.zip_longest(*queues) for entry in turn if entry]
    room = max(limit, sum(map(bool, queues)))
    return {
        "incidents": [views.incident(incident) for incident in incidents[:limit]],
        "outbox": [_mail_row(tx, service, views, entry) for entry in mail[:room]],
        "has_more_problems": len(incidents) > limit or len(mail) > room,
    }


def jobs_with_stuck_mail(tx: Tx, job_ids: Collection[str]) -> set[str]:
    """Those of the jobs that have mail waiting for a channel that is failing."""
    blocked = [channel for channel in tx.outbox.waiting_channels() if _is_blocked(tx, channel)]
    return {job_id for job_id in job_ids for name in blocked if tx.outbox.pending(name, 1, job_id)}


def _is_blocked(tx: Tx, channel: str) -> bool:
    head = tx.outbox.head(channel)
    return bool(head and head.error)


def _unsent(tx: Tx, channel: str, limit: int, job_id: str | None) -> list[Entry]:
    """What was tried in vain. A job that has none of that shows its first message in the queue."""
    pending = tx.outbox.pending(channel, limit, job_id)
    stuck = [entry for entry in pending if entry.error] + tx.outbox.failed(channel, limit, job_id)
    return stuck or (pending[:1] if job_id and _is_blocked(tx, channel) else [])


def _mail_row(tx: Tx, service: Service, views: Views, entry: Entry) -> Json:
    head = tx.outbox.head(entry.channel)
    is_head = head is not None and head.id == entry.id
    turn = next_up(tx, entry.channel, service.clock.now())
    return views.entry(entry) | {
        "preview": first_words(entry.text, 120),
        "behind": tx.outbox.count_behind(entry) if is_head else 0,
        "is_trying": service.courier.is_sending(entry) or turn == (entry, 0),
        # The mail of a deleted job has no page to link to.
        "job_id": entry.job_id if tx.jobs.get(entry.job_id) else None,
    }


class OneEntry(Struct):
    id: RowId


@operation("POST", "/api/panel/retry")
async def retry(service: Service, query: OneEntry) -> Json:
    """Send an outbox entry again, and wait for the result. `tried` is false if it must queue."""
    before = await service.read(lambda tx: tx.outbox.get(query.id))
    await retry_mail(service, Entries((query.id,)))
    assert before  # Or the retry would have been refused.

    def look(tx: Tx) -> tuple[Json, bool]:
        entry = tx.outbox.get(query.id)
        if entry is None:  # The mail of a removed job is forgotten once it is done with.
            return {"tried": True, "state": "sent", "error": None}, False
        is_tried = entry.attempts > before.attempts
        turn = next_up(tx, entry.channel, service.clock.now())
        is_coming = not is_tried and entry.state == "pending" and bool(turn and turn[1] == 0)
        return {"tried": is_tried, "state": entry.state, "error": entry.error}, is_coming

    changed = anyio.Event()

    def hear(changes: Changes) -> None:
        if changes.has_mail:
            changed.set()

    service.store.listeners.append(hear)
    try:
        result, is_coming = await service.read(look)
        with anyio.move_on_after(_LONGEST_TRY):
            while is_coming:
                await changed.wait()
                changed = anyio.Event()
                result, is_coming = await service.read(look)
    finally:
        service.store.listeners.remove(hear)
    return result
