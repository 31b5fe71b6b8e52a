"""The judge's verdicts: each job keeps those that it has met most recently."""

import sqlite3
from collections.abc import Iterable

from cron.records.judgement import KEPT_JUDGEMENTS, Judgement
from cron.store.codec import decoder, encode

_decode = decoder(Judgement)


class Judgements:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def find(self, job_id: str, keys: Iterable[str]) -> dict[str, Judgement]:
        query = "SELECT record FROM judgements WHERE job_id = ? AND key = ?"
        rows = ((key, self._db.execute(query, (job_id, key)).fetchone()) for key in keys)
        return {key: _decode(row[0]) for key, row in rows if row}

    def newest(self, job_id: str, limit: int, *, passed_too: bool) -> list[Judgement]:
        query = "SELECT record FROM judgements WHERE job_id = ? AND passed <= ? ORDER BY seq DESC"
        rows = self._db.execute(f"{query} LIMIT ?", (job_id, passed_too, limit))
        return [_decode(record) for (record,) in rows]

    def passed(self, job_id: str, limit: int) -> list[Judgement]:
        query = (
            "SELECT record FROM judgements WHERE job_id = ? AND passed ORDER BY seq DESC LIMIT ?"
        )
        return [_decode(record) for (record,) in self._db.execute(query, (job_id, limit))]

    def save(self, job_id: str, judgements: Iterable[Judgement]) -> None:
        rows = [(job_id, each.key, each.passed, encode(each)) for each in judgements]
        self._db.executemany("INSERT OR REPLACE INTO judgements VALUES (NULL, ?, ?, ?, ?)", rows)

    def prune(self, job_id: str) -> None:
        self._db.execute(
            "DELETE FROM judgements WHERE seq IN"
            " (SELECT seq FROM judgements WHERE job_id = ? ORDER BY seq DESC LIMIT -1 OFFSET ?)",
            (job_id, KEPT_JUDGEMENTS),
        )
