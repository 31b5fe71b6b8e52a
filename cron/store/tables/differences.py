"""The differences between a monitor's bodies: which are wanted, and which may go."""

import sqlite3
import zlib
from typing import NamedTuple

from cron.store.changes import Changes
from cron.support.memory.archive import key_of
from cron.support.units import MIB

# For a job's looks, and as much again for its versions.
MAX_HISTORY_BYTES = 16 * MIB
# Reading a body takes a step for each change between it and a whole one.
WHOLE_EVERY = 100
_ROW_BYTES = 150

_MERGED = (
    " ON CONFLICT DO UPDATE SET look = max(look, excluded.look),"
    " version = iif(version = 1, 1, max(version, excluded.version))"
)


class Made(NamedTuple):
    """`data` is None if the target is lost. It `is_whole` where a difference is of no use."""

    target: str
    base: str
    data: bytes | None
    is_whole: bool = False


class Differences:
    def __init__(self, db: sqlite3.Connection, changes: Changes) -> None:
        self._db, self._changes = db, changes

    def want(self, job_id: str, old: str, new: str, *, look: int = 0, version: int = 0) -> None:
        """In both directions, for as long as that look or version. With no `old`, `new` whole."""
        self._db.executemany(
            f"INSERT INTO differences VALUES (?, ?, ?, ?, ?, NULL, NULL){_MERGED}",
            [
                (job_id, key_of(a), key_of(b), look, version)
                for a, b in ((new, old), (old, new))
                if a
            ],
        )

    def mark_untidy(self, job_id: str, in_use: str | None = None) -> None:
        self._db.execute(
            "INSERT INTO histories VALUES (?1, coalesce(?2, '[]'), 1)"
            " ON CONFLICT DO UPDATE SET in_use = coalesce(?2, in_use), is_untidy = 1",
            (job_id, in_use),
        )
        self._changes.is_untidy = True

    def forget_looks(self, job_id: str) -> None:
        self._db.execute("DELETE FROM differences WHERE job_id = ? AND NOT version", (job_id,))
        self._db.execute("UPDATE differences SET look = 0 WHERE job_id = ?", (job_id,))
        self.mark_untidy(job_id, "[]")

    def untidy_jobs(self) -> list[str]:
        return [job for (job,) in self._db.execute("SELECT job_id FROM histories WHERE is_untidy")]

    def wanted(self, job_id: str, limit: int) -> list[tuple[str, str]]:
        """Each target and base, oldest first."""
        query = (
            "SELECT target, base FROM differences INDEXED BY differences_to_make"
            " WHERE job_id = ? AND data IS NULL ORDER BY look LIMIT ?"
        )
        return self._db.execute(query, (job_id, limit)).fetchall()

    def save(self, job_id: str, made: Made) -> None:
        row = self._db.execute(
            "DELETE FROM differences WHERE job_id = ? AND target = ? AND base = ?"
            " RETURNING look, version",
            (job_id, made.target, made.base),
        ).fetchone()
        if row and made.data is not None:
            base, crc = "" if made.is_whole else made.base, zlib.crc32(made.data)
            self._db.execute(
                f"INSERT INTO differences VALUES (?, ?, ?, ?, ?, ?, ?){_MERGED},"
                " crc = excluded.crc, data = excluded.data",
                (job_id, made.target, base, *row, crc, made.data),
            )

    def prune(self, job_id: str) -> bool:
        """Removes what nothing needs. False if differences are still to be made first."""
        if self.wanted(job_id, 1):
            return False
        self._keep_within_size(job_id)
        self._db.execute(
            "DELETE FROM differences WHERE job_id = ?1"
            " AND look < (SELECT coalesce(min(number), 1) FROM observations WHERE job_id = ?1)"
            " AND NOT EXISTS (SELECT 1 FROM versions WHERE job_id = ?1 AND number = version)",
            (job_id,),
        )
        self._db.execute(
            "DELETE FROM snapshots WHERE job_id = ?1 AND digest NOT IN ("
            " SELECT value FROM histories, json_each(in_use) WHERE job_id = ?1 UNION ALL SELECT *"
            " FROM (SELECT digest FROM versions WHERE job_id = ?1 ORDER BY number DESC LIMIT 1))",
            (job_id,),
        )
        if self._wants_whole(job_id):
            return False
        self._db.execute("UPDATE histories SET is_untidy = 0 WHERE job_id = ?", (job_id,))
        return True

    def _wants_whole(self, job_id: str) -> bool:
        """There is always a whole look beside the baseline, from which that can be rebuilt."""
        row = self._db.execute(
            "WITH looks AS NOT MATERIALIZED ("
            "SELECT number, digest FROM observations WHERE job_id = ?1),"
            " whole AS (SELECT max(look) AS last FROM differences WHERE job_id = ?1 AND base = ''"
            " AND look >= (SELECT number FROM looks ORDER BY number LIMIT 1))"
            " SELECT number, digest FROM (SELECT * FROM looks ORDER BY number DESC LIMIT 1), whole"
            " WHERE digest IN (SELECT digest FROM snapshots WHERE job_id = ?1) AND (last IS NULL"
            " OR (SELECT count(*) FROM differences WHERE job_id = ?1 AND look > last) >= ?2)",
            (job_id, 2 * WHOLE_EVERY),
        ).fetchone()
        if row:
            self.want(job_id, "", row[1], look=row[0])
        return bool(row and self.wanted(job_id, 1))

    def _keep_within_size(self, job_id: str) -> None:
        """The oldest go first. The newest look and version stay, and so does the first version."""
        size = f"sum(length(data) + {_ROW_BYTES})"
        query = f"SELECT {size} > ? FROM differences WHERE job_id = ?"
        if not self._db.execute(query, (MAX_HISTORY_BYTES, job_id)).fetchone()[0]:
            return
        for table, column, first in (("observations", "look", 1), ("versions", "version", 2)):
            self._db.execute(
                f"DELETE FROM {table} WHERE job_id = ?1 AND number >= ?3"
                f" AND number < (SELECT max(number) FROM {table} WHERE job_id = ?1)"
                f" AND number <= (SELECT max({column}) FROM (SELECT {column}, {size} OVER"
                f" (ORDER BY {column} DESC) AS total FROM differences WHERE job_id = ?1)"
                " WHERE total > ?2)",
                (job_id, MAX_HISTORY_BYTES, first),
            )
