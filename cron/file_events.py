"""Starts a tick when a file that a job watches has changed, and has then been left alone.

This only makes a tick sooner. If the system gives no events, the schedule finds the same change.
"""

import asyncio
import math
import os
import threading
from contextlib import suppress
from typing import Any

import anyio
import anyio.to_thread
import structlog

from cron.ledger.runs.claim import Claim, Claimer
from cron.records.job import Job
from cron.records.run import new_run
from cron.runner import Runner
from cron.schedule import Once
from cron.sources.files.listing import STILL_FOR
from cron.sources.files.pattern import Pattern
from cron.store import Changes, Tx
from cron.support.errors import StoreError

QUIET = STILL_FOR + 0.5
# A folder may be missing, or have been replaced, which ends its events.
_CHECK_FOLDERS_EVERY = 30.0
_MOST_WRITES = 1000

log = structlog.get_logger()

# A folder's real path, its inode, and whether its subfolders count.
Folder = tuple[str, int, bool]


class FileEvents:
    def __init__(self, runner: Runner) -> None:
        self._runner, self._engine = runner, runner.engine
        self._paths: dict[str, str] = {}
        self._patterns: list[tuple[str, Pattern]] = []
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
        self._patterns, folders = await self._find_folders()
        for job in (job for job in jobs if job.id in self._paths.keys() - before):
            # A first look at these only records, so it must come before the first change.
            if (job.spec.lists_files or job.spec.monitor_tail) and not job.memory.watch.seen:
                self._note(job.id, "", 0)
        self._listen(folders, stop := threading.Event())
        try:
            while not self._jobs_changed.is_set() and (await self._find_folders())[1] == folders:
                with anyio.move_on_after(_CHECK_FOLDERS_EVERY):
                    await self._jobs_changed.wait()
        finally:
            stop.set()

    async def _find_folders(self) -> tuple[list[tuple[str, Pattern]], set[Folder]]:
        return await anyio.to_thread.run_sync(_folders, self._paths, abandon_on_cancel=True)

    def _listen(self, folders: set[Folder], stop: threading.Event) -> None:
        """In threads, since the system needs a walk of each deep folder before it can begin."""
        loop, patterns = asyncio.get_running_loop(), self._patterns
        # A job that watches the home must not be woken by its own runs.
        home = os.path.realpath(self._engine.setup.home)
        ours = (f"{home}/cron/", f"{home}/gateway.")

        def listen(paths: list[str], is_deep: bool) -> None:
            from watchfiles import watch

            options: dict[str, Any] = {
                "debounce": 400,
                "step": 200,
                "ignore_permission_denied": True,
            }
            try:
                for batch in watch(
                    *paths, watch_filter=None, recursive=is_deep, stop_event=stop, **options
                ):
                    for path in {path for _, path in batch if not path.startswith(ours)}:
                        for job_id in {job for job, pattern in patterns if pattern.covers(path)}:
                            loop.call_soon_threadsafe(self._note, job_id, path, QUIET)
            except Exception as error:
                if not stop.is_set():
                    log.warning("file_events_unavailable", error=f"{error}. Schedules still apply.")

        for is_deep in (False, True):
            if paths := [path for path, _, deep in folders if deep is is_deep]:
                threading.Thread(target=listen, args=(paths, is_deep), name="files").start()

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


def _watched_path(job: Job) -> str | None:
    is_active = job.state == "scheduled" and not isinstance(job.schedule, Once)
    return job.spec.monitor_path if is_active and not job.is_used_up else None


def _folders(paths: dict[str, str]) -> tuple[list[tuple[str, Pattern]], set[Folder]]:
    """Blocks. Events name real paths, and a link's target may be in another folder."""
    patterns, folders = [], set()
    for job_id, path in paths.items():
        typed = Pattern.of(path)
        own = Pattern(os.path.realpath(typed.root), typed.parts, typed.is_one_file)
        for pattern in {own, Pattern.of(os.path.realpath(path))} if own.is_one_file else {own}:
            patterns.append((job_id, pattern))
            with suppress(OSError):
                folders.add((pattern.root, os.stat(pattern.root).st_ino, len(pattern.parts) > 1))
    return patterns, folders
