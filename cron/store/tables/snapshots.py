"""Monitors' raw bytes, and the history of when each was seen.

A tick only stores its body whole, and notes which differences are wanted. `tidy.py` makes them.
"""

import sqlite3
import zlib
from collections.abc import Collection

from cron.records.memory import MAX_OBSERVATIONS, Observation, Snapshot
from cron.store.changes import Changes
from cron.store.codec import encode
from cron.store.tables.differences import Differences
from cron.support.memory.archive import Archive, key_of


class Snapshots:
    def __init__(self, db: sqlite3.Connection, changes: Changes) -> None:
        self._db, self._differences = db, Differences(db, changes)

    def deflated(self, job_id: str, digest: str) -> bytes | None:
        """Quick for one that is in use. To read many, use `archive`."""
        query = "SELECT CAST(deflated AS BLOB), crc FROM snapshots WHERE job_id = ? AND digest"
        row = self._db.execute(
            f"{query} BETWEEN ? AND ?", (job_id, digest, digest and f"{digest}~")
        ).fetchone()
        return row[0] if row and _is_sound(*row) else self.archive(job_id).get(digest)

    def archive(self, job_id: str) -> Archive:
        """Every body that can still be read, without inflating any."""
        ways: dict[str, dict[str, bytes]] = {}
        for target, base, data, crc in self._db.execute(
            "SELECT target, base, CAST(data AS BLOB), crc FROM differences"
            " WHERE job_id = ?1 AND data IS NOT NULL UNION ALL"
            " SELECT digest, '', CAST(deflated AS BLOB), crc FROM snapshots WHERE job_id = ?1",
            (job_id,),
        ):
            if _is_sound(data, crc):
                ways.setdefault(key_of(target), {})[base] = data
        return Archive(ways)

    def observe(
        self, job_id: str, seen: Observation, deflated: bytes | None, in_use: Collection[str]
    ) -> None:
        """`deflated` is None for bytes that are already stored. Those `in_use` are never pruned."""
        query = "SELECT number, digest FROM observations WHERE job_id = ? ORDER BY number DESC"
        last, before = self._db.execute(f"{query} LIMIT 1", (job_id,)).fetchone() or (0, "")
        digest = seen.snapshot.digest
        values = (job_id, last + 1, seen.at, digest, seen.snapshot.content_type)
        self._db.execute("INSERT INTO observations VALUES (?, ?, ?, ?, ?)", values)
        if last >= MAX_OBSERVATIONS:
            query = "DELETE FROM observations WHERE job_id = ? AND number <= ?"
            self._db.execute(query, (job_id, last + 1 - MAX_OBSERVATIONS))
        if deflated is not None:
            body = (job_id, digest, len(deflated), deflated, zlib.crc32(deflated))
            self._db.execute("INSERT OR REPLACE INTO snapshots VALUES (?, ?, ?, ?, ?)", body)
        if digest != before:
            self._differences.want(job_id, before, digest, look=last or 1)
            self._differences.mark_untidy(job_id, encode(sorted({*in_use, digest})))

    def history(self, job_id: str) -> list[Observation]:
        query = "SELECT at, digest, content_type FROM observations WHERE job_id = ? ORDER BY number"
        rows = self._db.execute(query, (job_id,))
        return [Observation(at, Snapshot(digest, kind)) for at, digest, kind in rows]

    def clear(self, job_id: str) -> None:
        """A text watch's versions stay."""
        self._db.execute("DELETE FROM observations WHERE job_id = ?", (job_id,))
        self._differences.forget_looks(job_id)


def _is_sound(data: bytes, crc: int | None) -> bool:
    if crc is not None:
        return zlib.crc32(data) == crc
    try:  # An older format stored it, whole.
        zlib.decompress(data)
    except zlib.error:
        return False
    return True
