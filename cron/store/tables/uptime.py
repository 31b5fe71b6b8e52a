"""When the ticker last worked and in which zone, and the gaps in which nothing could fire."""

import sqlite3

from msgspec import Struct

GATEWAY = ""
KEPT_GAPS = 200


class Gap(Struct, frozen=True):
    began_at: float
    ended_at: float
    reason: str | None


class Uptime:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def last_alive(self) -> float | None:
        value = self._get("alive_at")
        return None if value is None else float(value)

    def mark_alive(self, now: float) -> None:
        self._set("alive_at", now)

    def zone(self) -> str | None:
        """The default zone in which the stored next times were computed."""
        return self._get("zone")

    def set_zone(self, name: str) -> None:
        self._set("zone", name)

    def add_gap(self, job_id: str, gap: Gap) -> None:
        values = (job_id, gap.began_at, gap.ended_at, gap.reason)
        self._db.execute("INSERT INTO gaps VALUES (?, ?, ?, ?)", values)
        self._db.execute(
            "DELETE FROM gaps WHERE rowid IN"
            " (SELECT rowid FROM gaps WHERE job_id = ? ORDER BY rowid DESC LIMIT -1 OFFSET ?)",
            (job_id, KEPT_GAPS),
        )

    def gap_at(self, job_id: str, time: float) -> Gap | None:
        row = self._db.execute(
            "SELECT began_at, ended_at, reason FROM gaps"
            " WHERE job_id = ? AND ? BETWEEN began_at AND ended_at ORDER BY rowid DESC",
            (job_id, time),
        ).fetchone()
        return Gap(*row) if row else None

    def _get(self, key: str) -> str | None:
        row = self._db.execute("SELECT value FROM meta WHERE key = ?", (key,)).fetchone()
        return str(row[0]) if row else None

    def _set(self, key: str, value: object) -> None:
        self._db.execute("INSERT OR REPLACE INTO meta VALUES (?, ?)", (key, value))
