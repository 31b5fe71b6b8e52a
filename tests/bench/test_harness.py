"""The benchmark counts only work that was really done."""

import sqlite3
import sys
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from tests.bench import page_samples, seed
from tests.bench.contenders.wakegate import Wakegate
from tests.bench.contenders.watchers import WakegateWatcher
from tests.bench.parts import large
from tests.bench.parts.pages import costs_of
from tests.bench.report import Unsound, at_least, at_most, interleaved, percentile
from tests.support.installed import PROGRAM

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the benchmark needs Linux")


def execute(gateway, statement, *values):
    with closing(sqlite3.connect(gateway.home.database)) as db, db:
        return db.execute(statement, values).fetchall()


def test_a_burst_is_verified_and_each_kind_of_missing_work_is_caught(tmp_path):
    with Wakegate(tmp_path, 10, 4, PROGRAM) as gateway:
        burst = gateway.run(5)
    assert list(burst.due) == [0, 2, 4, 6, 8]
    assert all(burst.due[job] <= start <= burst.ended for job, start in burst.started.items())

    def refused(problem):
        with pytest.raises(Unsound, match=problem):
            gateway.verified(burst.due, burst.ended)

    stamps = gateway.home.scripts / "stamps.txt"
    stamps.write_text(stamps.read_text() * 2)
    refused("0 never ran; 5 were extra")
    gateway.probe.clear()
    refused("5 never ran")
    (file,) = (gateway.home.output / seed.job_id(6)).iterdir()
    file.unlink()
    refused("Job 6 has no file")
    failed = "UPDATE runs SET record = json_set(record, '$.outcome', 'failed') WHERE job_id = ?"
    execute(gateway, failed, seed.job_id(4))
    refused("Job 4 was not silent")
    execute(gateway, "DELETE FROM runs WHERE job_id = ?", seed.job_id(2))
    refused("Job 2 has no row")


def test_the_gateway_reads_a_grown_ledger_as_its_own(tmp_path):
    with Wakegate(tmp_path, 3, 4, PROGRAM) as gateway:
        gateway.run(1)
        seed.grow_ledger(gateway.home, 4)
        runs = gateway.runs(seed.job_id(2))
    assert [(run["job_id"], run["outcome"]) for run in runs] == [(seed.job_id(2), "silent")] * 4
    assert execute(gateway, "SELECT count(DISTINCT id) FROM runs") == [(13,)]


def test_page_checks_count_only_if_each_change_was_seen(tmp_path):
    @contextmanager
    def contender(lineup, urls):
        with Wakegate(Path(tempfile.mkdtemp(dir=tmp_path)), 0, 4, PROGRAM) as gateway:
            yield WakegateWatcher(gateway, urls)

    first, second, *_ = page_samples.generated()[1]
    with pytest.raises(Unsound, match="0 changes were seen of 2"):
        costs_of(contender, None, [[first, second, second + b"<!-- -->"]], 2)


@pytest.mark.parametrize(
    ("work", "fetches"),
    [
        (large.feed, 2),
        (large.backtest, 5),
        (large.set_up, 1),
        (large.document, 2),
        (large.rows, 2),
        (large.job_file, 0),
    ],
)
def test_each_large_input_is_really_worked_on(tmp_path, work, fetches):
    trial = large.tried(work, Wakegate(tmp_path, 0, 4, PROGRAM), 100)
    assert len(trial.site.requests) == fetches


def test_contenders_take_turns_at_going_first():
    turns = iter(range(4))
    results = interleaved({"a": turns.__next__, "b": turns.__next__}, 2)
    assert results == {"a": [0, 3], "b": [1, 2]}


def test_a_missed_target_is_shown_as_missed():
    assert percentile(range(1, 1001), 0.99) == 990
    assert [at_least("", value, 1.2, "×")[-1] for value in (1.19, 1.2)] == ["**no**", "yes"]
    assert [at_most("", value, 65, " MB")[-1] for value in (65, 65.1)] == ["yes", "**no**"]
