"""The progress of wakes that have acted, and have not ended in a reply."""

import sqlite3

from cron.records.progress import Progress
from cron.records.run import Run
from cron.store.codec import decoder, encode

_decode = decoder(Progress)


class ProgressRows:
    """Every run for a job's findings shares one row, and so do those for one follow-up."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def get(self, run: Run) -> Progress | None:
        query = "SELECT record FROM progress WHERE job_id = ? AND follow_up = ?"
        row = self._db.execute(query, _key(run)).fetchone()
        return _decode(row[0]) if row else None

    def save(self, run: Run, progress: Progress) -> None:
        query = "INSERT OR REPLACE INTO progress VALUES (?, ?, ?)"
        self._db.execute(query, (*_key(run), encode(progress)))

    def remove(self, run: Run) -> None:
        self._db.execute("DELETE FROM progress WHERE job_id = ? AND follow_up = ?", _key(run))


def _key(run: Run) -> tuple[str, int]:
    return run.job_id, run.follow_up or 0
