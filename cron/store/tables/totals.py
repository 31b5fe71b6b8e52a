"""Daily sums: the receipt, and what budgets count."""

import operator
import sqlite3
from typing import Literal

from msgspec import Struct
from msgspec.structs import astuple

from cron.records.call import Role, Share

ALL_JOBS = ""


class Tally(Struct, frozen=True):
    """`gated_ticks` were spared a model call; `unpriced_ticks` are those with no known saving."""

    ticks: int = 0
    wakes: int = 0
    model_calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float = 0.0
    unpriced_wakes: int = 0
    gated_ticks: int = 0
    saved_usd: float = 0.0
    unpriced_ticks: int = 0

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(*map(operator.add, astuple(self), astuple(other)))


_COLUMNS = Tally.__struct_fields__
_VALUES = ", ".join(f"?{number}" for number in range(2, len(_COLUMNS) + 4))
_ADD = (
    f"INSERT INTO totals VALUES (?1, {_VALUES}), ('{ALL_JOBS}', {_VALUES})"
    " ON CONFLICT DO UPDATE SET "
    + ", ".join(f"{name} = {name} + excluded.{name}" for name in _COLUMNS)
)
_ADD_SHARE = (
    "INSERT INTO role_totals VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET "
    + (", ".join(f"{name} = {name} + excluded.{name}" for name in Share.__struct_fields__))
)
_SHARE_SUMS = ", ".join(f"sum({name})" for name in Share.__struct_fields__)
_SUMS = ", ".join(f"sum({name})" for name in _COLUMNS)


class Totals:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def add(self, job_id: str, day: str, outcome: str, tally: Tally) -> None:
        self._db.execute(_ADD, (job_id, day, outcome, *astuple(tally)))

    def add_share(self, job_id: str, day: str, role: Role, share: Share) -> None:
        """Says how much of what `add` was given went to a role other than the wake."""
        rows = [(whose, day, role, *astuple(share)) for whose in {job_id, ALL_JOBS}]
        self._db.executemany(_ADD_SHARE, rows)

    def shares(self, job_id: str | None, since_day: str) -> dict[str, dict[str, Share]]:
        """By job and then by role, for the same jobs as `by`."""
        where = "day >= :day" if job_id is None else "job_id = :job AND day >= :day"
        query = f"SELECT job_id, role, {_SHARE_SUMS} FROM role_totals WHERE {where} GROUP BY 1, 2"
        found: dict[str, dict[str, Share]] = {}
        for whose, role, *sums in self._db.execute(query, {"job": job_id, "day": since_day}):
            found.setdefault(whose, {})[role] = Share(*sums)
        return found

    def by(
        self, column: Literal["job_id", "day", "outcome"], job_id: str | None, since_day: str = ""
    ) -> dict[str, Tally]:
        """Sums for one job, for ALL_JOBS, or (None) for every job and ALL_JOBS beside them."""
        where = "day >= :day" if job_id is None else "job_id = :job AND day >= :day"
        query = f"SELECT {column}, {_SUMS} FROM totals WHERE {where} GROUP BY {column}"
        rows = self._db.execute(query, {"job": job_id, "day": since_day})
        return {key: Tally(*sums) for key, *sums in rows}


class Spending:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def add(self, job_id: str, day: str, calls: int, usd: float) -> None:
        self._db.execute(
            f"INSERT INTO spending VALUES (?1, ?2, ?3, ?4), ('{ALL_JOBS}', ?2, ?3, ?4)"
            " ON CONFLICT DO UPDATE SET calls = calls + ?3, usd = usd + ?4",
            (job_id, day, calls, usd),
        )

    def within(self, job_id: str, period: str) -> tuple[int, float]:
        """Calls and dollars in a day (`2027-01-08`) or a month (`2027-01`)."""
        calls, usd = self._db.execute(
            "SELECT total(calls), total(usd) FROM spending"
            " WHERE job_id = ? AND day BETWEEN ? AND ?",
            (job_id, period, period + "~"),
        ).fetchone()
        return int(calls), usd
