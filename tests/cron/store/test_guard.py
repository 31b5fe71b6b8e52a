"""The database is deleted or replaced under a running service."""

import os
import shutil
import sqlite3
from contextlib import closing

import pytest

from cron.store import open_store, store
from cron.support.errors import StoreError


@pytest.fixture(autouse=True)
async def watched(world, monkeypatch):
    monkeypatch.setattr(store, "CHECK_EVERY", 0)
    await world.create("old", message="News")
    await world.service.store.watch_for_overwrites()


async def names(world):
    return [job["name"] for job in (await world.get("/api/crons"))["jobs"]]


def copy_of(world, path):
    with closing(sqlite3.connect(world.home.database)) as db, closing(sqlite3.connect(path)) as to:
        db.backup(to)
    return path


def checkpoint(world):
    with closing(sqlite3.connect(world.home.database)) as db:
        db.execute("PRAGMA wal_checkpoint(TRUNCATE)")


@pytest.mark.parametrize("doomed", ["", "state.db", "state.db-wal", "state.db-shm"])
async def test_a_deleted_database_is_put_back_whole(world, doomed):
    await world.create("recent", message="News")
    path = world.home.database.parent / doomed
    path.unlink() if doomed else shutil.rmtree(path)
    await world.create("later", message="News")
    assert (await world.next(job="old"))["outcome"] == "ok"
    status = await world.get("/api/gateway/status")
    assert status["healthy"] and "put it back" in status["warnings"][0]
    assert "put it back" in (await world.get("doctor"))["problems"][0]["message"]
    assert world.home.database.stat().st_mode & 0o077 == 0
    assert len(list(world.home.owners.glob("*.lock"))) == 1
    await world.restart()
    assert await names(world) == ["later", "old", "recent"]


async def test_a_database_deleted_just_before_a_stop_is_put_back(world):
    shutil.rmtree(world.home.database.parent)
    await world.restart()
    assert await names(world) == ["old"]


@pytest.mark.parametrize("put", [os.replace, shutil.copyfile])
async def test_a_replaced_database_stops_the_gateway_and_is_not_harmed(world, tmp_path, put):
    earlier = copy_of(world, tmp_path / "earlier.db")
    await world.create("recent", message="News")
    await world.tick(300)
    checkpoint(world)
    await world.create("newest", message="News")
    put(earlier, world.home.database)
    await world.tick(5)
    status = await world.get("/api/gateway/status")
    assert not status["healthy"] and "was replaced" in status["error"]
    if put is os.replace:
        (saved,) = world.home.database.parent.glob("*.bak")
        assert str(saved) in status["error"]
        async with open_store(saved) as kept:
            assert await kept.read(lambda tx: tx.jobs.count()) == 3
    await world.restart()
    assert await names(world) == ["old"]


async def test_another_programs_checkpoints_and_vacuum_are_no_fault(world):
    for _ in range(2):
        await world.tick(300)
        checkpoint(world)
        with closing(sqlite3.connect(world.home.database)) as db:
            db.execute("VACUUM")
    await world.tick(5)
    status = await world.get("/api/gateway/status")
    assert (status["healthy"], status["warnings"]) == (True, [])


async def test_a_home_that_is_gone_is_not_brought_back(world):
    shutil.rmtree(world.home.root)
    await world.ticker.tick()
    assert "deleted or moved" in (await world.get("/api/gateway/status"))["error"]
    assert not world.home.root.exists()


async def test_an_old_sqlite_is_refused_by_version(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 0))
    with pytest.raises(StoreError, match=r"SQLite 3\.34\.0.*needs 3\.35\.0.*Upgrade"):
        async with open_store(tmp_path / "state.db"):
            pass
    assert not (tmp_path / "state.db").exists()
