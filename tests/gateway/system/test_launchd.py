import os
import platform
import plistlib

import pytest

from cron.support.errors import Refusal
from gateway.system import launchd
from gateway.system.install import install, uninstall

DOMAIN = f"gui/{os.geteuid()}"
# As in launchd, an agent outlasts `bootout` for a moment, and cannot be loaded until it is gone.
LAUNCHCTL = """
state=gone; [ -f state ] && read state < state
case "$1 $2 $state" in
  print\\ gui/*/*\\ gone) exit 113;;
  print\\ gui/*/*\\ stopping) echo gone > state;;
  bootout*) echo stopping > state;;
  bootstrap*gone) echo loaded > state;;
  bootstrap*) echo 'Bootstrap failed: 5: Input/output error' >&2; exit 5;;
esac
"""


@pytest.fixture
def plist(machine, monkeypatch):
    monkeypatch.setattr(platform, "system", lambda: "Darwin")
    return machine.user_home / "Library/LaunchAgents/wakegate.plist"


def test_the_plist_holds_awkward_paths(machine, plist, python_in):
    name = "R&D <'\"$x> --é"
    python, home = python_in(name), machine.root / name
    install(home, system=False)
    (file,) = plist.parent.iterdir()
    agent = plistlib.loads(file.read_bytes())
    assert agent["Label"] == file.stem != plist.stem
    assert agent["ProgramArguments"] == [python, "-P", "-m", "gateway", "gateway", "run"]
    assert agent["EnvironmentVariables"] == {"WAKEGATE_HOME": str(home), "PATH": str(machine.bin)}
    assert agent["KeepAlive"] == {"SuccessfulExit": False}
    assert agent["ProcessType"] == "Interactive"
    assert agent["RunAtLoad"] and agent["ExitTimeOut"] > 20


def test_install_reinstall_and_uninstall(machine, plist):
    machine.program("launchctl", LAUNCHCTL)
    start = [f"enable {DOMAIN}/wakegate", f"bootstrap {DOMAIN} {plist}"]
    assert "Started wakegate" in install(machine.home, system=False)[1]
    assert machine.calls() == start
    install(machine.home, system=False)
    assert machine.calls() == [f"bootout {DOMAIN}/wakegate", *start]
    uninstall(machine.home, system=False)
    assert machine.calls() == [f"bootout {DOMAIN}/wakegate"]
    assert not plist.exists()


def test_with_no_desktop_login_it_says_what_to_run(machine, plist):
    machine.program("launchctl", "exit 112")
    assert f"  launchctl bootstrap {DOMAIN} {plist}" in install(machine.home, system=False)
    assert machine.calls() == []


def test_an_agent_that_will_not_stop_keeps_its_plist(machine, plist, monkeypatch):
    install(machine.home, system=False)
    machine.program("launchctl", '[ "$1" = print ] || { echo Not permitted >&2; exit 1; }')
    monkeypatch.setattr(launchd, "_UNLOAD_SECONDS", 0)
    with pytest.raises(Refusal, match="Not permitted"):
        uninstall(machine.home, system=False)
    assert plist.exists()


def test_there_is_no_system_agent(machine, plist):
    with pytest.raises(Refusal, match="Leave out --system"):
        install(machine.home, system=True)
