"""The bounds on TCP connections that uvicorn lacks: how many, and how slow."""

import asyncio
from typing import Any, cast

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from gateway.api.uvicorn_parts import H11Protocol

MAX_CONNECTIONS = 256
# A request's head must arrive within this, and a reply must make progress within twice this.
PATIENCE = 10.0

_BODY_HEADERS = (b"content-length", b"transfer-encoding")

Address = tuple[Any, ...]


class Connections:
    """An app that notes which of its connections are in a request, for its `protocol`."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        # By the addresses of both ends. The one that has waited longest for a request is first.
        self.open: dict[Address, BoundedConnection] = {}

    def protocol(self, **given: Any) -> asyncio.Protocol:
        return BoundedConnection(self, H11Protocol(**given))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        ends = (*(scope["client"] or ()), *(scope["server"] or ()))
        if not (connection := self.open.get(ends)):
            # It has hung up, but a ping or a hook that came whole still counts.
            return await self._app(scope, receive, send)
        has_more = any(name in _BODY_HEADERS for name, _ in scope["headers"])

        async def read() -> Message:
            nonlocal has_more
            connection.is_reading_body = has_more
            message = await receive()
            has_more, connection.is_reading_body = message.get("more_body", False), False
            return message

        connection.requests += 1
        try:
            await self._app(scope, read, send)
        finally:
            connection.requests -= 1
            connection.is_reading_body = False
            if self.open.get(ends) is connection:
                self.open[ends] = self.open.pop(ends)
                connection.check_later()


class BoundedConnection(asyncio.Protocol):
    """Stands between the event loop and uvicorn's protocol, and passes everything on."""

    def __init__(self, everyone: Connections, http: asyncio.Protocol) -> None:
        self._open, self._http = everyone.open, http
        self.requests, self.is_reading_body = 0, False
        self._timer: asyncio.TimerHandle | None = None
        self._unsent = 0

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast("asyncio.Transport", transport)
        self._http.connection_made(transport)
        peer, own = (transport.get_extra_info(name) or () for name in ("peername", "sockname"))
        self._ends = (*peer[:2], *own[:2])
        self._open[self._ends] = self
        self.check_later()
        if len(self._open) > MAX_CONNECTIONS:
            # The longest idler goes, so connections that say nothing cannot lock a user out.
            idler = next(c for c in self._open.values() if not c.requests or c.is_reading_body)
            del self._open[idler._ends]
            idler._transport.abort()

    def connection_lost(self, exc: Exception | None) -> None:
        if self._timer:
            self._timer.cancel()
        if self._open.get(self._ends) is self:
            del self._open[self._ends]
        self._http.connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._http.data_received(data)

    def eof_received(self) -> bool | None:
        return self._http.eof_received()

    def pause_writing(self) -> None:
        self._http.pause_writing()

    def resume_writing(self) -> None:
        self._http.resume_writing()

    def check_later(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = asyncio.get_running_loop().call_later(PATIENCE, self._check)

    def _check(self) -> None:
        before, self._unsent = self._unsent, self._transport.get_write_buffer_size()
        is_stalled = 0 < before <= self._unsent
        if is_stalled or not (self._unsent or self.requests):
            self._transport.abort()
        else:
            self.check_later()
