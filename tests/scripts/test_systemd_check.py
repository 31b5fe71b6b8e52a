import os

import pytest

UNITS = {
    "up": "loaded active running success",
    "starting": "loaded activating start success",
    "failed": "loaded failed failed exit-code",
    "stopped": "loaded inactive dead success",
    "looping": "loaded activating auto-restart signal",
    "a\\x2db@1.service": "not-found inactive dead success",
}


@pytest.fixture
def check(job, tmp_path):
    for unit, facts in UNITS.items():
        form = "Result={3}\nLoadState={0}\nActiveState={1}\nSubState={2}\n"
        (tmp_path / unit).write_text(form.format(*facts.split()))
    (tmp_path / "chroot").touch()
    (tmp_path / "systemctl").write_text('#!/bin/sh\necho "$1 $2" > asked\ncat "$4"\n')
    (tmp_path / "systemctl").chmod(0o755)
    path = f"{tmp_path}:{os.environ['PATH']}"
    return lambda *args: job("systemd_check.sh", *args, PATH=path).tick()


def test_running_units_are_quiet(check, tmp_path):
    assert check("up", "--user", "starting").quiet
    assert (tmp_path / "asked").read_text() == "--user show\n"


def test_every_kind_of_dead_unit_is_reported(check):
    tick = check(*UNITS)
    assert tick.report.splitlines() == [
        "failed is not running: failed/failed, result exit-code.",
        "stopped is not running: inactive/dead, result success.",
        "looping is not running: activating/auto-restart, result signal.",
        "a\\x2db@1.service does not exist.",
    ]
    assert tick.gate["key"] != check("failed").gate["key"] == check("up", "failed").gate["key"]


def test_a_manager_that_does_not_answer_is_an_error(check):
    assert check("unanswered").code == 1
    assert "Is systemd running?" in check("chroot").failure


def test_a_bad_name_is_refused(check):
    assert "not a unit's name" in check("up failed").failure
