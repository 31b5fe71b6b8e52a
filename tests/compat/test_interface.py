"""The public names: none may go, and a new one must be written down."""

from pathlib import Path

import pytest

from gateway.cli.commands import all_commands
from gateway.service.operation import OPERATIONS
from tests.compat import snapshot
from tests.compat.declared import declared_names, is_promised
from tests.compat.tour import observed_names

INTERFACE = Path(__file__).with_name("interface.txt")
# One speaks a protocol, one is for people to watch, and one needs a service manager.
NOT_TOURED = {"mcp", "demo", "gateway install"}


def test_the_interface_is_the_promised_one(tmp_path):
    found = declared_names() | observed_names(tmp_path)
    if problems := snapshot.differences(INTERFACE, found):
        pytest.fail(problems, pytrace=False)


def test_the_snapshot_has_a_reply_of_every_command_and_route():
    wanted = {command.words for command in all_commands()} - NOT_TOURED
    wanted |= {f"{method} {path}" for method, path in OPERATIONS if is_promised(path)}
    have = {place.removeprefix("reply of ") for place, _ in snapshot.read(INTERFACE)}
    assert not wanted - have, f"Use these in tour.py, then run `{snapshot.ADD}`."


def test_adding_accepts_a_new_name_but_never_a_lost_one(tmp_path):
    path = tmp_path / "names.txt"
    first = {("flags of cron run", "--force")}
    grown = first | {("flags of cron run", "--context")}
    renamed = {("flags of cron run", "--insist"), ("flags of cron run", "--context")}
    snapshot.add(path, first)
    assert "--context" in snapshot.differences(path, grown)
    snapshot.add(path, grown)
    assert not snapshot.differences(path, grown)
    snapshot.add(path, renamed)
    assert snapshot.differences(path, renamed).endswith("changed:\n  flags of cron run: --force")
