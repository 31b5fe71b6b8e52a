"""A job's script: run it, and read its gate line."""

import json
import os
import tempfile
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, nullcontext
from dataclasses import replace
from pathlib import Path

import anyio
import anyio.to_thread

from cron.gates.wake_line import read_wake_line
from cron.records.job import Job
from cron.records.look import WakeLine
from cron.records.run import Run
from cron.sources.script_runner import run_script
from cron.steps.context import Context
from cron.support.errors import Refusal, SourceError
from cron.support.memory import bodies
from cron.support.memory.spool import Spool
from cron.support.text import decode
from cron.support.units import KIB

_PARSED_ON_THE_LOOP = 64 * KIB


async def script_input(context: Context, given: Mapping[str, object]) -> Spool:
    spool = bodies.spool()
    await spool.write(await anyio.to_thread.run_sync(_as_json, given))
    return spool


def _as_json(given: Mapping[str, object]) -> bytes:
    # Unlike `dumps`, this lets go of the GIL between values.
    return "".join(json.JSONEncoder().iterencode(given)).encode("ascii")


async def ask_script(context: Context, job: Job, run: Run, given: Spool | None) -> WakeLine:
    """`given` reaches the script as the file in WAKEGATE_INPUT. Raises SourceError or Stopped."""
    async with (
        context.places.script(context.cancel),
        _input_file(context.setup.scratch, run, given) if given else nullcontext() as path,
    ):
        request = context.request(job, run)
        if path:
            request = replace(request, env={**request.env, "WAKEGATE_INPUT": path})
        arguments = job.spec.script_arg or job.spec.arg
        stdout = await run_script(request, job.spec.script or "", arguments)
    if len(stdout) > _PARSED_ON_THE_LOOP:
        return await anyio.to_thread.run_sync(_read_output, context, stdout)
    return _read_output(context, stdout)


def _read_output(context: Context, stdout: bytes) -> WakeLine:
    try:
        return read_wake_line(decode(stdout), context.secrets.mask)
    except Refusal as refusal:
        raise SourceError(str(refusal), printed=stdout) from None


@asynccontextmanager
async def _input_file(folder: Path, run: Run, content: Spool) -> AsyncIterator[str]:
    def write() -> Path:
        folder.mkdir(exist_ok=True)
        descriptor, name = tempfile.mkstemp(".json", f"{run.id}-", folder)
        try:
            with open(descriptor, "wb") as file:
                content.copy_to(file)
        except OSError:
            os.unlink(name)
            raise
        return Path(name)

    try:
        path = await anyio.to_thread.run_sync(write)
    except OSError as error:
        problem = f"Its input could not be written: {error.strerror}. Is the disk full?"
        raise SourceError(problem, may_pass=True) from None
    try:
        yield str(path)
    finally:
        with anyio.CancelScope(shield=True):
            await anyio.Path(path).unlink(missing_ok=True)
