"""The `[cron]` and `[budget]` tables of the config."""

from typing import Annotated

from msgspec import Meta, Struct

from cron.definition.spec import Count, OnEmpty
from cron.support.units import Duration

RELAY = "relay"

Delays = Annotated[tuple[Duration, ...], Meta(max_length=50)]
Dollars = Annotated[float, Meta(ge=0)]


def delays(text: str) -> tuple[Duration, ...]:
    return tuple(map(Duration.parse, text.split()))


class CronSettings(Struct, frozen=True, kw_only=True):
    provider: str = RELAY
    screen_provider: str = ""
    screen_model: str = ""
    on_empty: OnEmpty = "wake"
    max_scripts: Annotated[int, Meta(ge=1, le=1000)] = 32
    max_per_host: Annotated[int, Meta(ge=1, le=1000)] = 6
    max_wakes: Annotated[int, Meta(ge=1, le=1000)] = 4
    retry_after: Delays = delays("1m 5m 15m 30m 1h")
    deliver: str = "local"
    retry_source: Delays = delays("30s 2m")
    alert_after: Count = 1
    keep_quiet_runs: Count = 200
    keep_runs: Count = 1000


class Budget(Struct, frozen=True, kw_only=True):
    daily_usd: Dollars = 10.0
    monthly_usd: Dollars | None = None
    daily_calls: Annotated[int, Meta(ge=0)] = 2000
