"""A short storm, and the proof that each of its checks can fail."""

import sqlite3
import sys
from contextlib import closing
from dataclasses import replace
from operator import methodcaller as fault

import pytest

from tests.chaos import checks
from tests.chaos.storm import storm

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="uses prlimit"),
    pytest.mark.timeout(400),
]


def test_nothing_is_lost_in_a_short_storm(tmp_path):
    plan = [
        *[("kill", fault("kill"))] * 2,
        ("terminate", fault("terminate", twice=True)),
        ("lock", fault("lock", 0.5)),
        ("deleted", fault("delete_database")),
        ("full disk", fault("fill_disk", 0.7)),
        ("clock back", fault("step_clock", -1)),
        ("clock forward", fault("step_clock", 1)),
        ("model", fault("upset", "model", "garbage", 1)),
        ("channel", fault("upset", "channel", "reset", 1)),
    ]
    report, seen = storm(tmp_path, 1, plan, lull=0.5)
    assert not report.broken, report.markdown()
    assert len(seen.changes) > 10 and seen.asked


def test_the_checks_catch_a_gateway_that_was_broken_on_purpose(tmp_path):
    sabotage = ("lose_mail", "run_twice", "hide_missed_slots", "pay_twice", "leave_live")
    plan = [("freeze", fault("freeze", 2.2))]
    report, seen = storm(tmp_path, 1, plan, sabotage=sabotage, patience=0)
    for promise, words in {
        "Every change reaches both channels": "tag-gate-plain",
        "No change is in two different reports": "2 different reports",
        "No slot runs twice": "started its script 2 times",
        "No slot is unaccounted for": "from the slot after the last",
        "A recorded reply is never paid for again": "was in reply",
        "No run stays live": "by-hand",
        "The gateway neither dies nor stalls": "never came to rest",
    }.items():
        assert words in str(report.verdicts[promise]), report.markdown()

    unpaid = replace(seen, asked=seen.asked * 100)
    assert list(checks.every_call_is_counted(unpaid))
    assert list(checks.no_run_crashes(replace(seen, ledger={"a": [_CRASHED]})))
    assert not list(checks.the_database_is_sound(seen))
    _spoil_an_index(seen.database)
    assert list(checks.the_database_is_sound(seen))


_CRASHED = {"reason": "internal", "error": "KeyError"}


def _spoil_an_index(path):
    with closing(sqlite3.connect(path)) as db:
        db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        (size,) = db.execute("PRAGMA page_size").fetchone()
        query = "SELECT rootpage FROM sqlite_master WHERE type = 'index' AND tbl_name = 'runs'"
        (page,) = db.execute(query).fetchone()
    with path.open("r+b") as file:
        file.seek((page - 1) * size)
        file.write(bytes(size))
