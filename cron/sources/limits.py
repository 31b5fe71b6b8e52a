"""The limits that every source keeps: on its size, and on memory."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TypeVar

import msgspec

from cron.definition.spec import JobSpec
from cron.ports import SourceRequest
from cron.records.look import Page
from cron.support.cancel import Stopped
from cron.support.errors import SourceError
from cron.support.memory import bodies
from cron.support.memory.spool import Spool
from cron.support.units import MIB

Position = TypeVar("Position")


def max_bytes(spec: JobSpec) -> int:
    return spec.monitor_max_bytes or 8 * MIB


def position_of(request: SourceRequest, kind: type[Position]) -> Position | None:
    """None too if another kind of source left it, before an edit."""
    with suppress(msgspec.ValidationError):
        return msgspec.convert(request.position, kind)
    return None


def too_large(limit: int) -> SourceError:
    return SourceError.of(
        "The source is larger than {:,} bytes. Raise {--monitor-max-bytes}, or watch less.", limit
    )


async def output_of(request: SourceRequest, run: Callable[[Spool], Awaitable[object]]) -> Page:
    """What a program prints into a spool. Raises SourceError or Stopped."""
    output, limit = bodies.spool(), max_bytes(request.spec)
    async with request.places.script(request.cancel):
        await run(output)
        if output.size > limit:
            raise too_large(limit)
        with request.cancel.scope():
            await bodies.push_back(output)
    with request.cancel.scope():
        return Page(await bodies.admit(output))
    raise Stopped
