"""What runs in a worker process around each call: its limits, and the worker's own end."""

import gc
import os
import resource
import signal
import sys
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from typing import Any, NamedTuple, TypeVar

Result = TypeVar("Result")

_CHECK_EVERY = 0.01
_calls = count()


class Limits(NamedTuple):
    """`cpu` and `idle` are seconds. `memory` is the resident bytes of it and its children."""

    cpu: float
    memory: int
    niceness: int
    idle: float
    parent: int


class Reply(NamedTuple):
    """`error` is what the function raised. `memory` is the worker's peak, and `kept` its rest."""

    result: Any
    error: BaseException | None
    cpu: float
    memory: int
    kept: int
    pid: int
    is_first: bool


class OutOfMemory(BaseException):
    """Not an Exception, which a parser might catch."""


def call(function: Callable[..., Any], args: tuple[Any, ...], limits: Limits) -> Reply:
    """At its CPU limit the system ends the process, which stops code in C too."""
    is_first = not next(_calls)
    result, error, peak, began = None, None, 0, time.process_time()

    def check(*_: object) -> None:
        nonlocal peak
        if os.getppid() != limits.parent:
            os._exit(1)
        children = _numbers("/proc/thread-self/children")
        if (peak := max(peak, _memory() + sum(map(_resident, children)))) > limits.memory:
            signal.setitimer(signal.ITIMER_REAL, 0)
            raise OutOfMemory

    gc.set_threshold(20_000)  # A long list's items make no cycles, and would be walked many times.
    os.nice(limits.niceness)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # On Ctrl-C, the gateway lets its runs end.
    signal.signal(signal.SIGALRM, check)
    try:
        try:
            signal.setitimer(signal.ITIMER_PROF, limits.cpu)
            signal.setitimer(signal.ITIMER_REAL, _CHECK_EVERY, _CHECK_EVERY)
            result = function(*args)
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)
            signal.setitimer(signal.ITIMER_REAL, limits.idle)
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
    except (Exception, OutOfMemory) as raised:
        raised.add_note("In a worker:\n" + "".join(traceback.format_tb(raised.__traceback__, -5)))
        error = raised
    cpu, kept = time.process_time() - began, _memory()
    return Reply(result, error, cpu, max(peak, kept), kept, os.getpid(), is_first)


def under_check(function: Callable[[], Result]) -> Result:
    """Runs it in a thread, so that the checks go on while it is in C and has released the GIL.

    A thread has its own heap too, which goes back whole once what was built in it is freed.
    """
    from concurrent.futures import ThreadPoolExecutor

    future = (thread := ThreadPoolExecutor(1)).submit(function)
    thread.shutdown(wait=False)
    return future.result()


def _memory() -> int:
    """Bytes that this process holds or, where there is no /proc, the most that it has held."""
    unit = 1 if sys.platform.startswith("darwin") else 1024
    return _resident(os.getpid()) or resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit


def _resident(pid: int) -> int:
    return sum(_numbers(f"/proc/{pid}/statm")[1:2]) * resource.getpagesize()


def _numbers(path: str) -> list[int]:
    with suppress(OSError), open(path, "rb", buffering=0) as file:
        return [*map(int, file.read().split())]
    return []
