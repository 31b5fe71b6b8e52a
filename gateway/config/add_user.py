"""Writes a pairing into the config: the channel's chat, and one more user who may answer."""

import os
from pathlib import Path

from cron.support.errors import Refusal
from cron.support.files import write_file
from gateway.config.channels import ChannelSettings, check_channels
from gateway.config.settings import parse_config
from gateway.config.textfile import read_text


def add_user(path: Path, name: str, paired: ChannelSettings) -> None:
    """Blocks. Keeps every other line. Raises Refusal, with the lines to add by hand."""
    import tomlkit

    keys = {
        key: list(value) if isinstance(value, tuple) else value
        for key in (
            "kind",
            "token_env",
            "base_url",
            "chat_id",
            "thread_id",
            "listen",
            "allow_users",
        )
        if (value := getattr(paired, key))
    }
    text = read_text(path)
    try:
        document = tomlkit.parse(text.replace("\r\n", "\n"))
        channels = document.setdefault("channels", tomlkit.table(is_super_table=True))
        table = channels.setdefault(name, tomlkit.table())
        spelled = {key.lower().replace("-", "_"): key for key in table}
        for key, value in keys.items():
            if table.get(spelled.get(key, key)) != value:
                table[spelled.get(key, key)] = value
        edited = tomlkit.dumps(document)
        check_channels(parse_config(edited).channels)
        real = os.path.realpath(path)
        mode = os.stat(real).st_mode if os.path.exists(real) else 0o600
        write_file(real, edited.replace("\n", "\r\n") if "\r\n" in text else edited)
        os.chmod(real, mode)
    except (OSError, ValueError, Refusal) as error:
        lines = tomlkit.dumps({"channels": {name: keys}})
        raise Refusal(
            f"{path} could not be changed ({error}). Put this in it, then run "
            f"`wakegate gateway reload`:\n{lines}"
        ) from None
