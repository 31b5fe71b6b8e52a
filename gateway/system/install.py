"""`install` and `uninstall`, for a gateway or a worker. Each returns the lines to tell the user.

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
from gateway.pools.access import access_to
from gateway.system import launchd, systemd
from gateway.system.spec import ServiceSpec, describe


def install(home: Path, *, system: bool, worker: tuple[str, ...] = ()) -> list[str]:
    service = _service(home, system, worker, "install")
    _check_owner(service)
    _check_startable(Home(service.home), service.pool)
    if _on_macos():
        return launchd.install(service, launchd.service_file(service))
    return systemd.install(service, systemd.service_file(service))


def uninstall(home: Path, *, system: bool, worker: tuple[str, ...] = ()) -> list[str]:
    service = _service(home, system, worker, "uninstall")
    file = launchd.service_file(service) if _on_macos() else systemd.service_file(service)
    if not os.path.lexists(file):
        other = "A user service is removed without" if system else "A system one is removed with"
        hint = "" if _on_macos() else f" {other} sudo and --system."
        return [f"No service for {service.home} is installed in {file.parent}.{hint}"]
    lines = launchd.uninstall(service, file) if _on_macos() else systemd.uninstall(service, file)
    kept = "Its scripts and settings" if worker else "Your jobs and their history"
    return [*lines, f"{kept} are still in {service.home}."]


def _on_macos() -> bool:
    return platform.system() == "Darwin"


def _service(home: Path, system: bool, worker: tuple[str, ...], verb: str) -> ServiceSpec:
    if platform.system() not in ("Linux", "Darwin"):
        words = f"worker {worker[0]}" if worker else "gateway run"
        raise Refusal(
            f"wakegate knows systemd and launchd, and {platform.system()} has neither. "
            f"Have your service manager run `wakegate {words}`."
        )
    if system and _on_macos():
        raise Refusal("On macOS the service is a launchd agent of your own. Leave out --system.")
    service = describe(home, system=system, worker=worker)
    if system and os.geteuid() != 0:
        # sudo drops both variables, and its own PATH seldom has wakegate on it.
        variable = shlex.quote(f"WAKEGATE_HOME={service.home}")
        raise Refusal(
            "A system service needs root. Run:\n"
            f'  sudo env "PATH=$PATH" {variable} {service.to_type(verb)} --system'
        )
    return service


def _check_startable(home: Home, pool: str | None) -> None:
    """Installing restarts a running gateway, which must then be able to start."""
    check_sqlite()
    try:
        # A service gets none of this shell's other variables.
        loaded = load(home, SystemClock(), {"PATH": os.environ.get("PATH", os.defpath)})
        if pool:
            access_to(pool, loaded.config.workers, loaded.setup.secrets, home.root)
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
