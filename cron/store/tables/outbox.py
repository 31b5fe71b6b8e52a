"""The outbox: one entry per channel and part, kept until it is sent."""

import sqlite3
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from cron.records.run import MailKind
from cron.store.changes import Changes
from cron.store.codec import decoder, encode

MailState = Literal["pending", "sent", "failed", "dropped"]

MAX_FAILED = 50_000


class Entry(Struct, frozen=True, omit_defaults=True):
    """`key` is the id that receivers see. It is the same on every attempt."""

    key: str
    channel: str
    kind: MailKind
    job_id: str
    job_name: str
    run_id: str | None
    text: str
    queued_at: float
    id: int = 0
    part: int = 1
    parts: int = 1
    state: MailState = "pending"
    attempts: int = 0
    tried_at: float = 0.0
    next_at: float = 0.0
    error: str | None = None
    # It tells of another entry's failure, so its own failure is not told in turn.
    is_bounce: bool = False
    # Seconds that count towards giving up: those in which a gateway was trying.
    trying_for: float = 0.0
    # Of its attempts, those that were made out of turn, and so lengthen no delay.
    extra_attempts: int = 0
    # Later mail got through while this did not, so it no longer holds up its channel.
    is_aside: bool = False
    # The service asked for a wait, which holds for the whole channel.
    is_throttled: bool = False
    # The chat's own id for the message that this one answers.
    reply_to: str | None = None
    # The label and token of each. A report, an alert or an approval gets its own as it is sent.
    buttons: tuple[tuple[str, str], ...] = ()
    # The chat's own id for it, once it is sent.
    message_id: str | None = None
    # When its owner last asked for a retry, which starts its three days anew.
    retried_at: float | None = None


_decode = decoder(Entry)
# A record leaves out the fields that have their defaults.
_IN_LINE = "state = 'pending' AND channel = ? AND NOT instr(record, '\"is_aside\":')"
_LATER_SEARCHED = 20


class Outbox:
    def __init__(self, db: sqlite3.Connection, changes: Changes) -> None:
        self._db, self._changes = db, changes

    def add(self, entry: Entry) -> None:
        self._db.execute(
            "INSERT INTO outbox VALUES (NULL, ?, ?, ?, 'pending', ?)",
            (entry.channel, entry.job_id, entry.run_id, encode(entry)),
        )
        self._changes.has_mail = True

    def save(self, entry: Entry) -> None:
        """Of an entry that is done with, only its run's view of it is kept."""
        is_done = entry.state in ("sent", "dropped")
        record = encode(replace(entry, text="") if is_done else entry)
        query = "UPDATE outbox SET state = ?, record = ? WHERE id = ?"
        self._db.execute(query, (entry.state, record, entry.id))
        if is_done:
            self._db.execute(
                "DELETE FROM outbox WHERE id = ?"
                " AND NOT EXISTS (SELECT 1 FROM runs WHERE runs.id = run_id)",
                (entry.id,),
            )
        elif entry.state == "failed":
            self._db.execute(
                "DELETE FROM outbox WHERE state = 'failed' AND id <= ?1 AND (SELECT count(*) FROM"
                " outbox WHERE state = 'failed') > ?2",
                (entry.id - MAX_FAILED, MAX_FAILED),
            )
        self._changes.has_mail = True

    def get(self, entry_id: int) -> Entry | None:
        return self._first("id = ?", entry_id)

    def head(self, channel: str) -> Entry | None:
        """The oldest pending entry that has not stepped aside."""
        return self._first(f"{_IN_LINE} ORDER BY id", channel)

    def behind(self, head: Entry, limit: int) -> list[Entry]:
        where = f"{_IN_LINE} AND id > ? ORDER BY id LIMIT ?"
        return self._select(where, head.channel, head.id, limit)

    def first_untried(self, head: Entry) -> Entry | None:
        where = f"{_IN_LINE} AND id > ? AND NOT instr(record, '\"attempts\":') ORDER BY id"
        return self._first(where, head.channel, head.id)

    def least_tried(self, head: Entry) -> Entry | None:
        """Of the entries behind this one."""
        return self.first_untried(head) or min(
            self.behind(head, _LATER_SEARCHED), key=lambda entry: entry.attempts, default=None
        )

    def next_aside(self, channel: str, head: Entry | None) -> Entry | None:
        """Of the pending entries older than the head, the one that is due first."""
        where = "state = 'pending' AND channel = ? AND id < ?"
        order = "ORDER BY json_extract(record, '$.next_at'), id"
        return self._first(f"{where} {order}", channel, head.id if head else 2**62)

    def waiting_channels(self) -> list[str]:
        query = "SELECT DISTINCT channel FROM outbox WHERE state = 'pending'"
        return [channel for (channel,) in self._db.execute(query)]

    def unsent_channels(self) -> list[str]:
        query = "SELECT DISTINCT channel FROM outbox WHERE state IN ('pending', 'failed')"
        return sorted(channel for (channel,) in self._db.execute(query))

    def pending(self, channel: str, limit: int, job_id: str | None = None) -> list[Entry]:
        return self._oldest("pending", channel, limit, job_id)

    def failed(self, channel: str, limit: int, job_id: str | None = None) -> list[Entry]:
        return self._oldest("failed", channel, limit, job_id)

    def count_behind(self, head: Entry) -> int:
        query = "SELECT count(*) FROM outbox WHERE state = 'pending' AND channel = ? AND id > ?"
        return int(self._db.execute(query, (head.channel, head.id)).fetchone()[0])

    def unsent(self, limit: int, job_id: str | None = None) -> list[Entry]:
        """Oldest first."""
        where = "state IN ('pending', 'failed')" + (" AND job_id = ?2" if job_id else "")
        return self._select(f"{where} ORDER BY id LIMIT ?1", limit, *filter(None, [job_id]))

    def last_stuck(self, job_id: str) -> Entry | None:
        where = "job_id = ? AND state IN ('pending', 'failed') AND instr(record, '\"error\":')"
        return next(iter(self._select(f"{where} ORDER BY id DESC LIMIT 1", job_id)), None)

    def is_known_dead(self, entry: Entry) -> bool:
        """Whether the message before this one, on its channel, failed too."""
        query = "SELECT coalesce(max(id), 0) FROM outbox WHERE state = ? AND channel = ? AND id < ?"
        failed, sent = (
            self._db.execute(query, (state, entry.channel, entry.id)).fetchone()[0]
            for state in ("failed", "sent")
        )
        return bool(failed > sent)

    def of_run(self, run_id: str) -> list[Entry]:
        return self._select("run_id = ? ORDER BY id", run_id)

    def count_unsent(self) -> dict[str, int]:
        query = "SELECT state, count(*) FROM outbox WHERE state IN ('pending', 'failed') GROUP BY 1"
        return {"pending": 0, "failed": 0} | dict(self._db.execute(query).fetchall())

    def forget_run(self, run_id: str) -> None:
        self._db.execute("DELETE FROM outbox WHERE run_id = ?", (run_id,))

    def forget_job(self, job_id: str) -> None:
        query = "DELETE FROM outbox WHERE job_id = ? AND state IN ('sent', 'dropped')"
        self._db.execute(query, (job_id,))

    def _oldest(self, state: str, channel: str, limit: int, job_id: str | None) -> list[Entry]:
        # With a job, the plus keeps SQLite off the channel's index, whose queue may be long.
        where = "job_id = ?4 AND +channel = ?2" if job_id else "channel = ?2"
        values = (state, channel, limit, *filter(None, [job_id]))
        return self._select(f"state = ?1 AND {where} ORDER BY id LIMIT ?3", *values)

    def _first(self, where: str, *values: object) -> Entry | None:
        return next(iter(self._select(f"{where} LIMIT 1", *values)), None)

    def _select(self, where: str, *values: object) -> list[Entry]:
        rows = self._db.execute(f"SELECT id, record FROM outbox WHERE {where}", values)
        return [replace(_decode(record), id=number) for number, record in rows]
