import os
import time

import pytest

from cron.sources.files import listing
from cron.sources.files.pattern import Pattern
from tests.support.world import status

FILES = ["a.csv", "b.txt", ".hidden", "c.csv.part", "sub/d.csv", "sub/deep/e.csv", ".git/f.csv"]


def write(path, text="x", age=60):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    os.utime(path, (time.time() - age,) * 2)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "inbox").mkdir()
    return tmp_path / "inbox"


@pytest.mark.parametrize(
    ("glob", "found"),
    [
        ("", "a.csv b.txt sub/d.csv sub/deep/e.csv"),
        ("*.csv", "a.csv"),
        ("*/*.csv", "sub/d.csv"),
        ("**/*.csv", "a.csv sub/d.csv sub/deep/e.csv"),
        ("*.part", "c.csv.part"),
        (".h*", ".hidden"),
    ],
)
def test_which_files_a_path_names(folder, glob, found):
    for name in FILES:
        write(folder / name)
    (folder / "sub" / "loop").symlink_to(folder)
    os.mkfifo(folder / "pipe.csv")
    pattern = Pattern.of(f"{folder}/{glob}")
    files = pattern.files(folder / ".git", lambda: None, {})
    assert files == [f"{folder}/{name}" for name in found.split()]
    assert all(map(pattern.covers, files)) and not pattern.covers(f"{folder}/.git/f.csv")


async def test_a_folders_files_are_items(world, folder):
    write(folder / "old.txt")
    job = await world.create(monitor_path=str(folder))
    assert (job["monitor_path"], (await world.run())["message"]) == (f"{folder}/", None)
    write(folder / "old.txt", age=30)
    assert status(await world.run()) == "no_change"
    write(folder / "new.txt")
    message = (await world.run())["message"]
    assert "new.txt" in message and "old.txt" not in message
    write(folder / "old.txt", "y", age=30)
    assert "old.txt" in (await world.run())["message"]


@pytest.mark.parametrize("watched", ["parent", "home"])
async def test_a_folder_watch_does_not_see_the_gateways_own_files(world, watched):
    folder = world.home.root.parent if watched == "parent" else world.home.root
    await world.create(monitor_path=str(folder))
    await world.run()
    for file in world.home.root.rglob("*"):
        os.utime(file, (1, 1))
    assert status(await world.run()) == "no_change"
    write(folder / "new.txt")
    message = (await world.run())["message"]
    assert "new.txt" in message and "state.db" not in message


@pytest.mark.parametrize("fields", [{}, {"monitor_csv": True}, {"monitor_tail": True}])
async def test_a_bad_entry_is_left_out_with_a_warning(world, folder, fields):
    (folder / "loop.csv").symlink_to("loop.csv")
    write(folder / "a.csv", "id,name\n1,Rye\n")
    await world.create(monitor_path=f"{folder}/*.csv", **fields)
    await world.run()
    write(folder / "spelt.csv", "id,name\n2,spelt\n")
    run = await world.run()
    assert "spelt" in run["message"] and "loop.csv could not be read" in run["warnings"][0]


async def test_a_folder_that_is_gone_removes_nothing(world, folder):
    write(folder / "old.txt")
    await world.create(monitor_path=str(folder))
    await world.run()
    folder.rename(moved := folder.with_name("unmounted"))
    assert "cannot be read" in (await world.run())["error"]
    moved.rename(folder)
    assert status(await world.run()) == "no_change"


def test_a_file_that_is_being_written_stays_as_it_was(folder, monkeypatch):
    def listed():
        return listing.list_files(str(folder), sorted(map(str, folder.iterdir())), lambda: None)

    monkeypatch.setattr(listing, "STILL_FOR", 1000)
    write(folder / "old.txt", age=2000)
    before = listed()
    write(folder / "old.txt", "longer", age=0)
    write(folder / "new.txt", age=0)
    assert listed() == before
    monkeypatch.setattr(listing, "STILL_FOR", 0)
    assert b"new.txt" in listed() and b'"size": 6' in listed()


async def test_a_forced_run_waits_for_a_file_that_is_being_written(world, folder, monkeypatch):
    write(file := folder / "prices.txt", "Rye\nOat\n")
    await world.create(monitor_path=str(file))
    await world.run()
    write(file, "Rye\n", age=0)

    def age_as_the_writer_finishes(status):
        write(file, "Rye\nOat\nSpelt\n")
        return 60

    monkeypatch.setattr("cron.sources.files.read.age_of", age_as_the_writer_finishes)
    message = (await world.run(force=True))["message"]
    assert "+Spelt" in message and "-Oat" not in message


async def test_a_format_reads_inside_each_file(world, folder):
    await world.create(monitor_path=f"{folder}/*.csv", monitor_csv=True)
    assert (await world.run())["error"] is None
    write(folder / "monday.csv", "id,name\n1,Rye\n")
    assert "Rye" in (await world.run())["message"]
    write(folder / "tuesday.csv", "id,name\n2,Oat\n")
    message = (await world.run())["message"]
    assert "Oat" in message and "Rye" not in message


async def test_a_pipe_is_refused_and_not_waited_for(world, folder):
    os.mkfifo(folder / "pipe")
    await world.create(monitor_path=str(folder / "pipe"))
    assert "not a plain file" in (await world.run())["error"]
