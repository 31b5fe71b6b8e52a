"""One child process in its own group, bounded in time and output."""

import asyncio
import os
import signal
from collections.abc import Mapping, Sequence
from contextlib import suppress
from subprocess import DEVNULL, PIPE
from typing import Literal, cast

import anyio
from msgspec import Struct

from cron.cancel import CancelEvent
from cron.units import KIB, MIB

MAX_OUTPUT = 8 * MIB
_STDERR_KEPT = 64 * KIB
_TERM_GRACE = 2.0
_PIPE_GRACE = 0.2

Ending = Literal["exited", "timeout", "cancelled", "overflow"]


class Finished(Struct, frozen=True):
    ending: Ending
    code: int | None
    stdout: bytes
    stderr: bytes


class _Child(asyncio.SubprocessProtocol):
    """Tells exit from the pipes closing, which a background grandchild can put off for ever."""

    def __init__(self, max_output: int) -> None:
        self.stdout, self.stderr = bytearray(), bytearray()
        self.ending: Ending | None = None
        self.ended, self.exited, self.drained = asyncio.Event(), asyncio.Event(), asyncio.Event()
        self._max_output, self._stderr_size, self._open_pipes = max_output, 0, {1, 2}

    def end(self, ending: Ending) -> None:
        if self.ending is None or ending == "overflow":
            self.ending = ending
        self.ended.set()

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        if fd == 1:
            room = self._max_output - len(self.stdout)
            self.stdout += data[:room]
        else:
            room = MAX_OUTPUT - self._stderr_size
            self._stderr_size += len(data)
            self.stderr = (self.stderr + data)[-_STDERR_KEPT:]
        if len(data) > room:
            self.end("overflow")

    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        self._open_pipes.discard(fd)
        if not self._open_pipes:
            self.drained.set()

    def process_exited(self) -> None:
        self.exited.set()
        self.end("exited")


async def run_process(
    argv: Sequence[str],
    *,
    cwd: str,
    env: Mapping[str, str],
    timeout: float,
    cancel: CancelEvent | None = None,
    stdin: bytes | None = None,
    max_output: int = MAX_OUTPUT,
) -> Finished:
    """Run to the end, keeping what was printed. Raises OSError if it cannot start.

    A timeout, the cancel event, too much output or a cancelled scope ends the whole group.
    """
    loop, child = asyncio.get_running_loop(), _Child(max_output)
    with anyio.CancelScope(shield=True):
        transport, _ = await loop.subprocess_exec(
            lambda: child,
            *argv,
            stdin=DEVNULL if stdin is None else PIPE,
            cwd=cwd,
            env=env,
            start_new_session=True,
        )
    timer = loop.call_later(timeout, child.end, "timeout")
    try:
        if stdin is not None:
            _feed(transport, stdin)
        with (cancel or CancelEvent()).calling(lambda: child.end("cancelled")):
            await child.ended.wait()
        if child.ending == "exited":
            await _wait(child.drained, _PIPE_GRACE)
    finally:
        timer.cancel()
        if child.ending != "exited":
            with anyio.CancelScope(shield=True):
                await _end_group(transport.get_pid(), child)
        code = transport.get_returncode()
        transport.close()
    return Finished(child.ending or "cancelled", code, bytes(child.stdout), bytes(child.stderr))


def _feed(transport: asyncio.SubprocessTransport, data: bytes) -> None:
    pipe = cast(asyncio.WriteTransport, transport.get_pipe_transport(0))
    if not pipe.is_closing():
        pipe.write(data)
        pipe.close()


async def _wait(event: asyncio.Event, seconds: float) -> None:
    if not event.is_set():
        with anyio.move_on_after(seconds):
            await event.wait()


async def _end_group(pid: int, child: _Child) -> None:
    for signal_number, grace in ((signal.SIGTERM, _TERM_GRACE), (signal.SIGKILL, _PIPE_GRACE)):
        # macOS answers EPERM for a group of zombies.
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(pid, signal_number)
        with anyio.move_on_after(grace):
            await child.exited.wait()
            await child.drained.wait()
