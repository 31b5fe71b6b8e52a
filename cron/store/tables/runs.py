"""The ledger: one row per run, and the spans that old quiet rows fold into."""

import sqlite3
from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from cron.records.run import Detail, Outcome, Run
from cron.store.codec import decoder, encode, pack, unpack
from cron.support.text import clip

# A finished run's file has its texts whole. The ledger keeps this much of each.
_LONGEST_TEXT = 256_000
_SMALL_RUN = 4096

# An answer to a reply is no report, and neither it nor an owner's action is a tick.
_NO_ANSWER = "json_extract(record, '$.trigger') != 'reply'"
_IS_NEWS = "outcome IN ('ok', 'failed', 'interrupted')"
_IS_TICK = f"{_NO_ANSWER} AND json_extract(record, '$.reason') IS NOT 'action'"

_run, _detail = decoder(Run), decoder(Detail)


class Span(Struct, frozen=True):
    outcome: Outcome
    first_at: float
    last_at: float
    count: int


class LiveRun(Struct, frozen=True):
    run: Run
    owner: str


class Runs:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def start(self, run: Run, owner: str | None) -> None:
        """A run with no owner is one that already has its outcome."""
        self._db.execute(
            "INSERT INTO runs (id, job_id, slot, started_at, outcome, state, owner, record)"
            " VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            (
                run.id,
                run.job_id,
                run.scheduled_for,
                run.started_at,
                run.outcome,
                run.state,
                owner,
                encode(run),
            ),
        )

    def checkpoint(self, run: Run, detail: Detail) -> None:
        self._db.execute(
            "UPDATE runs SET state = ?, record = ?, detail = ? WHERE id = ? AND outcome IS NULL",
            (run.state, encode(run), pack(_clipped(detail)), run.id),
        )

    def finish(self, run: Run, detail: Detail, stretch: int) -> int:
        """Returns the size that counts towards the job's bound."""
        records = encode(run), pack(_clipped(detail))
        size = 2 * len(records[0]) + len(records[1]) + detail.size
        size = 0 if run.is_quiet and size <= _SMALL_RUN else size
        self._db.execute(
            "UPDATE runs SET outcome = ?1, is_quiet = ?2, stretch = ?3, owner = NULL, record = ?4,"
            " detail = ?5, state = ?7, size = ?8 WHERE id = ?6 AND coalesce(outcome, ?1) = ?1",
            (run.outcome, run.is_quiet, stretch, *records, run.id, run.state, size),
        )
        return size

    def amend(self, run: Run) -> None:
        """For what is learnt only after a run has ended, such as that its file was not written."""
        query = "UPDATE runs SET state = ?, record = ? WHERE id = ?"
        self._db.execute(query, (run.state, encode(run), run.id))

    def has_slot(self, job_id: str, slot: float) -> bool:
        query = "SELECT 1 FROM runs WHERE job_id = ? AND slot = ?"
        return self._db.execute(query, (job_id, slot)).fetchone() is not None

    def get(self, run_id: str) -> Run | None:
        return self._one("id = ?", run_id)

    def detail(self, run_id: str) -> Detail:
        row = self._db.execute("SELECT detail FROM runs WHERE id = ?", (run_id,)).fetchone()
        return _detail(unpack(row[0])) if row and row[0] else Detail()

    def newest(
        self, job_id: str | None, limit: int, before: str | None = None, *, quiet: bool = True
    ) -> list[Run]:
        """`before` is the id of the last run on the previous page."""
        tests = ["job_id = :job"] if job_id else []
        tests += ["seq < (SELECT seq FROM runs WHERE id = :before)"] if before else []
        tests += [] if quiet else ["is_quiet = 0"]
        page = f"SELECT seq FROM runs WHERE {' AND '.join(tests) or 1} ORDER BY seq DESC LIMIT :n"
        query = f"SELECT record FROM runs WHERE seq IN ({page}) ORDER BY seq DESC"
        rows = self._db.execute(query, {"job": job_id, "before": before, "n": limit})
        return [_run(record) for (record,) in rows]

    def latest_finished(self, job_id: str) -> Run | None:
        where = f"job_id = ? AND outcome != 'skipped' AND {_IS_TICK}"
        return self._one(f"{where} ORDER BY seq DESC", job_id)

    def last_report(self, job_id: str) -> Run | None:
        where = f"job_id = ? AND is_quiet = 0 AND outcome = 'ok' AND {_NO_ANSWER}"
        return self._one(f"{where} ORDER BY seq DESC", job_id)

    def last_failure(self, job_id: str, until: float = float("inf")) -> Run | None:
        where = "job_id = ? AND is_quiet = 0 AND outcome IN ('failed', 'interrupted')"
        where += f" AND started_at <= ? AND {_NO_ANSWER}"
        return self._one(f"{where} ORDER BY seq DESC", job_id, until)

    def news_after(self, job_id: str, cursor: int, limit: int) -> Iterator[tuple[int, Run]]:
        """Reports and failures, oldest first, each with the cursor that follows it."""
        rows = self._db.execute(
            "SELECT seq, record FROM runs WHERE job_id = ? AND is_quiet = 0 AND seq > ?"
            f" AND {_IS_NEWS} AND {_NO_ANSWER}"
            " ORDER BY seq LIMIT ?",
            (job_id, cursor, limit),
        )
        return ((seq, _run(record)) for seq, record in rows)

    def count_news_after(self, job_id: str, cursor: int) -> int:
        query = "SELECT count(*) FROM runs WHERE job_id = ? AND is_quiet = 0 AND seq > ?"
        return int(self._db.execute(f"{query} AND {_IS_NEWS}", (job_id, cursor)).fetchone()[0])

    def warned(self, job_id: str, limit: int) -> list[Run]:
        """The newest runs that have warnings."""
        query = "SELECT record FROM runs WHERE job_id = ? AND instr(record, '\"warnings\":[')"
        rows = self._db.execute(f"{query} ORDER BY seq DESC LIMIT ?", (job_id, limit))
        return [_run(record) for (record,) in rows]

    def with_file(self, job_id: str, name: str) -> Run | None:
        """An output file's name ends in its run's id."""
        run = self.get(name.removesuffix(".md").rpartition("_")[2])
        return run if run and (run.job_id, run.file) == (job_id, name) else None

    def live(self, *, except_owner: str = "") -> list[LiveRun]:
        query = "SELECT record, owner FROM runs INDEXED BY runs_one_live WHERE outcome IS NULL"
        rows = self._db.execute(f"{query} AND owner != ?", (except_owner,))
        return [LiveRun(_run(record), owner) for record, owner in rows]

    def any_live(self, but_run: str) -> bool:
        query = "SELECT 1 FROM runs INDEXED BY runs_one_live WHERE outcome IS NULL AND id != ?"
        return self._db.execute(query, (but_run,)).fetchone() is not None

    def request_cancel(self, run_id: str) -> None:
        self._db.execute("UPDATE runs SET cancel_requested = 1 WHERE id = ?", (run_id,))

    def should_stop(self, run_id: str) -> bool:
        """Whether another process has cancelled the run, or removed its job."""
        row = self._db.execute(
            "SELECT cancel_requested FROM runs WHERE id = ?", (run_id,)
        ).fetchone()
        return row is None or bool(row[0])

    def count_within(self, job_id: str, size: int, *, quiet: bool) -> int | None:
        """How many of the newest quiet runs, or other ones, fit in that size. None if all do."""
        rows = "FROM runs INDEXED BY runs_by_size WHERE job_id = ?1 AND is_quiet = ?2 AND size > 0"
        values = (job_id, quiet, size)
        if not self._db.execute(f"SELECT sum(size) > ?3 {rows}", values).fetchone()[0]:
            return None
        query = (
            "SELECT count(*) FROM runs WHERE job_id = ?1 AND is_quiet = ?2 AND seq > (SELECT"
            f" max(seq) FROM (SELECT seq, sum(size) OVER (ORDER BY seq DESC) AS total {rows})"
            " WHERE total > ?3)"
        )
        return int(self._db.execute(query, values).fetchone()[0])

    def fold_oldest_quiet(self, job_id: str, count: int) -> list[Run]:
        rows = self._db.execute(
            "DELETE FROM runs WHERE seq IN (SELECT seq FROM runs WHERE job_id = ? AND is_quiet = 1"
            " ORDER BY seq LIMIT ?) RETURNING stretch, record",
            (job_id, count),
        ).fetchall()
        folded = [(stretch, _run(record)) for stretch, record in rows]
        self._db.executemany(
            "INSERT INTO spans VALUES (?1, ?2, ?3, ?4, ?4, 1) ON CONFLICT DO UPDATE SET"
            " first_at = min(first_at, ?4), last_at = max(last_at, ?4), count = count + 1",
            [(job_id, stretch, run.outcome, run.started_at) for stretch, run in folded],
        )
        return [run for _, run in folded]

    def delete_oldest_kept(
        self, job_id: str, count: int, before_stretch: int, cursor: int | None, unread_spared: int
    ) -> list[Run]:
        """Spares the last report, any run whose mail is unsent, and the news after `cursor`.

        It also spares the newest runs that left a part unread, whose files hold its only copy.
        """
        report, unread = self.last_report(job_id), "json_extract(record, '$.unread') > 0"
        rows = self._db.execute(
            "DELETE FROM runs WHERE seq IN (SELECT seq FROM runs WHERE job_id = ?1 AND is_quiet = 0"
            " AND outcome IS NOT NULL AND stretch < ? AND id != ? AND NOT EXISTS (SELECT 1 FROM"
            " outbox WHERE run_id = runs.id AND +state IN ('pending', 'failed'))"
            f" AND (({unread}) IS NOT 1 OR seq NOT IN (SELECT seq FROM runs WHERE job_id = ?1"
            f" AND is_quiet = 0 AND {unread} ORDER BY seq DESC LIMIT {unread_spared:d}))"
            f" AND (seq > ? AND {_IS_NEWS}) IS NOT 1 ORDER BY seq LIMIT ?) RETURNING record",
            (job_id, before_stretch, report.id if report else "", cursor, count),
        ).fetchall()
        query = "DELETE FROM spans WHERE job_id = ? AND stretch < ?"
        self._db.execute(query, (job_id, before_stretch))
        return [_run(record) for (record,) in rows]

    def spans(self, job_id: str) -> list[Span]:
        query = "SELECT outcome, first_at, last_at, count FROM spans WHERE job_id = ?"
        return [Span(*row) for row in self._db.execute(f"{query} ORDER BY last_at DESC", (job_id,))]

    def _one(self, where: str, *values: object) -> Run | None:
        row = self._db.execute(f"SELECT record FROM runs WHERE {where} LIMIT 1", values).fetchone()
        return _run(row[0]) if row else None


def _clipped(detail: Detail) -> Detail:
    long = {
        name: clip(text, _LONGEST_TEXT)
        for name in (
            "script_output",
            "monitor_output",
            "monitor_diff",
            "collected",
            "unread",
            "screened",
        )
        if (text := getattr(detail, name)) and len(text) > _LONGEST_TEXT
    }
    return replace(detail, **long) if long else detail
