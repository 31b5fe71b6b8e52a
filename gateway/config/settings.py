"""config.toml's tables, parsed and checked."""

import re
from collections.abc import Mapping
from typing import Annotated, Literal
from urllib.parse import urlsplit

from msgspec import Meta, Struct
from msgspec.structs import fields, replace

from cron.definition.settings import (
    RELAY,
    BrowserSettings,
    Budget,
    CronSettings,
    Delays,
    SearchSettings,
    delays,
)
from cron.definition.validate import convert
from cron.support.errors import Refusal, did_you_mean
from gateway.config.backup import BackupSettings
from gateway.config.channels import ChannelSettings, check_channels, url_problem
from gateway.config.chat_agent import ChatAgentSettings
from gateway.config.providers import (
    McpSettings,
    PriceListSettings,
    ProviderSettings,
    WebSettings,
    check_mcp,
    provider_named,
)
from gateway.config.textfile import parse_toml
from gateway.config.workers import WorkersSettings

_OWN_PATHS = ("api", "assets", "healthz", "hooks", "metrics", "ping", "signin", "signout")


class DeliverySettings(Struct, frozen=True, kw_only=True):
    alerts: str | None = None
    """The channels for failures, for jobs without `--alert-to`. By default, each job's own."""
    retry_after: Annotated[Delays, Meta(min_length=1)] = delays("5s 30s 2m 10m 1h")
    """The delays between attempts to send. The last one repeats."""


class GatewaySettings(Struct, frozen=True, kw_only=True):
    listen: str = "127.0.0.1:8790"
    """Where the panel and the API are served. `""` turns them off; port 0 takes a free one."""
    allowed_hosts: tuple[str, ...] = ()
    """More host names by which the gateway is reached."""
    public_url: str | None = None
    """The address at which people reach the panel behind a proxy. It may have a path."""
    ping_url: str | None = None
    """A Healthchecks-style URL, pinged each minute while the gateway is healthy."""
    log_format: Literal["auto", "console", "json"] = "auto"
    """`auto` is `console` on a terminal, and `json` elsewhere."""

    @property
    def address(self) -> tuple[str, int] | None:
        text = self.listen.strip()
        match = re.fullmatch(r"(?:(?:\[([\da-fA-F:]+)\]|([\w.-]*)):)?(\d{1,5})", text)
        if text and (not match or int(match[3]) > 65535):
            raise Refusal('gateway.listen must be like "127.0.0.1:8790", or "" for no panel.')
        return (match[1] or match[2] or "127.0.0.1", int(match[3])) if match else None

    @property
    def public_base(self) -> str | None:
        """`public_url` with no final slash: where people reach the panel."""
        return (self.public_url or "").strip().rstrip("/") or None

    @property
    def path_prefix(self) -> str:
        return urlsplit(self.public_base or "").path


def public_url_problem(url: str) -> str | None:
    """The end of a sentence that starts with the URL's key or variable."""
    if url_problem(url) or not re.fullmatch(r"\w+://[^/?#@]+(/[\w~-][\w.~-]*)*/*", url, re.ASCII):
        return "must be the panel's address, such as https://example.org/wakegate."
    if (first := urlsplit(url).path.strip("/").partition("/")[0]) in _OWN_PATHS:
        return f"cannot have a path that starts with /{first}, which the gateway itself uses."
    return None


class Config(Struct, frozen=True, kw_only=True):
    timezone: str | None = None
    """The zone of budget days, and of jobs without `--tz`. By default, the machine's."""
    cron: CronSettings = CronSettings()
    budget: Budget = Budget()
    providers: dict[str, ProviderSettings] = {}
    prices: PriceListSettings = PriceListSettings()
    mcp: dict[str, McpSettings] = {}
    web: WebSettings = WebSettings()
    browser: BrowserSettings = BrowserSettings()
    search: SearchSettings = SearchSettings()
    channels: dict[str, ChannelSettings] = {}
    delivery: DeliverySettings = DeliverySettings()
    gateway: GatewaySettings = GatewaySettings()
    backup: BackupSettings = BackupSettings()
    chat_agent: ChatAgentSettings = ChatAgentSettings()
    workers: WorkersSettings = WorkersSettings()


def parse_config(text: str) -> Config:
    _check_places(tables := parse_toml(text))
    config = convert(tables, Config)
    name = provider_named(config.cron.provider, config.providers) or RELAY
    return replace(config, cron=replace(config.cron, provider=name))


def _check_places(tables: Mapping[str, object]) -> None:
    """A line added at the end of the file lands in whichever table is last."""
    keys = {
        field.name: field.default.__struct_fields__
        for field in fields(Config)
        if isinstance(field.default, Struct)
    } | {"": Config.__struct_fields__, "providers.NAME": ("model", "base_url", "api_key_env")}
    for name, table in {**tables, "": tables}.items():
        for key, value in table.items() if name in keys and isinstance(table, dict) else ():
            homes = [home for home in keys if key in keys[home]]
            if len(homes) == 1 and homes != [name] and not isinstance(value, dict):
                place = f"under [{homes[0]}]" if homes[0] else "at the top, above every [table]"
                raise Refusal(f"Unknown key '{f'{name}.{key}'.lstrip('.')}': {key} goes {place}.")


def check_config(config: Config, providers: Mapping[str, ProviderSettings]) -> None:
    check_mcp(config.mcp)
    check_channels(config.channels)
    if (default := config.cron.provider) not in (names := [RELAY, *providers]):
        hint = did_you_mean(default, names) or f" Add a [providers.{default}] table."
        raise Refusal(f"cron.provider: there is no provider '{default}'.{hint}")
    if config.gateway.ping_url and (problem := url_problem(config.gateway.ping_url)):
        raise Refusal(f"gateway.ping_url {problem}")
    if (base := config.gateway.public_base) and (problem := public_url_problem(base)):
        raise Refusal(f"gateway.public_url {problem}")
    _ = config.gateway.address
    config.backup.check()
    config.workers.check()
