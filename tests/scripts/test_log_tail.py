import gzip
import os
import shutil
from itertools import count

import pytest


class Log:
    """Stamps every write with a later time, as if ticks were minutes apart."""

    def __init__(self, folder):
        self.folder, self.file, self._times = folder, folder / "app.log", count(1_700_000_000, 60)

    def write(self, text, name="app.log", mode="ab"):
        with (self.folder / name).open(mode) as stream:
            stream.write(text.encode() if isinstance(text, str) else text)
        os.utime(self.folder / name, (next(self._times),) * 2)

    def rotate(self, how, name="app.log.1"):
        old = self.folder / name
        if "copy" in how:
            self.write(self.file.read_bytes(), name, "wb")
        else:
            self.file.rename(old)
        if "gzip" in how:
            packed = self.folder / f"{name}.gz"
            packed.write_bytes(gzip.compress(old.read_bytes()))
            shutil.copystat(old, packed)
            old.unlink()
        self.write("", mode="wb")


@pytest.fixture
def log(tmp_path):
    log = Log(tmp_path)
    log.write("ancient\n", "app.log.9")
    log.write("old\n")
    return log


@pytest.fixture
def tail(job, log):
    tail = job("log_tail.py", log.file)
    assert tail.tick().quiet
    return tail


def test_new_lines_are_reported_once_and_only_when_whole(log, tail):
    log.write(b"one\r\n\ntw\xff\ncaf\xc3")
    assert tail.tick().report == "one\ntw\ufffd"
    assert tail.tick().quiet
    log.write(b"\xa9\n")
    assert tail.tick().report == "café"


def test_a_pattern_and_a_line_half_written_at_the_first_run(job, log):
    log.write("ERROR ha")
    tail = job("log_tail.py", log.file, "(?i)error")
    assert tail.tick().quiet
    log.write("lf\nfine\n")
    assert tail.tick().report == "ERROR half"
    log.write("fine\n")
    assert tail.tick().quiet


@pytest.mark.parametrize("how", ["rename", "copy", "rename gzip", "copy gzip"])
def test_rotations_lose_and_repeat_nothing(log, tail, how):
    log.write("before\n")
    log.rotate(how, "app.log-20270105")
    log.write("between\nunfinished")
    log.rotate(how, "app-2027-01-06.log")
    log.write("after, and longer than what was read before\n")
    assert tail.tick().lines == [
        "before",
        "between",
        "unfinished",
        "after, and longer than what was read before",
    ]
    assert tail.tick().quiet
    log.rotate(how)
    assert tail.tick().quiet
    log.write("later\n")
    assert tail.tick().lines == ["later"]


def test_a_writer_still_holding_the_old_file(log, tail):
    log.rotate("rename")
    log.write("new\n")
    assert tail.tick().lines == ["new"]
    assert tail.tick().quiet
    log.write("late\n", "app.log.1")
    assert tail.tick().lines == ["late"]
    assert tail.tick().quiet


def test_a_new_file_that_repeats_the_old_ones_text(log, tail):
    log.rotate("rename")
    log.write("old\n")
    assert tail.tick().lines == ["old"]


def test_the_gap_before_the_new_file_exists(log, tail):
    log.write("last\n")
    log.file.rename(log.folder / "app.log.1")
    assert tail.tick().lines == ["last"]
    log.write("first\n")
    assert tail.tick().lines == ["first"]


def test_a_log_that_is_a_link_to_todays_file(log, tail):
    for day in ("app.log.20270105", "app.log.20270106"):
        log.file.unlink()
        log.file.symlink_to(day)
        log.write(f"in {day}\n")
        assert tail.tick().lines == [f"in {day}"]


def test_truncation_with_no_copy_by_a_writer_that_keeps_its_place(log, tail):
    log.write("\0\0\0\0fresh\n", mode="wb")
    assert tail.tick().lines == ["fresh"]


def test_other_logs_and_half_made_archives_are_ignored(log, tail):
    log.write("mine\n")
    log.rotate("rename")
    log.write(b"\x1f\x8b", "app.log.1.gz")
    log.write("theirs\n", "app-2.log")
    assert tail.tick().lines == ["mine"]


def test_a_flood_is_given_whole_over_several_runs(log, tail):
    flood = [f"{number} {'x' * 5000}" for number in range(1000)]
    log.write("".join(f"{line}\n" for line in flood))
    log.file.rename(f"{log.file}.1")
    log.file.write_text("after\n")
    *first, note = tail.tick().lines
    assert "next run" in note and first + tail.tick().lines == [*flood, "after"]


def test_mistakes_are_named(job, log):
    assert "absent.log" in job("log_tail.py", "absent.log").tick().failure
    assert "regular expression" in job("log_tail.py", log.file, "(").tick().failure
