import asyncio
import shutil
import sqlite3
from contextlib import closing

import pytest
from msgspec.structs import replace

from cron.definition.spec import JobSpec
from cron.records.job import Job
from cron.records.run import new_run
from cron.schedule import Manual
from cron.store import open_store
from cron.store.migrate import MIGRATIONS, create, migrate, newest_format
from cron.support.errors import Refusal, StoreError


def job(name):
    return Job(name, JobSpec(name=name), Manual(), 0)


@pytest.fixture
def path(tmp_path):
    create(tmp_path / "state.db")
    return tmp_path / "state.db"


async def test_commits_are_fully_durable(path):
    async with open_store(path) as store:
        settings = [
            await store.write(
                lambda tx, name=name: tx.jobs._db.execute(f"PRAGMA {name}").fetchone()[0]
            )
            for name in ("journal_mode", "synchronous", "fullfsync", "foreign_keys")
        ]
    assert settings == ["wal", 2, 1, 1]


async def test_one_failing_write_in_a_group_fails_alone_and_leaves_nothing(path):
    def refuse(tx):
        tx.jobs.add(job("half"))
        raise Refusal("no")

    async with open_store(path) as store:
        works = [lambda tx: tx.jobs.add(job("a")), refuse, lambda tx: tx.jobs.add(job("b"))]
        results = await asyncio.gather(*map(store.write, works), return_exceptions=True)
        assert [type(result) for result in results] == [type(None), Refusal, type(None)]
        assert await store.read(lambda tx: [each.name for each in tx.jobs.all()]) == ["a", "b"]


async def test_constraints_allow_one_live_run_per_job_and_one_row_per_slot(path):
    async with open_store(path) as store:
        await store.write(lambda tx: tx.jobs.add(job("a")))
        await store.write(lambda tx: tx.runs.start(new_run("a", "schedule", 1, slot=1), "me"))
        with pytest.raises(StoreError, match="UNIQUE"):
            await store.write(lambda tx: tx.runs.start(new_run("a", "manual", 2), "me"))
        again = replace(new_run("a", "schedule", 2, slot=1), outcome="skipped")
        with pytest.raises(StoreError, match="UNIQUE"):
            await store.write(lambda tx: tx.runs.start(again, None))


async def test_a_newer_database_is_refused_untouched(path):
    with closing(sqlite3.connect(path)) as db:
        db.execute("PRAGMA user_version = 999")
    before = path.read_bytes()
    with pytest.raises(StoreError, match="newer"):
        async with open_store(path):
            pass
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    "damage", [lambda good: b"", lambda good: b"junk" * 500, lambda good: good[:5000]]
)
async def test_a_damaged_database_points_to_restore_and_is_never_replaced(path, damage):
    path.write_bytes(damaged := damage(path.read_bytes()))
    with pytest.raises(StoreError, match="wakegate restore"):
        async with open_store(path) as store:
            await store.read(lambda tx: tx.jobs.count())
    assert path.read_bytes() == damaged


@pytest.mark.parametrize("works", [True, False])
def test_a_migration_is_whole_or_absent_and_follows_a_copy(path, tmp_path, works):
    folder = shutil.copytree(MIGRATIONS, tmp_path / "migrations")
    version = newest_format()
    (folder / f"{version + 1:04}_next.sql").write_text(
        "CREATE TABLE next (a);" + ("" if works else "NONSENSE;")
    )
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        if works:
            migrate(db, path, folder)
        else:
            with pytest.raises(sqlite3.Error):
                migrate(db, path, folder)
        assert db.execute("PRAGMA user_version").fetchone()[0] == version + works
        assert (
            db.execute("SELECT count(*) FROM sqlite_master WHERE name = 'next'").fetchone()[0]
            == works
        )
    with closing(sqlite3.connect(f"{path}.v{version}.bak")) as copy:
        assert copy.execute("PRAGMA user_version").fetchone()[0] == version
