"""Empties the outbox: one task per channel, in order, at least once."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Protocol

import anyio
import structlog
from anyio.abc import TaskGroup
from msgspec.structs import replace

from cron.engine import Engine
from cron.ledger.mail import note_delivery, post
from cron.records.job import Job
from cron.records.picture import Pictures
from cron.render.message import shows_findings
from cron.setup import Setup
from cron.store import Changes, Tx
from cron.store.tables.outbox import Entry
from cron.support.errors import StoreError
from cron.support.locks import try_lock
from gateway.config.home import Home
from gateway.config.settings import Config
from gateway.delivery import retries
from gateway.delivery.buttons import offer, usual_choices
from gateway.delivery.channel import DeliveryError, Mail
from gateway.delivery.retries import GIVE_UP_AFTER
from gateway.delivery.routing import Routing

# Mail that another process queued, and a clock that jumped, are noticed this soon.
_LOOK_EVERY = 30.0
_STORE_RETRY = 2.0
_LOCK_POLL = 0.1

log = structlog.get_logger()


class Loaded(Protocol):
    """The config in force."""

    @property
    def config(self) -> Config: ...

    @property
    def setup(self) -> Setup: ...

    @property
    def routing(self) -> Routing: ...


class Courier:
    def __init__(self, engine: Engine, loaded: Callable[[], Loaded]) -> None:
        self._store, self._clock = engine.store, engine.clock
        self._loaded = loaded
        self._nudges = 0
        self._naps: set[anyio.CancelScope] = set()
        self._busy: set[str] = set()
        # By channel, the entry whose send has begun.
        self._sending: dict[str, int] = {}
        self._store.listeners.append(self._nudge)

    def is_sending(self, entry: Entry) -> bool:
        return self._sending.get(entry.channel) == entry.id

    async def run(self) -> None:
        async with anyio.create_task_group() as tasks:
            while True:
                nudges = self._nudges
                await self._start_channels(tasks, until=None)
                await self._sleep_unless_nudged(_LOOK_EVERY, nudges)

    async def flush(self, timeout: float = 60) -> None:
        """Sends what is due now, and returns. For a command that runs with the gateway down.

        After `timeout` no send begins. One that has begun is finished, or it would be repeated.
        """
        async with anyio.create_task_group() as tasks:
            await self._start_channels(tasks, until=anyio.current_time() + timeout)

    async def wind_down(self) -> None:
        """Returns once no channel has mail that it could send just now."""
        while await self._store.read(self._has_due_mail):  # noqa: ASYNC110 (only at exit)
            await anyio.sleep(0.05)

    def _has_due_mail(self, tx: Tx) -> bool:
        turns = (retries.next_up(tx, c, self._clock.now()) for c in tx.outbox.waiting_channels())
        return any(wait <= 0 for _, wait in filter(None, turns))

    async def _start_channels(self, tasks: TaskGroup, *, until: float | None) -> None:
        try:
            waiting = await self._store.read(lambda tx: tx.outbox.waiting_channels())
        except StoreError as error:
            log.error("outbox_unreadable", error=str(error))
            return
        for channel in set(waiting) - self._busy:
            self._busy.add(channel)
            tasks.start_soon(self._serve, channel, until)

    async def _serve(self, channel: str, until: float | None) -> None:
        try:
            # With a broken store no send could be recorded, so each would be repeated.
            while not self._store.fault and (until is None or anyio.current_time() < until):
                nudges = self._nudges
                # Commands send mail too, when they find no gateway.
                with try_lock(self._lock_file(channel)) as is_mine:
                    wait = await self._send_next(channel) if is_mine else 0
                if not is_mine:
                    await anyio.sleep(_LOCK_POLL)
                elif wait and until is None:
                    await self._sleep_unless_nudged(min(wait, _LOOK_EVERY), nudges)
                elif wait != 0 and nudges == self._nudges:
                    return
        except Exception:
            log.exception("channel_crashed", channel=channel)
        finally:
            self._busy.discard(channel)

    def _lock_file(self, channel: str) -> Path:
        name = hashlib.sha256(channel.encode()).hexdigest()[:16]
        return Home(self._loaded().setup.home).owners / f"{name}.channel"

    async def _send_next(self, channel: str) -> float | None:
        """The seconds until the channel's next try, or None if it has no mail."""
        now = self._clock.now()
        turn = await self._store.read(lambda tx: retries.next_up(tx, channel, now))
        if not turn or turn[1] > 0:
            return turn[1] if turn else None
        entry = await self._attempt(turn[0], is_extra=turn[0].tried_at <= now < turn[0].next_at)
        await self._save(entry, None)
        if retries.may_be_passed(entry) and (
            probe := await self._store.read(lambda tx: tx.outbox.least_tried(entry))
        ):
            await self._save(await self._attempt(probe, is_extra=True), entry)
        return 0

    async def _attempt(self, entry: Entry, *, is_extra: bool) -> Entry:
        loaded, failure = self._loaded(), None
        self._sending[entry.channel] = entry.id
        try:
            channel = loaded.routing.directory.open(entry.channel)
            entry = replace(entry, message_id=await channel.send(await self._mail(entry, loaded)))
        except DeliveryError as error:
            failure = error
        except StoreError as error:
            failure = DeliveryError(str(error))
        except Exception as error:  # One message that cannot be rendered must not block the rest.
            log.exception("send_crashed", channel=entry.channel)
            failure = DeliveryError(
                f"It could not be sent: {type(error).__name__}.", permanent=True
            )
        finally:
            del self._sending[entry.channel]
        delays, now = loaded.config.delivery.retry_after, self._clock.now()
        entry = retries.after_attempt(entry, failure, delays, now, is_extra=is_extra)
        if entry.error:
            entry = replace(entry, error=loaded.setup.secrets.mask(entry.error))
            log.warning(
                "delivery_failed", channel=entry.channel, state=entry.state, error=entry.error
            )
        return entry

    async def _mail(self, entry: Entry, loaded: Loaded) -> Mail:
        """A message's last part has its buttons or, where nothing listens, a link to the panel."""
        buttons, link, base = entry.buttons, None, loaded.config.gateway.public_base
        settings, now = loaded.routing.directory.listening.get(entry.channel), self._clock.now()
        if entry.part == entry.parts and entry.job_id:
            if settings and entry.kind != "answer":
                buttons = await self._store.write(
                    lambda tx: offer(tx, entry.channel, settings, usual_choices(tx, entry), now)
                )
            elif base and not settings:
                run = f"/runs/{entry.run_id}" if entry.run_id else ""
                link = f"{base}/#/jobs/{entry.job_id}{run}"
        about = (entry.kind, entry.job_id, entry.job_name, entry.run_id)
        is_last = entry.kind == "report" and entry.part == entry.parts
        pictures = await self._store.read(lambda tx: _pictures(tx, entry)) if is_last else ()
        return Mail(entry.key, *about, entry.text, buttons, link, entry.reply_to, pictures)

    async def _save(self, entry: Entry, passed: Entry | None) -> None:
        """`passed` is the head, if this entry was a probe."""
        loaded = self._loaded()
        while True:  # If this were not recorded, the same message would be sent again.
            try:
                return await self._store.write(lambda tx: _record(tx, entry, passed, loaded))
            except StoreError as error:
                if not error.may_pass:
                    raise
                log.error("delivery_not_recorded", error=str(error))
            await self._clock.sleep(_STORE_RETRY)

    async def _sleep_unless_nudged(self, seconds: float, nudges: int) -> None:
        if nudges == self._nudges:
            with anyio.CancelScope() as nap:
                self._naps.add(nap)
                try:
                    await self._clock.sleep(seconds)
                finally:
                    self._naps.discard(nap)

    def _nudge(self, changes: Changes) -> None:
        if changes.has_mail:
            self._nudges += 1
            for nap in self._naps:
                nap.cancel()


def _pictures(tx: Tx, entry: Entry) -> Pictures:
    run = tx.runs.get(entry.run_id or "")
    job = tx.jobs.get(entry.job_id) if run and run.pictures else None
    is_shown = run and job and shows_findings(job.spec)
    return tx.pictures.with_bytes(entry.job_id, run.pictures) if run and is_shown else ()


def _record(tx: Tx, entry: Entry, passed: Entry | None, loaded: Loaded) -> None:
    stored = tx.outbox.get(entry.id)
    if stored is None or (stored.state == "dropped" and entry.state != "sent"):
        return
    is_news = entry.state == "failed" and not tx.outbox.is_known_dead(entry)
    is_news |= retries.is_long_throttled(entry) and not retries.is_long_throttled(stored)
    tx.outbox.save(entry)
    if entry.message_id and entry.run_id and entry.channel in loaded.routing.directory.listening:
        tx.sent_messages.add(entry.channel, entry.message_id, entry.run_id)
    if passed:
        if (head := tx.outbox.get(passed.id)) and head.state == "pending":
            tx.outbox.save(retries.after_probe(head, entry, loaded.config.delivery.retry_after[0]))
    elif entry.state == "failed" and entry.trying_for >= GIVE_UP_AFTER and not entry.is_aside:
        retries.expire_behind(tx, entry)
    job = note_delivery(tx, entry.job_id)
    if job and is_news and not entry.is_bounce:
        _bounce(tx, job, entry, loaded)


def _bounce(tx: Tx, job: Job, entry: Entry, loaded: Loaded) -> None:
    kept = "It is kept. Once that is fixed, `wakegate cron outbox retry --all` sends it."
    if entry.state == "pending":
        kept = (
            "It is tried again, and later ones wait behind it. `wakegate cron outbox` lists them."
        )
    text = (
        f"A message from job '{job.name}' could not be delivered to {entry.channel}: {entry.error}"
        f"\n\n{kept}"
    )
    channels = loaded.routing.other_than(entry.channel, job.spec)
    post(tx, loaded.setup, job, None, "alert", text, channels, entry.tried_at, is_bounce=True)
