"""A clock that moves only when a test says so."""

import asyncio
from datetime import UTC, datetime

# A Friday.
START = datetime(2027, 1, 8, 10, tzinfo=UTC).timestamp()


class FakeClock:
    """Sleeps no longer than `skip_up_to` pass at once; longer ones wait for `advance`."""

    def __init__(self, now=START, skip_up_to=0.0):
        self._now, self._elapsed, self.skip_up_to = now, 0.0, skip_up_to
        self._sleepers = []
        self.skipped = []

    def now(self):
        return self._now

    def monotonic(self):
        return self._elapsed

    async def sleep(self, seconds):
        if seconds <= self.skip_up_to:
            self.skipped.append(seconds)
            await asyncio.sleep(0)
            return
        sleeper = (self._elapsed + seconds, asyncio.Event())
        self._sleepers.append(sleeper)
        try:
            await sleeper[1].wait()
        finally:
            self._sleepers.remove(sleeper)

    @property
    def sleepers(self):
        return len(self._sleepers)

    def advance(self, seconds):
        self._now += seconds
        self._elapsed += seconds
        for until, event in self._sleepers:
            if until <= self._elapsed:
                event.set()

    def step(self, seconds):
        """Set the wall clock, as NTP or a person does. No time elapses."""
        self._now += seconds
