import re

from cron.support.units import KIB
from tests.chaos.fuzz import fuzz
from tests.chaos.parsers import Parser


def test_no_parser_crashes_hangs_or_misreads():
    report = fuzz(1, 200, 64 * KIB)
    assert not report.broken, report.markdown()


def test_a_crash_and_a_hang_are_caught():
    crashes = Parser("Crashes", int, ["1"], ["x"], [])
    hangs = Parser("Hangs", re.compile("(a+)+$").match, ["b"], ["b"], [("", "a", "!")])
    crashed, hung = fuzz(1, 20, 100, [crashes, hangs], hang=0.2).verdicts.values()
    assert "ValueError" in crashed[0] and "still running" in hung[-1]
