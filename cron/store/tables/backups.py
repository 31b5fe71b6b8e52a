"""What the database remembers of its scheduled backups."""

import secrets
import sqlite3
from typing import NamedTuple


class LastBackup(NamedTuple):
    at: float
    file: str


class Backups:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def series(self) -> str:
        """The id in the names of this database's backups. The first call writes it."""
        new = secrets.token_hex(3)
        self._db.execute("INSERT OR IGNORE INTO meta VALUES ('backup_series', ?)", (new,))
        query = "SELECT value FROM meta WHERE key = 'backup_series'"
        return str(self._db.execute(query).fetchone()[0])

    def has_litestream(self) -> bool:
        query = "SELECT 1 FROM sqlite_master WHERE name GLOB '_litestream_*'"
        return self._db.execute(query).fetchone() is not None

    def last(self) -> LastBackup | None:
        query = "SELECT value FROM meta WHERE key IN ('backup_at', 'backup_file') ORDER BY key"
        values = [value for (value,) in self._db.execute(query)]
        return LastBackup(*values) if values else None

    def set_last(self, last: LastBackup) -> None:
        query = "INSERT OR REPLACE INTO meta VALUES ('backup_at', ?), ('backup_file', ?)"
        self._db.execute(query, last)
