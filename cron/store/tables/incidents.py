"""The incidents table."""

import sqlite3

from msgspec.structs import replace

from cron.records.incident import Incident
from cron.store.codec import decoder, encode

KEPT_PER_JOB = 50

_decode = decoder(Incident)


class Incidents:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def get(self, incident_id: int) -> Incident | None:
        return next(iter(self._select("id = ?", incident_id)), None)

    def of_job(self, job_id: str) -> list[Incident]:
        """Newest first. The job id '' is the gateway's own."""
        return self._select("job_id IS ? ORDER BY id DESC", job_id or None)

    def of_outage(self, outage_id: int) -> list[Incident]:
        return self._select("outage = ?", outage_id)

    def newest(self, limit: int, *, closed_too: bool) -> list[Incident]:
        """Open ones first."""
        where = "is_open >= ? ORDER BY is_open DESC, id DESC LIMIT ?"
        return self._select(where, not closed_too, limit)

    def most_pressing(self, limit: int, job_id: str | None) -> list[Incident]:
        """Open ones: those that nobody has acknowledged first, then the newest."""
        where = "+is_open AND job_id = ?2" if job_id else "is_open = 1"
        order = "ORDER BY instr(record, '\"acknowledged_at\":') > 0, id DESC LIMIT ?1"
        return self._select(f"{where} {order}", limit, *filter(None, [job_id]))

    def count_open(self) -> int:
        return int(
            self._db.execute("SELECT count(*) FROM incidents WHERE is_open = 1").fetchone()[0]
        )

    def save(self, incident: Incident) -> None:
        job_id = incident.job_id or None
        values = (incident.id or None, job_id, incident.is_open, encode(incident))
        query = "INSERT OR REPLACE INTO incidents VALUES (?, ?, ?, ?, ?)"
        self._db.execute(query, (*values, incident.outage or None))
        if not incident.id:
            self._db.execute(
                "DELETE FROM incidents WHERE id IN (SELECT id FROM incidents WHERE job_id IS ?"
                " AND NOT is_open ORDER BY id DESC LIMIT -1 OFFSET ?)",
                (job_id, KEPT_PER_JOB),
            )

    def _select(self, where: str, *values: object) -> list[Incident]:
        rows = self._db.execute(f"SELECT id, record FROM incidents WHERE {where}", values)
        return [replace(_decode(record), id=number) for number, record in rows]
