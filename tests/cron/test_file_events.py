"""A file's change starts a tick, also one that came while nothing was listening."""

import asyncio
import time

import pytest

from cron.early_ticks import EarlyTicks
from cron.file_events import FileEvents
from tests.support.background import Background


@pytest.fixture
def folder(world, tmp_path):
    world.clock.step(time.time() - world.clock.now())  # Files have real times.
    (tmp_path / "inbox").mkdir()
    return tmp_path / "inbox"


def listening(world):
    return Background(FileEvents(world.service.runner).run)


async def first_run_with(world, field):
    async with asyncio.timeout(90):
        while not (runs := [run for run in await world.runs() if run[field]]):
            await asyncio.sleep(0.05)
    return runs[0]


@pytest.mark.parametrize(
    ("path", "change", "told"),
    [
        ("a.txt", lambda folder: (folder / "a.txt").write_text("oat"), "+oat"),
        ("", lambda folder: (folder / "b.txt").write_text("oat"), "New: b.txt"),
        ("", lambda folder: (folder / "a.txt").unlink(), "Removed: a.txt"),
    ],
)
async def test_a_change_before_the_listening_began_is_found(world, folder, path, change, told):
    (folder / "a.txt").write_text("rye")
    await world.create(monitor_path=f"{folder}/{path}", message="{finding}", first_run="record")
    await world.run()
    change(folder)
    async with listening(world):
        run = await first_run_with(world, "message")
    assert run["trigger"] == "file" and told in run["message"]


@pytest.mark.parametrize("fields", [{"monitor_csv": True}, {"first_run": "record"}])
async def test_a_first_look_that_only_records_is_taken_at_once(world, folder, fields):
    (file := folder / "a.csv").write_text("id,name\n1,Rye\n")
    world.clock.step(3600)  # So that the file is older than the job.
    async with listening(world):
        await world.create(monitor_path=str(file), message="{finding}", **fields)
        assert (await first_run_with(world, "outcome"))["reason"] == "first_run"


async def test_a_manual_run_waits_for_the_look_that_began_by_itself(world, folder):
    (file := folder / "a.txt").write_text("rye")
    job = await world.create(monitor_path=str(file), first_run="record")
    assert await EarlyTicks(world.service.runner, "file").tick(job["id"])
    await world.run()
    assert [run["trigger"] for run in await world.runs()] == ["file", "manual"]
