"""Hooks and other triggers that wait for a run, and the ids of hooks already taken."""

import sqlite3
from typing import NamedTuple

from cron.records.run import Trigger

REMEMBERED_IDS = 2000


class Waiting(NamedTuple):
    seq: int
    trigger: Trigger
    context: str


class Hooks:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def has_seen(self, job_id: str, delivery_id: str) -> bool:
        query = "SELECT 1 FROM hooks WHERE job_id = ? AND delivery_id = ?"
        return self._db.execute(query, (job_id, delivery_id)).fetchone() is not None

    def add(
        self, job_id: str, delivery_id: str, context: str, trigger: Trigger = "webhook"
    ) -> None:
        values = (job_id, delivery_id, context, trigger)
        self._db.execute("INSERT INTO hooks VALUES (NULL, ?, ?, ?, ?)", values)
        self._db.execute(
            "DELETE FROM hooks WHERE context IS NULL AND seq IN"
            " (SELECT seq FROM hooks WHERE job_id = ? ORDER BY seq DESC LIMIT -1 OFFSET ?)",
            (job_id, REMEMBERED_IDS),
        )

    def waiting_size(self, job_id: str) -> int:
        query = "SELECT total(length(CAST(context AS BLOB))) FROM hooks WHERE job_id = ?"
        return int(self._db.execute(query, (job_id,)).fetchone()[0])

    def peek(self, job_id: str) -> Waiting | None:
        """The one that has waited longest."""
        row = self._db.execute(
            "SELECT seq, kind, context FROM hooks WHERE job_id = ? AND context IS NOT NULL"
            " ORDER BY seq LIMIT 1",
            (job_id,),
        ).fetchone()
        return Waiting(*row) if row else None

    def take_all_but_hooks(self, job_id: str) -> list[str]:
        """Their contexts, oldest first. A hook's sender was promised that it would run."""
        query = "DELETE FROM hooks WHERE job_id = ? AND kind != 'webhook' RETURNING seq, context"
        return [context for _, context in sorted(self._db.execute(query, (job_id,)))]

    def take(self, waiting: Waiting) -> None:
        """Only a hook can be sent twice, so only its id is remembered."""
        if waiting.trigger == "webhook":
            self._db.execute("UPDATE hooks SET context = NULL WHERE seq = ?", (waiting.seq,))
        else:
            self._db.execute("DELETE FROM hooks WHERE seq = ?", (waiting.seq,))
