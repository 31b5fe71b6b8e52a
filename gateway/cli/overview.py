"""`wakegate --help`: the commands of daily use, and then the others by task."""

import textwrap
from argparse import ArgumentParser, RawTextHelpFormatter

from gateway.cli.command import Command
from gateway.cli.commands import DAILY, commands_by_task
from gateway.cli.flags import JobFlags

_WIDTH = 98
# So few commands are all described.
_FEW = 12


def overview(group: str, about: str, topic: str) -> str:
    """For the commands that start with `group`. A `topic` is `all`, or a word to search for."""
    start = f"{group} " if group else ""
    tasks = {
        task: chosen
        for task, commands in commands_by_task().items()
        if (chosen := [each for each in commands if each.words.startswith(start)])
    }
    everything = [each for commands in tasks.values() for each in commands]
    program = f"wakegate {group}".strip()
    if topic not in ("", "all"):
        found = [each for each in everything if topic in _searched(each)]
        flags = f"`wakegate cron create --help {topic}` searches a job's flags."
        lead = _described(f"Commands for '{topic}'", found, start)
        return f"{lead if found else f'No command mentions {topic!r}.'}\n\n{flags}"
    parts = [f"usage: {program} COMMAND [--json]", about]
    if topic or len(everything) <= _FEW:
        parts += [_described(task, commands, start) for task, commands in tasks.items()]
    else:
        parts.append(_described(DAILY, tasks.pop(DAILY), start))
        parts.append("\n".join(_named(task, commands, start) for task, commands in tasks.items()))
    more = f"{program} COMMAND --help, {program} --help all, or {program} --help WORD."
    return "\n\n".join([*parts, f"More: {more}"])


def _searched(command: Command) -> str:
    """Its names, its help, and its own arguments."""
    parser = ArgumentParser("", add_help=False, formatter_class=RawTextHelpFormatter)
    for add in command.arguments:
        if not isinstance(add, JobFlags):
            add(parser)
    own = parser.format_help()
    return " ".join([command.words, *command.aliases, command.help, command.example, own]).lower()


def _described(title: str, commands: list[Command], start: str) -> str:
    width = max((len(each.words) for each in commands), default=0) - len(start) + 2
    lines = [
        _hanging(f"  {each.words.removeprefix(start):{width}}", each.help.partition("\n")[0])
        for each in commands
    ]
    return "\n".join([f"{title}:", *lines])


def _named(title: str, commands: list[Command], start: str) -> str:
    """Such as `backup, restore, gateway run|stop`."""
    groups: dict[str, list[str]] = {}
    for each in commands:
        group, _, name = each.words.removeprefix(start).rpartition(" ")
        groups.setdefault(group, []).append(name)
    plain = groups.pop("", [])
    grouped = [f"{group} {'|'.join(names)}" for group, names in groups.items()]
    return _hanging(f"{title + ':':19}", ", ".join([*plain, *grouped]))


def _hanging(lead: str, text: str) -> str:
    return textwrap.fill(text, _WIDTH, initial_indent=lead, subsequent_indent=" " * len(lead))
