"""Reading dates as feeds, tables and APIs spell them, so that a condition can order them."""

import functools
import re
from datetime import UTC, datetime
from typing import Any

_ISO = re.compile(r"\d{4}-\d\d(-\d\d|$)")
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY = r"\d\d?(?:st|nd|rd|th|\.)?"
_SPELLED = re.compile(
    rf"\b(?:(?:{_DAY}[ -]{_MONTH}|{_MONTH} {_DAY}),?[ -]\d{{4}}|\d{{4}}/\d\d?/\d\d?"
    r"|\d\d?(?P<mark>[./-])\d\d?(?P=mark)\d{4})\b(?:,? \d\d?:\d\d(?::\d\d)?(?: ?[ap]m)?)?",
    re.IGNORECASE,
)
# Unix times from 1973 on. Milliseconds start where seconds would be past the year 5000.
_LEAST_SECONDS, _LEAST_MILLISECONDS = 1e8, 1e11


def iso_dates(value: Any) -> tuple[str, ...]:
    """The date in a text, in ISO's form. `03/04/2027` has two readings, and other text none."""
    if not isinstance(value, str):
        return ()
    if _ISO.match(value):
        return (value,)
    return _readings(value[:200])


def unix_time(value: Any) -> tuple[str, ...]:
    """The same for a number of seconds or milliseconds, in UTC."""
    if type(value) not in (int, float) or not _LEAST_SECONDS <= value < _LEAST_MILLISECONDS * 1000:
        return ()
    seconds = value / 1000 if value >= _LEAST_MILLISECONDS else value
    return (_iso(datetime.fromtimestamp(seconds, UTC)),)


@functools.lru_cache(maxsize=4096)
def _readings(text: str) -> tuple[str, ...]:
    if not (match := _SPELLED.search(text)):
        return ()
    from dateutil.parser import parse

    orders = {None: [False], ".": [True]}.get(match["mark"], [False, True])
    try:
        return tuple({_iso(parse(match[0], dayfirst=order)) for order in orders})
    except (ValueError, OverflowError):
        return ()


def _iso(moment: datetime) -> str:
    return moment.strftime("%Y-%m-%dT%H:%M:%S").removesuffix("T00:00:00")
