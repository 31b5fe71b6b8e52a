"""The outages table. An outage's members are the incidents that name it."""

import sqlite3

from msgspec.structs import replace

from cron.records.incident import Outage
from cron.store.codec import decoder, encode

_decode = decoder(Outage)


class Outages:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def get(self, outage_id: int) -> Outage | None:
        return next(iter(self._select("id = ?", outage_id)), None)

    def with_cause(self, cause: str) -> list[Outage]:
        """Newest first."""
        return self._select("cause = ? ORDER BY id DESC", cause)

    def waiting(self) -> list[Outage]:
        return self._select("is_waiting")

    def save(self, outage: Outage) -> Outage:
        values = (outage.id or None, outage.cause, outage.is_waiting, encode(outage))
        saved = self._db.execute("INSERT OR REPLACE INTO outages VALUES (?, ?, ?, ?)", values)
        return replace(outage, id=saved.lastrowid or 0)

    def forget_ended(self, *, repaired_since: float) -> None:
        """A repair leaves no incident open, and the next one must still find its outage."""
        self._db.execute(
            "DELETE FROM outages WHERE NOT is_waiting AND NOT EXISTS (SELECT 1 FROM incidents"
            " WHERE outage = outages.id AND (is_open OR json_extract(record, '$.stage') = 'repair'"
            " AND json_extract(record, '$.closed_at') >= ?))",
            (repaired_since,),
        )

    def has_other_job(self, outage_id: int, job_id: str) -> bool:
        query = "SELECT 1 FROM incidents WHERE outage = ? AND job_id != ? LIMIT 1"
        return self._db.execute(query, (outage_id, job_id)).fetchone() is not None

    def has_untried(self, outage_id: int, since: float) -> bool:
        """Whether a member has neither recovered, nor failed again since then."""
        query = (
            "SELECT 1 FROM incidents WHERE outage = ? AND is_open = 1"
            " AND json_extract(record, '$.last_at') < ? LIMIT 1"
        )
        return self._db.execute(query, (outage_id, since)).fetchone() is not None

    def _select(self, where: str, *values: object) -> list[Outage]:
        rows = self._db.execute(f"SELECT id, record FROM outages WHERE {where}", values)
        return [replace(_decode(record), id=number) for number, record in rows]
