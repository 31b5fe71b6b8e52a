"""Notices that the open database has been deleted or replaced, and saves what can be saved.

SQLite goes on writing to a file that has lost its name, and all of that is gone at the next start.
Every method blocks, and those that take a connection run on the writer's thread.
"""

import os
import secrets
import shutil
import sqlite3
import time
from contextlib import closing, suppress
from pathlib import Path

from cron.support.errors import StoreError

_MARK = (
    "SELECT (SELECT value FROM meta WHERE key = 'opened_by'),"
    " (SELECT coalesce(sum(seq), 0) FROM sqlite_sequence)"
)
_SECOND_LOOK = 0.2


class FileGuard:
    def __init__(self, path: Path) -> None:
        self._path, self._home = path, path.parent.parent
        self._logs = [path.with_name(path.name + suffix) for suffix in ("-wal", "-shm")]
        self._inodes: dict[Path, tuple[int, int] | None] = {}
        self._stamp: str | None = None
        # Of the file alone, without its log: when it last changed, and the rows ever added to it.
        self._changed_at, self._rows = 0, 0

    def remember(self, db: sqlite3.Connection) -> None:
        db.execute(_MARK).fetchall()  # The log appears with the first read.
        self._inodes = {path: _inode(path) for path in (self._home, self._path, *self._logs)}
        self._stamp = None

    def stamp(self, db: sqlite3.Connection) -> None:
        """Marks the file itself, so that another's contents can be told from it."""
        stamp = secrets.token_hex(8)
        db.execute("INSERT OR REPLACE INTO meta VALUES ('opened_by', ?)", (stamp,))
        db.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()
        found, self._rows = self._read_mark()
        self._stamp = found if found == stamp else None

    def is_deleted(self, db: sqlite3.Connection) -> bool:
        """Whether the file or its log is gone, from a home that is still there."""
        if not self._is_ours(self._home):
            return False
        if self._is_ours(self._path):
            return not all(map(self._is_ours, self._logs))
        return _inode(self._path) is None

    def copy(self, db: sqlite3.Connection) -> Path:
        """The open database, whole, in a new file beside where it was. Raises StoreError."""
        copy = self._path.with_name(f"{self._path.name}.{time.strftime('%Y%m%d-%H%M%S')}.bak")
        try:
            copy.parent.mkdir(exist_ok=True)
            copy.touch(0o600)
            with closing(sqlite3.connect(copy)) as target:
                db.backup(target)
        except (OSError, sqlite3.Error) as error:
            with suppress(OSError):
                copy.unlink()
            raise StoreError(
                f"The database {self._path} was deleted, and cannot be put back ({error}). The "
                "running gateway has the only copy: correct this before you stop it.",
                may_pass=True,
            ) from None
        return copy

    def put_back(self, copy: Path) -> None:
        """Call with every connection closed."""
        for log in self._logs:
            log.unlink(missing_ok=True)
        copy.replace(self._path)

    def fault(self, db: sqlite3.Connection) -> str | None:
        """Why the open database is no longer the home's, if it is not, with the fix."""
        if not self._is_ours(self._home):
            return (
                f"The home {self._home} was deleted or moved while the gateway ran, so no job "
                "fires. Stop this gateway, put the home in place, and start it again."
            )
        kept = ""
        if not self._is_ours(self._path):
            with suppress(StoreError):
                kept = f" The database that it replaced is saved as {self.copy(db)}."
        elif self._is_overwritten():
            self._detach()
        else:
            return None
        for log in filter(self._is_ours, self._logs):  # They would damage the new file.
            log.unlink(missing_ok=True)
        return (
            f"The database {self._path} was replaced while the gateway ran, so no job fires.{kept} "
            "Restart the gateway to use the new file."
        )

    def _is_ours(self, path: Path) -> bool:
        return _inode(path) == self._inodes[path]

    def _is_overwritten(self) -> bool:
        """`cp` keeps the inode. Its file lacks the stamp, or has had fewer rows."""
        try:
            if not self._stamp or self._path.stat().st_mtime_ns == self._changed_at:
                return False
            for _ in range(3):  # Another process's checkpoint may be half done.
                changed_at, (stamp, rows) = self._path.stat().st_mtime_ns, self._read_mark()
                if stamp == self._stamp and rows >= self._rows:
                    self._changed_at, self._rows = changed_at, rows
                    return False
                time.sleep(_SECOND_LOOK)
            return self._path.stat().st_mtime_ns == changed_at
        except (OSError, StoreError):
            return False

    def _read_mark(self) -> tuple[str | None, int]:
        # Through SQLite, because closing the file in any other way would drop its locks.
        uri = f"{self._path.absolute().as_uri()}?immutable=1"
        try:
            with closing(sqlite3.connect(uri, uri=True)) as db:
                stamp, rows = db.execute(_MARK).fetchone()
        except sqlite3.Error as error:
            if error.sqlite_errorcode & 0xFF in (sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_IOERR):
                raise StoreError(f"The database cannot be read: {error}.") from None
            return None, 0
        return stamp, rows

    def _detach(self) -> None:
        """Gives the new contents an inode of their own, since closing writes to the old one."""
        with suppress(OSError):
            Path(shutil.copy(self._path, f"{self._path}.new")).replace(self._path)


def _inode(path: Path) -> tuple[int, int] | None:
    try:
        status = os.stat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise StoreError(f"{path} cannot be read: {error.strerror}.", may_pass=True) from None
    return status.st_dev, status.st_ino
