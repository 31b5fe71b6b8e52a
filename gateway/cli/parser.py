"""Parsers, built from the declared commands. A call builds only the one that it needs."""

import os
import sys
from argparse import Action, ArgumentParser, Namespace, RawDescriptionHelpFormatter
from typing import Any, NoReturn

from cron.support.errors import did_you_mean
from gateway import __version__
from gateway.cli import commands  # noqa: F401  (importing it registers them)
from gateway.cli.command import COMMANDS, Command, UsageError
from gateway.cli.help import shorten, topic_asked

_GROUPS = {
    "cron": ("Create, run and inspect jobs.", "cron list"),
    "gateway": ("Run and control the daemon.", "gateway run"),
    "channels": ("Check the delivery channels.", "channels list"),
    "import": (
        "Bring jobs from another scheduler, a page watcher or a feed reader.",
        "import hermes --dry-run",
    ),
}
_ABOUT = "Scheduled LLM-agent jobs that wake the model only when something happened."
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
        unknown = message.partition("unrecognized arguments: ")[2].split(" ")[0]
        hint = did_you_mean(unknown, self._option_string_actions) if unknown[:1] == "-" else ""
        if unknown and not unknown.startswith("-"):
            hint = " Put quotes around a schedule or a prompt."
        raise UsageError(f"{message}.{hint} See `{self.prog} --help`.")


def parse(argv: list[str]) -> tuple[Command, Namespace]:
    """Raises UsageError, and exits for --help and --version."""
    words = [word for word in argv[:3] if word != "--json"]
    for command in COMMANDS:
        for name in (command.words, *command.aliases):
            if words[: name.count(" ") + 1] == name.split():
                rest = list(argv)
                for word in name.split():
                    rest.remove(word)
                return command, _arguments(command, _joined(rest))
    raise _no_such_command(words)


def _arguments(command: Command, words: list[str]) -> Namespace:
    parser = _Parser(f"wakegate {command.words}", allow_abbrev=False)
    for action in (None, "store"):
        parser.register("action", action, _StoreOnce)
    _fill(parser, command)
    if (topic := topic_asked(words)) is not None:
        shorten(parser, topic)
        parser.print_help()
        parser.exit()
    # Python 3.11 formats the usage on every intermixed parse, unless it has one.
    parser.usage = ""
    return parser.parse_intermixed_args(words)


def _no_such_command(words: list[str]) -> UsageError:
    group = words[:1] if words and words[0] in _GROUPS else []
    word = (words[len(group) :] or ["--help"])[0]
    if word in ("-h", "--help", "--version", "help"):
        try:
            whole_parser(with_arguments=False).parse_args(
                [*group, word.replace("help", "--help", word == "help")]
            )
        except SystemExit:
            sys.exit(2 if words == group else 0)
    names = [
        c.words.split()[len(group)] for c in COMMANDS if c.words.split()[: len(group)] == group
    ]
    hint = did_you_mean(word, names)
    if not group and any(command.words == f"cron {word}" for command in COMMANDS):
        hint = f" Did you mean 'cron {word}'?"
    return UsageError(
        f"There is no command '{word}'.{hint} See `{' '.join(['wakegate', *group])} --help`."
    )


def whole_parser(*, with_arguments: bool = True) -> ArgumentParser:
    root = _describe(
        _Parser("wakegate"), _ABOUT, "cron create 15m --no-agent --script file-watch.sh"
    )
    root.add_argument("--version", action="version", version=f"wakegate {__version__}")
    levels = {"": root.add_subparsers(metavar="COMMAND")}
    for command in COMMANDS:
        group, _, name = command.words.rpartition(" ")
        if group not in levels:
            parent = _describe(
                levels[""].add_parser(group, help=_GROUPS[group][0]), *_GROUPS[group]
            )
            levels[group] = parent.add_subparsers(metavar="COMMAND")
        aliases = [alias.rpartition(" ")[2] for alias in command.aliases]
        parser = levels[group].add_parser(name, aliases=aliases, help=command.help.split("\n")[0])
        if with_arguments:
            _fill(parser, command)
    return root


def _fill(parser: ArgumentParser, command: Command) -> ArgumentParser:
    parser.add_argument("--json", action="store_true", help="print one JSON document")
    for add in command.arguments:
        add(parser)
    return _describe(parser, command.help, command.example)


def _describe(parser: ArgumentParser, about: str, example: str) -> ArgumentParser:
    parser.description = "\n".join(line.strip() for line in about.split("\n"))
    parser.epilog = "example:\n" + "\n".join(f"  wakegate {line}" for line in example.split("\n"))
    return parser


def _joined(argv: list[str]) -> list[str]:
    joined: list[str] = []
    for word in argv:
        if joined and joined[-1] in _TAKE_ANYTHING and word.startswith("-"):
            joined[-1] += f"={word}"
        else:
            joined.append(word)
    return joined
