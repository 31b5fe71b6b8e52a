"""Loads a home: from config.toml and .env to the agent, channels and secrets that runs use."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from cron.ports import Clock
from cron.records.look import Page
from cron.schedule import find_zone
from cron.setup import Setup
from cron.support import repeats
from cron.support.credentials import could_be_a_word, looks_secret
from cron.support.errors import Refusal, labelled
from cron.support.http.client import BodyReader
from cron.support.http.network import Network
from cron.support.secrets import Secrets
from cron.support.text import VARIABLE
from gateway.agent.agent import ModelAgent
from gateway.agent.tools.web import fetch_public
from gateway.config.channels import channel_secrets
from gateway.config.envfile import parse_dotenv
from gateway.config.environment import with_environment
from gateway.config.home import Home
from gateway.config.providers import (
    ProviderSettings,
    resolve_providers,
    secret_names,
)
from gateway.config.settings import Config, check_config, parse_config
from gateway.config.textfile import read_text
from gateway.config.workers import KEY
from gateway.delivery.directory import Directory
from gateway.delivery.routing import Routing
from gateway.pools.pools import TemporalPools

# In .env, a shorter value is masked only if its name says that it is a secret.
_LIKELY_SECRET_LENGTH = 12


@dataclass(frozen=True)
class Loaded:
    """`sources` is the text of both files, to tell whether they have changed since."""

    config: Config
    setup: Setup
    routing: Routing
    network: Network
    sources: tuple[str, str]
    agent: ModelAgent
    pools: TemporalPools


def load(home: Home, clock: Clock, environ: Mapping[str, str] = os.environ) -> Loaded:
    """Blocks. Raises Refusal, naming the file and the key."""
    sources = read_text(home.config), read_text(home.dotenv)
    dotenv = parse_dotenv(sources[1], home.dotenv)
    files = (home.token, home.read_only_token)
    token = {file.name: text for file in files if (text := read_text(file).strip())}
    with labelled(home.config):
        config = parse_config(sources[0])
    variables = Secrets(environ, dotenv)
    config = with_environment(config, variables.get)
    with labelled(home.config):
        providers = resolve_providers(config.providers)
        check_config(config, providers)
        secrets = _secrets(config, providers, environ, dotenv).hiding(values=token)
        routing = Routing(Directory(config.channels, secrets, clock), config.delivery.alerts)
        deliver_key = "WAKEGATE_DELIVER" if variables.get("WAKEGATE_DELIVER") else "cron.deliver"
        with labelled(deliver_key):
            routing.canonical(config.cron.deliver)
        with labelled("delivery.alerts"):
            routing.canonical(config.delivery.alerts)
        zone = find_zone(config.timezone) if config.timezone else None
    zone = zone or _machine_zone(home)
    agent = ModelAgent(
        default=config.cron.provider,
        providers=providers,
        mcp=config.mcp,
        web=config.web,
        home=home.root,
        secrets=secrets,
        clock=clock,
        price_list=config.prices,
    )

    async def fetch(url: str, limit: int, read: BodyReader) -> Page:
        return await fetch_public(url, config.web, limit=limit, read=read)

    pools = TemporalPools(config.workers, secrets, home.root)
    ports = agent, routing, fetch
    setup = Setup(
        home.root,
        zone,
        config.cron,
        config.budget,
        secrets,
        *ports,
        config.browser,
        config.search,
        pools,
    )
    return Loaded(
        config, setup, routing, Network.of(secrets.get, config.web.contact), sources, agent, pools
    )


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
    names = {*secret_names(providers, config.mcp), *VARIABLE.findall(config.browser.endpoint)}
    names |= {config.workers.api_key_env, *(n for n in (*environ, *dotenv) if n.startswith(KEY))}
    names |= {*config.search.variables}
    names |= {n for n, v in environ.items() if n.startswith("WAKEGATE_") and _holds_key(n, v)}
    urls = [config.browser.endpoint, config.search.url]
    urls += [each.base_url or "" for each in providers.values()]
    urls += [each.url or "" for each in config.mcp.values()]
    in_config = (each for url in urls for each in repeats.of_url(url, whose="config"))
    return secrets.hiding(names, values).hiding_repeats([*in_config, *_inherited(environ)])


def _holds_key(name: str, value: str) -> bool:
    is_path = value.startswith(("/", "~")) and os.path.exists(os.path.expanduser(value))
    return looks_secret(name) and not (could_be_a_word(value) or is_path)


def _inherited(environ: Mapping[str, str]) -> Iterator[repeats.Repeat]:
    """Scripts get the environment's other secrets, but what they print of them goes no further."""
    for name, value in environ.items():
        if "://" in value:  # One such as KEYCLOAK_URL may be the start of every link.
            found = repeats.of_text(value, name)
            yield from (each for each in found if looks_secret(name) or not each.is_guess)
        elif _holds_key(name, value):
            yield repeats.Repeat(value.strip(), name)


def _is_plain(name: str, value: str) -> bool:
    is_address = name.upper().endswith("_PROXY") and "@" not in value
    return (
        is_address
        or name.startswith(("TELEGRAM_HOME", "WAKEGATE_"))
        or (value.startswith("/") and os.path.exists(value))
    )


def _machine_zone(home: Home) -> ZoneInfo:
    import tzlocal

    try:
        tzlocal.reload_localzone()
        return find_zone(tzlocal.get_localzone_name() or "UTC")
    except (ZoneInfoNotFoundError, ValueError, Refusal):
        named = os.environ.get("TZ")
        whose = f"TZ, which is '{named}'," if named else "The machine's zone"
        raise Refusal(
            f"{whose} is not a known zone, such as Europe/Berlin. Correct it, or set timezone in "
            f"{home.config}."
        ) from None
