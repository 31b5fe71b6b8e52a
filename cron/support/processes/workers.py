"""Work on untrusted text that could run for ever or hold the GIL goes to a worker process.

Calls wait in lanes, so that costly work holds up only its like. One that outgrows its lane is
stopped and begun again in another, where the same share's next call then starts.

- quick: a place for each core, for a little time and memory.
- long: the same, for all of the call's time.
- large: one place, for all of the call's memory.
- slow: one place at a low priority, for what ran out of time before.
"""

import gc
import math
import os
import signal
from collections.abc import Callable
from contextlib import nullcontext, suppress
from typing import Any, Literal, TypeVar, TypeVarTuple, cast
from weakref import WeakValueDictionary

import anyio
import anyio.to_process
import anyio.to_thread
from anyio.lowlevel import RunVar

from cron.support.errors import WakegateError
from cron.support.memory import bodies
from cron.support.processes import worker
from cron.support.units import MIB

Args = TypeVarTuple("Args")
Result = TypeVar("Result")
Lane = Literal["quick", "long", "large", "slow"]

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
QUICK_SECONDS, IDLE_SECONDS = 1.5, 20.0
# A worker past this is in the large lane. Unless it hands the memory back, it is not kept.
MOST_MEMORY = 64 * MIB
# What a busy gateway leaves of 300 MB. It is fixed, so that no other job can have an input refused.
LARGE_MEMORY = 240_000_000
_NICENESS = 10
# A worker that gets no CPU at all is given up after this many times its limit, or a minute.
_STALLED = 20
_TRIES = 3
_REMEMBERED = 10_000
_WORKER_ENV = {
    # It starts with `python -m`, which would import the working directory's files.
    "PYTHONSAFEPATH": "1",
    # It keeps enough free heap to parse an ordinary page without page faults.
    "MALLOC_MMAP_THRESHOLD_": str(1 * MIB),
    "MALLOC_TRIM_THRESHOLD_": str(16 * MIB),
}


class TooSlow(WakegateError):
    pass


class TooLarge(TooSlow):
    pass


class _Pool:
    def __init__(self) -> None:
        places = {"quick": CORES, "long": CORES, "large": 1, "slow": 1}
        self.lanes = {lane: anyio.CapacityLimiter(count) for lane, count in places.items()}
        self.unlimited, self.threads = anyio.CapacityLimiter(math.inf), anyio.CapacityLimiter(2)
        self.turns: WeakValueDictionary[str, anyio.Lock] = WeakValueDictionary()
        self.last_lanes: dict[object, Lane] = {}
        os.environ.update(_WORKER_ENV)  # anyio gives a worker this process's variables.

    def remember(self, work: object, lane: Lane) -> None:
        self.last_lanes.pop(work, None)
        if lane != "quick":
            self.last_lanes[work] = lane
        if len(self.last_lanes) > _REMEMBERED:
            del self.last_lanes[next(iter(self.last_lanes))]


_pool = RunVar[_Pool]("workers")


def _this_pool() -> _Pool:
    if not (pool := _pool.get(None)):
        _pool.set(pool := _Pool())
    return pool


def large_lane() -> anyio.CapacityLimiter:
    """For other work that takes much memory, so that its peak does not add to a worker's."""
    return _this_pool().lanes["large"]


async def in_thread(function: Callable[[*Args], Result], *args: *Args) -> Result:
    """For short work in Python. More threads would only fight the event loop for the GIL."""
    return await anyio.to_thread.run_sync(function, *args, limiter=_this_pool().threads)


async def offload(
    function: Callable[[*Args], Result],
    *args: *Args,
    timeout: float,
    share: str | None = None,
    lane: Lane = "quick",
    memory: int = LARGE_MEMORY,
) -> Result:
    """Call a pure, module-level function in a worker, for at most `timeout` seconds of its CPU.

    `share` names whose work it is, such as a job's id. A share has one place at a time.
    Work that is known to be long names that `lane`, and so is not begun twice.
    Raises TooSlow, which is TooLarge if the call needs more than `memory` bytes.
    """
    pool = _this_pool()
    work = (share, function.__name__) if share else object()
    turn = pool.turns.setdefault(share, anyio.Lock()) if share else nullcontext()
    lane = pool.last_lanes.get(work, "large" if bodies.is_large() else lane)
    was_large = False
    while True:
        cpu = min(timeout, QUICK_SECONDS) if lane == "quick" else timeout
        if lane == "large":
            await bodies.count_as_large()
            gc.collect()  # An earlier run's errors hold their frames, and so its rows, in cycles.
        async with turn, pool.lanes[lane]:
            most = memory if lane == "large" else MOST_MEMORY
            niceness = _NICENESS * (lane == "slow")
            limits = worker.Limits(cpu, most, niceness, IDLE_SECONDS, os.getpid())
            reply = await _call(pool, function, args, limits)
        if reply is None and cpu == timeout:
            pool.remember(work, "slow")
            raise TooSlow(f"it took more than {timeout:g} s")
        if reply and not isinstance(reply.error, worker.OutOfMemory):
            break
        if reply and lane == "large":
            if reply.is_first or was_large:
                break
            was_large = True  # What earlier calls left in that worker may have been the excess.
        lane = "large" if reply else "long"
    is_large, is_long = reply.memory > MOST_MEMORY, reply.cpu > QUICK_SECONDS
    pool.remember(work, "large" if is_large else "long" if is_long else "quick")
    if isinstance(reply.error, worker.OutOfMemory):
        raise TooLarge(f"it needs more than {memory / 1e6:g} MB of memory")
    if reply.error:
        raise reply.error
    return cast(Result, reply.result)


async def _call(
    pool: _Pool, function: Callable[..., Any], args: tuple[Any, ...], limits: worker.Limits
) -> worker.Reply | None:
    """None if it ran out of time."""
    for _ in range(_TRIES):
        began = anyio.current_time()
        try:
            with anyio.fail_after(max(_STALLED * limits.cpu, 60)):
                reply = await anyio.to_process.run_sync(
                    worker.call, function, args, limits, cancellable=True, limiter=pool.unlimited
                )
        except (anyio.BrokenWorkerProcess, anyio.EndOfStream, TimeoutError):
            # anyio does not say how a worker ended. One that had just been retired ends at once.
            if anyio.current_time() - began >= 0.9 * limits.cpu:
                return None
            await anyio.sleep(0.01)
        except OSError as error:
            raise TooSlow(f"no worker process could start ({error.strerror})") from None
        else:
            # Only root could raise its priority again.
            if reply.kept > MOST_MEMORY or reply.memory > limits.memory or limits.niceness:
                with suppress(ProcessLookupError):
                    os.kill(reply.pid, signal.SIGKILL)
            return reply
    raise TooSlow("its worker process died, perhaps out of memory")
