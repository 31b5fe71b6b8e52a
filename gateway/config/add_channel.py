"""Saves a channel in config.toml, and its secrets in .env: whole, keeping other lines."""

import threading
from collections.abc import Callable, Collection, Mapping
from contextlib import ExitStack

from msgspec import Struct

from cron.support.errors import Refusal
from gateway.config.editing import rewrite, with_keys, with_line_ends_of
from gateway.config.envfile import format_dotenv, without_variables
from gateway.config.home import Home
from gateway.config.settings import parse_config
from gateway.config.textfile import read_text

_one_at_a_time = threading.Lock()


class ChannelChange(Struct, frozen=True):
    """A key whose value is None is taken out. With no `keys` at all, the whole table is."""

    name: str
    keys: Mapping[str, object] | None
    new_variables: Mapping[str, str] = {}
    old_variables: Collection[str] = ()
    # Whether its table must be absent, or must be there. None takes either.
    is_new: bool | None = False
    as_default: bool = False
    # The channel that takes a removed one's place as the default, and for alerts.
    heir: str = "local"


def is_among(name: str, channels: str | None) -> bool:
    return name.casefold() in (each.strip().casefold() for each in (channels or "").split(","))


def save_channel(home: Home, change: ChannelChange, check: Callable[[], object]) -> None:
    """Blocks. If a write fails, or `check` then raises, both files are as they were."""
    with _one_at_a_time, ExitStack() as undo:
        config = _with_channel(read_text(home.config), change)
        dotenv = _with_variables(read_text(home.dotenv), change.new_variables)
        try:
            # If the process dies in between, an unused variable harms nothing.
            if change.new_variables:
                rewrite(home.dotenv, dotenv, undo)
            rewrite(home.config, config, undo)
            if (rest := without_variables(dotenv, change.old_variables)) != dotenv:
                rewrite(home.dotenv, rest, undo)
        except OSError as error:
            where = (error.filename or str(home.root)).removesuffix(".tmp")
            raise Refusal(f"{where} cannot be written: {error.strerror}.") from None
        check()
        undo.pop_all()


def _with_channel(text: str, change: ChannelChange) -> str:
    config, name = parse_config(text), change.name
    if change.is_new and name in config.channels:
        raise Refusal(f"There is already a channel '{name}'. Choose another name.", field="name")
    if change.is_new is False and name not in config.channels:
        raise Refusal(f"The channel '{name}' comes from variables. Change it there.")
    if change.keys is not None:
        text = with_keys(text, "channels", name, change.keys)
        return with_keys(text, "cron", None, {"deliver": name}) if change.as_default else text
    for section, key in (("cron", "deliver"), ("delivery", "alerts")):
        if is_among(name, listed := getattr(getattr(config, section), key)):
            names = (change.heir if is_among(name, n) else n.strip() for n in listed.split(","))
            kept = dict.fromkeys(each for each in names if each != "local")
            text = with_keys(text, section, None, {key: ",".join(kept) or None})
    return with_keys(text, "channels", None, {name: None})


def _with_variables(text: str, variables: Mapping[str, str]) -> str:
    lines = format_dotenv(variables)
    return text + with_line_ends_of(text, "\n" * (text[-1:] not in ("", "\n")) + lines)
