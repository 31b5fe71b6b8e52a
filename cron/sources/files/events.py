"""Hearing from the operating system that a file which a job watches has changed."""

import os
import threading
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import structlog

from cron.sources.files.pattern import WRITTEN_BY_RUNS, Pattern
from cron.support.cancel import Stopped
from cron.support.errors import SourceError

# A file's times come from a clock that lags by up to this.
_CLOCK_LAG = 0.02
log = structlog.get_logger()


class Folder(NamedTuple):
    """With another inode it is another folder, which must be listened to afresh."""

    path: str
    inode: int
    is_deep: bool


# The id of each job that watches files in a folder, with its pattern.
Folders = dict[Folder, list[tuple[str, Pattern]]]


def find_folders(paths: Mapping[str, str]) -> Folders:
    """Blocks. Events name real paths, and a link's target may be in another folder."""
    folders: Folders = {}
    for job_id, path in paths.items():
        typed = Pattern.of(path)
        own = Pattern(os.path.realpath(typed.root), typed.parts, typed.is_one_file)
        targets = [Pattern.of(os.path.realpath(path))] if own.is_one_file else []
        for pattern in dict.fromkeys([own, *targets]):
            with suppress(OSError):
                folder = Folder(pattern.root, os.stat(pattern.root).st_ino, len(pattern.parts) > 1)
                folders.setdefault(folder, []).append((job_id, pattern))
    return folders


class Listener:
    """Calls `on_change` from its threads, with a job's id and a path.

    No event tells of a change from before it began, so it looks for any since `looked_at`.
    """

    def __init__(
        self,
        folders: Folders,
        looked_at: Mapping[str, float],
        home: Path,
        on_change: Callable[[str, str], object],
    ) -> None:
        self._folders, self._looked_at, self._on_change = folders, looked_at, on_change
        self._home, self._stopped = home, threading.Event()

    def start(self) -> None:
        for is_deep in {folder.is_deep for folder in self._folders}:
            threading.Thread(target=self._listen, args=(is_deep,), name="files").start()

    def stop(self) -> None:
        self._stopped.set()

    def _listen(self, is_deep: bool) -> None:
        from watchfiles import watch

        folders = [folder for folder in self._folders if folder.is_deep is is_deep]
        patterns = [each for folder in folders for each in self._folders[folder]]
        # With the timeout, a first batch comes even if nothing happens: the sign that it listens.
        batches = watch(
            *(folder.path for folder in folders),
            watch_filter=None,
            recursive=is_deep,
            stop_event=self._stopped,
            debounce=400,
            step=200,
            rust_timeout=1000,
            yield_on_timeout=True,
            ignore_permission_denied=True,
        )
        # A job that watches the home must not be woken by its own runs.
        home = os.path.realpath(self._home)
        ours = tuple(f"{home}/{start}" for start in WRITTEN_BY_RUNS)
        try:
            for number, batch in enumerate(batches):
                paths = {path for _, path in batch if not path.startswith(ours)}
                for job_id, pattern in patterns:
                    for path in filter(pattern.covers, paths):
                        self._on_change(job_id, path)
                    if not number and self._has_changed(pattern, self._looked_at[job_id]):
                        self._on_change(job_id, "")
        except Exception as error:
            if not self._stopped.is_set():
                log.warning("file_events_unavailable", error=f"{error}. Schedules still apply.")

    def _has_changed(self, pattern: Pattern, since: float) -> bool:
        try:
            files = pattern.files(self._home, self._check_stopped, {})
        except (OSError, SourceError):
            return False  # The job's next run says what is wrong.
        # A file that is deleted leaves its mark only on its folder.
        folders = () if pattern.is_one_file else {pattern.root, *map(os.path.dirname, files)}
        return _last_change([*files, *folders]) >= since - _CLOCK_LAG

    def _check_stopped(self) -> None:
        if self._stopped.is_set():
            raise Stopped


def _last_change(paths: Iterable[str]) -> float:
    last = 0.0
    for path in paths:
        with suppress(OSError):
            last = max(last, os.stat(path).st_ctime)
    return last
