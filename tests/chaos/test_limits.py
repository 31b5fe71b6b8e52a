"""The cheaper limits. The long form tries them all, and times the refusals."""

import math
import sys
from dataclasses import replace

import pytest

from cron.support.units import MIB
from tests.chaos.limit_cases import LIMITS
from tests.chaos.limits import limits

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


def test_limits_hold_and_a_wrong_one_is_caught(tmp_path):
    dear = ("nesting", "CSV rows", "PDF pages", "watched folder")
    cheap = [each for each in LIMITS if each.under <= MIB and not any(w in each.name for w in dear)]
    cheap = [replace(limit, over=min(limit.over, 4 * limit.under)) for limit in cheap]
    real = next(limit for limit in LIMITS if limit.name == "Job name")
    wrong = replace(real, name="Wrong", under=201, over=199)
    report = limits(tmp_path, [*cheap, wrong], quick=math.inf)
    caught = [breach.split(":")[0] for found in report.broken.values() for breach in found]
    assert caught == ["Wrong at 201", "Wrong at 199"], report.markdown()
