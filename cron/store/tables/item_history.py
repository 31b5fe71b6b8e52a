"""How each job's items changed: the latest changes as rows, and a count of every kind by day."""

import sqlite3
from bisect import bisect
from collections import Counter
from collections.abc import Iterable, Sequence

from msgspec import Struct

from cron.records.item import OTHER_FIELDS, ChangeCount, ItemChange
from cron.store.codec import decoder, encode
from cron.store.tables.samples import Samples
from cron.support.units import DAY

# Of news, and again of hidden changes, so that noise never pushes news out.
MAX_CHANGES = 10_000
MAX_DAYS = 30
_MAX_KINDS = 200
_LEAST_KEPT = 100
_MINE = "job_id = ? AND is_hidden = ?"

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
        self._db, self._samples = db, Samples(db, "item_changes")

    def add(
        self,
        job_id: str,
        run_id: str,
        at: float,
        changes: Sequence[ItemChange],
        counts: Sequence[ChangeCount],
    ) -> None:
        """`changes` are a sample of those that `counts` counts."""
        self._count(job_id, at, counts)
        unsampled: Counter[str] = Counter()
        for each in counts:
            unsampled[each.field] += each.count
        unsampled -= Counter(name for change in changes for name in change.topics)
        self._note_thinned(job_id, ((name, at) for name in unsampled))
        query = "SELECT field, sum(count) FROM item_counts WHERE job_id = ? GROUP BY 1"
        totals = dict(self._db.execute(query, (job_id,)).fetchall())

        def topic(change: ItemChange) -> str:
            counted = (name for name in change.topics if name in totals)
            return min(counted, key=totals.__getitem__, default=OTHER_FIELDS)

        for is_hidden in {bool(change.hidden) for change in changes}:
            whose = (job_id, is_hidden)
            query = f"SELECT coalesce(max(serial), 0) FROM item_changes WHERE {_MINE}"
            last = self._db.execute(query, whose).fetchone()[0]
            # In reverse, so that a list of the newest first has each run's in their own order.
            alike = [change for change in reversed(changes) if bool(change.hidden) == is_hidden]
            records = self._samples.packed(job_id, list(map(encode, alike)))
            self._db.executemany(
                "INSERT INTO item_changes VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                (
                    (*whose, serial, change.number, run_id, at, record, topic(change))
                    for serial, (change, record) in enumerate(
                        zip(alike, records, strict=True), last + 1
                    )
                ),
            )
            # Thinning reads every row, so it waits until a hundredth more have come.
            newest, step = last + len(alike), MAX_CHANGES // 100
            if newest > MAX_CHANGES and newest // step > last // step:
                self._thin(job_id, is_hidden)

    def _thin(self, job_id: str, is_hidden: bool) -> None:
        """The oldest rows of the fullest topics go, so that noise pushes out only itself."""
        whose, unpack = (job_id, is_hidden), self._samples.unpacker(job_id)
        query = f"SELECT topic, count(*) FROM item_changes WHERE {_MINE} GROUP BY 1"
        sizes = dict(self._db.execute(query, whose).fetchall())

        def kept_at(level: int) -> int:
            return sum(min(size, level) for size in sizes.values())

        level = max(bisect(range(MAX_CHANGES + 1), MAX_CHANGES, key=kept_at) - 1, _LEAST_KEPT)
        excess = [(topic, size - level) for topic, size in sizes.items() if size > level]
        # With very many small topics, the oldest of any go.
        for topic, count in [*excess, (None, max(kept_at(level) - MAX_CHANGES, 0))]:
            gone = self._db.execute(
                "DELETE FROM item_changes WHERE rowid IN (SELECT rowid FROM item_changes"
                f" WHERE {_MINE} AND topic = coalesce(?, topic) ORDER BY serial LIMIT ?)"
                " RETURNING at, record",
                (*whose, topic, count),
            ).fetchall()
            lost = {
                name: at
                for at, record in sorted(gone, key=lambda row: row[0])
                for name in _decode(unpack(record)).topics
            }
            self._note_thinned(job_id, lost.items())

    def _note_thinned(self, job_id: str, fields: Iterable[tuple[str, float]]) -> None:
        if self._db.executemany(
            "INSERT INTO item_thinning VALUES (?, ?, ?)"
            " ON CONFLICT DO UPDATE SET until = max(until, excluded.until)",
            [(job_id, *each) for each in fields],
        ).rowcount:
            self._db.execute(
                "DELETE FROM item_thinning WHERE job_id = ?1 AND field IN (SELECT field FROM"
                " item_thinning WHERE job_id = ?1 ORDER BY until DESC LIMIT -1 OFFSET ?2)",
                (job_id, _MAX_KINDS),
            )

    def thinned(self, job_id: str) -> dict[str, float]:
        """For each topic that has lost changes, the time of the last that it lost."""
        query = "SELECT field, until FROM item_thinning WHERE job_id = ?"
        return dict(self._db.execute(query, (job_id,)).fetchall())

    def _count(self, job_id: str, at: float, counts: Iterable[ChangeCount]) -> None:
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
        self,
        job_id: str,
        wanted: ChangeFilter,
        offset: int = 0,
        limit: int = -1,
        *,
        noise_last: bool = False,
    ) -> tuple[list[PastChange], int]:
        """The newest first, and how many match. With `noise_last`, news and rare topics lead."""
        noise = (
            "is_hidden, is_hidden * count(*) OVER (PARTITION BY is_hidden, topic), " * noise_last
        )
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
            f" ORDER BY {noise}at DESC, is_hidden, serial DESC LIMIT ? OFFSET ?",
            (*values, limit, offset),
        )
        unpack = self._samples.unpacker(job_id)
        changes = [PastChange(run_id, at, _decode(unpack(record))) for run_id, at, record in rows]
        count = f"SELECT count(*) FROM item_changes WHERE {where}"
        return changes, self._db.execute(count, values).fetchone()[0]
