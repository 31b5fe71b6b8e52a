"""The jobs table."""

import json
import sqlite3
import unicodedata
from collections.abc import Iterator, Sequence

import msgspec

from cron.definition.spec import JobSpec
from cron.records.job import Job, Pause
from cron.schedule import Manual
from cron.store.changes import Changes
from cron.store.codec import decoder, encode
from cron.support.errors import NotFound, did_you_mean

_decode = decoder(Job)
_SELECT = "SELECT id, name_key, CAST(record AS BLOB) FROM jobs"
# A few digits are in many ids by chance.
_MATCHES = (
    "(:state IS NULL OR state = :state)"
    " AND (has_words(name_key, :text) OR (length(:text) >= 4 AND instr(id, :text)))"
)
_IS_TAGGED = """instr(record, '"tags":[')"""
_TAGS = "json_each(CASE WHEN json_valid(record) THEN record END, '$.spec.tags')"
_HAS_TAG = (
    f"{_IS_TAGGED} AND EXISTS"
    f" (SELECT 1 FROM {_TAGS} WHERE value IN (SELECT value FROM json_each(:tags)))"
)


def name_key(name: str) -> str:
    return unicodedata.normalize("NFC", " ".join(name.split())).casefold()


def _job(row: tuple[str, str, str]) -> Job:
    job_id, name, record = row
    try:
        return _decode(record)
    except (msgspec.MsgspecError, UnicodeError) as error:
        damage = f"Its stored record is damaged ({error}). Remove the job and create it again."
        spec = JobSpec(name=name, schedule="manual")
        return Job(job_id, spec, Manual(), 0, pause=Pause(0, damage), damage=damage)


class Jobs:
    def __init__(self, db: sqlite3.Connection, changes: Changes) -> None:
        self._db, self._changes = db, changes

    def get(self, job_id: str) -> Job | None:
        row = self._db.execute(f"{_SELECT} WHERE id = ?", (job_id,)).fetchone()
        return _job(row) if row else None

    def named(self, name: str) -> Job | None:
        row = self._db.execute(f"{_SELECT} WHERE name_key = ?", (name_key(name),)).fetchone()
        return _job(row) if row else None

    def lookup(self, id_or_name: str) -> Job | None:
        text = id_or_name.strip()
        query = f"{_SELECT} WHERE id IN (?1, ?3) OR name_key = ?2 ORDER BY id != ?1, name_key != ?2"
        row = self._db.execute(query, (text, name_key(text), text.lower())).fetchone()
        return _job(row) if row else None

    def find(self, id_or_name: str) -> Job:
        """Raises NotFound."""
        if job := self.lookup(id_or_name):
            return job
        names = (name for (name,) in self._db.execute("SELECT name_key FROM jobs LIMIT 1000"))
        hint = did_you_mean(id_or_name, names) or " `wakegate cron list` shows the jobs."
        raise NotFound(f"There is no job '{id_or_name[:200]}'.{hint}", field="job_id")

    def due(self, now: float, limit: int) -> list[Job]:
        query = f"{_SELECT} WHERE due_at <= ? ORDER BY due_at LIMIT ?"
        return [_job(row) for row in self._db.execute(query, (now, limit)).fetchall()]

    def next_due(self) -> tuple[str, float] | None:
        query = "SELECT id, due_at FROM jobs WHERE due_at IS NOT NULL ORDER BY due_at LIMIT 1"
        row: tuple[str, float] | None = self._db.execute(query).fetchone()
        return row

    def all(self) -> Iterator[Job]:
        """By name, a page at a time, so that the caller may save as it goes."""
        after, query = "", f"{_SELECT} WHERE name_key > ? ORDER BY name_key LIMIT 200"
        while rows := self._db.execute(query, (after,)).fetchall():
            yield from map(_job, rows)
            after = rows[-1][1]

    def page(
        self, text: str, state: str | None, offset: int, limit: int, tags: Sequence[str] = ()
    ) -> tuple[list[Job], int]:
        """Jobs that need attention, then scheduled, paused and completed; and how many match."""
        tests = [_MATCHES] * bool(text or state) + [_HAS_TAG] * bool(tags)
        where = " AND ".join(tests) or "1"
        values = {"text": name_key(text), "state": state, "limit": limit, "offset": offset}
        values["tags"] = json.dumps(tags)
        order = "ORDER BY is_well, state DESC, name_key LIMIT :limit OFFSET :offset"
        rows = self._db.execute(f"{_SELECT} WHERE {where} {order}", values).fetchall()
        count = f"SELECT count(*) FROM jobs WHERE {where}" if tests else None
        total = self._db.execute(count, values).fetchone()[0] if count else self.count()
        return [_job(row) for row in rows], total

    def count(self) -> int:
        return int(self._db.execute("SELECT count(*) FROM jobs").fetchone()[0])

    def has_at_least(self, count: int) -> bool:
        """The highest rowid bounds the count, which visits every page."""
        (most,) = self._db.execute("SELECT max(rowid) FROM jobs").fetchone()
        return (most or 0) >= count and self.count() >= count

    def mentioning(self, text: str) -> Iterator[Job]:
        """Jobs whose record holds this text, found without decoding the rest."""
        rows = self._db.execute("SELECT id FROM jobs WHERE instr(record, ?)", (text,)).fetchall()
        return filter(None, (self.get(job_id) for (job_id,) in rows))

    def count_by_pool(self) -> dict[str, int]:
        pool = "json_extract(record, '$.spec.run_on')"
        return dict(
            self._db.execute(
                f"SELECT {pool} AS pool, count(*) FROM jobs WHERE instr(record, '\"run_on\":') "
                "AND json_valid(record) AND state != 'completed' GROUP BY pool HAVING pool != ''"
            )
        )

    def tagged(self, tags: Sequence[str]) -> list[Job]:
        """Those with any of these tags, by name."""
        if not tags:
            return []
        query = f"{_SELECT} INDEXED BY jobs_tagged WHERE {_HAS_TAG} ORDER BY name_key"
        return [_job(row) for row in self._db.execute(query, {"tags": json.dumps(tags)})]

    def count_by_tag(self) -> dict[str, int]:
        query = (
            f"SELECT value, count(*) FROM jobs INDEXED BY jobs_tagged, {_TAGS}"
            f" WHERE {_IS_TAGGED} GROUP BY value"
        )
        return dict(self._db.execute(query))

    def collected_by(self, digest: Job) -> list[Job]:
        spec = digest.spec
        by_tag = [job for job in self.tagged(spec.collect_tag) if spec.collects_by_tag(job.spec)]
        named = filter(None, map(self.get, spec.collect_from))
        return list({job.id: job for job in (*named, *by_tag)}.values())

    def quoted_by(self, job: Job) -> list[Job]:
        """The other jobs whose reports reach this one, at any remove."""
        found, todo = {job.id: job}, [job]
        for each in todo:
            named = filter(None, map(self.get, (*each.spec.context_from, *each.spec.runs_after)))
            for source in (*named, *self.collected_by(each)):
                if found.setdefault(source.id, source) is source:
                    todo.append(source)
        return todo[1:]

    def collecting_from(self, job: Job) -> list[Job]:
        """The digests of this job."""
        rows = self._db.execute(
            f"{_SELECT} INDEXED BY jobs_collecting"
            """ WHERE instr(record, '"collect_from":[') AND instr(record, ?1)"""
            f" UNION {_SELECT} INDEXED BY jobs_collecting_tags"
            """ WHERE instr(record, '"collect_tag":[') AND ?2""",
            (job.id, bool(job.spec.tags)),
        )
        return [
            digest
            for digest in map(_job, rows)
            if job.id in digest.spec.collect_from or digest.spec.collects_by_tag(job.spec)
        ]

    def count_by_state(self) -> dict[str, int]:
        """Most jobs are scheduled and well, so those are not visited but left over."""
        query = (
            "SELECT is_well, state, count(*) FROM jobs WHERE is_well = 0 GROUP BY state UNION ALL"
            " SELECT is_well, state, count(*) FROM jobs WHERE is_well = 1 AND state < 'scheduled'"
            " GROUP BY state"
        )
        counts = dict.fromkeys(("scheduled", "paused", "completed", "troubled"), 0)
        for is_well, state, count in self._db.execute(query):
            counts[state] += count
            counts["troubled"] += 0 if is_well else count
        return counts | {"scheduled": self.count() - counts["paused"] - counts["completed"]}

    def add(self, job: Job) -> None:
        self._db.execute("INSERT INTO jobs VALUES (?, ?, ?, ?, ?, ?)", self._row(job))

    def save(self, job: Job) -> None:
        if job.damage:  # The unreadable record stays, for whoever wants to repair it.
            query = "UPDATE jobs SET due_at = NULL, is_well = 0, state = 'paused' WHERE id = ?"
            self._db.execute(query, (job.id,))
            return
        row = self._row(job)
        # Most saves change neither name nor standing, and need not rewrite those indexes.
        if not self._db.execute(
            "UPDATE jobs SET due_at = ?5, record = ?6"
            " WHERE id = ?1 AND name_key = ?2 AND state = ?3 AND is_well = ?4",
            row,
        ).rowcount:
            self._db.execute(
                "UPDATE jobs SET name_key = ?2, state = ?3, is_well = ?4, due_at = ?5, record = ?6"
                " WHERE id = ?1",
                row,
            )

    def remove(self, job_id: str) -> None:
        self._db.execute("DELETE FROM jobs WHERE id = ?", (job_id,))
        self._db.execute("DELETE FROM gaps WHERE job_id = ?", (job_id,))

    def _row(self, job: Job) -> tuple[object, ...]:
        due_at = job.due_at
        if due_at is not None and due_at < self._changes.earliest_due:
            self._changes.earliest_due = due_at
        return job.id, name_key(job.name), job.state, job.is_well, due_at, encode(job)
