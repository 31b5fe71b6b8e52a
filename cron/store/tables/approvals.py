"""Approvals, each with its paused wake for as long as that can be carried on."""

import sqlite3

from msgspec.structs import replace

from cron.records.approval import Approval, PausedWake
from cron.store.codec import decoder, encode

KEPT_PER_JOB = 50

_decode, _decode_wake = decoder(Approval), decoder(PausedWake)


class Approvals:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def add(self, approval: Approval, wake: PausedWake) -> Approval:
        (number,) = self._db.execute(
            "INSERT INTO approvals VALUES (NULL, ?, ?, ?, ?) RETURNING id",
            (approval.job_id, approval.state, encode(approval), encode(wake)),
        ).fetchone()
        self._db.execute(
            "DELETE FROM approvals WHERE id IN (SELECT id FROM approvals WHERE job_id = ?"
            " AND wake IS NULL ORDER BY id DESC LIMIT -1 OFFSET ?)",
            (approval.job_id, KEPT_PER_JOB),
        )
        return replace(approval, id=number)

    def save(self, approval: Approval) -> None:
        query = "UPDATE approvals SET state = ?, record = ? WHERE id = ?"
        self._db.execute(query, (approval.state, encode(approval), approval.id))

    def get(self, approval_id: int | None) -> Approval | None:
        return next(iter(self._select("id = ?", approval_id)), None)

    def newest(self, job_id: str | None, limit: int, *, answered_too: bool) -> list[Approval]:
        tests = ["job_id = ?2"] * bool(job_id) + ["state = 'pending'"] * (not answered_too)
        where = f"{' AND '.join(tests) or 1} ORDER BY id DESC LIMIT ?1"
        return self._select(where, limit, *filter(None, [job_id]))

    def wake(self, approval_id: int) -> PausedWake | None:
        row = self._db.execute("SELECT wake FROM approvals WHERE id = ?", (approval_id,)).fetchone()
        return _decode_wake(row[0]) if row and row[0] else None

    def set_wake(self, approval_id: int, wake: PausedWake | None) -> None:
        query = "UPDATE approvals SET wake = ? WHERE id = ?"
        self._db.execute(query, (wake and encode(wake), approval_id))

    def _select(self, where: str, *values: object) -> list[Approval]:
        rows = self._db.execute(f"SELECT id, record FROM approvals WHERE {where}", values)
        return [replace(_decode(record), id=number) for number, record in rows]
