"""The versions of a text watch: its first look, and each one that it reported."""

import sqlite3

from msgspec import Struct

from cron.store.changes import Changes
from cron.store.tables.differences import WHOLE_EVERY, Differences

# A text that goes back and forth adds versions, but no differences.
MAX_VERSIONS = 10_000

_LOOK = "SELECT number, at, digest, content_type FROM observations WHERE job_id = ? ORDER BY number"


class Version(Struct, frozen=True):
    """`run_id` is None for a first look that was made before versions were kept."""

    number: int
    at: float
    run_id: str | None
    digest: str
    content_type: str | None


class Versions:
    def __init__(self, db: sqlite3.Connection, changes: Changes) -> None:
        self._db, self._differences = db, Differences(db, changes)

    def newest(self, job_id: str, limit: int, before: int | None = None) -> list[Version]:
        where = "number < coalesce(?, number + 1) ORDER BY number DESC LIMIT ?"
        return self._select(job_id, where, before, limit)

    def get(self, job_id: str, number: int) -> Version | None:
        return next(iter(self._select(job_id, "number = ?", number)), None)

    def of_run(self, job_id: str, run_id: str) -> Version | None:
        return next(iter(self._select(job_id, "run_id = ?", run_id)), None)

    def keep(self, job_id: str, run_id: str, *, is_reported: bool) -> None:
        """Makes the newest look a version if it was reported, or is the first at its source."""
        if not (look := self._db.execute(f"{_LOOK} DESC LIMIT 1", (job_id,)).fetchone()):
            return
        last = next(iter(self.newest(job_id, 1)), None)
        if not last and look[0] > 1:
            oldest = self._db.execute(f"{_LOOK} LIMIT 1", (job_id,)).fetchone()
            last = self._add(job_id, None, Version(1, oldest[1], None, *oldest[2:]))
        if (is_reported or look[0] == 1) and not (last and last.digest == look[2]):
            self._add(
                job_id, last, Version(last.number + 1 if last else 1, look[1], run_id, *look[2:])
            )

    def _add(self, job_id: str, last: Version | None, new: Version) -> Version:
        values = (job_id, new.number, new.at, new.run_id, new.digest, new.content_type)
        self._db.execute("INSERT INTO versions VALUES (?, ?, ?, ?, ?, ?)", values)
        query = "DELETE FROM versions WHERE job_id = ? AND number BETWEEN 2 AND ?"
        self._db.execute(query, (job_id, new.number - MAX_VERSIONS))
        if last:
            self._differences.want(job_id, last.digest, new.digest, version=last.number)
        if new.number % WHOLE_EVERY == 1:
            self._differences.want(job_id, "", new.digest, version=new.number)
        self._differences.mark_untidy(job_id)
        return new

    def _select(self, job_id: str, where: str, *values: object) -> list[Version]:
        query = "SELECT number, at, run_id, digest, content_type FROM versions WHERE job_id = ? AND"
        return [Version(*row) for row in self._db.execute(f"{query} {where}", (job_id, *values))]
