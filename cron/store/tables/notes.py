"""Each job's notepad."""

import sqlite3

from cron.support.errors import Refusal
from cron.support.units import KIB

MAX_KEY = 200
MAX_VALUE = 16 * KIB
MAX_NOTEPAD = 64 * KIB


class Notes:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def all(self, job_id: str) -> dict[str, str]:
        query = "SELECT key, value FROM notes WHERE job_id = ? ORDER BY key"
        return dict(self._db.execute(query, (job_id,)).fetchall())

    def set(self, job_id: str, key: str, value: str) -> None:
        if not key.strip() or len(key) > MAX_KEY or not key.isprintable():
            raise Refusal(f"A note's key is one line of 1 to {MAX_KEY} characters.")
        if (size := len(value.encode())) > MAX_VALUE:
            raise Refusal(f"The note is {size:,} bytes, and the limit is 16 KB. Shorten it.")
        notes = self.all(job_id) | {key: value}
        if sum(len(f"{name}{text}".encode()) for name, text in notes.items()) > MAX_NOTEPAD:
            raise Refusal("The notepad would pass its limit of 64 KB. Delete a note first.")
        self._db.execute("INSERT OR REPLACE INTO notes VALUES (?, ?, ?)", (job_id, key, value))

    def delete(self, job_id: str, key: str) -> bool:
        query = "DELETE FROM notes WHERE job_id = ? AND key = ?"
        return bool(self._db.execute(query, (job_id, key)).rowcount)
