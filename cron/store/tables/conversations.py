"""The conversations behind recent reports, and the replies that wait to carry them on."""

import sqlite3

from msgspec.structs import replace

from cron.records.approval import FollowUp
from cron.records.conversation import SavedConversation
from cron.store.codec import decoder, encode, pack, unpack

KEPT_PER_JOB = 20
KEPT_IN_ALL = 1000

_conversation, _follow_up = decoder(SavedConversation), decoder(FollowUp)


class Conversations:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def get(self, run_id: str) -> SavedConversation | None:
        query = "SELECT record FROM conversations WHERE run_id = ?"
        row = self._db.execute(query, (run_id,)).fetchone()
        return _conversation(unpack(row[0])) if row else None

    def save(self, run_id: str, job_id: str, conversation: SavedConversation) -> None:
        """Those that were last added to longest ago make room."""
        self._db.execute(
            "INSERT OR REPLACE INTO conversations SELECT NULL, id, job_id, ? FROM runs"
            " WHERE id = ?",
            (pack(conversation), run_id),
        )
        self._db.execute(
            "DELETE FROM conversations WHERE seq <= (SELECT max(seq) FROM conversations) - ?"
            " OR seq IN (SELECT seq FROM conversations WHERE job_id = ?"
            " ORDER BY seq DESC LIMIT -1 OFFSET ?)",
            (KEPT_IN_ALL, job_id, KEPT_PER_JOB),
        )


class FollowUps:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def of_job(self, job_id: str) -> list[FollowUp]:
        """Oldest first."""
        return self._select("job_id = ? ORDER BY id", job_id)

    def get(self, follow_up_id: int | None) -> FollowUp | None:
        return next(iter(self._select("id = ?", follow_up_id)), None)

    def save(self, follow_up: FollowUp) -> None:
        values = (follow_up.id or None, follow_up.job_id, encode(follow_up))
        self._db.execute("INSERT OR REPLACE INTO follow_ups VALUES (?, ?, ?)", values)

    def remove(self, follow_up_id: int) -> None:
        self._db.execute("DELETE FROM follow_ups WHERE id = ?", (follow_up_id,))

    def _select(self, where: str, *values: object) -> list[FollowUp]:
        rows = self._db.execute(f"SELECT id, record FROM follow_ups WHERE {where}", values)
        return [replace(_follow_up(record), id=number) for number, record in rows]
