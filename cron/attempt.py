"""A run in progress: what it works with, and what it has seen so far."""

import json
import os
import sys
import tempfile
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

import anyio
import anyio.to_thread
import structlog
from msgspec.structs import replace

from cron.ports import Clock
from cron.records.job import Job
from cron.records.run import Detail, Run, Step
from cron.setup import Setup
from cron.sources.script import run_script
from cron.store import Store, Tx
from cron.support.cancel import CancelEvent
from cron.support.errors import SourceError, StoreError
from cron.support.secrets import Secrets

Result = TypeVar("Result")

_PROGRAMS = os.path.dirname(sys.executable)

log = structlog.get_logger()


class Engine:
    """What all of a process's runs share."""

    def __init__(self, store: Store, clock: Clock, setup: Setup) -> None:
        self.store, self.clock, self.reservations = store, clock, Reservations()
        self.scripts, self.wakes = anyio.CapacityLimiter(1), anyio.CapacityLimiter(1)
        self.use(setup)

    def use(self, setup: Setup) -> None:
        """Runs that have begun keep the setup they began with."""
        self.setup = setup
        self.scripts.total_tokens = setup.settings.max_scripts
        self.wakes.total_tokens = setup.settings.max_wakes


@dataclass
class Attempt:
    engine: Engine
    job: Job
    run: Run
    is_dry: bool = False
    cancel: CancelEvent = field(default_factory=CancelEvent)
    detail: Detail = field(default_factory=Detail)
    setup: Setup = field(init=False)
    secrets: Secrets = field(init=False)

    def __post_init__(self) -> None:
        self.setup = self.engine.setup
        self.secrets = self.setup.secrets_for(self.job.spec)

    def step(self, step: Step) -> None:
        self.run = replace(self.run, gates=(*self.run.gates, step))

    def warn(self, text: str) -> None:
        if (masked := self.secrets.mask(text)) not in self.run.warnings:
            self.run = replace(self.run, warnings=(*self.run.warnings, masked))

    async def commit(self, work: Callable[[Tx], Result]) -> Result:
        """A finding or a reply is in hand, so a locked or full database is waited out."""
        delay = 0.25
        while True:
            try:
                return await self.engine.store.write(work)
            except StoreError as error:
                if self.cancel.why == "interrupted" or not error.may_pass:
                    raise
                log.error("commit_failed", job=self.job.name, error=str(error), retry_in=delay)
            await self.engine.clock.sleep(delay)
            delay = min(delay * 2, 5)

    def environment(self) -> dict[str, str]:
        """What the job's scripts and tools get."""
        env, job = self.secrets.script_env.copy(), self.job
        # So that a script finds `wakegate`, for its notepad, under a service's bare PATH.
        env["PATH"] = f"{env.get('PATH', os.defpath)}:{_PROGRAMS}"
        for name, is_set, value in (entry.partition("=") for entry in job.spec.env):
            if (given := value if is_set else self.secrets.get(name)) is not None:
                env[name] = given
        env["WAKEGATE_HOME"] = str(self.setup.home)
        env["WAKEGATE_JOB_ID"], env["WAKEGATE_JOB_NAME"] = job.id, job.name
        env["WAKEGATE_RUN_ID"], env["WAKEGATE_STATE"] = self.run.id, job.memory.state or ""
        if self.is_dry:
            env["WAKEGATE_DRY_RUN"] = "1"
        return env

    async def run_script(self, script: str, given: Mapping[str, str | None] | None = None) -> bytes:
        """`given` reaches the script as the file in WAKEGATE_INPUT. Raises SourceError."""
        env, spec = self.environment(), self.job.spec
        async with self._input_file(given) if given else nullcontext() as path:
            if path:
                env["WAKEGATE_INPUT"] = path
            return await run_script(
                self.setup.home, spec, script, env, self.cancel, self.secrets.mask
            )

    @asynccontextmanager
    async def _input_file(self, content: Mapping[str, str | None]) -> AsyncIterator[str]:
        def write() -> Path:
            folder = self.setup.scratch
            folder.mkdir(exist_ok=True)
            descriptor, name = tempfile.mkstemp(".json", f"{self.run.id}-", folder)
            try:
                with open(descriptor, "w", encoding="ascii") as file:
                    json.dump(content, file)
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


class Reservations:
    """The runs whose reservations may yet shrink, which is worth waiting for at a dollar cap."""

    def __init__(self) -> None:
        self.open: set[str] = set()
        self.changed = anyio.Event()

    def close(self, run_id: str) -> None:
        if run_id in self.open:
            self.open.remove(run_id)
            self.changed.set()
            self.changed = anyio.Event()
