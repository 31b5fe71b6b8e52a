"""The first date in a value, as feeds, tables, APIs and pages write it."""

import functools
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta, timezone, tzinfo
from typing import Any, NamedTuple

from cron.values.languages import is_day_first, month_named
from cron.values.notation import Notation, legible


class Span(NamedTuple):
    """In epoch seconds. A moment ends where it starts; a day or month, where the next starts."""

    start: float
    end: float


_READ = 2000  # characters of a text
# Milliseconds start where seconds would be past the year 5000.
_SECONDS, _MILLISECONDS = 1e8, 1e11
_SERIALS = 20_000, 80_000  # a spreadsheet's days, from 1954 to 2119
_FIGURE = re.compile(r"\d{5,19}(?:[.,]\d+)?")
_ISO = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d[\d:.]*(?:Z|[+-]\d\d:\d\d)?|\d{8}T\d{4,6}Z?")

_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|er|\.?º|\.)?"
_NAME = r"(?P<name>[^\W\d_]{3,12})\.?"
_IN_FIGURES = re.compile(
    r"(?<!\d)(?<!\d[./])(?P<first>\d\d?)(?P<mark>[./-]|\. )(?P<second>\d\d?)(?P=mark)"
    r"(?P<year>\d{4}|\d\d)(?!\d|[./]\d)"
)
_DAY_FORMS = (
    r"(?<!\d)(?P<year>\d{4})(?P<mark>[./-]|\. )(?P<month>\d\d?)(?P=mark)(?P<day>\d\d?)(?!\d)",
    rf"(?<!\d){_DAY}(?: de | of |[ /-])?{_NAME}(?: del? |,? |[/-])"
    r"(?P<year>\d{4}|\d\d(?![:.h]\d| [^\W\d]))(?!\d)",
    rf"\b{_NAME}[ -]{{1,2}}{_DAY}(?:,? |[,-])(?P<clock>[\d:]{{8}} (?:\w+ )?(?:[+-]\d{{4}} )?)?"
    r"(?P<year>\d{4})(?!\d)",
    r"(?P<year>\d{4}) ?[年년] ?(?P<month>\d\d?) ?[月월](?: ?(?P<day>\d\d?) ?[日일])?",
    rf"(?<!\d)(?P<year>\d{{4}})\.?[ -]{_NAME}[ -](?P<day>\d\d?)(?![\d:])\.?",
)
_MONTH_FORMS = (
    r"^(?P<year>\d{4})[/-](?P<month>\d\d)$",
    r"^(?P<month>\d\d?)/(?P<year>\d{4})$",
    rf"(?<!\d )(?<!\d\. )(?<![\w-]){_NAME}(?: de |,? |-)(?P<year>(?:19|20)\d\d)(?![\d-])",
)
_WORD = r"[^\W\d_]{3,12}"
_RANGE = re.compile(
    rf"(?:^|(?<=[,:] ))(?:(?P<a>{_WORD})\.? )?{_DAY}(?: (?P<b>{_WORD})\.?)? ?[-–—] ?"
    rf"(?:(?P<c>{_WORD})\.? )?"
    rf"(?P<last>\d\d?)(?:st|nd|rd|th|\.)?(?: (?P<d>{_WORD})\.?)?,? (?P<year>\d{{4}})(?!\d)"
)
_FORMS = (_IN_FIGURES, *map(re.compile, _DAY_FORMS + _MONTH_FORMS))
_CLOCK = re.compile(
    r"(?:[T_:]|\.?,? (?:[^\d\s]{1,4} ){0,2})?"
    r"(?P<hour>\d\d?)(?:[:h](?P<minute>\d\d)(?::(?P<second>\d\d(?:[.,]\d+)?))?|(?= ?[ap]\.?m\b))"
    r"(?: ?(?P<half>[ap])\.?m\b\.?)?"
    r"(?: ?\(?(?P<zone>[A-Z]{1,4})\b)?"
    r"(?P<offset> ?[+-]\d{4}\b| -[01]\d:\d\d\b| ?\+\d\d?(?::\d\d)?\b"
    # Elsewhere a dash starts the end of a range, as in 10:00-12:00.
    r"|(?:(?<=[A-Z])|(?<=:\d\d:\d\d)|(?<=\.\d{3})|(?<=\.\d{6})) ?-\d\d?(?::\d\d)?(?![\d:]))?",
    re.IGNORECASE,
)
# RFC 822's, and those others that mean one thing. Hours east of Greenwich.
_ZONES = {
    **dict.fromkeys(("Z", "UT", "UTC", "GMT", "WET"), 0),
    "EDT": -4,
    "EST": -5,
    "CDT": -5,
    "CST": -6,
    "MDT": -6,
    "MST": -7,
    "PDT": -7,
    "PST": -8,
    "BST": 1,
    "WEST": 1,
    "CET": 1,
    "MEZ": 1,
    "CEST": 2,
    "MESZ": 2,
    "EET": 2,
    "EEST": 3,
    "MSK": 3,
    "HKT": 8,
    "SGT": 8,
    "JST": 9,
    "KST": 9,
    "AEST": 10,
    "AEDT": 11,
    "NZST": 12,
    "NZDT": 13,
}


def dates(value: Any, notation: Notation, zone: tzinfo) -> tuple[Span, ...]:
    """No reading, one, or two as for `03/04/2027`. `zone` is for a date that names none."""
    with suppress(ValueError, OverflowError):
        if type(value) in (int, float):
            return _counted(value, zone)
        if not isinstance(value, str):
            return ()
        if _ISO.fullmatch(value := value.strip()):
            moment = datetime.fromisoformat(value)
            return (_moment(moment if moment.tzinfo else moment.replace(tzinfo=zone)),)
        if _FIGURE.fullmatch(value):
            return _counted(float(value.replace(",", ".")), zone)
        return _written(value[:_READ], notation, zone)
    return ()


def day_orders(text: str) -> tuple[bool, ...]:
    """For a date in figures with the year last: whether the day may be first, and may not."""
    match = _IN_FIGURES.search(text, 0, _READ)
    return _orders(match) if match else ()


def _orders(match: re.Match[str]) -> tuple[bool, ...]:
    first, second = int(match["first"]), int(match["second"])
    if min(first, second) not in range(1, 13) or max(first, second) > 31:
        return ()
    if "." in match["mark"] and second > 12 and len(match["year"]) == 2:
        return ()  # a version
    return (first > 12,) if max(first, second) > 12 else (False, True)


def _counted(count: float, zone: tzinfo) -> tuple[Span, ...]:
    if 1.9e13 < count < 2.2e13:  # As in 20270503100000.
        return (_moment(datetime.strptime(str(int(count)), "%Y%m%d%H%M%S").replace(tzinfo=zone)),)
    if _SECONDS <= count < 1e19:
        while count >= _MILLISECONDS:  # Or microseconds, or nanoseconds.
            count /= 1000
        return (Span(count, count),)
    if _SERIALS[0] <= count < _SERIALS[1]:
        start = datetime(1899, 12, 30, tzinfo=zone) + timedelta(seconds=round(count * 86400))
        return (_moment(start) if count % 1 else _day(start),)
    if 19_000_000 < count < 22_000_000 and not count % 1:
        return (_day(datetime.fromisoformat(str(int(count))).replace(tzinfo=zone)),)
    return ()


def _written(text: str, notation: Notation, zone: tzinfo) -> tuple[Span, ...]:
    text = _RANGE.sub(_first_day, " ".join(legible(text).split()))
    for match, year, months_and_days in _found(text, notation):
        with suppress(ValueError):
            return tuple(_span(match, year, *each, zone) for each in months_and_days)
    return ()


def _first_day(found: re.Match[str]) -> str:
    """A range names its year once, and perhaps its month. It may run past the end of either."""
    months = [
        month_named(name) for name in (found["a"] or found["b"], found["c"] or found["d"]) if name
    ]
    if (
        not months
        or None in months
        or (len(months) == 1 and int(found["day"]) > int(found["last"]))
    ):
        return found[0]
    is_new_year = (months[0] or 0) > (months[-1] or 0)
    return f"{int(found['year']) - is_new_year}-{months[0]}-{found['day']}"


@functools.lru_cache(maxsize=1024)
def _matches(text: str) -> list[re.Match[str]]:
    return sorted((match for form in _FORMS for match in form.finditer(text)), key=re.Match.start)


def _found(
    text: str, notation: Notation
) -> Iterator[tuple[re.Match[str], int, list[tuple[int, int | None]]]]:
    for match in _matches(text):
        parts = match.groupdict()
        year = int(parts["year"])
        if len(parts["year"]) == 2:
            year += 2000 if year < 69 else 1900  # as POSIX has it
        if match.re is _IN_FIGURES:
            if len(orders := _orders(match)) > 1:
                known = notation.day_first
                if known is None:
                    known = "." in parts["mark"] or is_day_first(notation.language)
                orders = orders if known is None else (known,)
            a, b = int(parts["first"]), int(parts["second"])
            if orders:
                yield match, year, [*dict.fromkeys((b, a) if o else (a, b) for o in orders)]
        elif "month" in parts:
            yield match, year, [(int(parts["month"]), _whole(parts.get("day")))]
        elif month := month_named(parts["name"], notation.language):
            yield match, year, [(month, _whole(parts.get("day")))]


def _whole(digits: str | None) -> int | None:
    return int(digits) if digits else None


def _span(match: re.Match[str], year: int, month: int, day: int | None, zone: tzinfo) -> Span:
    start = datetime(year, month, 1 if day is None else day, tzinfo=zone)
    if day is None:
        return Span(start.timestamp(), (start + timedelta(days=31)).replace(day=1).timestamp())
    at = match.start("clock") if match.groupdict().get("clock") else match.end()
    clock = _CLOCK.match(match.string, at)
    if not clock and (first := _CLOCK.match(match.string, 0, match.start())):
        clock = first if match.start() - first.end() < 16 else None  # As in `2 PM on 3 May 2027`.
    if not clock or int(clock["hour"]) > 24:
        return _day(start)
    hour = int(clock["hour"])
    if clock["half"]:
        hour = hour % 12 + 12 * (clock["half"].lower() == "p")
    seconds = float((clock["second"] or "0").replace(",", "."))
    start += timedelta(hours=hour, minutes=int(clock["minute"] or 0), seconds=seconds)
    return _moment(start.replace(tzinfo=_zone(clock) or zone))


def _zone(clock: re.Match[str]) -> tzinfo | None:
    if offset := (clock["offset"] or "").strip().replace(":", ""):
        hours, minutes = (offset[1:-2], offset[-2:]) if len(offset) > 3 else (offset[1:], "0")
        east = timedelta(hours=int(hours), minutes=int(minutes))
        return timezone(-east if offset[0] == "-" else east)
    return timezone(timedelta(hours=_ZONES[clock["zone"]])) if clock["zone"] in _ZONES else None


def _moment(moment: datetime) -> Span:
    return Span(seconds := moment.timestamp(), seconds)


def _day(start: datetime) -> Span:
    end = start + timedelta(days=start.year < 9999)  # 9999-12-31 stands for never.
    return Span(start.timestamp(), end.timestamp())
