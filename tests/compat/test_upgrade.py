"""The step from format 1 is safe to kill, keeps a copy, and carries what no fixture job has."""

import json
import sqlite3
import subprocess
import sys
import zlib
from contextlib import closing

import pytest

from cron.store.tidy import tidy
from cron.support.memory.compression import decompress
from cron.support.text import sha256
from gateway.config.home import Home
from tests.compat import fixture
from tests.support.clock import FakeClock
from tests.support.world import World

V1 = fixture.FIXTURES / "v1"
# Dies, as under kill -9, just before the nth statement of the migration's transaction.
KILLED = """
import os, sqlite3, sys
from pathlib import Path
from cron.store.migrate import migrate

db, left = sqlite3.connect(sys.argv[1], isolation_level=None), iter(range(int(sys.argv[2])))
fatal = lambda statement: next(left, None) is None or statement == "COMMIT"
db.set_trace_callback(lambda statement: fatal(statement) and os.kill(os.getpid(), 9))
migrate(db, Path(sys.argv[1]))
"""


@pytest.fixture
def home(tmp_path):
    fixture.unpack(V1, tmp_path / "home")
    return Home(tmp_path / "home")


def contents(path):
    with closing(sqlite3.connect(path)) as db:
        return db.execute("PRAGMA user_version").fetchone(), list(db.iterdump())


async def opened(home):
    world = World(home.root)
    world.clock = FakeClock(fixture.recorded(V1)[0])
    await world.start()
    return world


@pytest.mark.parametrize("statements", [1, 6, 30, 100_000])
async def test_a_kill_leaves_the_old_format_whole_and_the_next_start_finishes(home, statements):
    before = contents(home.database)
    killed = subprocess.run([sys.executable, "-c", KILLED, home.database, str(statements)])
    assert killed.returncode == -9
    assert contents(home.database) == before
    world = await opened(home)
    assert "+held: second" in (await world.get("held", job_id="held"))["findings"][0]["text"]
    await world.stop()
    assert contents(f"{home.database}.v1.bak") == before


async def test_counted_findings_are_named_and_a_damaged_job_stops_nothing(home):
    with closing(sqlite3.connect(home.database)) as db, db:
        (text,) = db.execute("SELECT record FROM jobs WHERE name_key = 'held'").fetchone()
        record = json.loads(text)
        record["memory"]["overflow"] = 8
        db.execute("UPDATE jobs SET record = ? WHERE name_key = 'held'", (json.dumps(record),))
        db.execute("UPDATE jobs SET record = '{' WHERE name_key = 'steady'")
    world = await opened(home)
    counted, change = (await world.get("held", job_id="held"))["findings"]
    assert "8 earlier findings" in counted["text"] and change["kind"] == "change"
    assert "damaged" in (await world.job("steady"))["last_error"]
    await world.stop()


async def test_old_bodies_become_differences_and_read_the_same(home):
    with closing(sqlite3.connect(home.database)) as db:
        old = db.execute("SELECT job_id, digest, deflated FROM snapshots").fetchall()
    world = await opened(home)
    await tidy(world.service.store)
    new = await world.service.read(lambda tx: [tx.snapshots.deflated(*row[:2]) for row in old])
    assert await world.service.read(lambda tx: tx.differences.untidy_jobs()) == []
    await world.stop()
    assert old and list(map(decompress, new)) == [decompress(row[2]) for row in old]


async def test_a_feed_of_format_1_wakes_nobody_for_the_entries_that_it_knew(home):
    def feed(*titles):
        entries = "".join(
            f"<item><guid isPermaLink='0'>{t}</guid><title>{t}</title></item>" for t in titles
        )
        return f"<rss version='2.0'><channel>{entries}</channel></rss>"

    body = feed("Spelt").encode()
    with closing(sqlite3.connect(home.database)) as db, db:
        job_id, text = db.execute(
            "SELECT id, record FROM jobs WHERE name_key = 'steady'"
        ).fetchone()
        record, known = json.loads(text), [sha256(guid)[:16] for guid in (b"Rye", b"Spelt")]
        record["spec"] |= {"monitor_feed": True, "message": "{finding}"}
        record["memory"]["watch"] = {"seen": {"digest": sha256(body)}, "entries": known}
        db.execute("UPDATE jobs SET record = ? WHERE id = ?", (json.dumps(record), job_id))
        stored = (job_id, sha256(body), len(body), zlib.compress(body))
        db.execute("INSERT INTO snapshots VALUES (?, ?, ?, ?)", stored)
    world = await opened(home)
    world.source(feed("Oat", "Rye", "Spelt"), "steady")
    assert (await world.run("steady"))["message"] == "New: Oat"
    await world.stop()


async def test_what_an_import_left_undone_is_read_from_its_old_words(home):
    unsettled = 'It reads C:\\new "x". Resume the job when that is settled.'
    reasons = {
        "held": "Imported, and not yet started.",
        "steady": f"No script.\n{unsettled}\nMore.",
    }
    paused = "json_set(record, '$.pause', json_object('at', 1, 'reason', ?))"
    with closing(sqlite3.connect(home.database)) as db, db:
        for name, reason in reasons.items():
            db.execute(f"UPDATE jobs SET record = {paused} WHERE name_key = ?", (reason, name))
    world = await opened(home)
    pauses = await world.service.read(lambda tx: [tx.jobs.find(name).pause for name in reasons])
    await world.stop()
    assert [(p.awaits_activation, p.to_settle) for p in pauses] == [
        (True, ()),
        (False, (unsettled,)),
    ]
