"""What every import shares: its lock, and checking jobs in a stand-in for the home to come."""

import copy
import fcntl
import os
import tempfile
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager
from typing import Any
from zoneinfo import ZoneInfo

import anyio.to_thread

from cron.definition.define import define
from cron.definition.options import flag
from cron.support.errors import Conflict, Refusal
from cron.support.files import write_file
from gateway.config.home import Home
from gateway.importers.additions import Additions
from gateway.importers.notes import ImportNotes
from gateway.loader import load
from gateway.service.core import Service
from gateway.service.jobs.validation import Draft


@contextmanager
def only_import(home: Home) -> Iterator[None]:
    descriptor = os.open(home.scripts, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise Conflict("Another import is under way. Try again when it has ended.") from None
        yield
    finally:
        os.close(descriptor)


@asynccontextmanager
async def staged_home(
    service: Service, additions: Additions, copy_files: Callable[[Home], None] | None = None
) -> AsyncIterator[Service]:
    """The service on a temporary home that has the additions. Raises Refusal."""

    def stage(home: Home) -> Service:
        home.create()
        write_file(str(home.config), additions.config())
        if copy_files:
            copy_files(home)
        staged = copy.copy(service)
        # The variables are passed in memory, so that no key is written outside .env.
        environ = additions.dotenv | {k: v for k, v in service.environ.items() if v}
        staged.home, staged.loaded = home, load(home, service.clock, environ)
        return staged

    folder = await anyio.to_thread.run_sync(tempfile.TemporaryDirectory)
    try:
        yield await anyio.to_thread.run_sync(stage, Home(folder.name))
    except Refusal as refusal:
        raise Refusal(str(refusal).replace(folder.name, str(service.home.root))) from None
    finally:
        with anyio.CancelScope(shield=True):
            await anyio.to_thread.run_sync(folder.cleanup)


def note_review(new: Draft, notes: ImportNotes, stage: Home, home: Home) -> None:
    """Adds what the usual checks found on the stage, worded for the real home."""
    problems, workdir = new.review.problems, new.definition.spec.workdir
    # The scripts' check and the files tool's both tell of a missing workdir.
    echoes = [text for text in problems if workdir and f"{workdir} is no" in text][1:]
    for text in (each for each in problems if each not in echoes):
        notes.refused(text.replace(str(stage.root), str(home.root)))
    for text in new.review.warnings:
        notes.differs(text.replace(str(stage.root), str(home.root)))


def valid_fields(
    fields: Mapping[str, Any], notes: ImportNotes, zone: ZoneInfo, now: float
) -> dict[str, Any]:
    """As many of the fields as make sense together. Each of the rest is an obstacle."""
    kept: dict[str, Any] = {"schedule": "manual", "deliver": "local"}
    for key, value in fields.items():
        try:
            define(kept | {key: value}, None, zone, now, allow_past=True)
            kept[key] = value
        except Refusal as refusal:
            notes.blocks(f"Its {flag(key)} was left out. {refusal}")
    return kept
