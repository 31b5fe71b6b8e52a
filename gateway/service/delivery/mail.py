"""Channels, the outbox and incidents."""

import uuid
from collections.abc import Callable
from functools import partial
from typing import TypedDict

import anyio.to_thread
from msgspec import Struct
from msgspec.structs import replace

from cron.ledger.incidents import acknowledge_incident
from cron.ledger.mail import note_delivery
from cron.store import Tx
from cron.store.tables.outbox import MAX_FAILED, Entry
from cron.support.errors import NotFound, Refusal
from gateway.config.add_channel import ChannelChange, save_channel
from gateway.delivery.channel import Mail
from gateway.delivery.directory import ChannelInfo, Directory
from gateway.delivery.routing import LOCAL
from gateway.loader import load
from gateway.service.core import Service
from gateway.service.operation import MAX_ROWS, Id, Nothing, RowId, RowQuery, operation
from gateway.service.replies import Done, IncidentJson, MailJson, Ok
from gateway.service.views import Views


class ChannelList(TypedDict):
    channels: list[ChannelInfo]


@operation("GET", "/api/channels")
async def list_channels(service: Service, query: Nothing) -> ChannelList:
    """The configured channels, and what is wrong with each."""
    return {"channels": service.loaded.routing.directory.describe()}


class Channel(Struct):
    name: Id


class Sent(Ok):
    channel: str


@operation("POST", "/api/channels/test")
async def test_channel(service: Service, query: Channel) -> Sent:
    """Send a test message now, past the outbox."""
    directory = service.loaded.routing.directory
    if (name := directory.canonical(query.name)) == LOCAL:
        raise Refusal(
            "'local' is the output file alone, so there is nothing to send to.", field="name"
        )
    await send_test(directory, name)
    return {"ok": True, "channel": name}


async def send_test(directory: Directory, name: str) -> None:
    text = f"This is a test message from wakegate, through the channel '{name}'."
    mail = Mail(f"msg_{uuid.uuid4().hex}", "report", "", "test", None, text)
    await directory.open(name).send(mail)


async def change_channel(service: Service, change: ChannelChange) -> None:
    """Saves it if the config then loads, and takes it up. Raises Refusal."""
    check = partial(load, service.home, service.clock, service.environ)
    await anyio.to_thread.run_sync(save_channel, service.home, change, check)
    await service.reload()


class Outbox(TypedDict):
    outbox: list[MailJson]
    pending: int
    failed: int
    warnings: list[str]


@operation("GET", "/api/crons/outbox")
async def list_outbox(service: Service, query: RowQuery) -> Outbox:
    """Mail that is pending or has failed, oldest first."""

    def read(tx: Tx) -> Outbox:
        job_id = tx.jobs.find(query.job_id).id if query.job_id else None
        entries = tx.outbox.unsent(min(query.limit, MAX_ROWS), job_id)
        counts = tx.outbox.count_unsent()
        return {
            "outbox": list(map(Views(tx, service.setup).entry, entries)),
            "pending": counts["pending"],
            "failed": counts["failed"],
            "warnings": service.warnings,
        }

    return await service.read(read)


class Entries(Struct):
    ids: tuple[RowId, ...] = ()
    all: bool = False


class MailChanged(Done):
    ids: list[int]


@operation("POST", "/api/crons/outbox/retry")
async def retry_mail(service: Service, query: Entries) -> MailChanged:
    """Try these entries' channels now, and give each three more days. No model is called."""
    now = service.clock.now()

    def retry(tx: Tx, entry: Entry) -> None:
        # A channel sends in order, so what is ahead must be due as well.
        if (head := tx.outbox.head(entry.channel)) and head.next_at:
            tx.outbox.save(replace(head, next_at=0))
        entry = replace(entry, trying_for=0, is_aside=False, is_throttled=False)
        tx.outbox.save(replace(entry, state="pending", next_at=0, retried_at=now))

    return await _change(service, query, retry)


@operation("POST", "/api/crons/outbox/drop")
async def drop_mail(service: Service, query: Entries) -> MailChanged:
    """Give up on these entries. A send that has begun cannot be called back."""

    def drop(tx: Tx, entry: Entry) -> str | None:
        is_late = service.courier.is_sending(entry)
        tx.outbox.save(replace(entry, state="dropped"))
        return (
            f"A send to {entry.channel} is under way, so it may still arrive." if is_late else None
        )

    return await _change(service, query, drop)


async def _change(
    service: Service, query: Entries, change: Callable[[Tx, Entry], str | None]
) -> MailChanged:
    """`change` may give a warning."""
    if not (query.ids or query.all):
        raise Refusal("Give the ids that `wakegate cron outbox` lists, or --all.", field="ids")

    def unsent(tx: Tx, entry_id: int) -> Entry:
        if (entry := tx.outbox.get(entry_id)) and entry.state in ("pending", "failed"):
            return entry
        raise NotFound(
            f"The outbox has no unsent entry {entry_id}. `wakegate cron outbox` lists them."
        )

    def work(tx: Tx) -> MailChanged:
        entries = tx.outbox.unsent(MAX_FAILED) if query.all else [unsent(tx, i) for i in query.ids]
        warnings = sorted({change(tx, entry) or "" for entry in entries} - {""})
        for job_id in {entry.job_id for entry in entries}:
            note_delivery(tx, job_id)
        return {"ok": True, "ids": [entry.id for entry in entries], "warnings": warnings}

    return await service.write(work)


class IncidentList(TypedDict):
    incidents: list[IncidentJson]


@operation("GET", "/api/crons/incidents")
async def list_incidents(service: Service, query: RowQuery) -> IncidentList:
    """Open incidents, newest first; with `all`, closed ones too."""

    def read(tx: Tx) -> IncidentList:
        limit = min(query.limit, MAX_ROWS)
        if query.job_id:
            own = tx.incidents.of_job(tx.jobs.find(query.job_id).id)
            incidents = [incident for incident in own if query.all or incident.is_open][:limit]
        else:
            incidents = tx.incidents.newest(limit, closed_too=query.all)
        return {"incidents": list(map(Views(tx, service.setup).incident, incidents))}

    return await service.read(read)


class OneIncident(Struct):
    id: RowId


class Acknowledged(Ok):
    incident: IncidentJson


@operation("POST", "/api/crons/incidents/ack")
async def acknowledge(service: Service, query: OneIncident) -> Acknowledged:
    """Stop an incident's reminders. Its recovery is still told."""

    def work(tx: Tx) -> Acknowledged:
        if not (incident := tx.incidents.get(query.id)):
            raise NotFound(
                f"There is no incident {query.id}. `wakegate cron incidents` lists them."
            )
        incident = acknowledge_incident(tx, incident, service.clock.now())
        return {"ok": True, "incident": Views(tx, service.setup).incident(incident)}

    return await service.write(work)
