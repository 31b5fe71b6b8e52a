"""The `[cron]`, `[budget]`, `[browser]` and `[search]` tables of the config."""

import re
from typing import Annotated, Literal

from msgspec import Meta, Struct

from cron.definition.declare import Count
from cron.definition.spec import OnEmpty
from cron.support.text import VARIABLE, is_variable_name
from cron.support.units import Duration
from cron.support.urls import has_variable_host, is_endpoint

RELAY = "relay"

Delays = Annotated[tuple[Duration, ...], Meta(max_length=50)]
Dollars = Annotated[float, Meta(ge=0)]


def delays(text: str) -> tuple[Duration, ...]:
    return tuple(map(Duration.parse, text.split()))


class CronSettings(Struct, frozen=True, kw_only=True):
    provider: str = RELAY
    """Who answers a wake. `relay` calls no model: the finding is the message."""
    screen_provider: str = ""
    """The provider of the judge of `--if`. By default, `provider`."""
    screen_model: str = ""
    """The judge of `--if`. By default, the job's own model."""
    on_empty: OnEmpty = "wake"
    """Whether a script that prints nothing wakes the model."""
    max_scripts: Annotated[int, Meta(ge=1, le=1000)] = 32
    """Scripts and commands at once."""
    max_per_host: Annotated[int, Meta(ge=1, le=1000)] = 6
    """Monitors' requests at once to one host and port."""
    max_wakes: Annotated[int, Meta(ge=1, le=1000)] = 4
    """Wakes at once on each provider."""
    retry_after: Delays = delays("1m 5m 15m 30m 1h")
    """The delays before each retry of a failed wake."""
    deliver: str = "local"
    """The channels of a job created without `--deliver`. Existing jobs keep theirs."""
    retry_source: Delays = delays("30s 2m")
    """The delays before a failed `--monitor-url` is tried again."""
    alert_after: Count = 1
    """Failures in a row before an alert."""
    keep_quiet_runs: Count = 200
    """Quiet runs kept for each job."""
    keep_runs: Count = 1000
    """Other runs kept for each job."""
    keep_megabytes: Count = 10
    """Disk for each job's runs and their files. Its quiet runs may take a quarter as much again."""


class Budget(Struct, frozen=True, kw_only=True):
    daily_usd: Dollars = 10.0
    """Dollars a day."""
    monthly_usd: Dollars | None = None
    """Dollars a calendar month."""
    daily_calls: Annotated[int, Meta(ge=0)] = 2000
    """Model calls a day."""


class BrowserSettings(Struct, frozen=True, kw_only=True):
    endpoint: str = ""
    """The DevTools address of a Chromium that runs elsewhere. `${VAR}` is filled in."""
    max_memory_mb: Annotated[int, Meta(ge=64, le=65_536)] = 512
    """The most memory that one page may take, in MiB."""

    def __post_init__(self) -> None:
        if not re.fullmatch(r"|\$\{\w+\}|(?:http|ws)s?://[^\s/?#]+\S*", self.endpoint):
            raise ValueError("endpoint must be like http://chromium:9222, or a ws:// address")


class SearchSettings(Struct, frozen=True, kw_only=True):
    kind: Literal["searxng", "brave"] | None = None
    """The service that `--monitor-search` asks."""
    url: str = ""
    """SearXNG's address. Brave needs none. `${VAR}` is filled in, but for the host."""
    api_key_env: str = "BRAVE_API_KEY"
    """The variable that holds Brave's key."""
    params: dict[str, str | int] = {}
    """More of the service's own parameters, such as `{ language = "de" }`."""

    def __post_init__(self) -> None:
        is_usable = is_endpoint(self.url) and not (has_variable_host(self.url) or "?" in self.url)
        if (self.url or self.kind == "searxng") and not is_usable:
            raise ValueError("url must be the service's address, like http://localhost:8888")
        if self.url and not self.kind:
            raise ValueError('kind must be "searxng" or "brave"')
        if not is_variable_name(self.api_key_env):
            raise ValueError("api_key_env must be the name of a variable in .env, not the key")

    @property
    def variables(self) -> list[str]:
        return [self.api_key_env] * (self.kind == "brave") + VARIABLE.findall(self.url)
