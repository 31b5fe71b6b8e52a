"""A schedule as text: the form that parses back, and the meaning in plain words."""

from datetime import datetime, timedelta, timezone, tzinfo
from functools import lru_cache
from zoneinfo import ZoneInfo

from cron.schedule.kinds import Cron, Interval, Manual, Once, Schedule
from cron.schedule.pattern import read_fields
from cron.schedule.slots import clock_of
from cron.schedule.zones import offset_at
from cron.support.units import DAY, HOUR, MINUTE, Duration, counted


@lru_cache(1024)
def display(schedule: Schedule) -> str:
    """Text that parses back to an equal schedule, in any zone."""
    match schedule:
        case Interval(seconds):
            return f"every {Duration(seconds)}"
        case Cron(expression, zone):
            return f"CRON_TZ={zone} {expression}" if zone else expression
        case Once(at, offset):
            when = datetime.fromtimestamp(at, timezone(timedelta(seconds=offset)))
            return f"once at {when.isoformat(timespec='seconds')}"
        case Manual():
            return "manual"


def explain(schedule: Schedule, zone: ZoneInfo) -> str:
    shown_in = zone_of(schedule, zone)
    match schedule:
        case Interval(seconds):
            return f"Every {_in_words(seconds)}"
        case Cron(expression):
            return f"{read_fields(expression).explain()} ({shown_in})"
        case Once(at):
            when = datetime.fromtimestamp(at, shown_in)
            clock = when.time().isoformat("seconds" if when.second else "minutes")
            return f"Once, on {when:%A} {when.day} {when:%B %Y} at {clock} ({shown_in})"
        case Manual():
            return "Only when triggered, never on a timer"


def zone_of(schedule: Schedule, zone: ZoneInfo) -> tzinfo:
    """The zone in which to show this schedule's times."""
    if isinstance(schedule, Cron):
        return clock_of(schedule, zone)
    if isinstance(schedule, Once) and schedule.offset != offset_at(schedule.at, zone):
        return timezone(timedelta(seconds=schedule.offset))
    return zone


def _in_words(seconds: int) -> str:
    parts = []
    for unit, size in (("day", DAY), ("hour", HOUR), ("minute", MINUTE), ("second", 1)):
        count, seconds = divmod(seconds, size)
        if count:
            parts.append(counted(count, unit))
    return parts[0].removeprefix("1 ") if len(parts) == 1 else " ".join(parts)
