"""Adds a default provider to a config that its owner has edited, keeping every other line."""

from pathlib import Path

from cron.definition.settings import RELAY
from cron.support.errors import Refusal
from gateway.config.editing import rewrite, with_keys
from gateway.config.providers import resolve_providers
from gateway.config.settings import parse_config
from gateway.config.textfile import parse_toml, read_text

COMMENTED_DEFAULT = f'# provider = "{RELAY}"'


def add_provider(
    path: Path, name: str, keys: dict[str, str], suggested: dict[str, int]
) -> bool | None:
    """Whether the file was changed. None if it would take changing a choice of the owner's."""
    text = read_text(path)
    try:
        config = parse_config(text)
        table = config.providers.get(name)
        missing = {key: value for key, value in keys.items() if getattr(table, key, None) != value}
        if config.cron.provider == name and not missing:
            return False
        has_others = any(getattr(table, key, None) for key in missing)
        if config.cron.provider not in (RELAY, name) or has_others:
            return None
        unset = {key: value for key, value in suggested.items() if not getattr(table, key, None)}
        edited = _edited(text, name, missing | unset)
        resolve_providers(parse_config(edited).providers)
    except (Refusal, ValueError):  # A broken config is for its owner to mend first.
        return None
    rewrite(path, edited)
    return True


def _edited(text: str, name: str, keys: dict[str, str | int]) -> str:
    if "provider" not in parse_toml(text).get("cron", {}):
        # The template has a place for it, under the comment that explains it.
        placed = text.replace(COMMENTED_DEFAULT, 'provider = ""', 1)
        text = placed if "provider" in parse_toml(placed).get("cron", {}) else text
    return with_keys(with_keys(text, "cron", None, {"provider": name}), "providers", name, keys)
