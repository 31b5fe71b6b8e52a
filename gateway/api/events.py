"""The event stream: it tells a client that something changed, and the client reads what."""

import asyncio
from collections.abc import AsyncIterator, Callable

import anyio
import msgspec
from msgspec import Struct
from starlette.exceptions import HTTPException
from starlette.responses import StreamingResponse
from starlette.types import Receive, Scope, Send

from cron.store.changes import Changes, Event, EventReason
from gateway.api.bodies import error_response

MAX_STREAMS = 64
KEEPALIVE = 5.0
# The least time between two frames, so that a busy gateway's cost does not grow with its runs.
PACE = 0.25
_SEVERAL = ""
_HEADERS = {"Cache-Control": "no-cache", "X-Accel-Buffering": "no"}


class _News(Struct, frozen=True):
    """One event, or several in one. An id on which they differ is _SEVERAL."""

    version: int
    reason: EventReason
    job_id: str
    run_id: str | None
    outcome: str | None

    def after(self, old: "_News | None") -> "_News":
        if old is None:
            return self
        runs = {old.run_id, self.run_id} - {None}
        return _News(
            self.version,
            old.reason if old.reason == "cron_complete" else self.reason,
            self.job_id if self.job_id == old.job_id else _SEVERAL,
            _SEVERAL if len(runs) > 1 else next(iter(runs), None),
            self.outcome or old.outcome,
        )

    def frame(self) -> bytes:
        data = {"type": "sessions_changed", "version": self.version, "reason": self.reason}
        if self.job_id:
            data["job_id"] = self.job_id
            if self.run_id:
                data["run_id"] = self.run_id
                data |= {"outcome": self.outcome} if self.outcome else {}
        line = msgspec.json.format(msgspec.json.encode(data), indent=0)
        return b"event: sessions_changed\ndata: %s\n\n" % line


class _Subscriber:
    """Holds one pending event, however slowly its client reads."""

    def __init__(self) -> None:
        self.pending: _News | None = None
        self.nudged = asyncio.Event()


class EventStream:
    """A store listener, and the ASGI endpoint that passes on what it hears."""

    def __init__(self, stopping: anyio.Event, is_healthy: Callable[[], bool]) -> None:
        self.subscribers: set[_Subscriber] = set()
        self._stopping, self._is_healthy = stopping, is_healthy
        self._version = 0
        self._pending: _News | None = None
        self._pause: asyncio.TimerHandle | None = None

    def hear(self, changes: Changes) -> None:
        if not self.subscribers:
            self._version += len(changes.events)
            return
        for event in changes.events:
            self._pending = self._news(event).after(self._pending)
        if self._pause is None:
            self._publish()

    async def end_on_stop(self) -> None:
        await self._stopping.wait()
        self._publish()
        for subscriber in self.subscribers:
            subscriber.nudged.set()

    def _news(self, event: Event) -> _News:
        self._version += 1
        job, run = event.job, event.run
        run_id, outcome = (run.id, run.outcome) if run else (None, None)
        return _News(self._version, event.reason, job.id if job else _SEVERAL, run_id, outcome)

    def _publish(self) -> None:
        news, self._pending, self._pause = self._pending, None, None
        if news:
            for subscriber in self.subscribers:
                subscriber.pending = news.after(subscriber.pending)
                subscriber.nudged.set()
            self._pause = asyncio.get_running_loop().call_later(PACE, self._publish)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if len(self.subscribers) >= MAX_STREAMS:
            full = f"{MAX_STREAMS} event streams are open. Close one, and try again."
            await error_response(503, full, {"Retry-After": "5"})(scope, receive, send)
            return
        # Before the headers go out, so that a client that has them misses nothing.
        self.subscribers.add(subscriber := _Subscriber())
        try:
            frames = () if scope["method"] == "HEAD" else self._frames(subscriber, scope)
            response = StreamingResponse(frames, headers=_HEADERS, media_type="text/event-stream")
            await response(scope, receive, send)
        finally:
            self.subscribers.discard(subscriber)

    async def _frames(self, subscriber: _Subscriber, scope: Scope) -> AsyncIterator[bytes]:
        was_healthy = self._is_healthy()
        while subscriber.pending or not self._stopping.is_set():
            with anyio.move_on_after(KEEPALIVE):
                await subscriber.nudged.wait()
            if not await _is_still_admitted(scope):
                return
            subscriber.nudged.clear()
            news, subscriber.pending = subscriber.pending, None
            yield news.frame() if news else b": keepalive\n\n"
            # A comment, so that a page learns of a stalled ticker without polling.
            if self._is_healthy() != was_healthy:
                was_healthy = not was_healthy
                yield b": healthy\n\n" if was_healthy else b": unhealthy\n\n"


async def _is_still_admitted(scope: Scope) -> bool:
    """The Unix socket has no guard, and so no role."""
    try:
        return "role" not in scope or await scope["role_now"]() == scope["role"]
    except HTTPException:
        return False
