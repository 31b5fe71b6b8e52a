"""Parsers, built from the declared commands. A call builds only the one that it needs."""

import os
import sys
from argparse import Action, ArgumentParser, Namespace, RawDescriptionHelpFormatter
from collections.abc import Set
from typing import Any, NoReturn

from cron.support.errors import did_you_mean
from gateway import __version__
from gateway.cli.command import Command, UsageError
from gateway.cli.commands import all_commands, find_command
from gateway.cli.flags import JobFlags
from gateway.cli.help import shorten, topic_asked

_GROUPS = {
    "": (
        "Scheduled LLM-agent jobs that wake the model only when something happened.",
        'watch https://example.com/news "Tell me of each new story"',
    ),
    "cron": ("Create, run and inspect jobs.", "cron list"),
    "gateway": ("Run and control the daemon.", "gateway run"),
    "channels": ("Check the delivery channels.", "channels list"),
    "import": (
        "Bring jobs from another scheduler, a page watcher or a feed reader.",
        "import hermes --dry-run",
    ),
}
# Their values often start with a dash, which argparse would take for another flag.
_TAKE_ANYTHING = (
    "--arg",
    "--script-arg",
    "--monitor-arg",
    "--monitor-ignore",
    "--message",
    "--context",
    "--prompt",
)


class _Formatter(RawDescriptionHelpFormatter):
    def __init__(self, prog: str) -> None:
        # argparse makes one for every flag, and would import shutil to find the width.
        columns = os.get_terminal_size().columns if sys.stdout.isatty() else 0
        super().__init__(prog, max_help_position=34, width=(columns or 100) - 2)


class _StoreOnce(Action):
    """argparse would let the last of two values win without a word."""

    given: object = None

    def __call__(
        self, parser: ArgumentParser, namespace: Namespace, value: Any, flag: str | None = None
    ) -> None:
        if flag and self.given not in (None, value):
            parser.error(f"{flag} takes one value, and was given twice")
        self.given = value
        setattr(namespace, self.dest, value)


class _Parser(ArgumentParser):
    def __init__(self, prog: str, **options: Any) -> None:
        super().__init__(prog, formatter_class=_Formatter, **options)

    def error(self, message: str) -> NoReturn:
        raise self.usage_error(f"{message}.")

    def usage_error(self, sentences: str) -> UsageError:
        return UsageError(f"{sentences} See `{self.prog} --help`.")


def parse(argv: list[str]) -> tuple[Command, Namespace]:
    """Raises UsageError, and exits for --help and --version."""
    words = [word for word in argv[:3] if word != "--json"]
    if not (command := find_command(words)):
        raise _no_such_command(words)
    rest = list(argv)
    for word in words[: len(command.words.split())]:
        rest.remove(word)
    return command, _arguments(command, _with_values_attached(rest))


def _arguments(command: Command, words: list[str]) -> Namespace:
    if (topic := topic_asked(words)) is not None:
        parser = _parser_for(command)
        shorten(parser, topic)
        parser.print_help()
        parser.exit()
    # Adding all hundred job flags would take longer than the gateway does to answer.
    parser = _parser_for(command, only={word.partition("=")[0] for word in words})
    parser.usage = ""  # Without one, Python 3.11 formats it on every intermixed parse.
    arguments, unknown = parser.parse_known_intermixed_args(words)
    if unknown:
        hint = " Put quotes around a schedule or a prompt."
        if unknown[0].startswith("-"):
            hint = did_you_mean(unknown[0], _parser_for(command)._option_string_actions)
        raise parser.usage_error(f"unrecognized arguments: {' '.join(unknown)}.{hint}")
    return arguments


def _parser_for(command: Command, only: Set[str] | None = None) -> _Parser:
    parser = _Parser(f"wakegate {command.words}", allow_abbrev=False)
    for action in (None, "store"):
        parser.register("action", action, _StoreOnce)
    _fill(parser, command, only)
    return parser


def _no_such_command(words: list[str]) -> UsageError:
    group = words[:1] if words and words[0] and words[0] in _GROUPS else []
    word = (words[len(group) :] or ["--help"])[0]
    if word == "--version":
        print(f"wakegate {__version__}")
        sys.exit(0)
    if word in ("-h", "--help", "help"):
        from gateway.cli.overview import overview

        name, topic = "".join(group), "".join(words[len(group) + 1 :][:1]).lower()
        print(overview(name, "{}\nexample: wakegate {}".format(*_GROUPS[name]), topic))
        sys.exit(2 if words == group else 0)
    names = [command.words.split() for command in all_commands()]
    hint = did_you_mean(word, [name[len(group)] for name in names if name[: len(group)] == group])
    if not group and ["cron", word] in names:
        hint = f" Did you mean 'cron {word}'?"
    return UsageError(
        f"There is no command '{word}'.{hint} See `{' '.join(['wakegate', *group])} --help`."
    )


def whole_parser() -> ArgumentParser:
    root = _describe(_Parser("wakegate"), *_GROUPS[""])
    root.add_argument("--version", action="version", version=f"wakegate {__version__}")
    levels = {"": root.add_subparsers(metavar="COMMAND")}
    for command in all_commands():
        group, _, name = command.words.rpartition(" ")
        if group not in levels:
            parent = _describe(
                levels[""].add_parser(group, help=_GROUPS[group][0]), *_GROUPS[group]
            )
            levels[group] = parent.add_subparsers(metavar="COMMAND")
        aliases = [alias.rpartition(" ")[2] for alias in command.aliases]
        parser = levels[group].add_parser(name, aliases=aliases, help=command.help.split("\n")[0])
        _fill(parser, command)
    return root


def _fill(parser: ArgumentParser, command: Command, only: Set[str] | None = None) -> None:
    """With `only`, the job flags that are not in it are left out."""
    parser.add_argument("--json", action="store_true", help="print one JSON document")
    for add in command.arguments:
        if isinstance(add, JobFlags):
            add(parser, only)
        else:
            add(parser)
    _describe(parser, command.help, command.example)


def _describe(parser: ArgumentParser, about: str, example: str) -> ArgumentParser:
    parser.description = "\n".join(line.strip() for line in about.split("\n"))
    parser.epilog = "example:\n" + "\n".join(f"  wakegate {line}" for line in example.split("\n"))
    return parser


def _with_values_attached(argv: list[str]) -> list[str]:
    """`--arg -x` becomes `--arg=-x`."""
    joined: list[str] = []
    for word in argv:
        if joined and joined[-1] in _TAKE_ANYTHING and word.startswith("-"):
            joined[-1] += f"={word}"
        else:
            joined.append(word)
    return joined
