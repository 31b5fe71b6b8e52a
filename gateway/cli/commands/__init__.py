"""Which module declares each command, so that a call imports only its own."""

from importlib import import_module

from gateway.cli.command import DECLARED, Command

# In the order of --help.
_NAMES = {
    "admin.setup": "init, demo",
    "lab.watch": "watch, cron tune",
    "admin.daemon": "gateway run, gateway install, gateway uninstall, gateway reload, gateway stop",
    "jobs.manage": "cron create, cron edit, cron pause, cron resume, cron remove",
    "jobs.listing": "cron list, cron show, cron when",
    "jobs.heartbeat": "cron heartbeat",
    "runs.control": "cron run, cron test, cron cancel",
    "runs.history": "cron runs, cron output, cron costs",
    "admin.health": "cron status, cron doctor",
    "lab.explain": "cron noise, cron backtest, cron why",
    "jobs.held": "cron held, cron drop, cron snooze, cron screened",
    "jobs.items": "cron items, cron mute, cron unmute",
    "jobs.memory": "cron state, cron notepad",
    "runs.approvals": "cron approvals",
    "delivery.outbox": "cron outbox, cron incidents",
    "delivery.channels": "channels list, channels test, channels pair",
    "jobs.jobfile": "cron export, cron apply",
    "admin.importing": "import hermes, import changedetection, import urlwatch, import opml",
    "admin.backup": "backup, restore",
    "admin.doors": "panel, mcp, completion",
}
_MODULES = {name: module for module, names in _NAMES.items() for name in names.split(", ")}


def all_commands() -> list[Command]:
    return [_load(name) for name in _MODULES]


def find_command(words: list[str]) -> Command | None:
    """The command that these words start with, by its name or an alias."""
    starts = [" ".join(words[:length]) for length in (1, 2)]
    for name in starts:
        if name in _MODULES:
            return _load(name)
    return next((each for each in all_commands() if set(starts) & set(each.aliases)), None)


def _load(name: str) -> Command:
    import_module(f"{__name__}.{_MODULES[name]}")
    return DECLARED[name]
