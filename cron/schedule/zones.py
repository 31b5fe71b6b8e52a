"""Time zones: finding one by name, and where its clock changes."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, tzinfo
from functools import cache, lru_cache
from typing import NamedTuple
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError, available_timezones

from cron.schedule.words import quoted, tidy
from cron.support.errors import Refusal, did_you_mean
from cron.support.units import DAY


class Change(NamedTuple):
    """From `at` on, the clock is `offset` east of UTC, having moved forward by `shift`."""

    at: int
    offset: int
    shift: int


@lru_cache(maxsize=1024)
def find_zone(name: str) -> ZoneInfo:
    name = re.sub(r" ?/ ?", "/", tidy(name))
    # Listing the zones opens hundreds of files, so a well-spelt name is tried first.
    if re.fullmatch(r"UTC|[A-Z][a-z]+(/[A-Z][A-Za-z_-]{1,30}){1,2}", name):
        with suppress(ZoneInfoNotFoundError, ValueError, OSError):
            return ZoneInfo(name)
    folded = _fold(name)
    if folded in _names():
        return ZoneInfo(_names()[folded])
    raise Refusal(
        f"{quoted(name)} is not a time zone.{_suggestion(folded)} "
        "Use an IANA name such as Europe/Berlin, America/New_York or UTC."
    )


def _fold(name: str) -> str:
    return re.sub(r"[ _]", "", name.lower())


@cache
def _names() -> dict[str, str]:
    names = available_timezones() - {"localtime", "Factory"}
    return {_fold(name): name for name in sorted(names)} | {"z": "UTC"}


def _suggestion(folded: str) -> str:
    if match := re.fullmatch(r"(?:utc|gmt)?([+-]\d\d?)(?::?00)?", folded):
        fixed = _names().get(f"etc/gmt{-int(match[1]):+}")
        return f" That fixed offset is '{fixed}' (the sign is reversed)." if fixed else ""
    for key, name in _names().items():
        if key.rpartition("/")[2] == folded.rpartition("/")[2]:
            return f" Did you mean '{name}'?"
    return did_you_mean(folded, _names().values())


def offset_at(moment: float, zone: tzinfo) -> int:
    offset = datetime.fromtimestamp(moment, zone).utcoffset()
    return int(offset.total_seconds()) if offset else 0


def changes(zone: tzinfo, start: int, end: int) -> Iterator[Change]:
    """The clock changes after `start`, up to `end` or within a day of it.

    zoneinfo does not list them, so they are found by probing. No zone changes twice in a day.
    """
    before = offset_at(start, zone)
    for low in range(start, end, DAY):
        high = low + DAY
        after = offset_at(high, zone)
        if after == before:
            continue
        while high - low > 1:
            middle = (low + high) // 2
            low, high = (middle, high) if offset_at(middle, zone) == before else (low, middle)
        yield Change(high, after, after - before)
        before = after


def instants(wall: datetime) -> list[float]:
    """When the clock shows this time: once, twice, or (if skipped) at the jump past it."""
    first, second = (wall.replace(fold=fold).timestamp() for fold in (0, 1))
    if first > second and wall.tzinfo:
        return [float(next(changes(wall.tzinfo, int(second), int(first))).at)]
    return sorted({first, second})
