"""One row for each request to a model. They last as long as their run does."""

import sqlite3

from cron.records.call import Call
from cron.store.codec import decoder, encode

_decode = decoder(Call)


class Calls:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def save(self, run_id: str, call: Call) -> None:
        values = (run_id, call.number, call.role, encode(call))
        self._db.execute("INSERT OR REPLACE INTO calls VALUES (?, ?, ?, ?)", values)

    def of_run(self, run_id: str) -> list[Call]:
        query = "SELECT record FROM calls WHERE run_id = ? ORDER BY number"
        return [_decode(record) for (record,) in self._db.execute(query, (run_id,))]
