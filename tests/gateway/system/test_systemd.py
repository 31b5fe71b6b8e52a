import os
import platform
import pwd
import re
import shlex
import shutil
import signal
import subprocess
from functools import partial

import pytest

from cron.support.errors import Refusal
from gateway.system.install import install, uninstall

ANALYZE = shutil.which("systemd-analyze")
ANSWERS = 'case "$*" in *=Version) echo Version=252;; *=LoadState*) echo loaded;; esac'
NO_BUS = "echo 'Failed to connect to bus: No medium found' >&2; exit 1"
ARGUMENTS = ["-P", "-m", "gateway", "gateway", "run"]


def failing(verb):
    return f'{ANSWERS}\ncase "$*" in *{verb}*) echo "Job failed." >&2; exit 1;; esac'


def as_systemd_reads(unit, machine, *, system):
    """Verifies the unit offline, and returns the settings that systemd parsed out of it."""
    if not ANALYZE:
        pytest.skip("systemd-analyze is not installed")
    scope = "--system" if system else "--user"
    command = [ANALYZE, scope, "verify", "--recursive-errors=no", unit]
    env = {"HOME": str(machine.user_home), "XDG_RUNTIME_DIR": str(machine.root)}
    checked = subprocess.run(command, env=env, capture_output=True, text=True)
    assert checked.returncode == 0 and unit.name not in checked.stderr, checked.stderr
    env["SYSTEMD_LOG_LEVEL"] = "debug"
    dump = subprocess.run(command, env=env, capture_output=True, text=True).stdout
    settings = {}
    for name, value in re.findall(r"^\s+([\w ]+): (.*)$", dump, re.MULTILINE):
        settings.setdefault(name, []).append(value)
    return settings


def argv_of(command_line):
    """The dump quotes words as a shell would; systemd halves $$ when it starts them."""
    words = subprocess.check_output(["/bin/sh", "-c", f"printf '%s\\n' {command_line}"], text=True)
    return [word.replace("$$", "$") for word in words.splitlines()]


@pytest.mark.parametrize("system", [False, True])
@pytest.mark.parametrize("name", ["plain", "a b 100%h é", 'it\'s "$HOME" ${X} $$ \\n ;'])
def test_systemd_reads_back_the_same_paths(machine, as_root, python_in, monkeypatch, system, name):
    python, home = python_in(name), machine.root / name / "home"
    monkeypatch.setenv("PATH", f"{machine.bin}:.::{home.parent}:{machine.bin}")
    install(home, system=system)
    (unit,) = (machine.system_units if system else machine.user_units).iterdir()
    settings = as_systemd_reads(unit, machine, system=system)
    *paths, mmap, trim = settings["Environment"]
    assert paths == [f"WAKEGATE_HOME={home}", f"PATH={machine.bin}:{home.parent}"]
    assert mmap.startswith("MALLOC_MMAP_THRESHOLD_=") and trim.startswith("MALLOC_TRIM_THRESHOLD_=")
    start = argv_of(settings["Command Line"][0])
    assert start[-6:] == [python, *ARGUMENTS]
    assert subprocess.check_output([*start[:-5], "-c", "print('ran')"]) == b"ran\n"
    if system:
        assert settings["ReadWritePaths"] == [f"-{home}"]


@pytest.mark.parametrize("system", [False, True])
def test_the_unit_supervises_and_leaves_scripts_their_tools(machine, as_root, system):
    install(machine.home, system=system)
    unit = (machine.system_units if system else machine.user_units) / "wakegate.service"
    settings = as_systemd_reads(unit, machine, system=system)
    expected = {
        "Type": "notify",
        "Restart": "on-failure",
        "WatchdogSec": "2min",
        "KillMode": "mixed",
        "TimeoutStopSec": "45s",
        "PrivateTmp": "no",
        "ProtectHome": "no",
    }
    assert {name: settings[name][0] for name in expected} == expected
    breaks_sudo = r"^(NoNewPriv|Private|Restrict|SystemCall|Lock|MemoryDeny|Protect(?!System))"
    assert not re.search(breaks_sudo, unit.read_text(), re.MULTILINE)

    heed = partial(signal.signal, signal.SIGHUP, signal.SIG_DFL)  # Under nohup it is ignored.
    with subprocess.Popen(["/bin/cat"], stdin=subprocess.PIPE, preexec_fn=heed) as main:
        *reload, pid = argv_of(settings["Command Line"][1])
        assert pid == "$MAINPID"
        subprocess.run([*reload, str(main.pid)], check=True)
        assert main.wait(10) == -1


def test_install_enables_and_starts_and_uninstall_undoes_it(machine):
    machine.program("systemctl", ANSWERS)
    unit = machine.user_units / "wakegate.service"
    for _ in range(2):
        told = "\n".join(install(machine.home, system=False))
        assert machine.calls() == [
            "--user daemon-reload",
            f"--user enable {unit}",
            "--user restart wakegate.service",
        ]
    assert "Enabled and started" in told and "loginctl enable-linger" in told
    assert list(machine.user_units.iterdir()) == [unit]
    assert not machine.home.exists()

    uninstall(machine.home, system=False)
    assert machine.calls() == [
        "--user stop wakegate.service",
        "--user disable wakegate.service",
        "--user daemon-reload",
    ]
    assert not unit.exists()
    assert "No service" in uninstall(machine.home, system=False)[0]
    assert machine.calls() == []


@pytest.mark.parametrize("systemctl", [None, NO_BUS, "echo 'Running in chroot' >&2"])
def test_without_a_manager_it_says_what_to_run(machine, systemctl):
    if systemctl:
        machine.program("systemctl", systemctl)
    assert "  systemctl --user restart wakegate.service" in install(machine.home, system=False)
    link = machine.user_units / "default.target.wants/wakegate.service"
    link.parent.mkdir()
    link.symlink_to(machine.user_units / link.name)
    assert "  systemctl --user stop wakegate.service" in uninstall(machine.home, system=False)
    assert not list(machine.user_units.rglob("*.service"))
    assert machine.calls() == []


def test_a_failed_start_points_to_the_journal(machine):
    machine.program("systemctl", failing("restart"))
    with pytest.raises(Refusal, match=r"Job failed\.\n.*journalctl --user -u wakegate.service"):
        install(machine.home, system=False)


def test_a_service_that_will_not_stop_keeps_its_unit(machine):
    install(machine.home, system=False)
    machine.program("systemctl", failing("stop"))
    with pytest.raises(Refusal, match="stays installed"):
        uninstall(machine.home, system=False)
    assert (machine.user_units / "wakegate.service").exists()


def test_a_unit_unknown_to_the_manager_is_just_removed(machine):
    install(machine.home, system=False)
    machine.program("systemctl", failing("stop").replace("loaded", "not-found"))
    uninstall(machine.home, system=False)
    assert not list(machine.user_units.iterdir())


def test_each_home_has_its_own_unit(machine):
    homes = [machine.home, machine.root / "a/.wakegate", machine.root / "b/.wakegate"]
    (machine.root / "alias").symlink_to(homes[1])
    for home in [*homes, machine.root / "alias"]:
        install(home, system=False)
    assert len(list(machine.user_units.iterdir())) == 3
    uninstall(homes[1], system=False)
    left = "".join(unit.read_text() for unit in machine.user_units.iterdir())
    assert [f"={home}\n" in left for home in homes] == [True, False, True]


def test_a_unit_written_by_hand_is_left_alone(machine):
    theirs = machine.user_units / "wakegate.service"
    theirs.parent.mkdir(parents=True)
    theirs.write_text("[Service]\n")
    install(machine.home, system=False)
    assert len(list(machine.user_units.iterdir())) == 2
    uninstall(machine.home, system=False)
    assert [unit.read_text() for unit in machine.user_units.iterdir()] == ["[Service]\n"]


def test_xdg_config_home_counts_only_when_absolute(machine, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(machine.root / "xdg"))
    install(machine.home, system=False)
    assert (machine.root / "xdg/systemd/user/wakegate.service").exists()
    monkeypatch.setenv("XDG_CONFIG_HOME", "relative")
    install(machine.home, system=False)
    assert (machine.user_units / "wakegate.service").exists()


@pytest.fixture
def under_sudo(machine, as_root, monkeypatch):
    folder = machine.root / "invoker"
    account = pwd.struct_passwd(("invoker", "x", 54321, 54321, "", str(folder), "/bin/sh"))
    monkeypatch.setattr(pwd, "getpwnam", {"invoker": account}.__getitem__)
    monkeypatch.setenv("SUDO_USER", "invoker")
    return folder


def test_under_sudo_it_is_the_invoking_users_service(machine, under_sudo):
    machine.program("systemctl", ANSWERS)
    install(machine.home, system=True)
    unit = machine.system_units / "wakegate.service"
    assert "\nUser=invoker\n" in unit.read_text()
    assert f"WAKEGATE_HOME={under_sudo}/.wakegate\n" in unit.read_text()
    assert machine.calls() == ["daemon-reload", f"enable {unit}", "restart wakegate.service"]
    uninstall(machine.home, system=True)
    assert not unit.exists()


def test_under_sudo_a_chosen_home_is_kept_but_must_be_the_users(machine, under_sudo, monkeypatch):
    monkeypatch.setenv("WAKEGATE_HOME", str(machine.home))
    assert f"runs {machine.home} as invoker" in install(machine.home, system=True)[0]
    machine.home.mkdir()
    with pytest.raises(Refusal, match="sudo chown -R invoker"):
        install(machine.home, system=True)


def test_sudo_without_system_is_refused(machine, under_sudo):
    with pytest.raises(Refusal, match="Leave out sudo"):
        install(machine.home, system=False)


@pytest.mark.parametrize("action", [install, uninstall])
def test_system_without_root_gives_the_sudo_command(machine, monkeypatch, action):
    monkeypatch.setattr(os, "geteuid", lambda: pwd.getpwnam("nobody").pw_uid)
    with pytest.raises(Refusal) as refusal:
        action(machine.root / "my home", system=True)
    command = shlex.split(str(refusal.value).splitlines()[1])
    assert f"WAKEGATE_HOME={machine.root}/my home" in command
    assert command[-2:] == [action.__name__, "--system"]


@pytest.mark.parametrize("name", ["two\nlines", "latin-\udce9"])
def test_a_path_that_no_unit_can_hold_is_refused(machine, name):
    with pytest.raises(Refusal, match="Rename"):
        install(machine.root / name, system=False)
    assert not machine.user_units.exists()


def test_an_unwritable_folder_is_named(machine):
    (machine.user_home / ".config").touch()
    with pytest.raises(Refusal, match=r"Cannot write .*\.config"):
        install(machine.home, system=False)


def test_other_systems_are_told_what_to_run(machine, monkeypatch):
    monkeypatch.setattr(platform, "system", lambda: "FreeBSD")
    with pytest.raises(Refusal, match="wakegate gateway run"):
        install(machine.home, system=False)


def test_a_mistake_in_the_config_leaves_a_running_service_alone(machine):
    machine.program("systemctl", ANSWERS)
    install(machine.home, system=False)
    machine.calls()
    machine.home.mkdir()
    (machine.home / "config.toml").write_text("[cron]\nmax_script = 4")
    with pytest.raises(Refusal, match=r"max_script.*left as it was"):
        install(machine.home, system=False)
    assert machine.calls() == []


def test_a_worker_has_a_unit_of_its_own(machine):
    worker = ("lab", "--name", "pi")
    with pytest.raises(Refusal, match="needs a Temporal server"):
        install(machine.home, system=False, worker=worker)
    machine.home.mkdir()
    (machine.home / "config.toml").write_text('[workers]\ntemporal = "127.0.0.1:1"')
    (machine.home / ".env").write_text(f"WAKEGATE_WORKER_KEY={'k' * 32}")
    install(machine.home, system=False)
    install(machine.home, system=False, worker=worker)
    unit = machine.user_units / "wakegate-worker-lab.service"
    start = as_systemd_reads(unit, machine, system=False)["Command Line"][0]
    assert argv_of(start)[-5:] == ["worker", "run", *worker]
    uninstall(machine.home, system=False, worker=("lab",))
    assert [each.name for each in machine.user_units.iterdir()] == ["wakegate.service"]
