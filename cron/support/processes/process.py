"""One child process in its own group, bounded in time and output."""

import asyncio
import functools
import os
import signal
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from subprocess import Popen
from typing import Literal

import anyio
from msgspec import Struct

from cron.support.cancel import CancelEvent
from cron.support.memory.spool import Spool
from cron.support.processes.reaper import anonymous_file, reaper
from cron.support.units import KIB, MIB

MAX_OUTPUT = 8 * MIB
_STDERR_KEPT = 64 * KIB
_TERM_GRACE = 2.0
_PIPE_GRACE = 0.2
# Most scripts are over by then, and the end of their standard output is all that need be watched.
_WATCH_ALL_AFTER = 0.15
_LOCALE = sys.getfilesystemencoding()

StopCause = Literal["exited", "timeout", "cancelled", "overflow"]

# Starting a process waits for its exec. The event loop's own way waits on the loop, holding the
# GIL, which stalls every other run and the database's thread with it.
SPAWNERS = ThreadPoolExecutor(8, "spawn")


class Finished(Struct, frozen=True):
    ending: StopCause
    code: int | None
    stdout: bytes
    stderr: bytes


async def run_process(
    argv: Sequence[str],
    *,
    cwd: str,
    env: Mapping[str, str],
    timeout: float,
    cancel: CancelEvent | None = None,
    stdin: bytes | None = None,
    max_output: int = MAX_OUTPUT,
    into: Spool | None = None,
) -> Finished:
    """Run to the end, keeping what was printed. Raises OSError if it cannot start.

    A timeout, the cancel event, too much output or a cancelled scope ends the whole group. With
    `into`, standard output goes there.
    """
    loop = asyncio.get_running_loop()
    with anyio.CancelScope(shield=True):
        started = await loop.run_in_executor(SPAWNERS, _spawn, argv, cwd, env, stdin)
    child = _Child(loop, *started, max_output, into)
    timer = loop.call_later(timeout, child.end, "timeout")
    try:
        with (cancel or CancelEvent()).calling(lambda: child.end("cancelled")):
            await child.ended.wait()
        if child.ending == "exited" and not child.drained.is_set():
            with anyio.move_on_after(_PIPE_GRACE):
                await child.drained.wait()
    finally:
        timer.cancel()
        if child.ending != "exited":
            with anyio.CancelScope(shield=True):
                await child.end_group()
        child.close()
    return child.result()


def _spawn(
    argv: Sequence[str], cwd: str, env: Mapping[str, str], stdin: bytes | None
) -> tuple["Popen[bytes]", int, int]:
    """The process, and the read ends of its standard output and error."""
    ours: list[int] = []
    theirs: list[int] = []
    try:
        for _ in range(2):
            read_end, write_end = os.pipe()
            ours.append(read_end)
            theirs.append(write_end)
        theirs += [] if stdin is None else [_file_holding(stdin)]
        reaper.prepare()
        process = Popen(
            [_encoded(word) for word in argv],
            stdin=_no_input() if stdin is None else theirs[2],
            stdout=theirs[0],
            stderr=theirs[1],
            cwd=cwd,
            env={_encoded(name): _encoded(value) for name, value in env.items()},
            start_new_session=True,
        )
        reaper.add(process.pid)
    except BaseException:
        theirs += ours
        raise
    finally:
        for descriptor in theirs:
            os.close(descriptor)
    return process, ours[0], ours[1]


@functools.cache
def _no_input() -> int:
    return os.open(os.devnull, os.O_RDWR)


def _encoded(text: str) -> bytes:
    """In the locale's encoding or, for text that it cannot hold, in UTF-8."""
    try:
        return text.encode(_LOCALE, "surrogateescape")
    except UnicodeEncodeError:
        return text.encode(errors="replace")


def _file_holding(data: bytes) -> int:
    """Unlike a pipe, a file takes all of it whether or not the child ever reads."""
    with anonymous_file("stdin") as file:
        file.write(data)
        file.seek(0)
        return os.dup(file.fileno())


class _Child:
    """Tells exit from the pipes closing, which a background grandchild can put off for ever."""

    def __init__(
        self,
        loop: asyncio.AbstractEventLoop,
        process: "Popen[bytes]",
        out: int,
        err: int,
        max_output: int,
        into: Spool | None,
    ) -> None:
        self._loop, self._process, self._out, self._into = loop, process, out, into
        self._is_paused = False
        self._room = {out: max_output, err: MAX_OUTPUT}
        self._stdout, self._stderr = bytearray(), bytearray()
        self.ending: StopCause | None = None
        self.ended, self._exited, self.drained = asyncio.Event(), asyncio.Event(), asyncio.Event()
        self._err = err
        self._later: asyncio.TimerHandle | None = loop.call_later(_WATCH_ALL_AFTER, self._watch_all)
        loop.add_reader(out, self._read, out)

    def end(self, ending: StopCause) -> None:
        if self.ending is None or ending == "overflow":
            self.ending = ending
        self.ended.set()

    async def end_group(self) -> None:
        self._watch_all()
        for signal_number, grace in ((signal.SIGTERM, _TERM_GRACE), (signal.SIGKILL, _PIPE_GRACE)):
            # macOS answers EPERM for a group of zombies.
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal_number)
            with anyio.move_on_after(grace):
                await self._exited.wait()
                await self.drained.wait()

    def close(self) -> None:
        reaper.remove(self._process.pid)
        for pipe in list(self._room):
            self._close(pipe)

    def result(self) -> Finished:
        ending, code = self.ending or "cancelled", self._process.returncode
        return Finished(ending, code, bytes(self._stdout), bytes(self._stderr))

    def _watch_all(self) -> None:
        """Also watches standard error and the exit, unless both are already there to take."""
        if not self._later:
            return
        self._later.cancel()
        self._later = None
        os.set_blocking(self._err, False)
        with suppress(BlockingIOError):
            self._read(self._err)
        if self._err in self._room:
            self._loop.add_reader(self._err, self._read, self._err)
        if self._process.poll() is None:
            _on_exit(self._loop, self._process, self._exit)
        else:
            self._exit()

    def _read(self, pipe: int) -> None:
        if not (data := os.read(pipe, 64 * KIB)):
            self._close(pipe)
            self._watch_all()
            return
        if pipe == self._out:
            self._keep(data[: max(self._room[pipe], 0)])
        else:
            self._stderr = (self._stderr + data)[-_STDERR_KEPT:]
        self._room[pipe] -= len(data)
        if self._room[pipe] < 0:
            self.end("overflow")

    def _keep(self, data: bytes) -> None:
        if not self._into:
            self._stdout += data
        # After the exit there is only a moment to read the rest, so nothing waits for the disk.
        elif (writing := self._into.add(data)) and not self._exited.is_set():
            self._is_paused = True
            self._loop.remove_reader(self._out)
            writing.add_done_callback(self._read_on)

    def _read_on(self, _: object = None) -> None:
        if self._is_paused and self._out in self._room:
            self._is_paused = False
            self._loop.add_reader(self._out, self._read, self._out)

    def _close(self, pipe: int) -> None:
        self._loop.remove_reader(pipe)
        os.close(pipe)
        del self._room[pipe]
        if not self._room:
            self.drained.set()

    def _exit(self) -> None:
        self._exited.set()
        self._read_on()
        self.end("exited")


def _on_exit(
    loop: asyncio.AbstractEventLoop, process: "Popen[bytes]", tell: Callable[[], None]
) -> None:
    def reap() -> None:
        loop.remove_reader(handle)
        os.close(handle)
        process.wait()
        tell()

    def wait() -> None:
        process.wait()
        with suppress(RuntimeError):  # The loop has closed.
            loop.call_soon_threadsafe(tell)

    try:
        handle = os.pidfd_open(process.pid)
    except (AttributeError, OSError):  # Only Linux has it.
        threading.Thread(target=wait, name="wait", daemon=True).start()
    else:
        loop.add_reader(handle, reap)
