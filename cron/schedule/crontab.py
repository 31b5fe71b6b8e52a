"""Five-field cron expressions: checking one, and warning of the well-known traps."""

import re
from functools import lru_cache

from cronsim import CronSim, CronSimError

from cron.schedule.pattern import read_fields
from cron.schedule.words import MONTHS, WEEKDAYS, quoted
from cron.support.errors import Refusal, did_you_mean
from cron.support.notice import Notice

MACROS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
_LONGEST_EXPRESSION = 600
_VALUE = r"(?:\d\d?|[A-Z]{3})"
_TERM = rf"(?:\*|{_VALUE}(?:-{_VALUE})?)(?:/\d{{1,9}})?"
# Each field's name, its further kinds of term, and what it takes.
_FIELDS = (
    ("minute", "", "0-59"),
    ("hour", "", "0-23"),
    ("day-of-month", "|LW?", "1-31, L or LW"),
    ("month", "", "1-12 or JAN-DEC"),
    ("day-of-week", rf"|\dL|{_VALUE}#\d", "0-7, SUN-SAT, 5L or 1#2"),
)


def looks_like_cron(text: str) -> bool:
    fields = re.sub(" ?, ?", ",", text).split()
    if len(fields) < 3:
        return "*" in text
    return all(re.fullmatch(r"[\d*?,/-]+", field) for field in fields[:2]) and (
        bool(re.fullmatch(r"[\d*?,/lw-]+", fields[2])) or "*" in text
    )


def expand_macro(text: str) -> str:
    if text == "@reboot":
        raise Refusal(
            "@reboot is not supported: a job runs at times, not at start-up. Use the schedule "
            "'manual' and call `wakegate cron run` from your start-up script."
        )
    if text not in MACROS:
        raise Refusal(
            f"{quoted(text)} is not a cron shorthand.{did_you_mean(text, MACROS)} "
            f"These are: {', '.join(MACROS)} and @every 30m."
        )
    return MACROS[text]


@lru_cache(1024)
def read_expression(text: str) -> str:
    """The expression in its stored spelling, or a refusal that names the bad field."""
    fields = re.sub(" ?, ?", ",", text).upper().split()
    if len(fields) != 5:
        raise Refusal(_wrong_length(text, fields))
    fields = [_respell(field) for field in fields]
    for index, field in enumerate(fields):
        _check_field(index, field)
    expression = " ".join(fields)
    if len(expression) > _LONGEST_EXPRESSION:
        raise Refusal(f"{quoted(text)} is too long. Use ranges and steps, such as 0-30/5.")
    try:
        read_fields(expression)
    except CronSimError:
        raise Refusal(f"{quoted(text)} never happens: that month has no such day.") from None
    return expression


def _wrong_length(text: str, fields: list[str]) -> str:
    problem = (
        f"Cron takes five fields (minute, hour, day of month, month, day of week), "
        f"and {quoted(text)} has {len(fields)}."
    )
    if len(fields) < 5:
        return f"{problem} In a shell, put quotes around it: '0 9 * * 1-5'."
    if len(fields) <= 7 and re.fullmatch(rf"(?:{_TERM}|[?,\d#L])+", fields[5][:20]):
        return (
            f"{problem} Dialects disagree on where seconds and years go, so leave them out; "
            "for seconds, use an interval such as 'every 30s'."
        )
    return Notice("{} Leave out the command: a job's script goes in {--script}.", problem)


def _respell(field: str) -> str:
    """Spellings from other dialects that can mean only one thing."""

    def shorten(name: re.Match[str]) -> str:
        return name[0][:3] if name[0].lower() in WEEKDAYS | MONTHS else name[0]

    field = re.sub("[A-Z]{4,}", shorten, "*" if field == "?" else field)
    return re.sub(r"\b(MON|TUE|WED|THU|FRI|SAT|[1-6])-SUN\b", r"\1-7", field)


@lru_cache(1024)
def _check_field(index: int, field: str) -> None:
    name, extra, takes = _FIELDS[index]
    alone = " ".join(field if position == index else "*" for position in range(5))
    try:
        if not all(re.fullmatch(_TERM + extra, term) for term in field.split(",")):
            raise CronSimError
        read_fields(alone)
    except CronSimError:
        raise Refusal(
            f"{quoted(field)} is not a valid {name} field. It takes {takes}, "
            "with lists (1,3), rising ranges (1-5) and steps (*/2)."
        ) from None
    for step in map(int, re.findall(r"/(\d+)", field)):
        _check_step(index, field, step)


def _check_step(index: int, field: str, step: int) -> None:
    size, period, interval = (
        (60, "hour", f"{step}m"),
        (24, "day", f"{step}h"),
        (31, "month", f"{step}d"),
        (12, "year", f"{step * 30}d"),
        (7, "week", f"{step}d"),
    )[index]
    if step > size:
        raise Refusal(
            f"{quoted(field)} would match once every {period}, because a cron step starts again "
            f"each {period}. Write 'every {interval}' instead."
        )


def pitfalls(expression: str) -> list[str]:
    """Warnings for expressions that seldom do what their authors meant."""
    minute, hour, day, _, _ = expression.split()
    fields = read_fields(expression)
    warnings = []
    if not fields.day_and:
        warnings.append(
            "The two day fields are joined by OR, so this runs on the days that match either. "
            "For a weekday's place in the month, leave the day of month as * and use #: "
            "1#1 is the first Monday."
        )
    if minute == "*" and re.fullmatch(r"\d+|\*/\d+", hour) and len(fields.hours) < 24:
        warnings.append(
            "This runs every minute of each matching hour. To run once in each, start with 0."
        )
    for field, size, unit, period in ((minute, 60, "m", "hour"), (hour, 24, "h", "day")):
        if re.fullmatch(r"\*/\d+", field) and size % int(field[2:]):
            warnings.append(_uneven(field, unit, period))
    if re.fullmatch(r"\*/\d+", day) and int(day[2:]) > 1:
        warnings.append(_uneven(day, "d", "month"))
    return warnings + _short_months(fields)


def _uneven(field: str, unit: str, period: str) -> str:
    return (
        f"{field} starts again each {period}, so the gaps are uneven. "
        f"For even gaps, write 'every {int(field[2:])}{unit}'."
    )


def _short_months(fields: CronSim) -> list[str]:
    day = min(fields.days)
    lengths = (31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31)
    if fields.day_and and any(lengths[month - 1] < day for month in fields.months):
        return [f"A month with no day {day} is skipped. L in that field is a month's last day."]
    return []
