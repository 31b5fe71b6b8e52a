"""Starts a tick when a file that a job watches has changed, and has then been left alone.

This only makes a tick sooner. If the system gives no events, the schedule finds the same change.
"""

import asyncio
import math
from contextlib import suppress

import anyio
import anyio.to_thread
import structlog

from cron.ledger.runs.claim import Claim, Claimer
from cron.records.job import Job
from cron.records.run import new_run
from cron.runner import Runner
from cron.schedule import Once
from cron.sources.files.events import Folders, Listener, find_folders
from cron.sources.files.listing import STILL_FOR
from cron.store import Changes, Tx
from cron.support.errors import StoreError

QUIET = STILL_FOR + 0.5
# A folder may be missing, or have been replaced, which ends its events.
_CHECK_FOLDERS_EVERY = 30.0
_MOST_WRITES = 1000

log = structlog.get_logger()


class FileEvents:
    def __init__(self, runner: Runner) -> None:
        self._runner, self._engine = runner, runner.engine
        self._paths: dict[str, str] = {}
        # For each job, when each of its files will have been quiet for long enough.
        self._due: dict[str, dict[str, float]] = {}
        self._jobs_changed, self._heard = anyio.Event(), anyio.Event()

    async def run(self) -> None:
        self._engine.store.listeners.append(self._on_changes)
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(self._start_ticks)
            while True:
                try:
                    await self._follow()
                except Exception:  # The ticker must outlive any trouble here.
                    log.exception("file_events_failed")
                    await anyio.sleep(_CHECK_FOLDERS_EVERY)

    def _on_changes(self, changes: Changes) -> None:
        for event in changes.events:
            if event.job and event.reason.startswith("job_"):
                path = None if event.reason == "job_removed" else _watched_path(event.job)
                if path != self._paths.get(event.job.id):
                    self._jobs_changed.set()

    async def _follow(self) -> None:
        """Until the jobs or their folders change."""
        self._jobs_changed = anyio.Event()
        jobs = await self._engine.store.read(lambda tx: [*tx.jobs.mentioning("monitor_path")])
        before, self._paths = self._paths, {j.id: p for j in jobs if (p := _watched_path(j))}
        if not self._paths:
            await self._jobs_changed.wait()
            return
        for job in jobs:
            path = self._paths.get(job.id)
            if path and path != before.get(job.id) and _needs_baseline(job):
                self._note(job.id, "", 0)
        folders, loop = await self._find_folders(), asyncio.get_running_loop()
        listener = Listener(
            folders,
            {job.id: job.history.last.at if job.history.last else job.created_at for job in jobs},
            self._engine.setup.home,
            lambda job_id, path: loop.call_soon_threadsafe(self._note, job_id, path, QUIET),
        )
        try:
            listener.start()
            while not self._jobs_changed.is_set() and await self._find_folders() == folders:
                with anyio.move_on_after(_CHECK_FOLDERS_EVERY):
                    await self._jobs_changed.wait()
        finally:
            listener.stop()

    async def _find_folders(self) -> Folders:
        return await anyio.to_thread.run_sync(find_folders, self._paths, abandon_on_cancel=True)

    def _note(self, job_id: str, path: str, delay: float) -> None:
        # A thread's callback has no task, and anyio's clock may refuse to work without one.
        due, now = self._due.setdefault(job_id, {}), asyncio.get_running_loop().time()
        due[path if len(due) < _MOST_WRITES or path in due else ""] = now + delay
        self._heard.set()

    async def _start_ticks(self) -> None:
        while True:
            self._heard, now = anyio.Event(), anyio.current_time()
            for job_id in [job for job, due in self._due.items() if min(due.values()) <= now]:
                if waiting := {p: at for p, at in self._due.pop(job_id).items() if at > now}:
                    self._due[job_id] = waiting
                if not await self._tick(job_id):
                    self._note(job_id, "", QUIET)
            soonest = min((min(due.values()) for due in self._due.values()), default=math.inf)
            with anyio.CancelScope(deadline=soonest):
                await self._heard.wait()

    async def _tick(self, job_id: str) -> bool:
        """False if it must be tried again: a run under way may have read the file too early."""

        def claim(tx: Tx) -> Claim | bool:
            job, now = tx.jobs.get(job_id), self._engine.clock.now()
            if not (job and _watched_path(job)) or job.live_run:
                return not (job and job.live_run)
            claimer = Claimer(tx, self._engine.setup, self._runner.owner.name, now)
            return claimer.start(job, new_run(job.id, "file", now))

        with suppress(StoreError), anyio.CancelScope(shield=True):
            if isinstance(claimed := await self._engine.store.write(claim), Claim):
                self._runner.start(claimed)
            return bool(claimed)
        return False


def _needs_baseline(job: Job) -> bool:
    """A first look that only records must come before the first change, or it would swallow it."""
    spec, position = job.spec, job.memory.monitor.position
    if position and position.path not in ("", spec.monitor_path):
        return True  # An edit may have brought in logs.
    only_records = spec.tracks_items or spec.monitor_tail or spec.first_run == "record"
    return only_records and not job.memory.monitor.seen


def _watched_path(job: Job) -> str | None:
    is_active = job.state == "scheduled" and not isinstance(job.schedule, Once)
    return job.spec.monitor_path if is_active and not job.is_used_up else None
