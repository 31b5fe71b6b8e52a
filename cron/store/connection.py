"""One SQLite connection, on aiosqlite's thread."""

import sqlite3
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar, cast

import aiosqlite

from cron.support.errors import StoreError

Result = TypeVar("Result")

BUSY_TIMEOUT = 5.0
# The first with RETURNING.
OLDEST_SQLITE = (3, 35, 0)


class Connection(aiosqlite.Connection):
    """Runs a whole transaction in one trip to the thread, not one trip per statement."""

    def __init__(self, path: Path, busy_timeout: float) -> None:
        super().__init__(
            lambda: sqlite3.connect(path, timeout=busy_timeout, isolation_level=None), 64
        )
        self.path = path

    async def run(self, function: Callable[[sqlite3.Connection], Result]) -> Result:
        try:
            return cast(Result, await self._execute(function, self._conn))  # type: ignore[no-untyped-call]
        except sqlite3.Error as error:
            raise explain(error, self.path) from error


def check_sqlite() -> None:
    """Python uses whichever SQLite it was linked to."""
    if sqlite3.sqlite_version_info < OLDEST_SQLITE:
        versions = sqlite3.sqlite_version_info, OLDEST_SQLITE
        found, needed = (".".join(map(str, version)) for version in versions)
        raise StoreError(
            f"This Python has SQLite {found}, and wakegate needs {needed} or newer. Upgrade the "
            "system's SQLite, or install with a Python that brings its own: "
            "`uv tool install --managed-python`."
        )


def explain(error: sqlite3.Error, path: Path) -> StoreError:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
        return damaged(path, str(error))
    if code in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
        problem = "is locked. Close the program that is writing to it."
    elif code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
        problem = f"cannot be written ({error}). Is the disk full?"
    else:
        problem = f"cannot be used: {error}."
    may_pass = isinstance(error, sqlite3.OperationalError) and code != sqlite3.SQLITE_ERROR
    return StoreError(f"The database {path} {problem}", may_pass=may_pass)


def damaged(path: Path, cause: str) -> StoreError:
    return StoreError(
        f"The database {path} is damaged ({cause}), and has been left as it is. Move this home "
        "aside and run `wakegate restore FILE` with a copy made by `wakegate backup`."
    )
