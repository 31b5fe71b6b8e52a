"""One point in time, as people write it: a timestamp, `tomorrow 9am`, `in 2h`, `2h ago`."""

import re
from datetime import date, datetime, time, timedelta, timezone, tzinfo
from typing import NamedTuple
from zoneinfo import ZoneInfo

from cron.schedule.dates import read_dates
from cron.schedule.words import quoted, read_duration, take_times, tidy
from cron.schedule.zones import find_zone, instants, offset_at
from cron.support.errors import Refusal

LATEST = 32_503_680_000  # the year 3000

_OFFSET = re.compile(r"@ +(?:utc|gmt)? ?([+-])(\d\d?)(?::?(\d\d)(?::(\d\d))?)?(?![\w:-])")
_ZONE_NAME = re.compile(r"\b(?:[a-z]{3,}/[a-z][\w/+-]+|(?:utc|gmt|z)\b)")
_ABBREVIATION = re.compile(r"\b(?:[ecmp][sd]?t|[cew]es?t|bst|ist|jst|kst|msk|a[ecw][sd]t)\b")


class Moment(NamedTuple):
    at: float
    offset: int
    warnings: list[str]


def parse_moment(text: str, zone: ZoneInfo, now: float, *, prefer_past: bool = False) -> float:
    """`prefer_past` reads `14:30`, `friday` and `30d` backwards from now instead of forwards."""
    typed = tidy(text).lower()
    if read_duration(typed) is not None:
        typed = f"{typed} ago" if prefer_past else f"in {typed}"
    moment = read_moment(typed, zone, now, prefer_past=prefer_past)
    if moment is None:
        raise Refusal(
            f"{quoted(text)} is not a time. Write it like 2027-03-01 09:00, 2027-03-01, "
            "14:30, 'yesterday 9am', '2h ago', 'in 2h' or now."
        )
    return moment.at


def read_moment(
    text: str, zone: ZoneInfo, now: float, *, prefer_past: bool = False
) -> Moment | None:
    """The moment that tidy, lower-case text names. None if it is some other kind of text."""
    at = _counted(text, now)
    if at is not None:
        moment: Moment | None = Moment(at, offset_at(at, zone), [])
    else:
        moment = _on_the_calendar(text, zone, now, prefer_past)
    if moment and not 0 <= moment.at < LATEST:
        raise Refusal(f"{quoted(text)} is out of range. Give a time from 1970 to 2999.")
    return moment


def refuse_zone_abbreviation(text: str) -> None:
    if match := _ABBREVIATION.search(text):
        raise Refusal.of(
            "'{}' can mean more than one offset. Leave it out, and name the zone with {--tz}, "
            "such as {--tz} America/New_York.",
            match[0].upper(),
        )


def _counted(text: str, now: float) -> float | None:
    """A moment given as a distance from now, or from the epoch."""
    if text == "now":
        return now
    if re.fullmatch(r"@?\d{10}(\.\d+)?", text):
        return float(text.lstrip("@"))
    for sign, form in ((1, r"(?:in |after |\+ ?)(.+)|(.+) from now"), (-1, r"- ?(.+)|(.+) ago")):
        match = re.fullmatch(form, text)
        if match and (seconds := read_duration(match[1] or match[2])) is not None:
            return now + sign * seconds
    return None


def _on_the_calendar(text: str, home: ZoneInfo, now: float, prefer_past: bool) -> Moment | None:
    times, rest = take_times(_spaced(text))
    zone, rest = _take_zone(rest, home)
    if len(times) > 1:
        return None
    if times:
        refuse_zone_abbreviation(rest)
    clock = times[0] if times else time(0)
    today, rest = datetime.fromtimestamp(now, zone).date(), rest.replace("@", " ")
    if times and rest.strip() in ("", "at"):
        days = [today + timedelta(distance) for distance in (-1, 0, 1)]
    else:
        days = read_dates(rest, today)
    if not days:
        return None
    if times and re.search(r"\b(to|last )night\b", text) and clock.hour < 6:
        days = [day + timedelta(1) for day in days]
    choices = [(at, day) for day in days for at in instants(datetime.combine(day, clock, zone))]
    if len(days) == 1:
        at, day = choices[0]
    elif prefer_past:
        at, day = max((choice for choice in choices if choice[0] <= now), default=choices[0])
    else:
        at, day = min((choice for choice in choices if choice[0] >= now), default=choices[-1])
    warnings = [] if times else ["No time of day was given, so this runs at 00:00."]
    return Moment(at, offset_at(at, zone), warnings + _clock_change(at, day, clock, zone))


def _spaced(text: str) -> str:
    """Parts the pieces that a timestamp runs together."""
    text = re.sub(r"\b(\d{4})(\d\d)(\d\d)(?=t\d|\b)", r"\1-\2-\3", text)
    text = re.sub(
        r"(?<=-\d\d)t(\d\d)(\d\d)?(\d\d)?(?![\d:])",
        lambda match: f" {match[1]}:{match[2] or '00'}:{match[3] or '00'}",
        text,
    )
    text = re.sub(r"(?<=\d)[t_](?=\d)|(?<=\d)(?=z\b|utc|gmt)|[\[\]]", " ", text)
    return text.replace("tonight", "today night").replace("last night", "yesterday night")


def _take_zone(text: str, home: ZoneInfo) -> tuple[tzinfo, str]:
    if match := _OFFSET.search(text):
        hours, minutes, seconds = (int(part or 0) for part in match.groups()[1:])
        if hours > (14 if match[1] == "+" else 12) or minutes > 59 or seconds > 59:
            raise Refusal(f"{quoted(match[0][1:])} is not a UTC offset. Write it like +02:00.")
        offset = timedelta(hours=hours, minutes=minutes, seconds=seconds)
        # A zone name after an offset only repeats it.
        rest = _ZONE_NAME.sub(" ", _OFFSET.sub(" ", text, count=1), count=1)
        return timezone(offset if match[1] == "+" else -offset), rest
    if match := _ZONE_NAME.search(text):
        return find_zone(match[0]), _ZONE_NAME.sub(" ", text, count=1)
    return home, text


def _clock_change(at: float, day: date, clock: time, zone: tzinfo) -> list[str]:
    shown = datetime.fromtimestamp(at, zone)
    if (shown.date(), shown.time()) != (day, clock):
        return [f"The clocks skip {clock:%H:%M} on {day}, so this runs at {shown:%H:%M}."]
    if len(instants(shown)) > 1:
        return [
            f"{clock:%H:%M} comes twice on {day}; this runs at {shown.isoformat()}. "
            "Add an offset to choose the other."
        ]
    return []
