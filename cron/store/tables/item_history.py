"""How each job's items changed: the latest changes as rows, and a count of every kind by day."""

import sqlite3
from collections.abc import Iterable, Sequence

from msgspec import Struct

from cron.records.item import ChangeCount, ItemChange
from cron.store.codec import decoder, encode
from cron.support.units import DAY

# Of news, and again of hidden changes, so that noise never pushes news out.
MAX_CHANGES = 10_000
MAX_DAYS = 30
_MAX_KINDS = 200

_decode = decoder(ItemChange)


class PastChange(Struct, frozen=True):
    run_id: str
    at: float
    change: ItemChange


class ChangeFilter(Struct, frozen=True):
    """None leaves a part open."""

    number: int | None = None
    run_id: str | None = None
    is_hidden: bool | None = None
    since: float | None = None


class ItemHistory:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def add(self, job_id: str, run_id: str, at: float, changes: Sequence[ItemChange]) -> None:
        for is_hidden in {bool(change.hidden) for change in changes}:
            mine, whose = "job_id = ? AND is_hidden = ?", (job_id, is_hidden)
            query = f"SELECT coalesce(max(serial), 0) FROM item_changes WHERE {mine}"
            last = self._db.execute(query, whose).fetchone()[0]
            # In reverse, so that a list of the newest first has each run's in their own order.
            alike = [change for change in reversed(changes) if bool(change.hidden) == is_hidden]
            self._db.executemany(
                "INSERT INTO item_changes VALUES (?, ?, ?, ?, ?, ?, ?)",
                (
                    (*whose, serial, change.number, run_id, at, encode(change))
                    for serial, change in enumerate(alike, last + 1)
                ),
            )
            query = f"DELETE FROM item_changes WHERE {mine} AND serial <= ?"
            self._db.execute(query, (*whose, last + len(alike) - MAX_CHANGES))

    def count(self, job_id: str, at: float, counts: Iterable[ChangeCount]) -> None:
        day = int(at // DAY)
        self._db.executemany(
            "INSERT INTO item_counts VALUES (?, ?, ?, ?, ?, ?)"
            " ON CONFLICT DO UPDATE SET count = count + excluded.count",
            (
                (job_id, day, each.kind, each.field, each.hidden or "", each.count)
                for each in counts
            ),
        )
        query = "DELETE FROM item_counts WHERE job_id = ? AND day <= ?"
        self._db.execute(query, (job_id, day - MAX_DAYS))

    def counts(self, job_id: str, since: float) -> list[ChangeCount]:
        """From the start of that day in UTC. The commonest first."""
        rows = self._db.execute(
            "SELECT kind, field, nullif(hidden, ''), sum(count) FROM item_counts"
            " WHERE job_id = ? AND day >= ? GROUP BY 1, 2, 3 ORDER BY field != '', 4 DESC LIMIT ?",
            (job_id, int(since // DAY), _MAX_KINDS),
        )
        return sorted((ChangeCount(*row) for row in rows), key=lambda each: -each.count)

    def page(
        self, job_id: str, wanted: ChangeFilter, offset: int = 0, limit: int = -1
    ) -> tuple[list[PastChange], int]:
        """The newest first, and how many match."""
        tests = {
            "job_id = ?": job_id,
            "number = ?": wanted.number,
            "run_id = ?": wanted.run_id,
            "is_hidden = ?": wanted.is_hidden,
            "at >= ?": wanted.since,
        }
        where = " AND ".join(test for test, value in tests.items() if value is not None)
        values = [value for value in tests.values() if value is not None]
        rows = self._db.execute(
            f"SELECT run_id, at, record FROM item_changes WHERE {where}"
            " ORDER BY at DESC, is_hidden, serial DESC LIMIT ? OFFSET ?",
            (*values, limit, offset),
        )
        changes = [PastChange(run_id, at, _decode(record)) for run_id, at, record in rows]
        count = f"SELECT count(*) FROM item_changes WHERE {where}"
        return changes, self._db.execute(count, values).fetchone()[0]
