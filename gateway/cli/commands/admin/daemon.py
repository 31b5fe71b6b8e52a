"""Commands that run and control the gateway."""

import sys
import time
from argparse import Namespace
from typing import TYPE_CHECKING

from cron.support.errors import WakegateError
from gateway.cli import screen
from gateway.cli.command import Result, command, switch
from gateway.service.client import Client, GatewayDown, Json

if TYPE_CHECKING:
    from gateway.service.core import Service

_SYSTEM = switch("--system", "a system unit, which needs root, in place of your own")
_STOP_DEADLINE = 40.0


@command(
    "gateway run",
    "gateway run",
    switch("--verbose", "log quiet ticks too, as on a terminal"),
    switch("--init", "set up an empty home first, and print the panel's link"),
    manages_jobs=True,
)
def run(client: Client, args: Namespace) -> Result:
    """Run the gateway in the foreground. Ctrl-C stops it."""
    from gateway import daemon
    from gateway.config.scaffold import Choice, scaffold

    # A start that failed on a bad variable has left a config, and Litestream restores no config.
    is_first = args.init and not (client.home.database.exists() and client.home.config.exists())
    if args.init and not client.home.config.exists():
        scaffold(client.home, Choice())
    daemon.run(client.home, verbose=args.verbose, on_ready=_print_link if is_first else None)
    return Result({"ok": True}, lambda data: None)


def _print_link(service: "Service") -> None:
    from gateway.api.token import sign_in_link

    if service.panel_url:
        base = service.loaded.config.gateway.public_base or service.panel_url
        link = sign_in_link(service.home, base)
        print(f"Open the panel, and keep this link secret: {link}", file=sys.stderr, flush=True)


@command("gateway install", "gateway install", _SYSTEM, manages_jobs=True)
def install(client: Client, args: Namespace) -> Result:
    """Install and start the gateway as a systemd service, or a launchd agent on macOS."""
    from gateway.system import install

    return Result({"lines": install.install(client.home.root, system=args.system)}, _show_lines)


@command("gateway uninstall", "gateway uninstall", _SYSTEM, manages_jobs=True)
def uninstall(client: Client, args: Namespace) -> Result:
    """Stop and remove the service. The home and its jobs stay."""
    from gateway.system import install

    return Result({"lines": install.uninstall(client.home.root, system=args.system)}, _show_lines)


def _show_lines(data: Json) -> None:
    screen.say("\n".join(data["lines"]))


@command("gateway reload", "gateway reload", manages_jobs=True)
def reload(client: Client, args: Namespace) -> Result:
    """Read config.toml and .env again. A bad file leaves the old config running."""
    answer = client.call_gateway("POST", "/api/gateway/reload", {})
    return Result(answer, lambda data: screen.say("The gateway has reloaded its config."))


@command("gateway stop", "gateway stop", manages_jobs=True)
def stop(client: Client, args: Namespace) -> Result:
    """Stop the gateway, giving live runs 20 seconds to finish."""
    try:
        answer = client.call_gateway("POST", "/api/gateway/stop", {}, timeout=10)
    except GatewayDown:
        return Result(
            {"ok": True, "pid": None}, lambda data: screen.say("The gateway is not running.")
        )
    deadline = time.monotonic() + _STOP_DEADLINE
    while client.home.is_locked():
        if time.monotonic() > deadline:
            raise WakegateError(
                f"The gateway (pid {answer['pid']}) is still stopping. Read its log."
            )
        time.sleep(0.05)
    return Result(answer, lambda data: screen.say("The gateway has stopped."))
