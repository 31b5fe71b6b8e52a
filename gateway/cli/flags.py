"""A flag for each job option."""

import os
from argparse import SUPPRESS, ArgumentParser, Namespace
from collections.abc import Collection

from cron.support.errors import WakegateError
from gateway.cli.command import Arguments
from gateway.config.home import Home
from gateway.service.client import Client, Json

_PREFIX = "field_"


def option_table() -> list[Json]:
    """Asking a running gateway is several times quicker than importing the declarations."""
    try:
        return list(Client(Home()).call_gateway("GET", "/api/crons/options", {}, 1)["options"])
    except (WakegateError, OSError):
        from cron.definition.options import option_table

        return option_table()


def job_flags(*, groups: Collection[str] = (), without: Collection[str] = ()) -> Arguments:
    def add(parser: ArgumentParser) -> None:
        sections = {}
        for option in option_table():
            name, flag, group = option["name"], option["flag"], option["group"]
            if name in without or (groups and group not in groups):
                continue
            if group not in sections:
                sections[group] = parser.add_argument_group(group)
            add_flag, shared = (
                sections[group].add_argument,
                {"dest": _PREFIX + name, "default": SUPPRESS},
            )
            if option["shape"] == "switch":
                opposite = f"--{flag[5:]}" if flag.startswith("--no-") else f"--no-{flag[2:]}"
                add_flag(flag, action="store_true", help=option["help"], **shared)
                add_flag(opposite, action="store_false", help=f"undo {flag}", **shared)
            else:
                action = "append" if _repeats(option) else "store"
                metavar = option["metavar"] or "|".join(option["choices"])
                add_flag(flag, action=action, metavar=metavar, help=_help(option), **shared)

    return add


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
    for name in ("workdir", "monitor_cookies", "monitor_path"):
        if fields.get(name, "").strip():
            typed = fields[name].strip()
            slash = "/" if name == "monitor_path" and typed.endswith("/") else ""
            fields[name] = os.path.abspath(os.path.expanduser(typed)) + slash
    if isinstance(urls := fields.get("monitor_url"), list):
        fields["monitor_url"] = urls[0]
        fields["monitor_more_urls"] = urls[1:] + fields.get("monitor_more_urls", [])
    if "/" in fields.get("interpreter", "") and os.path.isfile(fields["interpreter"]):
        fields["interpreter"] = os.path.abspath(fields["interpreter"])
    return fields
