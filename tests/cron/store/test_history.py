"""Past bodies as differences: their size, their bounds, and what damage costs."""

import random
import sqlite3
from contextlib import closing

import pytest

from cron.store.tidy import tidy
from cron.support.memory.compression import decompress
from tests.support.world import status

_RANDOM = random.Random(1)
LINES = [f"{_RANDOM.getrandbits(128):x}\n" for _ in range(2000)]


def page(number):
    return "".join([*LINES[:1000], f"edit {number}\n", *LINES[1000:]])


def sql(world, query, *values):
    with closing(sqlite3.connect(world.home.database)) as db, db:
        return db.execute(query, values).fetchall()


def size(world):
    return sql(world, "PRAGMA page_count")[0][0] * 4096


async def watch(world, pages, **options):
    await world.create("job", "manual", monitor_script=world.source(""), **options)
    await see(world, pages)


async def see(world, pages):
    for text in pages:
        world.source(text)
        run = await world.run()
        await tidy(world.service.store)
    return run


async def readable(world):
    """The text of each look, or None if it is lost."""

    def read(tx):
        job_id = tx.jobs.find("job").id
        archive = tx.snapshots.archive(job_id)
        digests = [seen.snapshot.digest for seen in tx.snapshots.history(job_id)]
        assert decompress(tx.snapshots.deflated(job_id, digests[0])) == archive.raw(digests[0])
        return [archive.raw(d).decode() if d in archive else None for d in digests]

    return await world.service.read(read)


async def test_a_changed_line_costs_about_a_line_and_removal_gives_all_back(world):
    empty = size(world)
    await watch(world, [page(0), page(1)])
    before = size(world)
    await see(world, map(page, range(2, 32)))
    assert size(world) - before < 30 * 4096 < 2 * len(page(0))
    assert await readable(world) == list(map(page, range(32)))
    files = sorted(world.home.output.glob("*/*.md"))
    assert max(file.stat().st_size for file in files[1:]) < 2000
    await world.post("delete", job_id="job")
    await tidy(world.service.store)
    assert size(world) < empty + 32 * 4096 < before + 30 * 4096
    assert sql(world, "PRAGMA auto_vacuum") == [(2,)]


@pytest.mark.parametrize("count", [1, 5])
async def test_damage_to_any_one_row_costs_at_most_a_blip(world, count):
    pages = [page(0), page(1), page(3), page(1), page(2)][:count]
    await watch(world, pages)
    for table, column in (("snapshots", "deflated"), ("differences", "data")):
        for row, data in sql(world, f"SELECT rowid, {column} FROM {table}"):
            write = f"UPDATE {table} SET {column} = ? WHERE rowid = ?"
            sql(world, write, data[:-9] + bytes(9), row)
            lost = [
                old for old, now in zip(pages, await readable(world), strict=True) if now != old
            ]
            assert lost in ([], [page(3)])  # It came and went, so it has one neighbour.
            sql(world, write, data, row)
    sql(world, "UPDATE snapshots SET deflated = x'00'")
    run = await see(world, [page(9)])
    assert f"-edit {0 if count == 1 else 2}\n+edit 9" in run["message"]


async def test_with_every_copy_damaged_the_job_and_the_tidying_go_on(world):
    await watch(world, [page(0)])
    sql(world, "UPDATE snapshots SET deflated = x'00'")
    sql(world, "UPDATE differences SET data = x'00'")
    assert status(await see(world, [page(1)])) == "ok"
    assert "-edit 1\n+edit 2" in (await see(world, [page(2)]))["message"]


async def test_a_baseline_keeps_a_second_way_to_it_as_old_looks_go(world, monkeypatch):
    monkeypatch.setattr("cron.store.tables.snapshots.MAX_OBSERVATIONS", 3)
    await watch(world, map(page, [0, 0, 0, 0, 1, 2, 3, 4, 4, 4, 4, 5]), monitor_ignore=["edit.*"])
    assert len(sql(world, "SELECT 1 FROM differences")) <= 5
    sql(world, "UPDATE snapshots SET deflated = x'00'")
    assert await readable(world) == [page(4), page(4), page(5)]


async def test_looks_and_versions_keep_within_their_bytes(world, monkeypatch):
    monkeypatch.setattr("cron.store.tables.differences.MAX_HISTORY_BYTES", 30_000)
    pages = ["".join(LINES[n * 200 : n * 200 + 200]) for n in range(10)] + ["".join(LINES[::9])]
    await watch(world, pages)
    looks = await readable(world)
    assert 2 < len(looks) < 10 and looks == pages[-len(looks) :]
    numbers = [number for (number,) in sql(world, "SELECT number FROM versions")]
    assert numbers[0] == 1 and numbers[-1] == 11 and 2 not in numbers


async def test_runs_keep_within_their_bytes(world):
    await world.configure(cron={"keep_megabytes": 1})
    await world.create("job", "manual", "", script=world.source(page(0)[:12_000]), no_agent=True)
    for _ in range(40):
        await world.run()
    files = list(world.home.output.glob("*/*.md"))
    assert 20 <= len(await world.runs()) == len(files) < 30
    assert sum(file.stat().st_size for file in files) < 2**20


async def test_a_file_from_an_older_format_shrinks_too(world):
    await world.create("job", "manual")
    await world.stop()
    with closing(sqlite3.connect(world.home.database)) as db:
        db.executescript(
            "PRAGMA auto_vacuum = NONE; VACUUM; "
            "CREATE TABLE t AS SELECT zeroblob(5e6); DROP TABLE t"
        )
    await world.start()
    await tidy(world.service.store)
    assert world.home.database.stat().st_size < 1_000_000
    assert sql(world, "PRAGMA auto_vacuum") == [(2,)]
    assert status(await world.run())
