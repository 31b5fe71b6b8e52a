"""The bounds on TCP connections that uvicorn lacks: how many, and how slow."""

import asyncio
import itertools
from typing import cast

from uvicorn.protocols.http.h11_impl import H11Protocol

MAX_CONNECTIONS = 256
# A request's head must arrive within this, and a reply must make progress within twice this.
PATIENCE = 10.0

# Not the loop's time, whose milliseconds tie in a flood and could evict the newcomer.
_turns = itertools.count()


class BoundedConnection(H11Protocol):
    _timer: asyncio.TimerHandle | None = None
    _unsent = 0
    _since = 0

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._await_request()
        if len(self.connections) > MAX_CONNECTIONS:
            # The longest idler goes, so connections that say nothing cannot lock a user out.
            everyone = cast("set[BoundedConnection]", self.connections)
            idler = min((c for c in everyone if c._owes_request), key=lambda c: c._since)
            everyone.discard(idler)
            idler.transport.abort()

    def connection_lost(self, exc: Exception | None) -> None:
        if self._timer:
            self._timer.cancel()
        super().connection_lost(exc)

    def on_response_complete(self) -> None:
        if self in self.connections:
            self._await_request()
        super().on_response_complete()

    @property
    def _is_in_request(self) -> bool:
        return self.cycle is not None and not self.cycle.response_complete

    @property
    def _owes_request(self) -> bool:
        return not self._is_in_request or self.cycle.more_body

    def _await_request(self) -> None:
        self._since = next(_turns)
        self._check_later()

    def _check_later(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = self.loop.call_later(PATIENCE, self._check)

    def _check(self) -> None:
        before, self._unsent = self._unsent, self.transport.get_write_buffer_size()
        is_stalled = 0 < before <= self._unsent
        if is_stalled or not (self._unsent or self._is_in_request):
            self.transport.abort()
        else:
            self._check_later()
