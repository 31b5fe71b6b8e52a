"""Which jobs run after which, and the keys in heartbeats' URLs."""

import sqlite3
from collections.abc import Iterable

from cron.support.text import sha256


class Followers:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def of_job(self, job_id: str) -> list[str]:
        query = "SELECT follower_id FROM followers WHERE job_id = ?"
        return [follower_id for (follower_id,) in self._db.execute(query, (job_id,))]

    def set(self, follower_id: str, job_ids: Iterable[str]) -> None:
        self._db.execute("DELETE FROM followers WHERE follower_id = ?", (follower_id,))
        rows = [(job_id, follower_id) for job_id in job_ids]
        self._db.executemany("INSERT OR IGNORE INTO followers VALUES (?, ?)", rows)


class PingKeys:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def of_job(self, job_id: str) -> str | None:
        row = self._db.execute("SELECT key FROM ping_keys WHERE job_id = ?", (job_id,)).fetchone()
        return row[0] if row else None

    def job_with(self, key: str) -> str | None:
        """Looked up by digest, so that the time it takes says nothing about any key."""
        query = "SELECT job_id FROM ping_keys WHERE digest = ?"
        row = self._db.execute(query, (sha256(key.encode(errors="replace")),)).fetchone()
        return row[0] if row else None

    def set(self, job_id: str, key: str) -> None:
        values = (job_id, sha256(key.encode()), key)
        self._db.execute("INSERT OR REPLACE INTO ping_keys VALUES (?, ?, ?)", values)

    def remove(self, job_id: str) -> None:
        self._db.execute("DELETE FROM ping_keys WHERE job_id = ?", (job_id,))
