import os
import platform
import sys

import pytest

from gateway.system import systemd


class Machine:
    """A user's folder, and a PATH with nothing on it but the stand-ins that a test adds."""

    def __init__(self, root):
        self.root, self.bin, self.user_home = root, root / "bin", root / "user"
        self.home = self.user_home / ".wakegate"
        self.user_units, self.system_units = self.user_home / ".config/systemd/user", root / "etc"
        self._log = root / "calls"
        self.bin.mkdir()
        self.user_home.mkdir()
        self._log.touch()

    def program(self, name, body):
        file = self.bin / name
        file.write_text(f'#!/bin/sh\ncd "{self.root}"\necho "$*" >> calls\n{body}\n')
        file.chmod(0o755)

    def calls(self):
        """The calls since the last look that asked for a change."""
        lines = self._log.read_text().splitlines()
        self._log.write_text("")
        return [line for line in lines if not {"show", "print"} & set(line.split()[:2])]


@pytest.fixture
def machine(tmp_path, monkeypatch):
    machine = Machine(tmp_path.resolve())
    for name in ("XDG_CONFIG_HOME", "SUDO_USER", "WAKEGATE_HOME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(machine.user_home))
    monkeypatch.setenv("PATH", str(machine.bin))
    monkeypatch.setattr(systemd, "SYSTEM_UNITS", machine.system_units)
    monkeypatch.setattr(platform, "system", lambda: "Linux")
    return machine


@pytest.fixture
def as_root(monkeypatch):
    monkeypatch.setattr(os, "geteuid", lambda: 0)


@pytest.fixture
def python_in(machine, monkeypatch):
    """Makes wakegate seem installed in a folder of that name."""

    def move(folder):
        python = machine.root / folder / "python"
        python.parent.mkdir()
        python.symlink_to(sys.executable)
        monkeypatch.setattr(sys, "executable", str(python))
        return str(python)

    return move
