"""Which process owns a run. Each holds a lock on a file of its own, which dies with it."""

import fcntl
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cron.support.locks import is_locked


class Owner:
    """Unlike a pid, a lock cannot be inherited by a stranger after a reboot."""

    def __init__(self, folder: Path) -> None:
        self._folder, self.name = folder, f"{os.getpid()}-{secrets.token_hex(4)}"

    @contextmanager
    def present(self) -> Iterator["Owner"]:
        self._folder.mkdir(parents=True, exist_ok=True)
        for stale in self._folder.glob("*.lock"):
            if not self.is_alive(stale.stem):
                stale.unlink(missing_ok=True)
        path = self._folder / f"{self.name}.lock"
        with open(path.with_suffix(".new"), "w") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            os.rename(file.name, path)  # Never seen unlocked.
            try:
                yield self
            finally:
                path.unlink(missing_ok=True)

    def is_alive(self, name: str) -> bool:
        return is_locked(self._folder / f"{name}.lock")
