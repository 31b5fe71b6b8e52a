"""The chat door's tables: buttons, the ids of messages that were sent, and the inbox."""

import sqlite3

from msgspec.structs import replace

from cron.records.chat import Button, Received
from cron.store.codec import decoder, encode

# The newest rows that each table keeps. An older button is stale, as an expired one is.
KEPT_BUTTONS = 50_000
KEPT_MESSAGES = 20_000
KEPT_UPDATES = 10_000

_button, _received = decoder(Button), decoder(Received)


class Buttons:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def add(self, button: Button) -> None:
        values = (button.token, button.menu or button.token, encode(button))
        seq = self._db.execute("INSERT INTO buttons VALUES (NULL, ?, ?, 0, ?)", values).lastrowid
        self._db.execute("DELETE FROM buttons WHERE seq <= ? - ?", (seq, KEPT_BUTTONS))

    def get(self, token: str) -> Button | None:
        query = "SELECT record, is_used FROM buttons WHERE token = ?"
        row = self._db.execute(query, (token,)).fetchone()
        return replace(_button(row[0]), is_used=bool(row[1])) if row else None

    def use(self, button: Button) -> None:
        """The rest of its menu goes with it."""
        query = "UPDATE buttons SET is_used = 1 WHERE menu = ?"
        self._db.execute(query, (button.menu or button.token,))


class SentMessages:
    """Which run each message told of, so that a reply to it can be placed."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def add(self, channel: str, message_id: str, run_id: str) -> None:
        query = "INSERT OR REPLACE INTO sent_messages VALUES (NULL, ?, ?, ?)"
        seq = self._db.execute(query, (channel, message_id, run_id)).lastrowid
        self._db.execute("DELETE FROM sent_messages WHERE seq <= ? - ?", (seq, KEPT_MESSAGES))

    def run_id(self, channel: str, message_id: str | None) -> str | None:
        query = "SELECT run_id FROM sent_messages WHERE channel = ? AND message_id = ?"
        row = self._db.execute(query, (channel, message_id)).fetchone()
        return row[0] if row else None


class Inbox:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def has(self, channel: str, key: str) -> bool:
        query = "SELECT 1 FROM inbox WHERE channel = ? AND key = ?"
        return self._db.execute(query, (channel, key)).fetchone() is not None

    def add(self, item: Received) -> None:
        values = (item.channel, item.update.key, item.at, item.state, encode(item))
        query = "INSERT INTO inbox VALUES (NULL, ?, ?, ?, ?, 0, ?)"
        newest = self._db.execute(query, values).lastrowid
        query = "DELETE FROM inbox WHERE id <= ? - ? AND state = 'answered'"
        self._db.execute(query, (newest, KEPT_UPDATES))

    def save(self, item: Received) -> None:
        query = "UPDATE inbox SET state = ?, record = ? WHERE id = ?"
        self._db.execute(query, (item.state, encode(item), item.id))

    def unanswered(self) -> list[Received]:
        """Oldest first."""
        query = "SELECT id, record FROM inbox WHERE state != 'answered' ORDER BY id"
        return [replace(_received(record), id=number) for number, record in self._db.execute(query)]

    def count_since(self, channel: str, since: float, until: float, *, costly: bool = False) -> int:
        query = "SELECT count(*) FROM inbox WHERE channel = ? AND at > ? AND at <= ?"
        values = (channel, since, until, costly)
        return int(self._db.execute(f"{query} AND is_costly >= ?", values).fetchone()[0])

    def mark_costly(self, item: Received) -> None:
        self._db.execute("UPDATE inbox SET is_costly = 1 WHERE id = ?", (item.id,))
