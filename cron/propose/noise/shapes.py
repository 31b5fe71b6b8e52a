"""The values in a line that may be noise, and a pattern for each that also fits its successors."""

import re
from collections.abc import Iterable, Iterator
from datetime import timedelta
from functools import cache, lru_cache
from typing import NamedTuple

from cron.values.languages import month_named

_LANGUAGES = ["en", "de", "fr", "es", "it", "pt", "nl", "pl", "ru", "sv", "da", "fi", "cs", "tr"]
_SECONDS = (1, 60, 3600, 86400, 7 * 86400, 31 * 86400, 366 * 86400)
_NUMBER = r"\d+(?:[.,]\d+)*"
_DURATION = (
    r"(?<![\w.-])(?:\d[\d.,]* ?(?:[mµμn]?s|[mhd]|(?:sec|second|min|minute|hr|hour|day)s?)"
    r"(?: (?=\d+ ?[hms]))?)+\b"
)
# As in "an hour ago", which CLDR writes with a figure.
_ONE = {"en": "(?:about )?an?", "de": r"eine[mr]", "fr": "une?", "es": "una?", "nl": "een"}
_VALUE = re.compile(
    r"(?P<clock>\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:[.,]\d+)?)?(?:Z|[+-]\d\d:?\d\d)?)?"
    r"|\b\d{8}T\d{4,6}Z?|\b\d\d?[./]\d\d?[./]\d{4}\b"
    r"|(?<![\d:])\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?!\d)(?: ?[AaPp][Mm]\b)?"
    r"(?: (?:[A-Z]{1,3}T|UTC|[+-]\d{4})\b)?(?: 20\d\d\b)?)"
    r"|(?P<token>\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|\b(?=\d*[a-f])[0-9a-f]{8,}\b"
    r"|(?<![\w+/])(?=[A-Za-z+/]*\d)(?=[\d+/a-z]*[A-Z])(?=[\d+/A-Z]*[a-z])[A-Za-z\d+/]{16,}=*)"
    r"|(?P<version>\d+(?:\.\d+){2,})"
    rf"|(?P<number>{_NUMBER})"
)
_DATE_BEFORE = re.compile(
    r"(?:(?P<day>[^\W\d]+)\.?,? +)?(?P<date>\d\d?[./]\d\d?[./]\d{2,4}"
    r"|(?:(?P<month>[^\W\d]{3,})\.? +\d\d?(?:st|nd|rd|th)?|\d\d?\.? +(?P<later>[^\W\d]{3,})\.?)"
    r"(?:,? +\d{4})?),? +(?:[^\W\d]{1,3} +)?$"
)
_PIECES = re.compile(r"(?P<figure>\d+(?:st|nd|rd|th)?)|(?P<word>[^\W\d]{2,})| +|.")
_LONGEST_LINE = 2000


class Value(NamedTuple):
    """`kind` is clock, age, duration, token, version or number."""

    kind: str
    text: str
    start: int
    end: int
    # For an age or a duration: the pattern of its language.
    form: str = ""


@lru_cache(maxsize=50_000)
def values_in(line: str) -> tuple[Value, ...]:
    if len(line) > _LONGEST_LINE:
        return ()
    found = [_whole(line, match) for match in _VALUE.finditer(line)]
    # The longest wins, so that a date takes in its numbers and an age its duration.
    kept: list[Value] = []
    for value in sorted((*found, *_spans_of_time(line)), key=lambda v: (v.start, -v.end)):
        if not kept or value.start >= kept[-1].end:
            kept.append(value)
    return tuple(kept)


@lru_cache(maxsize=50_000)
def skeleton(line: str) -> str:
    """The line with a mark for each value, and its spaces evened out."""
    edges = [0, *(at for value in values_in(line) for at in (value.start, value.end)), len(line)]
    words = (line[a:b] for a, b in zip(edges[::2], edges[1::2], strict=True))
    # "1 user" and "2 users" are one line.
    return " ".join(re.sub(r"(?<=\0 )(\w+?)s\b", r"\1", "\0".join(words)).split())


def pattern_for(kind: str, seen: Iterable[Value]) -> str:
    own = [value for value in seen if value.kind == kind]
    if kind in ("age", "duration"):
        return own[-1].form
    if kind == "clock":
        return either(dict.fromkeys(_clock(value.text) for value in own[-20:]))
    if kind == "token":
        is_hex = all(re.fullmatch("[0-9a-f-]+", value.text) for value in own)
        least = min(8, *(len(value.text) for value in own))
        return rf"\b[0-9a-f][0-9a-f-]{{{least - 1},}}" if is_hex else r"[\w+/]{16,}=*"
    is_float = any(re.search(r"\.\d{5}", value.text) for value in own)
    return f"-?{_NUMBER}" + r"(?:e-?\d+)?" * is_float


def literal(text: str) -> str:
    return re.sub(r"([\\.^$*+?{}\[\]|()])", r"\\\1", text)


def either(patterns: Iterable[str]) -> str:
    first, *others = patterns
    return f"(?:{'|'.join((first, *others))})" if others else first


def _whole(line: str, match: re.Match[str]) -> Value:
    start, kind = match.start(), match.lastgroup or ""
    date = _DATE_BEFORE.search(line, max(start - 50, 0), start) if kind == "clock" else None
    if date and (not (month := date["month"] or date["later"]) or month_named(month)):
        start = date.start("day" if (date["day"] or "").casefold() in _weekdays() else "date")
    return Value(kind, line[start : match.end()], start, match.end())


def _clock(text: str) -> str:
    def piece(match: re.Match[str]) -> str:
        if match["figure"]:
            return r"\d+" if match[0].isdecimal() else r"\d+\w\w"
        return r"\w+" if match["word"] else " +" if match[0][0] == " " else literal(match[0])

    text = re.sub(r"(?<=:\d\d)[.,]\d+", "", text)
    pattern = _PIECES.sub(piece, text).replace(r"\d+:\d+:\d+", r"\d+:\d+:\d+(?:[.,]\d+)?")
    return pattern.replace(r"\+\d", r"[+-]\d")


def _spans_of_time(line: str) -> Iterator[Value]:
    for kind, form, hint in _forms():
        if hint.search(line):
            for match in form.finditer(line):
                yield Value(kind, match[0], *match.span(), form.pattern)


@cache
def _forms() -> list[tuple[str, re.Pattern[str], re.Pattern[str]]]:
    """Each language's ages and durations as CLDR words them, with a quicker test for each."""
    from babel.dates import format_timedelta

    forms = []
    for language in _LANGUAGES:
        spans = [timedelta(seconds=-2 * seconds) for seconds in _SECONDS]
        ages = [
            format_timedelta(s, threshold=1.5, add_direction=True, locale=language) for s in spans
        ]
        before, unit_and_after = zip(*(age.split("2 ", 1) for age in ages), strict=True)
        units, _, after = zip(*(each.partition(" ") for each in unit_and_after), strict=True)
        # A stem, so that it fits each of a unit's endings and its usual abbreviation.
        stems = "|".join(dict.fromkeys(unit[:3] for unit in units))
        unit = rf"(?:(?:{stems})[^\W\d]*|[smhdwy]|hrs?)"
        one = rf"|{_ONE[language]} " if language in _ONE else ""
        age = rf"{before[0]}(?:(?:\d+ ?{one}){unit}(?: (?=\d))?)+{f' {after[0]}' * bool(after[0])}"
        marker = before[0] or f" {after[0]}"
        if language == "en":
            age, marker = rf"(?:{age}|just now)", " ago|just now"
        forms.append(("age", re.compile(rf"\b{age}\b"), re.compile(marker)))
    return [*forms, ("duration", re.compile(_DURATION), re.compile(r"\d ?[a-zµμ]"))]


@cache
def _weekdays() -> set[str]:
    from babel.dates import get_day_names

    names = (get_day_names(w, locale=each) for each in _LANGUAGES for w in ("wide", "abbreviated"))
    return {name.casefold().rstrip(".") for each in names for name in each.values()}
