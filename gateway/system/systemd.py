"""The gateway as a systemd unit, for one user or for the machine."""

import os
import re
from pathlib import Path

from gateway.system.manager import require, run_manager, to_type
from gateway.system.spec import ServiceSpec, remove, sudo_user

SYSTEM_UNITS = Path("/etc/systemd/system")


def service_file(service: ServiceSpec) -> Path:
    config = Path(os.environ.get("XDG_CONFIG_HOME", ""))
    if not config.is_absolute():
        config = service.user_home / ".config"
    return service.file_in(SYSTEM_UNITS if service.system else config / "systemd/user", ".service")


def install(service: ServiceSpec, unit: Path) -> list[str]:
    service.write(
        unit,
        "system.service" if service.system else "user.service",
        command=_command_line(service.command),
        home_variable=_quoted(f"WAKEGATE_HOME={service.home}"),
        path_variable=_quoted(f"PATH={service.search_path}"),
        writable_home=_quoted(f"-{service.home}"),
        user=service.user.replace("%", "%%"),
    )
    steps = (
        _systemctl(service, "daemon-reload"),
        # By path, because the manager may not share this shell's XDG_CONFIG_HOME.
        _systemctl(service, "enable", str(unit)),
        _systemctl(service, "restart", unit.name),
    )
    log = f"journalctl {'' if service.system else '--user '}-u {unit.name}"
    lines = [f"Wrote {unit}, which runs {service.home} as {service.user}."]
    if _manager_answers(service):
        for step in steps:
            require(step, f"{unit} stays installed. To see why it is not running: {log}")
        lines.append(f"Enabled and started {unit.name}. Its log: {log}")
    else:
        lines += ["systemd does not answer here, so nothing was started. Once it does, run:"]
        lines += to_type(*steps)
    if not service.system:
        lines += ["To start it at boot and keep it running after you log out, turn on lingering:"]
        lines += to_type(["loginctl", "enable-linger", service.user])
    elif sudo_user():
        lines += [f"Scripts get the PATH that sudo passed on: {service.search_path}"]
    return lines


def uninstall(service: ServiceSpec, unit: Path) -> list[str]:
    reload = _systemctl(service, "daemon-reload")
    stop = _systemctl(service, "stop", unit.name)
    if not _manager_answers(service):
        _remove_files(service, unit)
        advice = "systemd does not answer here. If the service is still running, run:"
        return [f"Removed {unit}.", advice, *to_type(stop, reload)]
    # A unit that was never enabled can be unknown to the manager, which then cannot stop it.
    state = run_manager(_systemctl(service, "show", "--property=LoadState", "--value", unit.name))
    if state.text != "not-found":
        for step in (stop, _systemctl(service, "disable", unit.name)):
            require(step, f"{unit} stays installed.")
    _remove_files(service, unit)
    require(reload, f"{unit} is removed; run that command again to make systemd forget it.")
    return [f"Stopped {unit.name} and removed {unit}."]


def _remove_files(service: ServiceSpec, unit: Path) -> None:
    target = "multi-user" if service.system else "default"
    remove(unit.parent / f"{target}.target.wants" / unit.name)
    remove(unit)


def _systemctl(service: ServiceSpec, *arguments: str) -> list[str]:
    return ["systemctl", *([] if service.system else ["--user"]), *arguments]


def _manager_answers(service: ServiceSpec) -> bool:
    # In a chroot, systemctl ignores the request, prints nothing and exits 0.
    answer = run_manager(_systemctl(service, "show", "--property=Version"), timeout=10)
    return answer.ok and bool(answer.text)


def _quoted(word: str) -> str:
    """One word of a unit file, by systemd.syntax(7), with no % specifier left in it."""
    if re.fullmatch(r"[\w/.:=+-]+", word, re.ASCII):
        return word
    return '"' + word.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%") + '"'


def _command_line(command: tuple[str, ...]) -> str:
    # systemd refuses quotes and backslashes in a program's path, and expands $ in its
    # argv[0], by which Python finds its environment. As an argument, any path is fine.
    if re.search(r"""["'\\$*?\[]""", command[0]):
        command = ("/bin/sh", "-c", 'exec "$0" "$@"', *command)
    return " ".join(_quoted(word.replace("$", "$$")) for word in command)
