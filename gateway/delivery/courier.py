"""Empties the outbox: one task per channel, in order, at least once."""

from collections.abc import Callable
from typing import Protocol

import anyio
import structlog
from anyio.abc import TaskGroup
from msgspec.structs import replace

from cron.attempt import Engine
from cron.ledger.mail import note_delivery, post
from cron.records.job import Job
from cron.setup import Setup
from cron.store import Changes, Tx
from cron.store.outbox import Entry
from cron.support.errors import StoreError
from cron.support.units import DAY
from gateway.config.settings import Config
from gateway.delivery.channel import DeliveryError, Mail
from gateway.delivery.routing import Routing

GIVE_UP_AFTER = 3 * DAY
# Mail that another process queued, and a clock that jumped, are noticed this soon.
_LOOK_EVERY = 30.0
_STORE_RETRY = 2.0
_EXPIRED_AT_ONCE = 200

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
        self._store.listeners.append(self._nudge)

    async def run(self) -> None:
        async with anyio.create_task_group() as tasks:
            while True:
                nudges = self._nudges
                await self._start_channels(tasks, patient=True)
                await self._nap(_LOOK_EVERY, nudges)

    async def flush(self, timeout: float = 60) -> None:
        """Sends what is due now, and returns. For a command that runs with the gateway down."""
        with anyio.move_on_after(timeout):
            async with anyio.create_task_group() as tasks:
                await self._start_channels(tasks, patient=False)

    async def wind_down(self) -> None:
        """Returns once no channel has mail that it could send just now."""
        while await self._store.read(self._has_due_mail):  # noqa: ASYNC110 (only at exit)
            await anyio.sleep(0.05)

    def _has_due_mail(self, tx: Tx) -> bool:
        heads = filter(None, map(tx.outbox.head, tx.outbox.waiting_channels()))
        return any(self._wait_for(entry) <= 0 for entry in heads)

    async def _start_channels(self, tasks: TaskGroup, *, patient: bool) -> None:
        try:
            waiting = await self._store.read(lambda tx: tx.outbox.waiting_channels())
        except StoreError as error:
            log.error("outbox_unreadable", error=str(error))
            return
        for channel in set(waiting) - self._busy:
            self._busy.add(channel)
            tasks.start_soon(self._serve, channel, patient)

    async def _serve(self, channel: str, patient: bool) -> None:
        try:
            while True:
                nudges = self._nudges
                entry = await self._store.read(lambda tx: tx.outbox.head(channel))
                if entry and (wait := self._wait_for(entry)) <= 0:
                    await self._deliver(entry)
                elif entry and patient:
                    await self._nap(min(wait, _LOOK_EVERY), nudges)
                elif nudges == self._nudges:
                    return
        except Exception:
            log.exception("channel_crashed", channel=channel)
        finally:
            self._busy.discard(channel)

    def _wait_for(self, entry: Entry) -> float:
        now = self._clock.now()
        # A try that lies in the future means that the clock was set back.
        return 0 if now < entry.tried_at - 1 else entry.next_at - now

    async def _deliver(self, entry: Entry) -> None:
        loaded, failure = self._loaded(), None
        mail = Mail(entry.key, entry.kind, entry.job_id, entry.job_name, entry.run_id, entry.text)
        try:
            await loaded.routing.directory.open(entry.channel).send(mail)
        except DeliveryError as error:
            failure = error
        except Exception as error:  # One message that cannot be rendered must not block the rest.
            log.exception("send_crashed", channel=entry.channel)
            failure = DeliveryError(
                f"It could not be sent: {type(error).__name__}.", permanent=True
            )
        entry = _after_attempt(entry, failure, loaded, self._clock.now())
        if entry.error:
            log.warning(
                "delivery_failed", channel=entry.channel, state=entry.state, error=entry.error
            )
        while True:  # If this were not recorded, the same message would be sent again.
            try:
                return await self._store.write(lambda tx: _record(tx, entry, loaded))
            except StoreError as error:
                if not error.may_pass:
                    raise
                log.error("delivery_not_recorded", error=str(error))
            await self._clock.sleep(_STORE_RETRY)

    async def _nap(self, seconds: float, nudges: int) -> None:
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


def _after_attempt(
    entry: Entry, failure: DeliveryError | None, loaded: Loaded, now: float
) -> Entry:
    entry = replace(entry, attempts=entry.attempts + 1, tried_at=now)
    if failure is None:
        return replace(entry, state="sent", error=None)
    error = loaded.setup.secrets.mask(str(failure))
    if failure.permanent:
        return replace(entry, state="failed", error=error)
    if now - entry.queued_at >= GIVE_UP_AFTER:
        return replace(entry, state="failed", error=f"Gave up after three days. {error}")
    delays = loaded.config.delivery.retry_after
    delay = max(delays[min(entry.attempts, len(delays)) - 1], failure.retry_after or 0)
    return replace(entry, next_at=now + delay, error=error)


def _record(tx: Tx, entry: Entry, loaded: Loaded) -> None:
    stored = tx.outbox.get(entry.id)
    if stored is None or (stored.state == "dropped" and entry.state != "sent"):
        return
    is_news = entry.state == "failed" and not tx.outbox.is_known_dead(entry)
    tx.outbox.save(entry)
    if entry.state == "failed" and entry.queued_at <= (cutoff := entry.tried_at - GIVE_UP_AFTER):
        # A try for each, on a channel that hangs, could fall behind for ever.
        for expired in tx.outbox.queued_before(entry.channel, cutoff, _EXPIRED_AT_ONCE):
            tx.outbox.save(replace(expired, state="failed", error=entry.error))
            note_delivery(tx, expired.job_id)
    job = note_delivery(tx, entry.job_id)
    if job and is_news and not entry.is_bounce:
        _bounce(tx, job, entry, loaded)


def _bounce(tx: Tx, job: Job, entry: Entry, loaded: Loaded) -> None:
    text = (
        f"A message from job '{job.name}' could not be delivered to {entry.channel}: {entry.error}"
        "\n\nIt is kept. Once that is fixed, `wakegate cron outbox retry --all` sends it."
    )
    channels = loaded.routing.other_than(entry.channel, job.spec)
    post(tx, loaded.setup, job, None, "alert", text, channels, entry.tried_at, is_bounce=True)
