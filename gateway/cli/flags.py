"""A flag for each job option."""

import functools
import os
from argparse import SUPPRESS, ArgumentParser, Namespace
from collections.abc import Callable, Collection, Set

from cron.support.errors import WakegateError
from gateway.config.home import Home
from gateway.service.client import Client, Json

_PREFIX = "field_"


@functools.cache
def option_table() -> list[Json]:
    """Asking a running gateway is several times quicker than importing the declarations."""
    try:
        return list(Client(Home()).call_gateway("GET", "/api/crons/options", {}, 5)["options"])
    except (WakegateError, OSError):
        from cron.definition.options import option_table

        return option_table()


class JobFlags:
    """A command's flags for the job options: all of them, or those of some `groups`."""

    def __init__(self, *, groups: Collection[str] = (), without: Collection[str] = ()) -> None:
        self._groups, self._without = groups, without

    def __call__(self, parser: ArgumentParser, only: Set[str] | None = None) -> None:
        sections = {}
        for option in option_table():
            group = option["group"]
            if option["name"] in self._without or (self._groups and group not in self._groups):
                continue
            if only is None or only & {option["flag"], _opposite(option["flag"])}:
                if group not in sections:
                    sections[group] = parser.add_argument_group(group)
                _add_flag(sections[group].add_argument, option)


def _add_flag(add: Callable[..., object], option: Json) -> None:
    flag, shared = option["flag"], {"dest": _PREFIX + option["name"], "default": SUPPRESS}
    if option["shape"] == "switch":
        add(flag, action="store_true", help=option["help"], **shared)
        add(_opposite(flag), action="store_false", help=f"undo {flag}", **shared)
    else:
        action = "append" if _repeats(option) else "store"
        metavar = option["metavar"] or "|".join(option["choices"])
        optional = {} if option.get("bare") is None else {"nargs": "?", "const": option["bare"]}
        add(flag, action=action, metavar=metavar, help=_help(option), **optional, **shared)
        if optional:
            add(_opposite(flag), action="store_false", help=f"undo {flag}", **shared)


def _opposite(flag: str) -> str:
    return f"--{flag[5:]}" if flag.startswith("--no-") else f"--no-{flag[2:]}"


def _repeats(option: Json) -> bool:
    return bool(option["shape"] == "list" or option.get("repeats"))


def _help(option: Json) -> str:
    repeats = " (repeatable)" if _repeats(option) else ""
    return f"{option['help']}{repeats}" + (
        f" (default: {option['default']})" if option["default"] else ""
    )


def fields_given(arguments: Namespace) -> Json:
    """Paths that are relative to this shell are made absolute, since the gateway is elsewhere."""
    fields = {
        k.removeprefix(_PREFIX): v for k, v in vars(arguments).items() if k.startswith(_PREFIX)
    }
    for name in (option["name"] for option in option_table() if option.get("is_path")):
        if typed := fields.get(name, "").strip():
            fields[name] = os.path.abspath(os.path.expanduser(typed)) + "/" * typed.endswith("/")
    if "/" in fields.get("interpreter", "") and os.path.isfile(fields["interpreter"]):
        fields["interpreter"] = os.path.abspath(fields["interpreter"])
    return fields
