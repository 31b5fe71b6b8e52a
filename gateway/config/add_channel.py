"""Saves a channel or a pairing in config.toml, and secrets in .env: whole, keeping other lines."""

import threading
from collections.abc import Callable, Collection, Mapping, MutableMapping
from contextlib import ExitStack

from msgspec import Struct

from cron.support.errors import Refusal
from gateway.config.channels import ChannelSettings
from gateway.config.editing import rewrite, with_line_ends_of
from gateway.config.envfile import format_dotenv, without_variables
from gateway.config.home import Home
from gateway.config.textfile import read_text

_PAIRED_KEYS = ("kind", "token_env", "base_url", "chat_id", "thread_id", "listen")

_one_at_a_time = threading.Lock()


class ChannelChange(Struct, frozen=True):
    """A key whose value is None is taken out. With no `keys` at all, the whole table is."""

    name: str
    keys: Mapping[str, str | None] | None
    new_variables: Mapping[str, str]
    old_variables: Collection[str]
    is_new: bool = False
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


def save_pairing(
    home: Home, name: str, paired: ChannelSettings, check: Callable[[], object]
) -> None:
    """Blocks. Adds the channel's table if there is none. Raises Refusal, with the lines to add."""
    import tomlkit

    keys = {key: value for key in _PAIRED_KEYS if (value := getattr(paired, key))}
    keys["allow_users"] = list(paired.allow_users)
    try:
        with _one_at_a_time, ExitStack() as undo:
            document = tomlkit.parse((text := read_text(home.config)).replace("\r\n", "\n"))
            channels = document.setdefault("channels", tomlkit.table(is_super_table=True))
            _set_keys(channels.setdefault(name, tomlkit.table()), keys)
            rewrite(home.config, with_line_ends_of(text, tomlkit.dumps(document)), undo)
            check()
            undo.pop_all()
    except (OSError, ValueError, Refusal) as error:
        raise Refusal(
            f"{home.config} could not be changed ({error}). Put this in it, then run "
            f"`wakegate gateway reload`:\n{tomlkit.dumps({'channels': {name: keys}})}"
        ) from None


def _with_channel(text: str, change: ChannelChange) -> str:
    import tomlkit

    document, name = tomlkit.parse(text.replace("\r\n", "\n")), change.name
    channels = document.setdefault("channels", tomlkit.table(is_super_table=True))
    if change.is_new and name in channels:
        raise Refusal(f"There is already a channel '{name}'. Choose another name.", field="name")
    if not change.is_new and name not in channels:
        raise Refusal(f"The channel '{name}' comes from variables. Change it there.")
    if change.keys is None:
        del channels[name]
        for section, key in (("cron", "deliver"), ("delivery", "alerts")):
            _hand_over(document.get(section, {}), key, name, change.heir)
    else:
        _set_keys(channels.setdefault(name, tomlkit.table()), change.keys)
    if change.as_default:
        document.setdefault("cron", tomlkit.table())["deliver"] = name
    return with_line_ends_of(text, tomlkit.dumps(document))


def _hand_over(table: MutableMapping[str, object], key: str, name: str, heir: str) -> None:
    value = table.get(key, "")
    listed = ",".join(value) if isinstance(value, list) else str(value)
    if is_among(name, listed):
        names = (heir if is_among(name, each) else each.strip() for each in listed.split(","))
        kept = dict.fromkeys(each for each in names if each != "local")
        _set_keys(table, {key: ",".join(kept) or None})


def _set_keys(table: MutableMapping[str, object], keys: Mapping[str, object]) -> None:
    """Under the spelling that the table has for each. None takes a key out."""
    spelled = {key.lower().replace("-", "_"): key for key in table}
    for name, value in keys.items():
        key = spelled.get(name, name)
        if value is None:
            table.pop(key, None)
        elif table.get(key) != value:
            table[key] = value


def _with_variables(text: str, variables: Mapping[str, str]) -> str:
    lines = format_dotenv(variables)
    return text + with_line_ends_of(text, "\n" * (text[-1:] not in ("", "\n")) + lines)
