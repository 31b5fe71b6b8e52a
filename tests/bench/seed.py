"""Big homes, made through the product's own store."""

import hashlib
import sqlite3
import time
from contextlib import closing

import anyio
from msgspec.structs import replace

from cron.definition.define import define
from cron.ledger.history import RECENT_TICKS
from cron.ledger.jobs import add_job
from cron.store.tables.totals import Tally
from cron.support.clock import SystemClock
from gateway.service.core import open_service
from tests.bench.probe import SCRIPT, label

_ROUND_SECONDS = 3600
# Each round gives every job one row, in the order of time, as a gateway would have written them.
_CLONE = """
    INSERT INTO runs (id, job_id, slot, started_at, outcome, is_quiet, stretch, record, detail)
    SELECT new_id, job, :at, :at, outcome, is_quiet, stretch, json_set(record, '$.id', new_id,
        '$.job_id', job, '$.started_at', :at, '$.scheduled_for', :at, '$.finished_at', :at), detail
    FROM (SELECT printf('%011x%05x', :at * 1000, rowid) AS new_id, id AS job FROM jobs)
    CROSS JOIN (SELECT * FROM runs WHERE seq = :real)
"""


def job_id(job):
    """Scattered, as real ids are."""
    return hashlib.sha256(label(job).encode()).hexdigest()[:12]


def add_jobs(home, count):
    def work(tx, setup):
        now = time.time()
        fields = {"schedule": "every 24h", "script": SCRIPT, "no_agent": True}
        first = define(fields, None, setup.zone, now)
        for job in range(count):
            spec = replace(first.spec, name=f"job {label(job)}", arg=(label(job),))
            add_job(tx, setup, job_id(job), replace(first, spec=spec), now, None, None)

    _write(home, work)


def set_due(home, timetable):
    def work(tx, setup):
        for job, slot in timetable.items():
            tx.jobs.save(replace(tx.jobs.get(job_id(job)), slot=slot))

    _write(home, work)


def grow_ledger(home, rounds):
    """Gives every job that many copies of a real quiet run. The copies have no files."""
    now = int(time.time())
    times = [now - _ROUND_SECONDS * ago for ago in range(rounds, 0, -1)]
    with closing(sqlite3.connect(home.database)) as db:
        db.executescript("PRAGMA synchronous = OFF; PRAGMA cache_size = -400000")
        (real,) = db.execute("SELECT min(seq) FROM runs WHERE is_quiet").fetchone()
        with db:
            db.executemany(_CLONE, ({"at": at, "real": real} for at in times))
        db.executescript("PRAGMA synchronous = FULL; PRAGMA wal_checkpoint(TRUNCATE)")

    def summarise(tx, setup):
        days = [setup.day(at) for at in times]
        last = tx.jobs.get(job_id(0)).history.last
        for job in tx.jobs.all():
            recent, rows = job.history.recent + "s" * rounds, job.history.quiet_rows + rounds
            history = replace(
                job.history, last=last, recent=recent[-RECENT_TICKS:], quiet_rows=rows
            )
            tx.jobs.save(replace(job, history=history))
            for day in set(days):
                tx.totals.add(job.id, day, "silent", Tally(ticks=days.count(day)))

    _write(home, summarise)


def _write(home, work):
    async def commit():
        async with open_service(home, SystemClock(), {}) as service:
            await service.write(lambda tx: work(tx, service.setup))

    anyio.run(commit)
