"""`wakegate gateway install` and `uninstall`. Each returns the lines to tell the user.

Both block while the service manager works, and neither creates or changes the home.
"""

import os
import platform
import shlex
from pathlib import Path

from cron.store.connection import check_sqlite
from cron.support.clock import SystemClock
from cron.support.errors import Refusal
from gateway.config.home import Home
from gateway.loader import load
from gateway.system import launchd, systemd
from gateway.system.spec import ServiceSpec, describe


def install(home: Path, *, system: bool) -> list[str]:
    service = _service(home, system, "install")
    _check_owner(service)
    _check_startable(Home(service.home))
    if _on_macos():
        return launchd.install(service, launchd.service_file(service))
    return systemd.install(service, systemd.service_file(service))


def uninstall(home: Path, *, system: bool) -> list[str]:
    service = _service(home, system, "uninstall")
    file = launchd.service_file(service) if _on_macos() else systemd.service_file(service)
    if not os.path.lexists(file):
        other = "A user service is removed without" if system else "A system one is removed with"
        hint = "" if _on_macos() else f" {other} sudo and --system."
        return [f"No service for {service.home} is installed in {file.parent}.{hint}"]
    lines = launchd.uninstall(service, file) if _on_macos() else systemd.uninstall(service, file)
    return [*lines, f"Your jobs and their history are still in {service.home}."]


def _on_macos() -> bool:
    return platform.system() == "Darwin"


def _service(home: Path, system: bool, verb: str) -> ServiceSpec:
    if platform.system() not in ("Linux", "Darwin"):
        raise Refusal(
            f"wakegate knows systemd and launchd, and {platform.system()} has neither. "
            "Have your service manager run `wakegate gateway run`."
        )
    if system and _on_macos():
        raise Refusal("On macOS the service is a launchd agent of your own. Leave out --system.")
    service = describe(home, system=system)
    if system and os.geteuid() != 0:
        # sudo drops both variables, and its own PATH seldom has wakegate on it.
        variable = shlex.quote(f"WAKEGATE_HOME={service.home}")
        raise Refusal(
            "A system service needs root. Run:\n"
            f'  sudo env "PATH=$PATH" {variable} wakegate gateway {verb} --system'
        )
    return service


def _check_startable(home: Home) -> None:
    """Installing restarts a running gateway, which must then be able to start."""
    check_sqlite()
    try:
        # A service gets none of this shell's other variables.
        load(home, SystemClock(), {"PATH": os.environ.get("PATH", os.defpath)})
    except Refusal as refusal:
        raise Refusal(f"{refusal} The service has been left as it was.") from None


def _check_owner(service: ServiceSpec) -> None:
    try:
        owner = service.home.stat().st_uid
    except FileNotFoundError:
        return  # the gateway makes it, as the right user
    except OSError as error:
        raise Refusal(f"Cannot use {service.home}: {error.strerror}.") from None
    if owner != service.uid:
        raise Refusal(
            f"The service would run as {service.user}, who does not own {service.home}. Install "
            "as its owner, or run: "
            + shlex.join(["sudo", "chown", "-R", service.user, str(service.home)])
        )
