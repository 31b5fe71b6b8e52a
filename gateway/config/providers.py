"""The config's [providers.NAME], [prices], [mcp.NAME] and [web] tables."""

import ipaddress
import re
from collections.abc import Iterable, Mapping
from typing import Annotated, Literal

from msgspec import Meta, Struct, structs

from cron.definition.settings import RELAY
from cron.support.credentials import looks_secret
from cron.support.errors import Refusal, did_you_mean
from cron.support.text import is_variable_name
from cron.support.units import MINUTE, Duration
from cron.support.urls import is_endpoint

PerMillion = Annotated[float, Meta(ge=0, le=1e6)]
# Narrower than a header's: `${1}` is left for the server's own shell.
VARIABLE = re.compile(r"\$\{([A-Za-z_][A-Za-z0-9_]*)\}")


class Price(Struct, frozen=True, kw_only=True):
    """Dollars per million tokens."""

    input: PerMillion
    """Tokens sent."""
    output: PerMillion
    """Tokens of the reply."""
    cached_input: PerMillion | None = None
    """Tokens read from the provider's cache."""
    cache_write: PerMillion | None = None
    """Tokens written to the provider's cache."""


class PriceListSettings(Struct, frozen=True, kw_only=True):
    refresh: bool = False
    """Fetch genai-prices' current list, in place of the bundled one."""
    url: str | None = None
    """A mirror of that list."""

    def __post_init__(self) -> None:
        if self.url is not None and not is_endpoint(self.url):
            raise ValueError("url is not an http(s) URL")


class ProviderSettings(Struct, frozen=True, kw_only=True):
    """None is "not set": it follows the preset of the same name, or the API's default."""

    api: Literal["openai", "chat", "responses", "ollama", "anthropic", "command"] | None = None
    """What the server speaks. By default `openai`, or `command` if `command` is set."""
    base_url: str | None = None
    """A bare host gets `/v1`, or on Azure `/openai/v1`. Redirects are not followed."""
    model: str | None = None
    """Required, unless each job has `--model`."""
    api_key_env: str | None = None
    """The variable that holds the key, in the environment or `.env`. `""` drops a preset's."""
    max_output_tokens: Annotated[int, Meta(ge=1, le=1_000_000)] | None = None
    """The limit of one reply, reasoning included. The default depends on the model."""
    context_tokens: Annotated[int, Meta(ge=256, le=100_000_000)] | None = None
    """The context that Ollama loads the model with. By default, the server's."""
    token_limit_field: Literal["max_tokens", "max_completion_tokens"] | None = None
    """The output limit's name in chat completions. By default, it depends on the host."""
    anthropic_version: str = "2026-10-21"
    """Sent to Anthropic's API. A proxy may need `2023-06-01`."""
    workspace_id: str | None = None
    """The Anthropic workspace to act in, for a key that is not tied to one."""
    command: tuple[str, ...] = ()
    """A program and its arguments, which answers in place of a server."""
    fallback: tuple[str, ...] = ()
    """The providers to try, in order, when this one fails."""
    price: Price | None = None
    """What its models cost. By default, the price is looked up."""
    timeout: Duration | None = None
    """One request's time limit. By default it follows the output limit, and for a command it is
    the job's `--script-timeout`."""


class McpSettings(Struct, frozen=True, kw_only=True):
    command: str | tuple[str, ...] = ()
    """A stdio server. It starts in `--workdir`, or else in your home folder."""
    args: tuple[str, ...] = ()
    """That command's arguments."""
    env: dict[str, str] = {}
    """Its variables. `${VAR}` is filled in from the environment or `.env`."""
    url: str | None = None
    """A Streamable HTTP server, in place of `command`."""
    token_env: str | None = None
    """The variable that holds its bearer token. OAuth is not supported."""
    tools: tuple[str, ...] = ()
    """Offer only these of its tools. By default all, up to 128."""
    timeout: Duration = Duration(MINUTE)
    """The time limit for starting, and for each call."""

    @property
    def argv(self) -> tuple[str, ...]:
        return (*([self.command] if isinstance(self.command, str) else self.command), *self.args)

    @property
    def variables(self) -> set[str]:
        """Those that must be set for the server to be used."""
        named = {name for value in self.env.values() for name in VARIABLE.findall(value)}
        return named | ({self.token_env} if self.token_env else set())


class WebSettings(Struct, frozen=True, kw_only=True):
    allow_private: bool = False
    """Permit every address that is not public."""
    allow: tuple[str, ...] = ()
    """Host names, addresses and networks that may be fetched though they are not public."""
    contact: str = ""
    """Your e-mail address or site, sent in the `User-Agent`. Some sites refuse without one."""

    def __post_init__(self) -> None:
        if not (self.contact.isascii() and self.contact.isprintable()):
            raise ValueError("contact must be one line of ASCII, such as ann@example.org")
        for entry in self.allow:
            if not as_network(entry) and not re.fullmatch(r"(?![\d.]+$)[\w.-]+", entry.strip()):
                raise ValueError(
                    f"'{entry}' in allow is not a host name, an address or a network. "
                    "Write it like wiki.lan or 192.168.1.0/24"
                )


def as_network(text: str) -> ipaddress.IPv4Network | ipaddress.IPv6Network | None:
    try:
        return ipaddress.ip_network(text.strip(), strict=False)
    except ValueError:
        return None


PRESETS = {
    "openai": ProviderSettings(
        api="openai", base_url="https://api.openai.com/v1", api_key_env="OPENAI_API_KEY"
    ),
    "openrouter": ProviderSettings(
        api="openai", base_url="https://openrouter.ai/api/v1", api_key_env="OPENROUTER_API_KEY"
    ),
    "ollama": ProviderSettings(api="openai", base_url="http://127.0.0.1:11434/v1"),
    "anthropic": ProviderSettings(
        api="anthropic", base_url="https://api.anthropic.com/v1", api_key_env="ANTHROPIC_API_KEY"
    ),
}


def provider_named(name: str, tables: Iterable[str]) -> str:
    """A provider may be named in any letter case. An unknown name stays as it is."""
    name, known = name.strip(), [RELAY, *PRESETS, *tables]
    folded = {each.casefold(): each for each in known}
    return name if name in known else folded.get(name.casefold(), name)


def resolve_providers(tables: dict[str, ProviderSettings]) -> dict[str, ProviderSettings]:
    """The tables, filled in and checked, and the presets that have none. Raises Refusal."""
    if RELAY in tables:
        raise Refusal(f"providers.{RELAY}: '{RELAY}' is built in. Give the table another name.")
    providers = PRESETS | {name: _filled(name, table) for name, table in tables.items()}
    for name in tables:
        _check_provider(f"providers.{name}", providers[name])
        _check_fallback(name, providers)
    return providers


def check_mcp(tables: Mapping[str, McpSettings]) -> None:
    for name, server in tables.items():
        key = f"mcp.{name}"
        if not re.fullmatch(r"[A-Za-z0-9_-]{1,32}", name):
            raise Refusal(f"{key}: a server's name is up to 32 letters, digits, - and _.")
        if bool(server.command) == bool(server.url):
            raise Refusal(f"{key} needs either command (a stdio server) or url (an HTTP one).")
        if server.url:
            _check_url(f"{key}.url", server.url)
            if server.args or server.env:
                raise Refusal(f"{key}: args and env go with command. With url, use token_env.")
        elif server.token_env:
            raise Refusal(
                f"{key}.token_env goes with url. Give a command its token like this: "
                'env = { TOKEN = "${TOKEN}" }'
            )
        _check_variable(f"{key}.token_env", server.token_env)
        _check_timeout(key, server.timeout)


def secret_names(
    providers: Mapping[str, ProviderSettings], mcp: Mapping[str, McpSettings]
) -> set[str]:
    """The variables that hold secrets. `${HOME}` in a server's `env` is not one."""
    names = {provider.api_key_env for provider in providers.values()}
    for server in mcp.values():
        names.add(server.token_env)
        for key, value in server.env.items():
            names.update(n for n in VARIABLE.findall(value) if looks_secret(f"{key} {n}"))
    return {name for name in names if name}


def _filled(name: str, table: ProviderSettings) -> ProviderSettings:
    preset = PRESETS.get(name, ProviderSettings())
    api = table.api or ("command" if table.command else preset.api or "openai")
    if api == "command":
        return structs.replace(table, api=api)
    key_env = preset.api_key_env if table.api_key_env is None else table.api_key_env
    return structs.replace(
        table,
        api=api,
        base_url=(table.base_url or preset.base_url or "").strip() or None,
        model=(table.model or "").strip() or None,
        workspace_id=(table.workspace_id or "").strip() or None,
        api_key_env=(key_env or "").strip() or None,
    )


def _check_provider(key: str, provider: ProviderSettings) -> None:
    _check_variable(f"{key}.api_key_env", provider.api_key_env)
    _check_timeout(key, provider.timeout)
    if provider.api == "command":
        if not provider.command or not provider.command[0]:
            raise Refusal(f'{key}.command is missing. Write it like command = ["claude", "-p"].')
        if provider.base_url or provider.price:
            raise Refusal(f"{key}: base_url and price do not apply to a command. Remove them.")
    elif provider.command:
        raise Refusal(f'{key}.command needs api = "command".')
    elif not provider.base_url:
        raise Refusal(
            f"{key}.base_url is missing. Write it like http://127.0.0.1:8080/v1, "
            f"or name the table after a preset: {', '.join(PRESETS)}."
        )
    else:
        _check_url(f"{key}.base_url", provider.base_url)
    if not re.fullmatch(r"\d{4}-\d\d-\d\d", provider.anthropic_version, re.ASCII):
        raise Refusal(f'{key}.anthropic_version must be a date, such as "2023-06-01".')
    if provider.workspace_id and provider.api != "anthropic":
        raise Refusal(f'{key}.workspace_id needs api = "anthropic".')
    if provider.workspace_id and not re.fullmatch(r"wrkspc_\w+", provider.workspace_id, re.ASCII):
        raise Refusal(f"{key}.workspace_id takes the id that starts with wrkspc_, not a name.")


def _check_fallback(name: str, providers: Mapping[str, ProviderSettings]) -> None:
    key, chain = f"providers.{name}.fallback", (name, *providers[name].fallback)
    for other in chain[1:]:
        if other not in providers and other != RELAY:
            hint = did_you_mean(other, [*providers, RELAY])
            raise Refusal(f"{key}: there is no provider '{other}'.{hint}")
        if chain.count(other) > 1:
            raise Refusal(f"{key} would ask '{other}' twice. Remove one.")
    if RELAY in chain[:-1]:
        raise Refusal(f"{key}: '{RELAY}' never fails, so it must come last.")


def _check_url(key: str, url: str) -> None:
    if not is_endpoint(url):
        raise Refusal(f"{key} is not an http(s) URL. Write it like http://127.0.0.1:8080/v1.")


def _check_variable(key: str, name: str | None) -> None:
    # The value is not quoted, as it is often the secret itself.
    if name and not is_variable_name(name):
        raise Refusal(f"{key} takes a variable's name, such as MY_KEY. Put its value in .env.")


def _check_timeout(key: str, timeout: float | None) -> None:
    if timeout is not None and timeout <= 0:
        raise Refusal(f"{key}.timeout must be more than zero, such as 2m.")
