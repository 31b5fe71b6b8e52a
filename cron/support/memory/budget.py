"""The one budget of memory that sources' bodies draw on.

A body arrives in a `Spool`, which needs no room. So no download waits against its deadline, and a
slow one holds up no other. The run then takes room for the body, and keeps it while it filters,
compares and commits. Before a long wait, it sets what it has aside, and gives the room back.
"""

import asyncio
import pickle
from collections import deque
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TypeVar, cast

import anyio
import anyio.to_thread

from cron.support.errors import SourceError
from cron.support.memory.spool import Spool
from cron.support.units import KIB, MIB

Value = TypeVar("Value")

# Bodies up to this size have a lane of their own, so they never wait behind larger ones.
SMALL = 1 * MIB
# Bytes of bodies in each lane. Parsing one takes up to twenty times its size.
SMALL_LANE, LARGE_LANE, LONG_LANE = 16 * MIB, 8 * MIB, 8 * MIB
# Seconds after which a large body moves to the long lane, so that a slow filter stalls no others.
PATIENCE = 10.0
# With this much waiting on disk for a lane, its sources are read more slowly.
_MOST_WAITING, _MOST_WAITING_BYTES, _LONGEST_PUSH_BACK = 1000, 1024 * MIB, 30.0
_NOT_WORTH_A_FILE = 32 * KIB


class _Lane:
    """First come, first served. A body that is larger than the lane has it alone."""

    def __init__(self, size: int) -> None:
        self.used, self._size, self._waiting = 0, size, 0
        self._queue: deque[tuple[int, asyncio.Future[None]]] = deque()
        self._moved = asyncio.Event()

    def take_now(self, size: int) -> bool:
        is_free = not self._queue and self._fits(size)
        self.used += size * is_free
        return is_free

    async def take(self, size: int, *, first: bool = False) -> None:
        turn: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._queue.insert(0 if first else len(self._queue), (size, turn))
        self._waiting += size
        self.give_back(0)
        try:
            await turn
        except BaseException:
            self.give_back(0 if turn.cancelled() else size)
            raise

    def give_back(self, size: int) -> None:
        self.used -= size
        while self._queue and (self._queue[0][1].cancelled() or self._fits(self._queue[0][0])):
            size, turn = self._queue.popleft()
            self._waiting -= size
            if not turn.cancelled():
                self.used += size
                turn.set_result(None)
            self._moved.set()

    async def until_uncrowded(self) -> None:
        if self._is_crowded():
            with anyio.move_on_after(_LONGEST_PUSH_BACK):
                while self._is_crowded():
                    self._moved.clear()
                    await self._moved.wait()

    def _is_crowded(self) -> bool:
        return len(self._queue) >= _MOST_WAITING or self._waiting >= _MOST_WAITING_BYTES

    def _fits(self, size: int) -> bool:
        return not self.used or self.used + size <= self._size


class MemoryBudget:
    def __init__(self) -> None:
        self.small, self.large, self.long = map(_Lane, (SMALL_LANE, LARGE_LANE, LONG_LANE))

    @property
    def used(self) -> int:
        return self.small.used + self.large.used + self.long.used

    def lane(self, size: int) -> _Lane:
        return self.small if size <= SMALL else self.large


class Room:
    """One run's share of the budget. Whoever makes it must `release` it."""

    def __init__(self, budget: MemoryBudget, folder: Path) -> None:
        self._budget, self._folder = budget, folder
        self._lane: _Lane | None = None
        self._moving: asyncio.TimerHandle | None = None
        # The parts of one look arrive side by side.
        self._turn = asyncio.Lock()
        self.size = 0

    def spool(self) -> Spool:
        return Spool(self._folder)

    async def push_back(self, spool: Spool) -> None:
        """A source calls this before it gives up its place, which bounds what waits on disk."""
        await self._budget.lane(spool.size).until_uncrowded()

    async def load(self, spool: Spool, size: int | None = None) -> bytes:
        """Its bytes, once there is room for them, or for `size`. Raises SourceError."""
        async with self._turn:
            size = self.size + (spool.size if size is None else size)
            if not self._resize_now(size):
                if spool.size > _NOT_WORTH_A_FILE:
                    await spool.flush()
                await self._wait_for(size)
        return await spool.read()

    async def cover(self, size: int) -> None:
        """Waits until it has room for this much in all."""
        async with self._turn:
            if size > self.size and not self._resize_now(size):
                await self._wait_for(size)

    def shrink(self, by: int) -> None:
        if self._lane:
            by = min(by, self.size)
            self.size -= by
            self._lane.give_back(by)

    def release(self) -> None:
        self.shrink(self.size)
        self._lane = None
        if self._moving:
            self._moving.cancel()

    async def set_aside(self, value: Value, size: int) -> Callable[[], Awaitable[Value]]:
        """Puts a value of about this size on disk, and gives the room back.

        Call the result to have both again. A small value stays in memory, as any on a full disk.
        """
        spool = self.spool()
        try:
            if size <= _NOT_WORTH_A_FILE:
                return _kept(value)
            spool.add(await anyio.to_thread.run_sync(pickle.dumps, value))
            await spool.flush()
        except SourceError:
            return _kept(value)
        finally:
            self.release()

        async def take_back() -> Value:
            # What has begun is finished before more begins.
            await self._wait_for(size, first=True)
            return cast(Value, await anyio.to_thread.run_sync(pickle.loads, await spool.read()))

        return take_back

    def _resize_now(self, size: int) -> bool:
        """One that is in a lane grows there without waiting, or two could wait for each other."""
        lane = self._budget.lane(size)
        if self._lane and (self._lane is lane or self._lane is not self._budget.small):
            self._lane.used += size - self.size
            self.size = size
        elif lane.take_now(size):
            self._enter(lane, size)
        else:
            return False
        return True

    async def _wait_for(self, size: int, *, first: bool = False) -> None:
        self.release()
        await (lane := self._budget.lane(size)).take(size, first=first)
        self._enter(lane, size)

    def _enter(self, lane: _Lane, size: int) -> None:
        self.release()
        self._lane, self.size = lane, size
        if lane is self._budget.large:
            self._moving = asyncio.get_running_loop().call_later(PATIENCE, self._move_over)

    def _move_over(self) -> None:
        if self._budget.long.take_now(self.size):
            self._enter(self._budget.long, self.size)
        else:
            self._moving = asyncio.get_running_loop().call_later(1, self._move_over)


def _kept(value: Value) -> Callable[[], Awaitable[Value]]:
    async def take_back() -> Value:
        return value

    return take_back
