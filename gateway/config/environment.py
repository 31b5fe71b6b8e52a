"""The few settings that variables can give, so that a container needs no config.toml."""

import re
from collections.abc import Callable
from typing import cast, get_args
from urllib.parse import urlsplit

from msgspec.structs import replace

from cron.definition.settings import RELAY, SearchSettings
from cron.definition.validate import convert
from cron.support.errors import Refusal, did_you_mean
from gateway.config.backup import BackupSettings
from gateway.config.channels import ChannelSettings, Kind, table_problem, url_problem
from gateway.config.providers import PRESETS, ProviderSettings, provider_named
from gateway.config.settings import Config, public_url_problem
from gateway.config.workers import check_server

CHANNEL = "notify"
_FOR_TELEGRAM = (
    "For Telegram, set TELEGRAM_BOT_TOKEN, TELEGRAM_HOME_CHANNEL and WAKEGATE_DELIVER=telegram."
)

# A variable's value, or None if it is unset or empty.
Get = Callable[[str], str | None]


def with_environment(config: Config, get: Get) -> Config:
    """The variables win over the file. Raises Refusal, naming the variable."""
    for apply in (_provider, _channel, _gateway, _backup, _workers, _search):
        config = apply(config, get)
    if deliver := get("WAKEGATE_DELIVER"):
        config = replace(config, cron=replace(config.cron, deliver=deliver))
    return config


def _provider(config: Config, get: Get) -> Config:
    given = {
        "model": get("WAKEGATE_PROVIDER_MODEL"),
        "base_url": get("WAKEGATE_PROVIDER_URL"),
        "api_key_env": get("WAKEGATE_PROVIDER_KEY") and "WAKEGATE_PROVIDER_KEY",
    }
    keys = {key: value for key, value in given.items() if value}
    if not ((named := get("WAKEGATE_PROVIDER")) or keys):
        return config
    known = dict.fromkeys((RELAY, *PRESETS, *config.providers))
    implied = "main" if "base_url" in keys else config.cron.provider
    name = provider_named(named or implied, config.providers)
    config = replace(config, cron=replace(config.cron, provider=name))
    if named and name == RELAY:
        return config
    if name == RELAY or not (name in known or "base_url" in keys):
        raise Refusal(
            f"WAKEGATE_PROVIDER must be one of {', '.join(known)}, or come with "
            f"WAKEGATE_PROVIDER_URL.{did_you_mean(named or '', known)}"
        )
    table = replace(config.providers.get(name, ProviderSettings()), **keys)
    if not (table.model or table.command):
        raise Refusal(f"Set WAKEGATE_PROVIDER_MODEL to the name of a model that {name} serves.")
    if "base_url" in keys and (problem := url_problem(keys["base_url"])):
        raise Refusal(f"WAKEGATE_PROVIDER_URL {problem}")
    return replace(config, providers=config.providers | {name: table})


def _channel(config: Config, get: Get) -> Config:
    if not (url := get("WAKEGATE_CHANNEL_URL")):
        if stray := next(filter(get, ("WAKEGATE_CHANNEL_KIND", "WAKEGATE_CHANNEL_TOKEN")), None):
            raise Refusal(f"{stray} needs WAKEGATE_CHANNEL_URL. {_FOR_TELEGRAM}")
        return config
    kinds = [kind for kind in get_args(Kind) if kind != "telegram"]
    if (named := (get("WAKEGATE_CHANNEL_KIND") or kind_of(url)).lower()) not in kinds:
        raise Refusal(f"WAKEGATE_CHANNEL_KIND must be one of {', '.join(kinds)}. {_FOR_TELEGRAM}")
    kind = cast(Kind, named)
    if problem := url_problem(url, kind):
        raise Refusal(f"WAKEGATE_CHANNEL_URL {problem}")
    table = ChannelSettings(kind=kind, url_env="WAKEGATE_CHANNEL_URL")
    if get("WAKEGATE_CHANNEL_TOKEN"):
        key = "secret_env" if kind == "webhook" else "token_env"
        table = replace(table, **{key: "WAKEGATE_CHANNEL_TOKEN"})
    if problem := table_problem(table):
        raise Refusal(f"WAKEGATE_CHANNEL_TOKEN cannot be used: {problem}")
    deliver = CHANNEL if config.cron.deliver == "local" else config.cron.deliver
    cron = replace(config.cron, deliver=deliver)
    return replace(config, channels=config.channels | {CHANNEL: table}, cron=cron)


def kind_of(url: str) -> Kind:
    """The kind of channel that a URL's host suggests."""
    if re.match(r"(?!https?:)\w+://", url, re.I):
        return "apprise"
    host = "" if url_problem(url) else urlsplit(url).hostname or ""
    if re.search(r"(^|\.)discord(app)?\.com$", host):
        return "discord"
    if host == "hooks.slack.com":
        return "slack"
    return "ntfy" if host.partition(".")[0] == "ntfy" else "webhook"


def _gateway(config: Config, get: Get) -> Config:
    settings = config.gateway
    if listen := get("WAKEGATE_LISTEN"):
        settings = replace(settings, listen=listen)
        try:
            _ = settings.address
        except Refusal:
            raise Refusal("WAKEGATE_LISTEN must be like 0.0.0.0:8790.") from None
    if url := get("WAKEGATE_PUBLIC_URL"):
        if problem := public_url_problem(url):
            raise Refusal(f"WAKEGATE_PUBLIC_URL {problem}")
        settings = replace(settings, public_url=url)
    return replace(config, gateway=settings)


def _workers(config: Config, get: Get) -> Config:
    if not (server := get("WAKEGATE_TEMPORAL")):
        return config
    check_server("WAKEGATE_TEMPORAL", server)
    return replace(config, workers=replace(config.workers, temporal=server))


def _search(config: Config, get: Get) -> Config:
    if not (service := get("WAKEGATE_SEARCH")):
        return config
    given = {"kind": "brave"} if service.lower() == "brave" else {"kind": "searxng", "url": service}
    try:
        chosen = convert(given, SearchSettings)
    except Refusal:
        raise Refusal("WAKEGATE_SEARCH must be brave, or the address of a SearXNG.") from None
    return replace(config, search=replace(config.search, kind=chosen.kind, url=chosen.url))


def _backup(config: Config, get: Get) -> Config:
    keys = ("schedule", "folder", "keep")
    given = {key: value for key in keys if (value := get(_backup_variable(key)))}
    typed = convert(given, BackupSettings, _backup_variable)
    settings = replace(config.backup, **{key: getattr(typed, key) for key in given})
    if given and settings.schedule is None:
        raise Refusal('Backups need WAKEGATE_BACKUP_SCHEDULE too, such as "daily at 3am".')
    if "schedule" in given:
        settings.check_schedule(_backup_variable("schedule"))
    return replace(config, backup=settings)


def _backup_variable(key: str) -> str:
    return f"WAKEGATE_BACKUP_{key.upper()}"
