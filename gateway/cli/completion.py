"""A shell's completion script, made from the commands' own parsers."""

from argparse import ArgumentParser

import shtab

from gateway.cli.parser import whole_parser

_PATHS = {"FILE": shtab.FILE, "DIR": shtab.DIRECTORY}


def completion_script(shell: str) -> str:
    parser = whole_parser()
    _add_hints(parser)
    return shtab.complete(parser, shell)


def _add_hints(parser: ArgumentParser) -> None:
    """The service checks values, so the parsers know choices and paths only by their metavars."""
    for action in parser._actions:
        metavar = str(action.metavar)
        if isinstance(action.choices, dict):
            for subparser in action.choices.values():
                _add_hints(subparser)
        elif metavar in _PATHS and not action.dest.endswith("script"):  # Those are in the home.
            vars(action)["complete"] = _PATHS[metavar]
        elif "|" in metavar and metavar.islower():
            action.choices = metavar.split("|")
