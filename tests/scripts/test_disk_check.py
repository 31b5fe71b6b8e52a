import os
import runpy

import pytest

from gateway.config.bundle import bundled


@pytest.fixture
def script():
    return runpy.run_path(str(bundled("scripts") / "disk_check.py"))


def test_a_real_disk_under_and_over_the_limit(job, tmp_path):
    assert job("disk_check.py", tmp_path, "--percent=100").tick().quiet
    watch = job("disk_check.py", "--percent", "0%", tmp_path)
    first, second = watch.tick(), watch.tick()
    assert first.report.startswith(str(tmp_path))
    assert first.gate["key"] == second.gate["key"]


def test_a_disk_hovering_at_a_limit_does_not_flap(script):
    levels = [None]
    for percent in (89, 90, 89, 98, 97, 95, 87, 89):
        levels.append(script["level"](percent, 90, levels[-1]))
    assert levels[1:] == [None, "full", "full", "urgent", "urgent", "full", None, None]


@pytest.mark.parametrize(
    ("inodes", "free_inodes", "percent"), [(100, 99, 90), (100, 5, 95), (0, 0, 90)]
)
def test_roots_reserve_and_inodes_count(script, monkeypatch, inodes, free_inodes, percent):
    disk = os.statvfs_result((4096, 4096, 1050, 150, 100, inodes, free_inodes, 0, 0, 255))
    monkeypatch.setattr(os, "statvfs", lambda _: disk)
    assert script["usage"]("/")[0] == percent


def test_mistakes_are_named(job):
    assert "Cannot check nowhere" in job("disk_check.py", "nowhere").tick().failure
    assert "invalid percentage" in job("disk_check.py", "--percent=900").tick().failure
