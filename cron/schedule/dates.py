"""Calendar days, as people write them."""

import re
from contextlib import suppress
from datetime import date, timedelta

from cron.schedule.words import DAY_NAMES, MONTHS, WEEKDAYS, quoted, read_duration
from cron.support.errors import Refusal
from cron.support.units import DAY

_NEAR_DAYS = {
    "yesterday": -1,
    "today": 0,
    "this": 0,  # what is left of "this evening"
    "tomorrow": 1,
    "day after tomorrow": 2,
}


def read_dates(text: str, today: date) -> list[date]:
    """The days that the text can mean, in order: several near today if it leaves that open."""
    text = re.sub(r"(?<=\d)(st|nd|rd|th)\b|\b(at|on|the|of)\b|,|(?<=[a-z])\.", " ", text)
    text = " ".join(text.split())
    if text in _NEAR_DAYS:
        return [today + timedelta(_NEAR_DAYS[text])]
    first, _, rest = text.partition(" ")
    if first == "in" and (seconds := read_duration(rest)) and not seconds % DAY:
        return [today + timedelta(seconds=seconds)]
    if text in WEEKDAYS or (first in ("this", "next", "last") and rest in WEEKDAYS):
        ahead = (WEEKDAYS[rest or text] - today.isoweekday()) % 7
        distances = {"this": [ahead], "next": [ahead or 7], "last": [ahead - 7]}
        return [today + timedelta(n) for n in distances.get(first, [ahead - 7, ahead, ahead + 7])]
    if first in WEEKDAYS:
        return _on_weekday(text, WEEKDAYS[first], _written_dates(rest, today), today)
    return _written_dates(text, today)


def _on_weekday(text: str, weekday: int, days: list[date], today: date) -> list[date]:
    # With no year given, the weekday must not select a day that is years away.
    near = [day for day in days if len(days) == 1 or abs(day - today).days <= 366]
    matching = [day for day in near if day.isoweekday() % 7 == weekday]
    if days and not matching:
        raise Refusal(
            f"The date in {quoted(text)} is not a {DAY_NAMES[weekday].title()}. "
            "Correct it, or leave out the weekday."
        )
    return matching


def _written_dates(text: str, today: date) -> list[date]:
    parts = _year_month_day(text)
    if parts is None:
        return []
    year, month, day = parts
    if year is not None and not 1969 <= year <= 3000:
        raise Refusal(f"{quoted(text)} is out of range. Give a time from 1970 to 2999.")
    days = []
    # 29 February can be eight years away.
    for each in [year] if year else range(today.year - 8, today.year + 9):
        with suppress(ValueError):
            days.append(date(each, month, day))
    if not days:
        raise Refusal(f"There is no such date as {quoted(text)}. Write it like 2027-03-31.")
    return days


def _year_month_day(text: str) -> tuple[int | None, int, int] | None:
    if match := re.fullmatch(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)", text):
        return int(match[1]), int(match[2]), int(match[3])
    if match := re.fullmatch(r"(\d\d?)[-/.](\d\d?)(?:[-/.](\d{4})|[-/.]\d\d|\.)?", text):
        low, high = sorted((int(match[1]), int(match[2])))
        if match[3] and (high > 12 or low == high):
            return int(match[3]), low, high
        raise Refusal(
            f"In {quoted(text)}, the order of day and month is ambiguous. "
            "Put the year first (2027-03-04) or name the month (4 March 2027)."
        )
    if not re.fullmatch(r"[a-z\d ./-]+", text):
        return None
    words = re.findall(r"[a-z]+|\d+", text)
    months = [MONTHS[word] for word in words if word in MONTHS]
    years = [int(word) for word in words if word.isdecimal() and len(word) == 4]
    days = [int(word) for word in words if word.isdecimal() and len(word) <= 2]
    if len(months) == len(days) == 1 and len(years) == len(words) - 2 <= 1:
        return years[0] if years else None, months[0], days[0]
    return None
