"""Listens to the sources that tell of their own changes, as a mail server does.

This only makes a tick sooner. If the listening fails, the schedule finds the same change.
"""

from collections.abc import Hashable

import anyio
import structlog
from anyio.abc import TaskGroup

from cron.early_ticks import EarlyTicks, is_active
from cron.records.job import Job
from cron.records.run import new_run
from cron.runner import Runner
from cron.sources.kinds import SOURCES, source_of
from cron.steps.context import Context
from cron.store import Changes, Tx
from cron.support.cancel import CancelEvent
from cron.support.errors import SourceError, StoreError
from cron.support.units import MINUTE

# Between tries. A refused sign-in waits the longest at once, so that no account is locked.
_SHORTEST_WAIT, _LONGEST_WAIT = 2.0, 30 * MINUTE

log = structlog.get_logger()


class SourceEvents:
    def __init__(self, runner: Runner) -> None:
        self._engine, self._ticks = runner.engine, EarlyTicks(runner, "source")
        # The jobs of each listener, by the options that they share.
        self._jobs: dict[Hashable, dict[str, Job]] = {}
        self._listeners: dict[Hashable, anyio.CancelScope] = {}
        self._jobs_changed = anyio.Event()

    async def run(self) -> None:
        self._engine.store.listeners.append(self._on_changes)
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(self._ticks.run)
            while True:
                self._jobs_changed = anyio.Event()
                try:
                    self._follow(await self._engine.store.read(_jobs_that_listen), tasks)
                    await self._jobs_changed.wait()
                except StoreError:
                    await anyio.sleep(MINUTE)

    def _on_changes(self, changes: Changes) -> None:
        for event in changes.events:
            if (job := event.job) and event.reason.startswith("job_"):
                known = next((key for key, jobs in self._jobs.items() if job.id in jobs), None)
                if known != (None if event.reason == "job_removed" else _key(job)):
                    self._jobs_changed.set()

    def _follow(self, jobs: list[Job], tasks: TaskGroup) -> None:
        before, self._jobs = self._jobs, {}
        for job in jobs:
            self._jobs.setdefault(key := _key(job), {})[job.id] = job
            if key in before and job.id not in before[key]:  # It has missed its listener's start.
                self._ticks.note(job.id)
        for key in before.keys() - self._jobs.keys():
            self._listeners.pop(key).cancel()
        for key in self._jobs.keys() - before.keys():
            self._listeners[key] = anyio.CancelScope()
            tasks.start_soon(self._keep_listening, key, self._listeners[key])

    async def _keep_listening(self, key: Hashable, scope: anyio.CancelScope) -> None:
        wait = _SHORTEST_WAIT
        with scope:
            while key in self._jobs:
                job, began = next(iter(self._jobs[key].values())), anyio.current_time()
                try:
                    await self._listen(key, job)
                    return
                except Exception as error:  # The ticker must outlive any trouble here.
                    text = self._engine.setup.secrets_for(job.spec).mask(str(error))
                    log.warning("source_events_lost", job=job.name, error=text)
                    if not (isinstance(error, SourceError) and error.may_pass):
                        wait = _LONGEST_WAIT
                    elif anyio.current_time() - began > MINUTE:
                        wait = _SHORTEST_WAIT
                await anyio.sleep(wait)
                wait = min(2 * wait, _LONGEST_WAIT)

    async def _listen(self, key: Hashable, job: Job) -> None:
        def on_change() -> None:
            for job_id in self._jobs.get(key, ()):
                self._ticks.note(job_id)

        if job.spec.run_on:  # Its schedule finds changes, but it too needs its first look.
            on_change()
            return
        setup, clock, source = self._engine.setup, self._engine.clock, source_of(job.spec)
        secrets = setup.secrets_for(job.spec)
        context = Context(setup, clock, self._engine.places, secrets, CancelEvent())
        assert source
        await source.listen(context.request(job, new_run(job.id, "source", clock.now())), on_change)


def _jobs_that_listen(tx: Tx) -> list[Job]:
    options = (kind.OPTION for kind in SOURCES if kind.LISTENS)
    return [job for option in options for job in tx.jobs.mentioning(option) if _key(job)]


def _key(job: Job) -> Hashable:
    source = source_of(job.spec)
    if not (source and source.LISTENS and is_active(job)):
        return None
    return tuple((name, getattr(job.spec, name)) for name in (*source.given, "run_on"))
