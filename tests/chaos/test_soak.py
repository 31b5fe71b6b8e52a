import sys

import pytest

from tests.chaos.soak import GATES, soak

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")

QUIET = [job for job in GATES if job["script"] == "quiet.sh"][:6]


def test_quiet_ticks_leave_nothing_behind(tmp_path):
    report = soak(tmp_path, 300, QUIET, keep=5)
    assert not report.broken, report.markdown()


def test_a_leak_and_a_growing_ledger_are_caught(tmp_path):
    report = soak(tmp_path, 200, QUIET, keep=1000, sabotage=["leak"])
    assert {"Memory (MB): flat", "Descriptors: flat", "Rows: flat", "Files: flat"} <= {
        *report.broken
    }, report.markdown()
