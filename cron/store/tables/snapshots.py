"""Monitors' raw bytes, each stored once, and the history of when each was seen."""

import sqlite3
from collections.abc import Collection

from msgspec import Struct

from cron.records.memory import Snapshot
from cron.support.units import MIB

MAX_OBSERVATIONS = 500
MAX_HISTORY_BYTES = 16 * MIB


class Observation(Struct, frozen=True):
    at: float
    snapshot: Snapshot


class Snapshots:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def deflated(self, job_id: str, digest: str) -> bytes | None:
        query = "SELECT deflated FROM snapshots WHERE job_id = ? AND digest = ?"
        row = self._db.execute(query, (job_id, digest)).fetchone()
        return row[0] if row else None

    def observe(
        self, job_id: str, seen: Observation, deflated: bytes | None, in_use: Collection[str]
    ) -> None:
        """`deflated` is None for bytes that are already stored. Those `in_use` are never pruned."""
        snapshot = seen.snapshot
        (number,) = self._db.execute(
            "INSERT INTO observations SELECT ?1, coalesce(max(number), 0) + 1, ?2, ?3, ?4"
            " FROM observations WHERE job_id = ?1 RETURNING number",
            (job_id, seen.at, snapshot.digest, snapshot.content_type),
        ).fetchone()
        self._forget_up_to(job_id, number - MAX_OBSERVATIONS)
        if deflated is not None:
            values = (job_id, snapshot.digest, len(deflated), deflated)
            self._db.execute("INSERT OR IGNORE INTO snapshots VALUES (?, ?, ?, ?)", values)
            self._prune(job_id, in_use)

    def history(self, job_id: str) -> list[Observation]:
        query = "SELECT at, digest, content_type FROM observations WHERE job_id = ? ORDER BY number"
        rows = self._db.execute(query, (job_id,))
        return [Observation(at, Snapshot(digest, kind)) for at, digest, kind in rows]

    def clear(self, job_id: str) -> None:
        self._db.execute("DELETE FROM observations WHERE job_id = ?", (job_id,))
        self._db.execute("DELETE FROM snapshots WHERE job_id = ?", (job_id,))

    def _forget_up_to(self, job_id: str, number: int) -> None:
        if number > 0:
            query = "DELETE FROM observations WHERE job_id = ? AND number <= ?"
            self._db.execute(query, (job_id, number))

    def _prune(self, job_id: str, in_use: Collection[str]) -> None:
        rows = self._db.execute(
            "SELECT digest, size, last FROM snapshots LEFT JOIN (SELECT digest, max(number) AS last"
            " FROM observations WHERE job_id = ?1 GROUP BY digest) USING (digest)"
            " WHERE job_id = ?1 ORDER BY last DESC",
            (job_id,),
        ).fetchall()
        total = 0
        for index, (digest, size, last_seen) in enumerate(rows):
            total += size
            if last_seen is None or (index and total > MAX_HISTORY_BYTES):
                self._forget_up_to(job_id, last_seen or 0)
                if digest not in in_use:
                    query = "DELETE FROM snapshots WHERE job_id = ? AND digest = ?"
                    self._db.execute(query, (job_id, digest))
