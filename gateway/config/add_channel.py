"""Adds a channel or a pairing to config.toml, and secrets to .env: whole, keeping every line."""

import threading
from collections.abc import Callable, Mapping
from contextlib import ExitStack

from cron.support.errors import Refusal
from gateway.config.channels import ChannelSettings
from gateway.config.editing import rewrite, with_line_ends_of
from gateway.config.envfile import format_dotenv
from gateway.config.home import Home
from gateway.config.textfile import read_text

_PAIRED_KEYS = ("kind", "token_env", "base_url", "chat_id", "thread_id", "listen")

_one_at_a_time = threading.Lock()


def add_channel(
    home: Home,
    name: str,
    table: Mapping[str, str],
    variables: Mapping[str, str],
    *,
    as_default: bool,
    check: Callable[[], object],
) -> None:
    """Blocks. If a write fails, or `check` then raises, both files are as they were."""
    with _one_at_a_time, ExitStack() as undo:
        config = _with_channel(read_text(home.config), name, table, as_default=as_default)
        try:
            # Secrets first: if the process dies in between, an unused variable harms nothing.
            rewrite(home.dotenv, _with_variables(read_text(home.dotenv), variables), undo)
            rewrite(home.config, config, undo)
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
            table = channels.setdefault(name, tomlkit.table())
            spelled = {key.lower().replace("-", "_"): key for key in table}
            for key, value in keys.items():
                if table.get(spelled.get(key, key)) != value:
                    table[spelled.get(key, key)] = value
            rewrite(home.config, with_line_ends_of(text, tomlkit.dumps(document)), undo)
            check()
            undo.pop_all()
    except (OSError, ValueError, Refusal) as error:
        raise Refusal(
            f"{home.config} could not be changed ({error}). Put this in it, then run "
            f"`wakegate gateway reload`:\n{tomlkit.dumps({'channels': {name: keys}})}"
        ) from None


def _with_channel(text: str, name: str, table: Mapping[str, str], *, as_default: bool) -> str:
    import tomlkit

    document = tomlkit.parse(text.replace("\r\n", "\n"))
    channels = document.setdefault("channels", tomlkit.table(is_super_table=True))
    if name in channels:
        raise Refusal(f"There is already a channel '{name}'. Choose another name.", field="name")
    channels[name] = dict(table)
    if as_default:
        document.setdefault("cron", tomlkit.table())["deliver"] = name
    return with_line_ends_of(text, tomlkit.dumps(document))


def _with_variables(text: str, variables: Mapping[str, str]) -> str:
    lines = format_dotenv(variables)
    return text + with_line_ends_of(text, "\n" * (text[-1:] not in ("", "\n")) + lines)
