"""How many scripts, requests and model calls may be under way at once."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import anyio

from cron.support.cancel import CancelEvent, Stopped
from cron.support.http.hosts import Hosts
from cron.support.http.rests import Rests


class Places:
    """Each provider has its own places for wakes, so one that hangs holds up no other."""

    def __init__(self) -> None:
        self._scripts, self._max_wakes = anyio.CapacityLimiter(1), 1
        self._wakes: dict[str, anyio.CapacityLimiter] = {}
        self._large_screenings: dict[str, anyio.Semaphore] = {}
        self.hosts, self.rests = Hosts(), Rests()

    def resize(self, max_scripts: int, max_wakes: int) -> None:
        self._scripts.total_tokens, self._max_wakes = max_scripts, max_wakes
        for limiter in self._wakes.values():
            limiter.total_tokens = max_wakes

    def wake(self, provider: str) -> anyio.CapacityLimiter:
        if provider not in self._wakes:
            self._wakes[provider] = anyio.CapacityLimiter(self._max_wakes)
        return self._wakes[provider]

    def large_screening(self, provider: str) -> anyio.Semaphore:
        """Findings are in memory while they are judged, so those of megabytes take turns."""
        return self._large_screenings.setdefault(provider, anyio.Semaphore(1))

    @asynccontextmanager
    async def script(self, cancel: CancelEvent) -> AsyncIterator[None]:
        """A place to run a script or read a file. Raises Stopped."""
        try:
            self._scripts.acquire_nowait()
        except anyio.WouldBlock:
            with cancel.scope() as waiting:
                await self._scripts.acquire()
            if waiting.cancelled_caught:
                raise Stopped from None
        try:
            if cancel.why:
                raise Stopped
            yield
        finally:
            self._scripts.release()
