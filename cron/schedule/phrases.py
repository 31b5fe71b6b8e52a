"""Recurring phrases, such as `weekdays at 9am`, turned into cron expressions."""

import re
from collections.abc import Iterable
from datetime import time

from cron.schedule.hours import parse_hours
from cron.schedule.moments import refuse_zone_abbreviation
from cron.schedule.words import MONTHS, WEEKDAYS, quoted, read_duration, take_times
from cron.support.errors import Refusal
from cron.support.units import DAY, HOUR, MINUTE

_FILLER = r"\b(?:every|each|at|on|the|of|and|in|from)\b|[,&@;/]|(?<=[a-z])\."
_PLACES = {
    word: f"#{number}"
    for number, words in enumerate(
        ("first 1st", "second 2nd", "third 3rd", "fourth 4th", "fifth 5th"), 1
    )
    for word in words.split()
} | {"last": "L"}
_GROUPS = {"weekday": range(1, 6), "workday": range(1, 6), "weekend": (0, 6)}
_PERIODS = {
    "daily": "day", "everyday": "day", "nightly": "day night", "weekly": "week",
    "monthly": "month", "yearly": "year", "annually": "year", "hourly": "every hour",
}  # fmt: skip

Phrase = tuple[str, list[str]]  # an expression, and warnings


def read_phrase(text: str) -> Phrase | None:
    """The expression that tidy, lower-case text means. None if it is some other kind of text."""
    spelt = re.sub("[a-z]+", lambda word: _PERIODS.get(word[0], word[0]), text)
    spelt = re.sub(r"\b(?:business|working|work) (?=day)", "work", spelt)
    spelt = re.sub(r"^(?:once (?:a|per|every) |every 1 ?(?=day|week|month|year))", "every ", spelt)
    spelt = re.sub(r"^every (?:1 ?d|24 ?h(?:ours)?)\b(?= at )", "every day", spelt)
    spelt = re.sub(r"^every (?:1 ?w|7 ?d(?:ays)?)\b", "every week", spelt)
    return _within_the_day(spelt) or _at_set_times(spelt, text)


def _at_set_times(text: str, typed: str) -> Phrase | None:
    times, rest = take_times(text)
    if times:
        refuse_zone_abbreviation(rest)
    words = _words(rest)
    says_every = bool(re.search(r"\b(every|each)\b", text))
    if not words and not (times and says_every):
        return None
    days = _day_fields(words, says_every)
    if days is None:
        return None
    warnings = [] if times else ["No time of day was given, so this runs at 00:00."]
    if words == ["week"]:
        warnings.append("No day was given, so this runs on Sundays.")
    if not says_every and len(words) == 1 and words[0] in WEEKDAYS:
        warnings.append(f"This repeats every week. To run once, write 'next {words[0]} 9am'.")
    return f"{_time_fields(times or [time(0)], typed)} {days}", warnings


def _within_the_day(text: str) -> Phrase | None:
    """`every 15m on weekdays`, `every 2h from 8am to 6pm`, `hourly at :30`."""
    match = re.search(
        r"\b(?:every|each) (half (?:an )?hour|\d+ ?[a-z]+|(?:[a-z]+ )??(?:hour|minute)s?)\b", text
    )
    step = read_duration(match[1]) if match else None
    if not match or not step or step >= DAY:
        return None
    rest = text.replace(match[0], " ", 1)
    past = re.search(r"\bat (?::|minute )(\d\d?)\b|\bat (\d\d?) (?:minutes )?past\b", rest)
    rest = rest.replace(past[0], " ") if past else rest.replace("on the hour", " ")
    clock = r"(?:\d\d?(?::\d\d)? ?(?:[ap]m)?|noon|midnight)"
    window = re.search(rf"\b(?:between )?{clock} ?(?:-|to|until|and) ?{clock}(?!\w)", rest)
    days = _day_fields(_words(rest.replace(window[0], " ") if window else rest), False)
    if days is None or (past and step < HOUR):
        return None
    unit, period = (MINUTE, HOUR) if step < HOUR else (HOUR, DAY)
    if step % unit or (period % step and not (window and unit == HOUR)):
        raise Refusal(
            f"{quoted(match[0])} does not fit evenly on the clock, so it cannot be kept to "
            "certain days or hours. Use it alone, or choose a step such as 15m, 30m or 2h."
        )
    count = int(step // unit)
    stepped = f"*/{count}" if count > 1 else "*"
    minute = stepped if unit == MINUTE else str(int(past[1] or past[2])) if past else "0"
    hour = stepped if unit == HOUR else "*"
    if window:
        hour = _listed(_hours_of(window[0].strip())[:: count if unit == HOUR else 1])
    return f"{minute} {hour} {days}", []


def _hours_of(text: str) -> list[int]:
    window = parse_hours(text)
    if window.start.minute or window.end.minute:
        raise Refusal(f"{quoted(text)} must start and end on the hour, like 9am-5pm.")
    length = (window.end.hour - window.start.hour) % 24
    return [(window.start.hour + hours) % 24 for hours in range(length)]


def _time_fields(times: list[time], typed: str) -> str:
    if any(each.second for each in times):
        raise Refusal(f"{quoted(typed)} has seconds, but a recurring time is a whole minute.")
    minutes, hours = {each.minute for each in times}, {each.hour for each in times}
    if len(minutes) * len(hours) != len(set(times)):
        raise Refusal(
            f"The times in {quoted(typed)} do not fit one cron expression. "
            "Give them the same minutes, like 9:30 and 17:30, or make a job for each."
        )
    return f"{_listed(minutes)} {_listed(hours)}"


def _words(text: str) -> list[str]:
    text = re.sub(r" ?- ?| (?:to|through|thru|until) ", "-", text)
    return re.sub(_FILLER, " ", text).split()


def _day_fields(words: list[str], says_every: bool) -> str | None:
    """Cron's last three fields."""
    months = [MONTHS[word] for word in words if word in MONTHS]
    periods = {word for word in words if word in ("day", "week", "month", "year")}
    rest = [word for word in words if word not in MONTHS and word not in periods]
    yearly, monthly = "year" in periods, "month" in periods
    if months and not (says_every or yearly or monthly):
        return None
    month = _listed(months) if months else "1" if yearly else "*"
    if not rest:
        if "day" not in periods and (yearly or monthly or months):
            return f"1 {month} *"
        return f"* {month} {'0' if 'week' in periods else '*'}"
    if weekdays := _weekdays(rest):
        return None if monthly or yearly else f"* {month} {_listed(weekdays)}"
    if "week" in periods or (yearly and not months):
        return None
    if not (monthly or months or (says_every and (len(rest) > 1 or not rest[0].isdecimal()))):
        return None
    # "every second monday" is as often a fortnight as a place in the month.
    if not (monthly or months) and rest[0] not in ("first", "1st", "last") and _weekdays(rest[1:]):
        return None
    return _in_the_month(rest, month, numbers_are_days=monthly or bool(months))


def _in_the_month(words: list[str], month: str, *, numbers_are_days: bool) -> str | None:
    *places, last = words
    if places == ["last"] and last in ("weekday", "workday"):
        return f"LW {month} *"
    if places and last in WEEKDAYS and all(place in _PLACES for place in places):
        terms = sorted({f"{WEEKDAYS[last]}{_PLACES[place]}" for place in places})
        return f"* {month} {','.join(terms)}"
    days = set()
    for word in words:
        number = re.fullmatch(r"(\d\d?)(st|nd|rd|th)?", word)
        if number and (number[2] or numbers_are_days):
            days.add(str(int(number[1])))
        elif word in _PLACES:
            days.add(_PLACES[word].lstrip("#"))
        else:
            return None
    return f"{','.join(sorted(days, key=lambda day: (day == 'L', len(day), day)))} {month} *"


def _weekdays(words: list[str]) -> set[int]:
    """Empty unless every word is a weekday, a range of them or a group."""
    days: set[int] = set()
    for word in words:
        ends = [WEEKDAYS.get(end, WEEKDAYS.get(end.removesuffix("s"))) for end in word.split("-")]
        first, last = ends[0], ends[-1]
        if word.removesuffix("s") in _GROUPS:
            days.update(_GROUPS[word.removesuffix("s")])
        elif len(ends) <= 2 and first is not None and last is not None:
            days.update((first + step) % 7 for step in range((last - first) % 7 + 1))
        else:
            return set()
    return days


def _listed(numbers: Iterable[int]) -> str:
    """A cron list, with three or more in a row written as a range."""
    runs: list[list[int]] = []
    for number in sorted(set(numbers)):
        if runs and runs[-1][-1] == number - 1:
            runs[-1].append(number)
        else:
            runs.append([number])
    return ",".join(
        f"{run[0]}-{run[-1]}" if len(run) > 2 else ",".join(map(str, run)) for run in runs
    )
