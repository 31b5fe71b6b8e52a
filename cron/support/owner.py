"""Which process owns a run. Each holds a lock on a file of its own, which dies with it."""

import fcntl
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from cron.support.locks import is_locked


class Owner:
    """Unlike a pid, a lock cannot be inherited by a stranger after a reboot."""

    def __init__(self, folder: Path) -> None:
        self._folder, self.name = folder, f"{os.getpid()}-{secrets.token_hex(4)}"
        self._lock: IO[str] | None = None

    @contextmanager
    def present(self) -> Iterator["Owner"]:
        for stale in self._folder.glob("*.lock"):
            if not self.is_alive(stale.stem):
                stale.unlink(missing_ok=True)
        self.renew()
        try:
            yield self
        finally:
            (self._folder / f"{self.name}.lock").unlink(missing_ok=True)
            if self._lock:
                self._lock.close()
            self._lock = None

    def renew(self) -> None:
        """Makes the lock file, which is needed again if its folder has been deleted."""
        self._folder.mkdir(parents=True, exist_ok=True)
        path = self._folder / f"{self.name}.lock"
        lock = open(path.with_suffix(".new"), "w")  # noqa: SIM115 (held until `present` ends)
        fcntl.flock(lock, fcntl.LOCK_EX)
        os.rename(lock.name, path)  # Never seen unlocked.
        if self._lock:
            self._lock.close()
        self._lock = lock

    def is_alive(self, name: str) -> bool:
        is_me = name == self.name and self._lock is not None
        return is_me or is_locked(self._folder / f"{name}.lock")
