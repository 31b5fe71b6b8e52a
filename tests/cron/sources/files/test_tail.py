"""A log's tail gives each line once, whatever happens to the log or the gateway."""

import gzip
import itertools
import os
import shutil
import tempfile
import time
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cron.sources.files.pattern import Pattern
from cron.sources.files.tail import Tail
from tests.support.world import status


class Log:
    """Each write gets a later time, as it would if writes were not microseconds apart."""

    def __init__(self, folder, encoding="utf-8", end="\n"):
        self._encoding, self._end = encoding, end
        self.file, self._times, self._turns = Path(folder) / "app.log", itertools.count(1), 0
        self.write("an old line\n")

    def write(self, text):
        with self.file.open("a", encoding=self._encoding, newline=self._end) as file:
            file.write(text)
        os.utime(self.file, (next(self._times),) * 2)

    def _next_name(self):
        self._turns += 1
        return f"{self.file}.{self._turns}"

    def rename(self):
        self.file.rename(self._next_name())
        self.write("")

    def copy_and_truncate(self):
        shutil.copy2(self.file, self._next_name())
        os.truncate(self.file, 0)
        self.write("")

    def compress(self):
        for file in list(self.file.parent.glob("app.log.*[0-9]")):
            Path(f"{file}.gz").write_bytes(gzip.compress(file.read_bytes()))
            shutil.copystat(file, f"{file}.gz")
            file.unlink()


@settings(max_examples=150)
@given(
    steps=st.lists(
        st.sampled_from(["write", "write", "look", "rename", "copy_and_truncate", "compress"]),
        max_size=25,
    ),
    limit=st.sampled_from([20, 10_000]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    end=st.sampled_from(["\n", "\r\n", "\r"]),
)
def test_every_line_comes_once_and_in_order(steps, limit, encoding, end):
    def look():
        nonlocal position
        tail = Tail(str(log.file), position, limit)
        position = tail.read([str(log.file)])
        assert tail.warnings == []
        return tail.text.decode().splitlines()

    with tempfile.TemporaryDirectory() as folder:
        log, position, written, heard = Log(folder, encoding, end), None, [], []
        look()
        for step in steps:
            if step == "write":
                written += [f"Ċ਍ {len(written)}", f"line {len(written) + 1}"]
                log.write("".join(f"{line}\n" for line in written[-2:]))
            elif step == "look":
                heard += look()
            else:
                getattr(log, step)()
        while lines := look():
            heard += lines
    assert heard == written


@pytest.fixture
def log(tmp_path):
    return Log(tmp_path)


async def follow(world, log, **fields):
    await world.create(**{"monitor_path": str(log.file), "monitor_tail": True} | fields)
    assert (await world.run())["message"] is None


async def test_a_repeated_line_is_news_again_and_half_a_line_waits(world, log):
    await follow(world, log)
    for _ in range(2):
        log.write("ERROR oven\n")
        assert (await world.run())["message"] == "ERROR oven"
    log.write("ERROR do")
    assert status(await world.run()) == "no_change"
    log.write("or\n")
    assert (await world.run())["message"] == "ERROR door"


async def test_a_condition_picks_lines_with_their_stack_traces(world, log):
    await follow(world, log, when="'ERROR' in text")
    error = 'ERROR oven\nTraceback (most recent call last):\n  File "a.py"\nValueError: hot'
    log.write(f"INFO fine\n  indented\n{error}\nINFO fine\n")
    assert (await world.run())["message"] == error
    log.write("INFO fine\n")
    assert status(await world.run()) == "no_change"


async def test_a_go_panic_comes_with_its_calls(world, log):
    await follow(world, log, when="'panic' in text")
    cause = "panic: runtime error\n[signal SIGSEGV: segmentation violation]\n"
    calls = "goroutine 7 [running]:\nmain.bake(0x0)\n\t/app/oven.go:12 +0x1d\n"
    calls += "created by main.main in goroutine 1\n\t/app/main.go:5 +0x25"
    log.write(f"INFO fine\n{cause}\n{calls}\nINFO fine\n")
    assert (await world.run())["message"] == cause + calls


async def test_a_misspelt_field_fails_and_loses_nothing(world, log):
    await follow(world, log, when="levle == 'error'")
    log.write('{"level": "info"}\n' * 30 + '{"level": "error"}\n')
    assert "Did you mean 'level'" in (await world.run())["error"]
    await world.edit(when="level == 'error'")
    assert (await world.run())["message"] == '{"level": "error"}'


@pytest.mark.parametrize("hold", [{"cooldown": "1h"}, {"settle": 2}])
async def test_lines_survive_a_hold_a_rotation_and_a_crash(world, log, hook, hold):
    await follow(world, log, **hold)
    for number in range(4):
        log.write(f"line {number}\n")
        await world.next()
        log.rename()
        await world.restart()
    for _ in range(3):
        await world.next(3600)
    heard = "\n".join(run["message"] or "" for run in await world.runs())
    assert [heard.count(f"line {number}") for number in range(4)] == [1] * 4


async def test_a_failed_script_leaves_the_position(world, log):
    await follow(world, log, script=world.script("s.sh", "exit 1"))
    log.write("ERROR oven\n")
    assert status(await world.run()) == ("failed", "script_error")
    world.script("s.sh", "echo go")
    assert "ERROR oven" in (await world.run())["message"]


async def test_a_truncation_with_no_copy_is_told(world, log):
    await follow(world, log)
    log.file.write_text("a new start, longer than the old log\n")
    run = await world.run()
    assert run["message"].startswith("a new start") and "truncated" in run["warnings"][0]


async def test_a_glob_follows_each_log_and_new_ones(world, log):
    await follow(world, log, monitor_path=f"{log.file.parent}/*.log")
    log.write("one\n")
    log.file.with_name("new.log").write_text("an old line\n")
    assert (await world.run())["message"] == "app.log: one\nnew.log: an old line"


async def test_a_rotation_in_the_middle_of_a_look_loses_nothing(world, log, monkeypatch):
    def shift():
        for old, new in ((".1", ".2"), ("", ".1")):
            if os.path.exists(f"{log.file}{old}"):
                os.rename(f"{log.file}{old}", f"{log.file}{new}")

    def rotate_then_read(*args, **more):
        monkeypatch.undo()
        shift()
        log.write("three\n")
        Tail._read_file(*args, **more)

    await follow(world, log)
    log.write("one\n")
    shift()
    log.write("two\n")
    monkeypatch.setattr(Tail, "_read_file", rotate_then_read)
    assert (await world.run())["message"] == "one\ntwo\nthree"


@pytest.mark.parametrize(("encoding", "end"), [("utf-16-be", "\r\n"), ("utf-8", "\r")])
async def test_a_log_from_another_system_meets_a_condition(world, log, encoding, end):
    log.file.write_bytes(f"\ufeff{f'Login failed long ago{end}' * 1000}".encode(encoding))
    await follow(world, log, when="'failed' in text")
    added = f"Login ok{end}Login failed: Zoë 🔑{end}".encode(encoding)
    for piece, told in ((added[:-7], None), (added[-7:], "Login failed: Zoë 🔑")):
        with log.file.open("ab") as file:
            file.write(piece)
        assert (await world.run())["message"] == told


class Looks:
    def __init__(self, folder, limit=10_000):
        self._folder, self._limit, self._position = folder, limit, None

    def at(self, glob):
        tail = Tail(path := f"{self._folder}/{glob}", self._position, self._limit)
        files = Pattern.of(path).files(Path(__file__).parent, lambda: None, {})
        self._position = tail.read(files)
        time.sleep(0.02)  # Files' times come from a clock that lags.
        return tail.text.decode().splitlines() + (self.at(glob) if tail.is_behind else [])


def append(file, text):
    with file.open("a") as stream:
        stream.write(text)


@pytest.mark.parametrize("limit", [20, 10_000])
def test_a_wider_glob_keeps_cursors_and_tells_old_files_from_new(tmp_path, limit):
    app, busy, idle, new = (tmp_path / f"{name}.log" for name in ("app", "busy", "idle", "new"))
    for file in (app, busy, idle, tmp_path / "busy.log.1"):
        file.write_text(f"old in {file.name}\n")
    (looks := Looks(tmp_path, limit)).at("app.log")
    append(app, "one\n")
    app.rename(tmp_path / "app.log.1")
    for file, line in ((app, "two"), (busy, "before the edit"), (new, "three")):
        append(file, f"{line}\n")
    assert sorted(looks.at("*.log")) == ["app.log.1: one", "app.log: two", "new.log: three"]
    for file in (busy, idle):
        append(file, "four\n")
    assert sorted(looks.at("*.log")) == ["busy.log: four", "idle.log: four"]


def test_a_narrower_glob_reads_what_came_before_it_and_then_lets_go(tmp_path):
    app, other = tmp_path / "app.log", tmp_path / "other.log"
    app.write_text("old\n"), other.write_text("older\n")
    (looks := Looks(tmp_path)).at("*.log")
    append(app, "one\n"), append(other, "two\n")
    assert sorted(looks.at("app.log")) == ["one", "two"]
    append(app, "three\n"), append(other, "four\n")
    assert looks.at("app.log") == ["three"]


@pytest.mark.parametrize(
    ("start", "encoding"),
    [("utf-16-be", "utf-16-be"), ("utf-32", "utf-32-le"), ("utf-8", "utf-16-le")],
)
async def test_a_line_in_wide_characters_with_no_mark_meets_a_condition(
    world, log, start, encoding
):
    log.file.write_bytes("Login ok\r\n".encode(start))
    await follow(world, log, when="'failed' in text")
    with log.file.open("ab") as file:
        file.write("Login failed\r\nLogin ok\r\n".encode(encoding))
    assert (await world.run())["message"] == "Login failed"
