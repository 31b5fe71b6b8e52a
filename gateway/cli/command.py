"""How a command is declared."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from typing import Any, NamedTuple

from gateway.service.client import Client, Json

Arguments = Callable[[ArgumentParser], object]


class Result(NamedTuple):
    """`data` is what --json prints, and `show` prints it for people. Its `warnings` follow."""

    data: Json
    show: Callable[[Json], object]
    exit_code: int = 0


class Command(NamedTuple):
    words: str
    help: str
    example: str
    arguments: tuple[Arguments, ...]
    run: Callable[[Client, Namespace], Result]
    aliases: tuple[str, ...]
    # It changes or starts jobs, so it is refused inside a run.
    manages_jobs: bool


# By name, from the modules that have been imported so far.
DECLARED: dict[str, Command] = {}
Run = Callable[[Client, Namespace], Result]


def command(
    words: str,
    example: str,
    *arguments: Arguments,
    aliases: tuple[str, ...] = (),
    manages_jobs: bool = False,
) -> Callable[[Run], Run]:
    """The function's docstring is the command's help."""

    def register(run: Run) -> Run:
        help = run.__doc__ or ""
        DECLARED[words] = Command(words, help, example, arguments, run, aliases, manages_jobs)
        return run

    return register


def arg(*names: str, **options: Any) -> Arguments:
    return lambda parser: parser.add_argument(*names, **options)


def switch(name: str, help: str) -> Arguments:
    return arg(name, action="store_true", help=help)


JOB = arg("job", metavar="JOB", help="an id, or a name in any letter case")
ANY_JOB = arg("job", metavar="JOB", nargs="?", help="only this job")


class UsageError(Exception):
    pass
