"""Lays a cron pattern on real time, with Debian cron's rules at clock changes.

Time is cut into stretches of one UTC offset. A wildcard job follows the clock through all of
them. A fixed-time job sits out a repeated hour, and runs once at the end of a skipped one.
"""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple
from zoneinfo import ZoneInfo

from cron.schedule.pattern import Pattern
from cron.schedule.zones import changes, offset_at
from cron.support.units import DAY, HOUR

HORIZON = 50 * 366 * DAY  # 29 February on a given weekday can be 40 years away
LARGEST_SHIFT = 3 * HOUR  # Debian takes a larger change as a correction, and just follows it
_PAGE = 256 * DAY


class Stretch(NamedTuple):
    start: int
    end: int
    offset: int
    skipped: int  # wall-clock seconds jumped over just before `start`, to be made up for


def first_in(pattern: Pattern, zone: ZoneInfo, start: int, end: int) -> int | None:
    """The first slot in [start, end)."""
    for stretch in _stretches(zone, pattern.fixed_time, start, end):
        low, high = stretch.start + stretch.offset, stretch.end + stretch.offset
        wall = pattern.first(low - stretch.skipped, high)
        if wall is not None:
            return max(wall, low) - stretch.offset
    return None


def count_in(pattern: Pattern, zone: ZoneInfo, start: int, end: int) -> tuple[int, int | None]:
    """How many slots lie in [start, end), and the last of them."""
    total, last = 0, None
    for stretch in _stretches(zone, pattern.fixed_time, start, end):
        low, high = stretch.start + stretch.offset, stretch.end + stretch.offset
        if stretch.skipped and pattern.count(low - stretch.skipped, low + 1):
            # All the skipped times, and one at the jump itself, are a single slot.
            total, last, low = total + 1, stretch.start, low + 1
        if (wall := pattern.last(low, high)) is not None:
            total, last = total + pattern.count(low, high), wall - stretch.offset
    return total, last


def _stretches(zone: ZoneInfo, fixed_time: bool, start: int, end: int) -> Iterator[Stretch]:
    for page in range(start // _PAGE, end // _PAGE + 1):
        for stretch in _page(zone, fixed_time, page):
            if clipped := _clip(stretch, start, end):
                yield clipped


def _clip(stretch: Stretch, start: int, end: int) -> Stretch | None:
    low, high = max(stretch.start, start), min(stretch.end, end)
    if low >= high:
        return None
    return Stretch(low, high, stretch.offset, stretch.skipped if low == stretch.start else 0)


@lru_cache(maxsize=4096)
def _page(zone: ZoneInfo, fixed_time: bool, page: int) -> tuple[Stretch, ...]:
    start, end = page * _PAGE, (page + 1) * _PAGE
    # Begin a day early: a repeated hour may reach over the page's edge.
    stretches = [Stretch(start - DAY, end, offset_at(start - DAY, zone), 0)]
    for change in changes(zone, start - DAY, end):
        shift = change.shift if fixed_time and abs(change.shift) <= LARGEST_SHIFT else 0
        stretches[-1] = stretches[-1]._replace(end=change.at)
        stretches.append(Stretch(change.at + max(-shift, 0), end, change.offset, max(shift, 0)))
    return tuple(filter(None, (_clip(stretch, start, end) for stretch in stretches)))
