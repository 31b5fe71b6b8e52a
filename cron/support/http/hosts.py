"""Turns at the hosts that monitors read: few requests to each, and none waits for another host."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from weakref import WeakValueDictionary

import anyio

MOST_CONNECTIONS = 1000
# So many requests begin at once, which bounds a burst's memory. One that is not over after
# `_PATIENCE` seconds is only waiting, and lets the next begin.
_BEGINNING, _PATIENCE = 64, 0.25


class Hosts:
    """A host is a name and a port."""

    def __init__(self) -> None:
        self._limit = 1
        self._turns: WeakValueDictionary[str, anyio.CapacityLimiter] = WeakValueDictionary()
        self._connections = anyio.Semaphore(MOST_CONNECTIONS, fast_acquire=True)
        self._beginning = anyio.Semaphore(_BEGINNING, fast_acquire=True)

    def resize(self, max_per_host: int) -> None:
        self._limit = max_per_host
        for limiter in self._turns.values():
            limiter.total_tokens = max_per_host

    @asynccontextmanager
    async def turn(self, host: str) -> AsyncIterator[None]:
        if (limiter := self._turns.get(host)) is None:
            limiter = self._turns[host] = anyio.CapacityLimiter(self._limit)
        async with limiter, self._connections:
            await self._beginning.acquire()
            begun = [self._beginning]

            def let_next_begin() -> None:
                if begun:
                    begun.pop().release()

            timer = asyncio.get_running_loop().call_later(_PATIENCE, let_next_begin)
            try:
                yield
            finally:
                timer.cancel()
                let_next_begin()
