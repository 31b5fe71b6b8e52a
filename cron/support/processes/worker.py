"""What runs in a worker process around each call: its limits, and the worker's own end."""

import gc
import os
import resource
import signal
import sys
import time
import traceback
from collections.abc import Callable
from typing import Any, NamedTuple

_CHECK_EVERY = 0.02


class Limits(NamedTuple):
    """`cpu` and `idle` are seconds, and `memory` is the process's resident bytes."""

    cpu: float
    memory: float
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


class OutOfMemory(BaseException):
    """Not an Exception, which a parser might catch."""


def call(function: Callable[..., Any], args: tuple[Any, ...], limits: Limits) -> Reply:
    """At its CPU limit the system ends the process, which stops code in C too."""
    result, error, peak, began = None, None, 0, time.process_time()

    def check(*_: object) -> None:
        nonlocal peak
        if os.getppid() != limits.parent:
            os._exit(1)
        if (peak := max(peak, _memory())) > limits.memory:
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
    kept = _memory()
    return Reply(result, error, time.process_time() - began, max(peak, kept), kept, os.getpid())


def _memory() -> int:
    """Bytes that this process holds or, where there is no /proc, the most that it has held."""
    try:
        with open("/proc/self/statm", "rb") as file:
            return int(file.read().split()[1]) * os.sysconf("SC_PAGE_SIZE")
    except OSError:
        unit = 1 if sys.platform.startswith("darwin") else 1024
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit
