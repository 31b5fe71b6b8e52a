"""Work on untrusted text that could run for ever or hold the GIL goes to a worker process.

A call waits for a place in one of three lanes, so that slow work holds up only slow work:

- It starts in the quick lane, which has a place for each core.
- If it takes long, it moves to the long lane as it runs, and its quick place is free again.
- The calls of a share whose last call timed out start in the slow lane, at a low priority.
"""

import asyncio
import os
import pickle
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, nullcontext
from typing import TypeVar, TypeVarTuple, cast
from weakref import WeakKeyDictionary, WeakValueDictionary

import anyio

from cron.support.errors import WakegateError
from cron.support.processes.worker import Worker

Args = TypeVarTuple("Args")
Result = TypeVar("Result")

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
# Seconds in the quick lane. An ordinary page of several megabytes takes less.
PATIENCE = 1.5
_LONG_PLACES_PER_CORE = 4
_SLOW_SHARES_KEPT = 10_000


class TooSlow(WakegateError):
    pass


class _Lanes:
    def __init__(self) -> None:
        self._quick, self._slow = asyncio.Semaphore(CORES), asyncio.Semaphore(CORES)
        self._long = asyncio.Semaphore(_LONG_PLACES_PER_CORE * CORES)
        self._turns: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._slow_shares: dict[str, None] = {}

    @asynccontextmanager
    async def place(self, share: str | None) -> AsyncIterator[bool]:
        """Yields whether the place is in the slow lane. A share has one place at a time."""
        async with self._turns.setdefault(share, asyncio.Lock()) if share else nullcontext():
            is_slow = share in self._slow_shares
            async with self._slow if is_slow else self._quick_place():
                yield is_slow

    def note(self, share: str | None, *, is_slow: bool) -> None:
        if share and is_slow:
            self._slow_shares[share] = None
            if len(self._slow_shares) > _SLOW_SHARES_KEPT:
                del self._slow_shares[next(iter(self._slow_shares))]
        elif share:
            self._slow_shares.pop(share, None)

    @asynccontextmanager
    async def _quick_place(self) -> AsyncIterator[None]:
        lane = self._quick

        async def move_over() -> None:
            nonlocal lane
            await asyncio.sleep(PATIENCE)
            await self._long.acquire()
            lane = self._long
            self._quick.release()

        await lane.acquire()
        moving = asyncio.create_task(move_over())
        try:
            yield
        finally:
            moving.cancel()
            lane.release()


_lanes: WeakKeyDictionary[asyncio.AbstractEventLoop, _Lanes] = WeakKeyDictionary()


async def offload(
    function: Callable[[*Args], Result], *args: *Args, timeout: float, share: str | None = None
) -> Result:
    """Call a module-level function in a worker, which is killed after `timeout` seconds.

    `share` names whose work it is, such as a job's id.
    """
    loop = asyncio.get_running_loop()
    lanes = _lanes.get(loop) or _lanes.setdefault(loop, _Lanes())
    # The clock starts once there is a place, so that a slow job cannot fail the ones behind it.
    async with lanes.place(share) as is_slow:
        request = pickle.dumps((function, args, timeout))
        try:
            with anyio.fail_after(timeout):
                worker = await Worker.take()
                try:
                    result, error = await worker.call(request, low_priority=is_slow)
                finally:
                    worker.release()
        except TimeoutError:
            lanes.note(share, is_slow=True)
            raise TooSlow(f"it took more than {timeout:g} s") from None
        except ConnectionError:
            raise TooSlow("its worker process died, perhaps out of memory") from None
        except OSError as failure:
            raise TooSlow(f"no worker process could start ({failure.strerror})") from None
        lanes.note(share, is_slow=False)
    if error:
        raise error
    return cast(Result, result)
