"""Inbound hooks: those that wait for a run, and the ids of those already taken."""

import sqlite3

REMEMBERED_IDS = 2000


class Hooks:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def has_seen(self, job_id: str, delivery_id: str) -> bool:
        query = "SELECT 1 FROM hooks WHERE job_id = ? AND delivery_id = ?"
        return self._db.execute(query, (job_id, delivery_id)).fetchone() is not None

    def add(self, job_id: str, delivery_id: str, context: str) -> None:
        self._db.execute("INSERT INTO hooks VALUES (NULL, ?, ?, ?)", (job_id, delivery_id, context))
        self._db.execute(
            "DELETE FROM hooks WHERE context IS NULL AND seq IN"
            " (SELECT seq FROM hooks WHERE job_id = ? ORDER BY seq DESC LIMIT -1 OFFSET ?)",
            (job_id, REMEMBERED_IDS),
        )

    def waiting_size(self, job_id: str) -> int:
        query = "SELECT total(length(CAST(context AS BLOB))) FROM hooks WHERE job_id = ?"
        return int(self._db.execute(query, (job_id,)).fetchone()[0])

    def take(self, job_id: str) -> str | None:
        """The oldest waiting context."""
        row = self._db.execute(
            "SELECT seq, context FROM hooks WHERE job_id = ? AND context IS NOT NULL"
            " ORDER BY seq LIMIT 1",
            (job_id,),
        ).fetchone()
        if row:
            self._db.execute("UPDATE hooks SET context = NULL WHERE seq = ?", (row[0],))
        return row[1] if row else None
