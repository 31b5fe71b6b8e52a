"""The news: each report and alert once, whatever its channels, and whether it has been read."""

import sqlite3
from collections.abc import Iterator

from msgspec import Struct

from cron.support.text import clip

KEPT = 10_000
# A longer message is whole in its run.
LONGEST_TEXT = 16_000


class Message(Struct, frozen=True):
    """`job_id` is None for what the gateway says of itself."""

    id: int
    job_id: str | None
    run_id: str | None
    kind: str
    at: float
    by_model: bool
    is_read: bool
    text: str


class News:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def add(
        self, job_id: str, run_id: str | None, kind: str, at: float, text: str, *, by_model: bool
    ) -> None:
        added = self._db.execute(
            "INSERT INTO news VALUES (NULL, (SELECT id FROM jobs WHERE id = ?), ?, ?, ?, ?, 0, ?)",
            (job_id, run_id, kind, at, by_model, clip(text, LONGEST_TEXT)),
        )
        self._db.execute("DELETE FROM news WHERE id <= ? - ?", (added.lastrowid, KEPT))

    def newest(self, *, unread_only: bool = False) -> Iterator[Message]:
        where = "WHERE NOT is_read" if unread_only else ""
        rows = self._db.execute(f"SELECT * FROM news {where} ORDER BY id DESC")
        return (Message(*row) for row in rows)

    def count_unread(self, job_id: str | None = None) -> int:
        query = "SELECT count(*) FROM news WHERE NOT is_read" + " AND job_id = ?" * bool(job_id)
        return int(self._db.execute(query, [job_id] if job_id else []).fetchone()[0])

    def mark(self, first: int, last: int, *, is_read: bool) -> None:
        query = "UPDATE news SET is_read = ?3 WHERE id BETWEEN ?1 AND ?2 AND is_read != ?3"
        self._db.execute(query, (first, last, is_read))

    def feed_digest(self) -> str | None:
        """Of the feed's token, which itself is kept nowhere."""
        row = self._db.execute("SELECT value FROM meta WHERE key = 'feed_digest'").fetchone()
        return str(row[0]) if row else None

    def set_feed_digest(self, digest: str | None) -> None:
        self._db.execute("DELETE FROM meta WHERE key = 'feed_digest'")
        if digest:
            self._db.execute("INSERT INTO meta VALUES ('feed_digest', ?)", (digest,))
