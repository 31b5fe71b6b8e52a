"""Small records that are seldom read, each compressed against a sample of its job's first ones."""

import sqlite3
from collections.abc import Callable, Sequence
from functools import cache

from cron.support.memory.compression import differ, patcher

_SAMPLE_BYTES = 3500


class Samples:
    """For the `record` column of one table, which holds both packed records and plain ones."""

    def __init__(self, db: sqlite3.Connection, table: str) -> None:
        self._db, self._table = db, table

    def packed(self, job_id: str, records: Sequence[str]) -> list[bytes]:
        if not records:
            return []
        if not (sample := self._sample(job_id)):
            sample = "".join(records[:50]).encode()[:_SAMPLE_BYTES]
            self._db.execute("INSERT INTO samples VALUES (?, ?, ?)", (job_id, self._table, sample))
        difference = differ(sample, _SAMPLE_BYTES)
        return [difference(record.encode()) for record in records]

    def unpacker(self, job_id: str) -> Callable[[str | bytes], str]:
        patch = cache(lambda: patcher(self._sample(job_id)))
        return lambda stored: stored if isinstance(stored, str) else patch()(stored).decode()

    def _sample(self, job_id: str) -> bytes:
        query = "SELECT data FROM samples WHERE job_id = ? AND name = ?"
        row = self._db.execute(query, (job_id, self._table)).fetchone()
        return bytes(row[0]) if row else b""
