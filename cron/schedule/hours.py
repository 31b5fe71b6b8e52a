"""A daily window of wall-clock time, such as 08:00-22:00."""

import re
from datetime import datetime, time, timedelta
from zoneinfo import ZoneInfo

from msgspec import Struct

from cron.schedule.words import quoted, read_time, tidy
from cron.schedule.zones import changes, instants
from cron.support.errors import Refusal
from cron.support.units import DAY


class ActiveHours(Struct, frozen=True):
    """Open from `start` until just before `end`, over midnight if `end` is the earlier."""

    start: time
    end: time

    def __str__(self) -> str:
        return f"{self.start:%H:%M}-{self.end:%H:%M}"

    def contains(self, now: float, zone: ZoneInfo) -> bool:
        clock = datetime.fromtimestamp(now, zone).time()
        if self.start < self.end:
            return self.start <= clock < self.end
        return clock >= self.start or clock < self.end

    def next_opening(self, now: float, zone: ZoneInfo) -> float:
        """The first moment from `now` on that is inside the window: `now` itself if it is open."""
        today = datetime.fromtimestamp(now, zone).date()
        # A clock change can jump into the window, or over the whole of one day's.
        moments = [now, *(float(c.at) for c in changes(zone, int(now), int(now) + 3 * DAY))]
        for days in range(4):
            moments += instants(datetime.combine(today + timedelta(days), self.start, zone))
        return min(moment for moment in moments if moment >= now and self.contains(moment, zone))


def parse_hours(text: str) -> ActiveHours:
    typed = re.sub(r"^(from|between) ", "", tidy(text).lower())
    ends = re.split(r" ?(?:-+|\.\.) ?| (?:to|until|till|and) ", typed)
    if len(ends) != 2 or not all(ends):
        raise Refusal(
            f"{quoted(text)} is not a range of hours. "
            "Write it like 08:00-22:00, 8am-10pm or, overnight, 22:00-06:00."
        )
    start, end = (time(0) if re.fullmatch("24(:?00)?", each) else read_time(each) for each in ends)
    if start.second or end.second:
        raise Refusal(f"{quoted(text)} has seconds. Give whole minutes, like 08:00-22:00.")
    if start == end:
        raise Refusal(
            f"{quoted(text)} starts and ends at the same time. "
            "Give two different times, or set no hours to mean the whole day."
        )
    if _half_of_day_is_unclear(ends, start, end):
        raise Refusal(
            f"{quoted(text)} could be morning or evening. Write it like 9am-5pm or 09:00-17:00."
        )
    return ActiveHours(start, end)


def _half_of_day_is_unclear(ends: list[str], start: time, end: time) -> bool:
    """`9-5` and `1-5pm` seldom mean what the 24-hour clock makes of them."""
    bare_start, bare_end = (re.fullmatch(r"([1-9]|1[0-2])(:\d\d)?", each) for each in ends)
    if bare_start and re.search(r"p\.?m", ends[1]):
        return start.hour + 12 < end.hour
    return bool(bare_end) and end < start and start.hour <= 12
