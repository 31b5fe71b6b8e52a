"""Each command's task, and its module, so that a call imports only its own."""

from importlib import import_module

from gateway.cli.command import DECLARED, Command

DAILY = "Every day"
# By task, in the order of --help and of the manual: each module, and its commands for that task.
_TASKS = {
    DAILY: {
        "jobs.watch": "watch",
        "jobs.listing": "cron list",
        "jobs.manage": "cron create, cron edit",
        "runs.control": "cron run",
        "runs.explain": "cron why",
        "admin.health": "cron doctor",
        "admin.doors": "panel",
    },
    "Set up": {
        "admin.setup": "init, demo",
        "admin.doors": "mcp, completion",
        "delivery.channels": "channels list, channels test, channels pair",
    },
    "Manage jobs": {
        "jobs.listing": "cron show, cron when",
        "jobs.manage": "cron pause, cron resume, cron remove",
        "runs.control": "cron test, cron cancel",
        "jobs.repair": "cron repair",
        "jobs.heartbeat": "cron heartbeat",
        "jobs.jobfile": "cron export, cron apply",
    },
    "Hear less": {
        "jobs.watch": "cron tune",
        "runs.explain": "cron noise, cron backtest",
        "jobs.items": "cron mute, cron unmute",
        "jobs.held": "cron snooze",
    },
    "Look back": {
        "runs.history": "cron runs, cron output, cron costs",
        "jobs.items": "cron items",
        "jobs.versions": "cron versions, cron diff",
        "jobs.held": "cron screened",
        "jobs.memory": "cron state, cron notepad",
    },
    "See what waits": {
        "jobs.held": "cron held, cron drop",
        "runs.approvals": "cron approvals",
        "delivery.outbox": "cron outbox, cron incidents",
    },
    "Keep it running": {
        "admin.health": "cron status",
        "admin.daemon": "gateway run, gateway install, gateway uninstall, gateway reload, "
        "gateway stop",
        "admin.worker": "worker",
        "admin.backup": "backup, restore",
    },
    "Move in": {
        "admin.importing": "import hermes, import changedetection, import urlwatch, import opml"
    },
}
_MODULES = {
    name: module
    for modules in _TASKS.values()
    for module, names in modules.items()
    for name in names.split(", ")
}


def commands_by_task() -> dict[str, list[Command]]:
    return {
        task: [_load(name) for names in modules.values() for name in names.split(", ")]
        for task, modules in _TASKS.items()
    }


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
