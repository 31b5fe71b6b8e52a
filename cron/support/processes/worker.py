"""One worker process: start it, call a function in it, and keep it only while it is useful."""

import asyncio
import os
import pickle
import socket
import sys
from contextlib import suppress
from subprocess import DEVNULL, Popen
from typing import Any

import anyio

from cron.support.memory.allocator import WORKER_ENV
from cron.support.processes.process import SPAWNERS
from cron.support.processes.reaper import reaper
from cron.support.processes.worker_main import LENGTH
from cron.support.units import MIB

IDLE_SECONDS = 20.0
# Python seldom hands memory back, so a worker that has grown past this is replaced.
_LARGEST = 56 * MIB
_NICENESS = 10
_PROGRAM = (
    "import sys; sys.path[:] = sys.argv[1:]; "
    "from cron.support.processes.worker_main import main; main()"
)

# The last to rest is the first to be used, so those that a burst added time out.
_idle: dict["Worker", asyncio.TimerHandle] = {}


class Worker:
    def __init__(self) -> None:
        """Blocks. Raises OSError."""
        self._is_reusable = False
        self._socket, theirs = socket.socketpair()
        self._socket.setblocking(False)
        # -P and the absolute paths keep the working directory's files from being imported.
        paths = [path for path in sys.path if os.path.isabs(path)]
        with theirs:
            reaper.prepare()
            self._process = Popen(
                [sys.executable, "-P", "-X", "utf8", "-c", _PROGRAM, *paths],
                stdin=theirs.fileno(),
                stdout=DEVNULL,
                stderr=DEVNULL,
                cwd="/",
                env=WORKER_ENV | os.environ,
                start_new_session=True,
            )
        reaper.add(self._process.pid)

    @classmethod
    async def take(cls) -> "Worker":
        """An idle worker, or a new one. The caller must `release` it."""
        while _idle:
            worker, timer = _idle.popitem()
            timer.cancel()
            if worker._process.poll() is None:
                return worker
            worker._end()
        starting = asyncio.get_running_loop().run_in_executor(SPAWNERS, cls)
        with anyio.CancelScope(shield=True):
            await starting
        return starting.result()

    async def call(self, request: bytes, *, low_priority: bool) -> tuple[Any, Exception | None]:
        """The result, or what the function raised. Raises OSError if the worker dies."""
        self._is_reusable, loop = False, asyncio.get_running_loop()
        if low_priority:
            with suppress(OSError):
                os.setpriority(os.PRIO_PROCESS, self._process.pid, _NICENESS)
        # In one piece, so that the worker wakes once.
        await loop.sock_sendall(self._socket, LENGTH.pack(len(request)) + request)
        (size,), (memory,) = LENGTH.iter_unpack(await self._read(2 * LENGTH.size))
        result, error = pickle.loads(await self._read(size))
        # Only root could raise its priority again.
        self._is_reusable = memory <= _LARGEST and not low_priority
        return result, error

    def release(self) -> None:
        """Keeps it for the next call, unless it is mid-call or has grown."""
        if self._is_reusable:
            _idle[self] = asyncio.get_running_loop().call_later(IDLE_SECONDS, self._end)
        else:
            self._end()

    async def _read(self, size: int) -> bytearray:
        data = bytearray(size)
        rest, loop = memoryview(data), asyncio.get_running_loop()
        while rest:
            if not (count := await loop.sock_recv_into(self._socket, rest)):
                raise ConnectionResetError
            rest = rest[count:]
        return data

    def _end(self) -> None:
        _idle.pop(self, None)
        self._process.kill()
        reaper.remove(self._process.pid)
        self._socket.close()
        SPAWNERS.submit(self._process.wait)
