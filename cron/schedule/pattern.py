"""Which wall-clock times a cron expression matches. Knows nothing of zones.

A wall time is seconds since 1970-01-01 00:00 on the local clock. cronsim reads the fields and
matches the days; keeping its answers as tables lets a year be counted without a walk.
"""

from array import array
from bisect import bisect_left
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache

from cronsim import CronSim

from cron.support.units import DAY, HOUR, MINUTE

_PAGE = 256  # days in one cached table
_EPOCH = date(1970, 1, 1)


def read_fields(expression: str) -> CronSim:
    return CronSim(expression, datetime.fromtimestamp(0, UTC))


class Pattern:
    """Every range includes its start and excludes its end."""

    __slots__ = ("_day_fields", "_times", "fixed_time")

    def __init__(self, expression: str) -> None:
        minute, hour, self._day_fields = expression.split(maxsplit=2)
        self._times = _times_of_day(minute, hour)
        self.fixed_time = not minute.startswith("*") and not hour.startswith("*")

    def count(self, start: int, end: int) -> int:
        days, times = self._days(start, end), self._times
        too_early = days[0] * bisect_left(times, start % DAY)
        too_late = days[-1] * (len(times) - bisect_left(times, end % DAY))
        return days.count(1) * len(times) - too_early - too_late

    def first(self, start: int, end: int) -> int | None:
        days, times = self._days(start, end), self._times
        day, index = 0, bisect_left(times, start % DAY)
        if not days[0] or index == len(times):
            day, index = days.find(1, 1), 0
        wall = (start // DAY + day) * DAY + times[index]
        return wall if day >= 0 and wall < end else None

    def last(self, start: int, end: int) -> int | None:
        days, times = self._days(start, end), self._times
        day, index = len(days) - 1, bisect_left(times, end % DAY) - 1
        if not days[-1] or index < 0:
            day, index = days.rfind(1, 0, -1), -1
        wall = (start // DAY + day) * DAY + times[index]
        return wall if day >= 0 and wall >= start else None

    def _days(self, start: int, end: int) -> bytes:
        """One byte for each day that the range touches: 1 if the day matches."""
        first, last = start // DAY, end // DAY
        pages = range(first // _PAGE, last // _PAGE + 1)
        table = b"".join([_matching_days(self._day_fields, page) for page in pages])
        return table[first % _PAGE :][: last - first + 1]


@lru_cache(maxsize=4096)
def pattern_of(expression: str) -> Pattern:
    return Pattern(expression)


@lru_cache(maxsize=2048)
def _times_of_day(minute: str, hour: str) -> "array[int]":
    fields = read_fields(f"{minute} {hour} * * *")
    return array("i", sorted(h * HOUR + m * MINUTE for h in fields.hours for m in fields.minutes))


@lru_cache(maxsize=4096)
def _matching_days(day_fields: str, page: int) -> bytes:
    fields = read_fields(f"0 0 {day_fields}")
    days = (_EPOCH + timedelta(page * _PAGE + index) for index in range(_PAGE))
    return bytes(day.month in fields.months and fields.match_day(day) for day in days)
