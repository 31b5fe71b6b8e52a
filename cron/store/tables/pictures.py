"""The newest pictures of each job's findings."""

import sqlite3

from msgspec.structs import replace

from cron.records.picture import Pictures

KEPT = 60


class PictureRows:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def add(self, job_id: str, pictures: Pictures) -> None:
        if not (rows := [(job_id, each.digest, each.jpeg) for each in pictures if each.jpeg]):
            return
        self._db.executemany("INSERT OR REPLACE INTO pictures VALUES (NULL, ?, ?, ?)", rows)
        self._db.execute(
            "DELETE FROM pictures WHERE seq IN"
            " (SELECT seq FROM pictures WHERE job_id = ? ORDER BY seq DESC LIMIT -1 OFFSET ?)",
            (job_id, KEPT),
        )

    def jpeg(self, job_id: str, digest: str) -> bytes:
        query = "SELECT jpeg FROM pictures WHERE job_id = ? AND digest = ?"
        row = self._db.execute(query, (job_id, digest)).fetchone()
        return bytes(row[0]) if row else b""

    def with_bytes(self, job_id: str, pictures: Pictures) -> Pictures:
        """Less any that is no longer kept."""
        whole = (replace(p, jpeg=p.jpeg or self.jpeg(job_id, p.digest)) for p in pictures)
        return tuple(each for each in whole if each.jpeg)
