"""Politeness to the hosts that monitors read: few requests at once, and none when asked to wait."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from weakref import WeakValueDictionary

import anyio

from cron.support.units import DAY

LONGEST_REST = DAY
_MOST_RESTING = 10_000


class Hosts:
    """A host is a name and a port. Times are the caller's monotonic clock."""

    def __init__(self) -> None:
        self._limit = 1
        self._turns: WeakValueDictionary[str, anyio.CapacityLimiter] = WeakValueDictionary()
        self._rests: dict[str, tuple[float, str]] = {}

    def resize(self, max_per_host: int) -> None:
        self._limit = max_per_host
        for limiter in self._turns.values():
            limiter.total_tokens = max_per_host

    @asynccontextmanager
    async def turn(self, host: str) -> AsyncIterator[None]:
        if (limiter := self._turns.get(host)) is None:
            limiter = self._turns[host] = anyio.CapacityLimiter(self._limit)
        try:
            limiter.acquire_nowait()
        except anyio.WouldBlock:
            await limiter.acquire()
        try:
            yield
        finally:
            limiter.release()

    def rest(self, host: str, seconds: float, status: str, now: float) -> None:
        """Notes a Retry-After, and the HTTP status that it came with."""
        asked = (now + min(seconds, LONGEST_REST), status)
        self._rests[host] = max(self._rests.get(host, asked), asked)
        if len(self._rests) > _MOST_RESTING:
            del self._rests[min(self._rests, key=self._rests.__getitem__)]

    def resting(self, host: str, now: float) -> tuple[float, str]:
        """The seconds left, if any, and the status."""
        until, status = self._rests.get(host, (now, ""))
        return max(until - now, 0), status
