"""The one place where a source's body is let into memory.

A body arrives in a `Spool`, which needs no leave. So no download waits against its deadline, and a
slow one holds up no other. `admit` then waits for a place among bodies of that size, which the run
keeps while it filters, compares and commits. Before a long wait, it gives the place up.
"""

import asyncio
import math
import pickle
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import TypeVar, cast

import anyio
import anyio.to_thread
from anyio.lowlevel import RunVar

from cron.support.errors import SourceError
from cron.support.memory.spool import Spool
from cron.support.units import KIB, MIB

Value = TypeVar("Value")

TINY, SMALL = 32 * KIB, 1 * MIB
# The largest body in each lane, its places, and how many may wait before sources are slowed.
# A tiny body needs no place, and none waits behind those of another lane.
_LANES = ((256 * KIB, 64, 1000), (SMALL, 12, 1000), (math.inf, 1, 128))
# Seconds after which a run moves to a spare place, so that a slow one stalls no others.
PATIENCE = 10.0
_LONGEST_PUSH_BACK = 30.0


class Lane:
    def __init__(self, largest: float, places: int, most_waiting: int) -> None:
        self.largest, self.most_waiting = largest, most_waiting
        self.places, self.spare = anyio.CapacityLimiter(places), anyio.CapacityLimiter(places)


_lanes = RunVar[list[Lane]]("bodies")


def lane_for(size: int) -> Lane:
    if not (lanes := _lanes.get(None)):
        _lanes.set(lanes := [Lane(*each) for each in _LANES])
    return next(lane for lane in lanes if size <= lane.largest)


class _Holder:
    """One run's place. `admitted` counts its bytes, and `most` is what the place is good for."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.admitted = folder, 0
        self.most: float = TINY
        self._place: anyio.CapacityLimiter | None = None
        self._moving: asyncio.TimerHandle | None = None
        # The parts of one look arrive side by side.
        self._turn = anyio.Lock(fast_acquire=True)

    async def take(self, size: int) -> None:
        async with self._turn:
            if size > self.most:
                self.leave()  # Or two that grow could wait for each other.
                await (lane := lane_for(size)).places.acquire_on_behalf_of(self)
                self._place, self.most = lane.places, lane.largest
                self._moving = asyncio.get_running_loop().call_later(PATIENCE, self._move, lane)

    def leave(self) -> None:
        if self._place and self._moving:
            self._place.release_on_behalf_of(self)
            self._moving.cancel()
        self._place, self.most = None, TINY

    def _move(self, lane: Lane) -> None:
        try:
            lane.spare.acquire_on_behalf_of_nowait(self)
        except anyio.WouldBlock:
            self._moving = asyncio.get_running_loop().call_later(1, self._move, lane)
        else:
            lane.places.release_on_behalf_of(self)
            self._place = lane.spare


_holder = ContextVar[_Holder]("holder")


@contextmanager
def scope(folder: Path) -> Iterator[None]:
    """Goes around a run, whose tasks then share one place. Its spools go in `folder`."""
    token = _holder.set(holder := _Holder(folder))
    try:
        yield
    finally:
        holder.leave()
        _holder.reset(token)


def spool() -> Spool:
    return Spool(_holder.get().folder)


async def push_back(body: Spool) -> None:
    """A source calls this before it lets the next one begin, which bounds what waits on disk."""
    lane = lane_for(body.size)
    with anyio.move_on_after(_LONGEST_PUSH_BACK):
        while lane.places.statistics().tasks_waiting >= lane.most_waiting:  # noqa: ASYNC110
            await anyio.sleep(0.5)


async def admit(body: Spool, unpacked: int = 0) -> bytes:
    """Its bytes, once the run has a place for them, or for `unpacked`. Raises SourceError."""
    holder = _holder.get()
    holder.admitted += body.size
    size = max(holder.admitted, unpacked)
    if size > holder.most and body.size > TINY and not lane_for(size).places.available_tokens:
        await body.flush()
    await holder.take(size)
    return await body.read()


async def reserve(size: int) -> None:
    """Waits until the run has a place for this many bytes in all."""
    holder = _holder.get()
    holder.admitted = max(holder.admitted, size)
    await holder.take(size)


def admitted() -> int:
    return _holder.get().admitted


def is_large() -> bool:
    return (holder := _holder.get(None)) is not None and holder.admitted > SMALL


async def count_as_large() -> None:
    """What takes much memory to parse also takes much to commit, however few its bytes."""
    if _holder.get(None):
        await reserve(SMALL + 1)


def release() -> None:
    (holder := _holder.get()).leave()
    holder.admitted = 0


async def set_aside(value: Value, size: int) -> Callable[[], Awaitable[Value]]:
    """Puts a value of about this size on disk, and gives up the run's place.

    Call the result to have both again. A tiny value stays in memory, as any on a full disk.
    """
    aside = spool()
    try:
        if size <= TINY:
            return _kept(value)
        aside.add(await anyio.to_thread.run_sync(pickle.dumps, value))
        await aside.flush()
    except SourceError:
        return _kept(value)
    finally:
        release()

    async def take_back() -> Value:
        await reserve(size)
        return cast(Value, await anyio.to_thread.run_sync(pickle.loads, await aside.read()))

    return take_back


def _kept(value: Value) -> Callable[[], Awaitable[Value]]:
    async def take_back() -> Value:
        return value

    return take_back
