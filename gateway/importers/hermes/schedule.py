"""Hermes's schedules, in words that give the same times here."""

import re
from datetime import datetime
from zoneinfo import ZoneInfo

from cron.schedule import parse_schedule
from cron.schedule.words import quoted
from cron.support.errors import Refusal
from gateway.importers.hermes.record import When, instant
from gateway.importers.notes import ImportNotes

_RANGES = ((0, 59), (0, 23), (1, 31), (1, 12), (0, 6))
_ANY_DAY = ("*/1", "1-31")
_ANY_WEEKDAY = ("*/1", "0-6", "0-7", "1-7")
_NAMES = {
    name: str(number)
    for first, names in (
        (1, "JAN FEB MAR APR MAY JUN JUL AUG SEP OCT NOV DEC"),
        (0, "SUN MON TUE WED THU FRI SAT"),
    )
    for number, name in enumerate(names.split(), first)
}


def schedule_for(when: When | str, zone: ZoneInfo, now: float, notes: ImportNotes) -> str:
    """One that cannot be kept becomes `manual`."""
    text = when if isinstance(when, str) else _text(when, zone, notes)
    try:
        if not text:
            raise Refusal("jobs.json gives no times for it.")
        parse_schedule(text, zone, now, allow_past=True)
    except Refusal as refusal:
        notes.blocks(
            f"Its schedule{text and f' {quoted(text)}'} cannot be kept. {refusal} "
            "Set one with `wakegate cron edit JOB --schedule`."
        )
        return "manual"
    return text


def _text(when: When, zone: ZoneInfo, notes: ImportNotes) -> str:
    kind = (when.kind or "").strip().lower()
    if when.expr and kind in ("cron", ""):
        return _cron(when.expr, notes)
    if when.minutes is not None and kind in ("interval", ""):
        return f"every {when.minutes:.12g}m"
    if when.run_at and kind in ("once", ""):
        at = instant(when.run_at, zone)
        return datetime.fromtimestamp(int(at), zone).isoformat() if at else when.run_at
    return ""


def _cron(expression: str, notes: ImportNotes) -> str:
    """Hermes uses croniter, which reads a few things otherwise than Debian's cron."""
    given = expression.upper().split()
    if len(given) > 5 and given[5].isdecimal() and given[6:] in ([], ["*"]):
        notes.differs("Its cron expression had a field for seconds. It runs on the minute.")
        given = given[:5]
    if len(given) != 5:
        return expression
    minute, hour, day, month, weekday = (
        ",".join(_term(term, *limits, notes) for term in field.split(","))
        for field, limits in zip(given, _RANGES, strict=True)
    )
    weekday = re.sub(r"\bL(\d)\b", r"\1L", weekday)
    # croniter's week ends at 6, so a step never lands on a second Sunday.
    weekday = re.sub(r"(?<![\d-])([1-5])/", r"\1-6/", weekday)
    is_open = ("*" in weekday and day in _ANY_DAY) or ("*" in day and weekday in _ANY_WEEKDAY)
    if not is_open and not {day, weekday} & {"*", "?"}:
        # croniter takes either day. Debian's cron wants both if one of them starts with a star.
        day, weekday = day.replace("*", "1-31"), weekday.replace("*", "0-6")
    written = f"{minute} {hour} {day} {month} {weekday}"
    if written.split() != given:
        notes.differs(f"'{' '.join(given)}' is written '{written}', to keep its times.")
    return written


def _term(term: str, low: int, high: int, notes: ImportNotes) -> str:
    """A range that wraps around, such as the hours 22-2, becomes a list."""
    numeric = re.sub("[A-Z]{3}", lambda name: _NAMES.get(name[0], name[0]), term)
    if not (match := re.fullmatch(r"(\d\d?)(?=[-/])(?:-(\d\d?))?(?:/([1-9]\d?))?", numeric)):
        return term
    first, last, step = int(match[1]), int(match[2] or high), int(match[3] or 1)
    if first == last or (first > last and step > 1):
        notes.blocks(
            f"Hermes reads '{term}' in its schedule in a way of its own. Check the times with "
            "`wakegate cron show JOB`."
        )
    if not low <= last < first <= max(high, 7):
        return term
    return ",".join(map(str, [*range(first, high + 1), *range(low, last + 1)][::step]))
