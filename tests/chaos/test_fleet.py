import sys

import pytest

from tests.chaos.fleet import fleet

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


def test_a_small_fleet_tells_each_outage_once_and_every_change(tmp_path):
    report = fleet(tmp_path, watches=30, period=20, speed=8)
    assert not report.broken, report.markdown()
