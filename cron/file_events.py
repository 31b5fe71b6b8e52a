"""Starts a tick when a file that a job watches has changed, and has then been left alone.

This only makes a tick sooner. If the system gives no events, the schedule finds the same change.
"""

import asyncio

import anyio
import anyio.to_thread
import structlog

from cron.early_ticks import EarlyTicks, is_active
from cron.records.job import Job
from cron.runner import Runner
from cron.sources.files.events import Folders, Listener, find_folders
from cron.sources.files.listing import STILL_FOR
from cron.store import Changes

QUIET = STILL_FOR + 0.5
# A folder may be missing, or have been replaced, which ends its events.
_CHECK_FOLDERS_EVERY = 30.0

log = structlog.get_logger()


class FileEvents:
    def __init__(self, runner: Runner) -> None:
        self._engine, self._ticks = runner.engine, EarlyTicks(runner, "file")
        self._paths: dict[str, str] = {}
        self._local: dict[str, str] = {}
        self._jobs_changed = anyio.Event()

    async def run(self) -> None:
        self._engine.store.listeners.append(self._on_changes)
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(self._ticks.run)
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
                local = None if event.job.spec.run_on else path
                if (path, local) != (self._paths.get(event.job.id), self._local.get(event.job.id)):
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
                self._ticks.note(job.id)
        # A worker's file gives no events here, but it too needs its first look.
        self._local = {j.id: p for j in jobs if (p := _watched_path(j)) and not j.spec.run_on}
        folders, loop = await self._find_folders(), asyncio.get_running_loop()
        listener = Listener(
            folders,
            {job.id: job.history.last.at if job.history.last else job.created_at for job in jobs},
            self._engine.setup.home,
            lambda job_id, path: loop.call_soon_threadsafe(self._ticks.note, job_id, path, QUIET),
        )
        try:
            listener.start()
            while not self._jobs_changed.is_set() and await self._find_folders() == folders:
                with anyio.move_on_after(_CHECK_FOLDERS_EVERY):
                    await self._jobs_changed.wait()
        finally:
            listener.stop()

    async def _find_folders(self) -> Folders:
        return await anyio.to_thread.run_sync(find_folders, self._local, abandon_on_cancel=True)


def _needs_baseline(job: Job) -> bool:
    """A first look that only records must come before the first change, or it would swallow it."""
    spec, position = job.spec, job.memory.monitor.position
    if position and position.get("path") not in (None, "", spec.monitor_path):
        return True  # An edit may have brought in logs.
    only_records = spec.tracks_items or spec.monitor_tail or spec.first_run == "record"
    return only_records and not job.memory.monitor.seen


def _watched_path(job: Job) -> str | None:
    return job.spec.monitor_path if is_active(job) else None
