"""config.toml and .env, read and checked as a whole."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from msgspec import Meta, Struct
from msgspec.structs import fields, replace

from cron.definition.settings import RELAY, Budget, CronSettings, Delays, delays
from cron.definition.validate import convert
from cron.ports import Clock
from cron.schedule import find_zone
from cron.setup import Setup
from cron.support.errors import Refusal, did_you_mean
from cron.support.secrets import Secrets, looks_secret
from cron.support.units import MIB
from gateway.agent.agent import ModelAgent
from gateway.agent.settings import (
    PRESETS,
    McpSettings,
    ProviderSettings,
    WebSettings,
    check_mcp,
    resolve_providers,
    secret_names,
)
from gateway.delivery.directory import Directory
from gateway.delivery.routing import Routing
from gateway.delivery.settings import ChannelSettings, channel_secrets, check_channels, url_problem
from gateway.envfile import BadLine, env_lines
from gateway.home import Home
from gateway.mcp.settings import ChatAgentSettings
from gateway.textfile import parse_toml, read_typed

# In .env, a shorter value is masked only if its name says that it is a secret.
_LIKELY_SECRET_LENGTH = 12


class DeliverySettings(Struct, frozen=True, kw_only=True):
    alerts: str | None = None
    retry_after: Annotated[Delays, Meta(min_length=1)] = delays("5s 30s 2m 10m 1h")


class GatewaySettings(Struct, frozen=True, kw_only=True):
    listen: str = "127.0.0.1:8790"
    allowed_hosts: tuple[str, ...] = ()
    ping_url: str | None = None
    log_format: Literal["auto", "console", "json"] = "auto"

    @property
    def address(self) -> tuple[str, int] | None:
        text = self.listen.strip()
        match = re.fullmatch(r"(?:(?:\[([\da-fA-F:]+)\]|([\w.-]*)):)?(\d{1,5})", text)
        if text and (not match or int(match[3]) > 65535):
            raise Refusal('gateway.listen must be like "127.0.0.1:8790", or "" for no panel.')
        return (match[1] or match[2] or "127.0.0.1", int(match[3])) if match else None


class Config(Struct, frozen=True, kw_only=True):
    timezone: str | None = None
    cron: CronSettings = CronSettings()
    budget: Budget = Budget()
    providers: dict[str, ProviderSettings] = {}
    mcp: dict[str, McpSettings] = {}
    web: WebSettings = WebSettings()
    channels: dict[str, ChannelSettings] = {}
    delivery: DeliverySettings = DeliverySettings()
    gateway: GatewaySettings = GatewaySettings()
    chat_agent: ChatAgentSettings = ChatAgentSettings()


@dataclass(frozen=True)
class Loaded:
    """`sources` is the text of both files, to tell whether they have changed since."""

    config: Config
    setup: Setup
    routing: Routing
    sources: tuple[str, str]


def load(home: Home, clock: Clock, environ: Mapping[str, str] = os.environ) -> Loaded:
    """Blocks. Raises Refusal, naming the file and the key."""
    sources = read_text(home.config), read_text(home.dotenv)
    dotenv = parse_dotenv(sources[1], home.dotenv)
    token = {home.token.name: text} if (text := read_text(home.token).strip()) else {}
    try:
        config = _parse_config(sources[0])
        providers = resolve_providers(config.providers)
        _check(config, providers)
        secrets = _secrets(config, providers, environ, dotenv).hiding(values=token)
        routing = Routing(Directory(config.channels, secrets, clock), config.delivery.alerts)
        routing.check_default("cron.deliver", config.cron.deliver)
        routing.check_default("delivery.alerts", config.delivery.alerts)
        zone = find_zone(config.timezone) if config.timezone else _machine_zone()
    except Refusal as refusal:
        raise Refusal(f"{home.config}: {refusal}") from None
    agent = ModelAgent(
        default=config.cron.provider,
        providers=providers,
        mcp=config.mcp,
        web=config.web,
        home=home.root,
        secrets=secrets,
        clock=clock,
    )
    setup = Setup(home.root, zone, config.cron, config.budget, secrets, agent, routing)
    return Loaded(config, setup, routing, sources)


def read_text(path: Path, limit: int = MIB) -> str:
    """A file that a user typed. One that is absent is empty."""
    try:
        with path.open("rb") as file:
            return read_typed(file, path, limit)
    except FileNotFoundError:
        return ""
    except OSError as error:
        raise Refusal(f"{path} cannot be read: {error.strerror}.") from None


def parse_dotenv(text: str, path: Path) -> dict[str, str]:
    values = {}
    for line in env_lines(text):
        if isinstance(line, BadLine):
            fix = "write it as NAME=value, and close any quotes"
            raise Refusal(f"{path}, line {line.number}: {fix}.")
        values[line.name] = line.value
    return values


def _parse_config(text: str) -> Config:
    _check_places(tables := parse_toml(text))
    config = convert(tables, Config)
    # The default provider may be named in any letter case, as a job's may.
    name, known = config.cron.provider.strip() or RELAY, [RELAY, *PRESETS, *config.providers]
    if name not in known:
        name = {each.casefold(): each for each in known}.get(name.casefold(), name)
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


def _check(config: Config, providers: Mapping[str, ProviderSettings]) -> None:
    check_mcp(config.mcp)
    check_channels(config.channels)
    if (default := config.cron.provider) not in (names := [RELAY, *providers]):
        hint = did_you_mean(default, names) or f" Add a [providers.{default}] table."
        raise Refusal(f"cron.provider: there is no provider '{default}'.{hint}")
    if config.gateway.ping_url and (problem := url_problem(config.gateway.ping_url)):
        raise Refusal(f"gateway.ping_url {problem}")
    _ = config.gateway.address


def _secrets(
    config: Config,
    providers: Mapping[str, ProviderSettings],
    environ: Mapping[str, str],
    dotenv: dict[str, str],
) -> Secrets:
    # A gateway that was started from inside a run must not hand that run's variables on.
    inherited = ("WAKEGATE_INPUT", "WAKEGATE_DRY_RUN")
    secrets = Secrets({k: v for k, v in environ.items() if k not in inherited}, dotenv)
    likely = {
        name: value.strip()
        for name, value in dotenv.items()
        if looks_secret(name)
        or (len(value) >= _LIKELY_SECRET_LENGTH and not _is_plain(name, value))
    }
    values = likely | channel_secrets(config.channels, secrets)
    values |= {"gateway.ping_url": config.gateway.ping_url} if config.gateway.ping_url else {}
    return secrets.hiding(secret_names(providers, config.mcp), values)


def _is_plain(name: str, value: str) -> bool:
    return name.startswith("TELEGRAM_HOME") or (value.startswith("/") and os.path.exists(value))


def _machine_zone() -> ZoneInfo:
    import tzlocal

    try:
        tzlocal.reload_localzone()
        return find_zone(tzlocal.get_localzone_name() or "UTC")
    except (ZoneInfoNotFoundError, ValueError, Refusal):
        raise Refusal(
            'the machine\'s zone has no known name. Set one, as in timezone = "Europe/Berlin".'
        ) from None
