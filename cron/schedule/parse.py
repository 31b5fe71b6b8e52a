"""Text -> schedule: decides which form the text has, and hands it to that form's reader."""

import re
from functools import lru_cache
from math import floor
from zoneinfo import ZoneInfo

from cron.schedule.crontab import expand_macro, looks_like_cron, pitfalls, read_expression
from cron.schedule.describe import display
from cron.schedule.kinds import Cron, Interval, Manual, Once, Parsed
from cron.schedule.moments import read_moment
from cron.schedule.phrases import read_phrase
from cron.schedule.slots import first_slot
from cron.schedule.words import DAY_NAMES, quoted, read_duration, take_times, tidy
from cron.schedule.zones import find_zone
from cron.support.errors import Refusal, did_you_mean
from cron.support.notice import Notice
from cron.support.units import roughly

PAST_GRACE = 120

ACCEPTED_FORMS = """The accepted forms are:
  an interval   30m, every 2 hours, every 1h30m
  a phrase      every tuesday 9am, weekdays at 8:30, every month on the 1st at 9am
  cron          0 9 * * 1-5, @daily, CRON_TZ=Europe/Berlin 0 9 * * *
  one time      in 30m, tomorrow 9am, 2027-03-01 09:00
  manual        runs only when triggered"""

_KNOWN_WORDS = (*DAY_NAMES, "every", "weekdays", "weekends", "daily", "tomorrow", "manual")


class NoSchedule(Refusal):
    """`problem` is for a caller that takes other forms."""

    def __init__(self, problem: str) -> None:
        super().__init__(problem + f" {ACCEPTED_FORMS}")
        self.problem = problem


def parse_schedule(text: str, zone: ZoneInfo, now: float, *, allow_past: bool = False) -> Parsed:
    own_zone, typed, recurring = _read_timeless(text)
    schedule, warnings = recurring or _read_once(typed, own_zone or zone, now)
    if isinstance(schedule, Cron):
        schedule = Cron(schedule.expression, own_zone.key if own_zone else None)
        if first_slot(schedule, zone, now) is None:
            raise Refusal(f"{quoted(text)} never happens. Check its day and month fields.")
    elif isinstance(schedule, Once):
        if schedule.at < now - PAST_GRACE and not allow_past:
            raise Refusal(
                f"{display(schedule).removeprefix('once at ')} is in the past "
                f"({roughly(now - schedule.at)} ago). Give a later time, such as 'in 30m'."
            )
    elif own_zone:
        warnings = [*warnings, f"A time zone has no effect on '{display(schedule)}'."]
    return Parsed(schedule, [*warnings])


@lru_cache(1024)  # Thousands of jobs share a few schedules.
def _read_timeless(text: str) -> tuple[ZoneInfo | None, str, Parsed | None]:
    """All that does not depend on the time: the text's zone, the rest, and what that repeats on."""
    zone, typed = _take_zone_prefix(tidy(text).lower())
    return zone, (typed := typed.rstrip(". ")), _read_recurring(typed)


def _take_zone_prefix(text: str) -> tuple[ZoneInfo | None, str]:
    match = re.fullmatch(r"""(?:cron_)?tz ?= ?(?:["']([^"']+)["']|(\S+)) ?(.*)""", text)
    return (find_zone(match[1] or match[2]), match[3]) if match else (None, text)


def _read_recurring(text: str) -> Parsed | None:
    if not text:
        raise NoSchedule("The schedule is empty.")
    if text in ("manual", "manually", "@manual"):
        return Parsed(Manual(), [])
    if interval := _interval(text):
        return Parsed(interval, [])
    if re.fullmatch("@[a-z]+", text):
        return _cron(expand_macro(text), [])
    if looks_like_cron(text):
        return _cron(text, [])
    return _cron(*phrase) if (phrase := read_phrase(text)) else None


def _read_once(text: str, zone: ZoneInfo, now: float) -> Parsed:
    _refuse_bare_time(text)
    if moment := read_moment(re.sub(r"^(once|@at|@once) ", "", text), zone, now):
        return Parsed(Once(float(floor(moment.at)), moment.offset), moment.warnings)
    raise NoSchedule(f"{quoted(text)} is not a schedule." + _hint(text))


def _interval(text: str) -> Interval | None:
    length = re.sub(r"^(@?every|each|once every|once per|once(?= an? )) ?", "", text)
    if re.fullmatch(r"\d{1,6}", length):
        raise Refusal(f"{quoted(text)} has no unit. Write 'every {length}m', or use s, h or d.")
    seconds = read_duration(length)
    if seconds is None:
        return None
    if seconds < 1:
        raise Refusal(f"{quoted(text)} is too short. The shortest interval is 1s.")
    if seconds % 1:
        raise Refusal(f"{quoted(text)} is not a whole number of seconds. Round it.")
    return Interval(int(seconds))


def _cron(text: str, warnings: list[str]) -> Parsed:
    expression = read_expression(text)
    return Parsed(Cron(expression), warnings + pitfalls(expression))


def _refuse_bare_time(text: str) -> None:
    times, rest = take_times(text)
    if times and set(rest.split()) <= {"@", "at", "utc", "gmt"}:
        clock = f"{times[0]:%H:%M}"
        raise Refusal(
            f"{quoted(text)} is ambiguous: once or daily? "
            f"Write 'once at {clock}' or 'every day at {clock}'."
        )


def _hint(text: str) -> str:
    if re.search(r"\b(utc|gmt)\b|[a-z]{4}/[a-z]{4}", text):
        return Notice(" Give the zone with {--tz}, or with a prefix such as CRON_TZ=UTC.")
    if re.search(r"\d ?(months?|mo|years?|y)\b", text):
        return " Months and years vary in length: use days (90d), or cron (0 9 1 */3 *)."
    if re.search(r"^every (other|second|2nd|\d+ ?(d|days|w|weeks)) ", text):
        return (
            " The calendar forms cannot skip days or weeks: use an interval alone (every 14d), "
            "or name the days (first and third monday of the month at 9am)."
        )
    for word in re.findall(r"[a-z]{4,}", text)[:5]:
        near = [known for known in _KNOWN_WORDS if known[:2] == word[:2]]
        if not any(known.startswith(word) for known in near) and (hint := did_you_mean(word, near)):
            return hint
    return ""
