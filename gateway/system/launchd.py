"""The gateway as a launchd agent, on macOS."""

import time
from html import escape
from pathlib import Path

from cron.support.errors import Refusal
from gateway.system.manager import require, run_manager, to_type
from gateway.system.spec import ServiceSpec, remove

_UNLOAD_SECONDS = 50  # just over the agent's ExitTimeOut


def service_file(service: ServiceSpec) -> Path:
    return service.file_in(service.user_home / "Library/LaunchAgents", ".plist")


def install(service: ServiceSpec, plist: Path) -> list[str]:
    log = service.user_home / "Library/Logs" / f"{plist.stem}.log"
    service.write(
        plist,
        "agent.plist",
        label=plist.stem,
        arguments="".join(f"<string>{escape(word)}</string>" for word in service.command),
        home=escape(str(service.home)),
        path=escape(service.search_path),
        log=escape(str(log)),
    )
    domain = f"gui/{service.uid}"
    steps = (
        ["launchctl", "enable", f"{domain}/{plist.stem}"],
        ["launchctl", "bootstrap", domain, str(plist)],
    )
    wrote = f"Wrote {plist}, which runs {service.home} as {service.user}."
    if not _is_loaded(domain):
        advice = "launchd has no desktop login for you. The agent starts at the next one, or with:"
        return [wrote, advice, *to_type(*steps)]
    _unload(f"{domain}/{plist.stem}")
    for step in steps:
        require(step, f"{plist} stays installed, and starts at your next login.")
    return [wrote, f"Started {plist.stem}; it runs while you are logged in. Its log: {log}"]


def uninstall(service: ServiceSpec, plist: Path) -> list[str]:
    _unload(f"gui/{service.uid}/{plist.stem}")
    remove(plist)
    return [f"Removed {plist}; the agent is not running."]


def _is_loaded(target: str) -> bool:
    return run_manager(["launchctl", "print", target], timeout=10).ok


def _unload(target: str) -> None:
    """`bootout` returns before the agent has gone, and `bootstrap` fails until it has."""
    if not _is_loaded(target):
        return
    answer = run_manager(["launchctl", "bootout", target])
    deadline = time.monotonic() + _UNLOAD_SECONDS
    while _is_loaded(target):
        if time.monotonic() > deadline:
            why = "it is still stopping" if answer.ok else answer.text
            raise Refusal(f"Cannot stop {target}: {why}. Run `launchctl bootout {target}`.")
        time.sleep(0.2)
