"""Bodies in flight draw on one budget, and waiting for it costs no fetch its deadline."""

import asyncio
import gc
import gzip
import threading
import tracemalloc

import pytest

from cron.sources.web import page
from cron.support.errors import SourceError
from cron.support.memory import bodies
from cron.support.units import MIB
from tests.support.http import LoopbackServer, Response
from tests.support.model import ModelServer
from tests.support.world import model_config, status, until

LARGE = b"a line of a large page\n" * 90_000
RELAYED = {"prompt": "", "message": "{finding}"}


@pytest.fixture
async def large(monkeypatch):
    """The places of the largest bodies."""
    monkeypatch.setattr(bodies, "PATIENCE", 3600)
    return bodies.lane_for(len(LARGE)).places


def places_taken():
    lanes = map(bodies.lane_for, (0, bodies.SMALL, len(LARGE)))
    return sum(lane.places.borrowed_tokens + lane.spare.borrowed_tokens for lane in lanes)


async def start(world, name, **fields):
    await world.create(name, "manual", **fields)
    return (await world.post("run", job_id=name))["run"]["id"]


async def ended(world, run_id):
    return (await world.get("wait", run_id=run_id))["run"]


def kept_megabytes():
    gc.collect()
    return tracemalloc.get_traced_memory()[0] / MIB


async def test_large_bodies_wait_outside_memory_and_hold_up_no_small_one(world, large):
    packed = Response(200, gzip.compress(LARGE), {"Content-Encoding": "gzip"})
    pages = {"/large": Response(200, LARGE), "/packed": packed, "/small": Response(200, "A")}
    await world.configure(cron={"max_scripts": 1, "max_per_host": 1}, web={"allow_private": True})
    with LoopbackServer(lambda request: pages[request.path]) as site:
        sources = [
            *({"monitor_url": site.url + path} for path in ("/large", "/packed")),
            {"monitor_url": f"{site.url}/large", "monitor_public": True},
            {"monitor_script": world.source(LARGE)},
            {"monitor_command": "cat source.txt"},
            {"monitor_path": str(world.home.scripts / "source.txt")},
        ]
        await start(world, "warm", monitor_url=f"{site.url}/small", **RELAYED)
        await large.acquire()
        tracemalloc.start()
        try:
            runs = [await start(world, f"j{n}", **s, **RELAYED) for n, s in enumerate(sources)]
            await until(lambda: large.statistics().tasks_waiting == len(sources), 60)
            small = await start(world, "small", monitor_url=f"{site.url}/small", **RELAYED)
            assert status(await ended(world, small)) == "ok"
            assert not [t for t in tracemalloc.take_snapshot().traces if t.size > MIB]
        finally:
            tracemalloc.stop()
        large.release()
        assert [status(await ended(world, run)) for run in runs] == ["ok"] * len(sources)
    assert places_taken() == 0


async def test_the_fetch_is_over_before_the_wait_for_room(world, large, monkeypatch):
    fetched, fetch = [], page.fetch

    async def noted(*given):
        fetched.append(await fetch(*given))
        return fetched[0]

    monkeypatch.setattr(page, "fetch", noted)
    with LoopbackServer(lambda request: Response(200, LARGE)) as site:
        await large.acquire()
        run = await start(world, "job", monitor_url=site.url, **RELAYED)
        await until(lambda: large.statistics().tasks_waiting)
    assert fetched[0].body.size == len(LARGE)
    await world.post("cancel", job_id="job")
    assert status(await ended(world, run)) == "cancelled"
    large.release()
    assert places_taken() == 0


async def test_a_download_that_stalls_holds_no_room(world, large):
    stalled = threading.Event()

    def stall(connection):
        connection.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 8000000\r\n\r\n" + LARGE * 3)
        stalled.set()
        site.hang(connection)

    with LoopbackServer(lambda r: stall if r.path == "/slow" else Response(200, LARGE * 3)) as site:
        await start(world, "slow", monitor_url=f"{site.url}/slow", **RELAYED)
        await until(stalled.is_set)
        assert places_taken() == 0
        quick = await start(world, "quick", monitor_url=site.url, **RELAYED)
        assert status(await ended(world, quick)) == "ok"
        await world.post("cancel", job_id="slow")


@pytest.mark.parametrize("waits_for", ["model", "script"])
async def test_a_long_wait_keeps_no_body_and_loses_no_text(world, large, waits_for):
    go, asked = world.home.scripts / "go", world.home.scripts / "asked"
    wait = 'touch asked; until [ -e go ]; do sleep 0.05; done; wc -c < "$WAKEGATE_INPUT"'
    script = {"script": world.script("wait.sh", wait)} if waits_for == "script" else {}
    with ModelServer() as model:
        await world.configure(model_config(model))
        await world.create(monitor_script=world.source("old\n"), max_parts=1, **script)
        go.touch()
        await world.run()
        go.unlink(), asked.unlink(missing_ok=True)
        await world.configure(cron={"max_wakes": 1})
        world.source(b"".join(b"line %d of a page\n" % n for n in range(100_000)) + b"the end")
        places = world.service.engine.places.wake("main")
        async with places:
            tracemalloc.start()
            try:
                run = (await world.post("run", job_id="job"))["run"]["id"]
                await until(
                    asked.exists if script else lambda: places.statistics().tasks_waiting, 90
                )
                await world.runs()  # The store's threads keep their last result until the next.
                await world.post("notepad/set", job_id="job", key="a", value="b")
                assert (places_taken(), kept_megabytes() < 1) == (0, True)
            finally:
                tracemalloc.stop()
                go.touch()
        assert status(await ended(world, run)) == "ok"
    file = max(world.home.output.glob("*/*.md"), key=lambda path: path.stat().st_size).read_text()
    assert (
        "\nline 50000 of a page\n" in (await world.get("version", job_id="job", number=2))["text"]
    )
    assert "\n+line 50000 of a page\n" in file.partition("## Unread")[2]


async def test_a_large_body_that_takes_long_makes_way(tmp_path, monkeypatch):
    monkeypatch.setattr(bodies, "PATIENCE", 0)
    with bodies.scope(tmp_path):
        await bodies.reserve(len(LARGE))
        with bodies.scope(tmp_path):
            await asyncio.wait_for(bodies.reserve(len(LARGE)), 20)
            assert places_taken() == 2
            assert not bodies.lane_for(len(LARGE)).places.available_tokens
    assert places_taken() == 0


async def test_a_disk_that_takes_nothing_is_an_error_or_keeps_the_value_in_memory(tmp_path):
    with bodies.scope(tmp_path / "no" / "folder"):
        await (spool := bodies.spool()).write(LARGE)
        with pytest.raises(SourceError, match="could not be kept"):
            await bodies.admit(spool)
        assert await (await bodies.set_aside(LARGE, len(LARGE)))() == LARGE
