"""Hermes's schedules, in words that give the same times here."""

import re
from datetime import datetime
from zoneinfo import ZoneInfo

from cron.errors import Refusal
from cron.schedule import parse_schedule
from cron.text import one_line
from gateway.hermes.record import When, instant
from gateway.hermes.remarks import Remarks

_RANGES = ((0, 59), (0, 23), (1, 31), (1, 12), (0, 6))
_NAMES = {
    name: str(number)
    for first, names in (
        (1, "JAN FEB MAR APR MAY JUN JUL AUG SEP OCT NOV DEC"),
        (0, "SUN MON TUE WED THU FRI SAT"),
    )
    for number, name in enumerate(names.split(), first)
}


def schedule_for(when: When | str, zone: ZoneInfo, now: float, remarks: Remarks) -> str:
    """One that cannot be kept becomes `manual`."""
    text = when if isinstance(when, str) else _text(when, zone, remarks)
    try:
        parse_schedule(text, zone, now, allow_past=True)
    except Refusal as refusal:
        remarks.blocks(
            f"Its schedule '{one_line(text, 80)}' cannot be kept. {refusal} "
            "Set one with `wakegate cron edit JOB --schedule`."
        )
        return "manual"
    return text


def _text(when: When, zone: ZoneInfo, remarks: Remarks) -> str:
    kind = (when.kind or "").strip().lower()
    if when.expr and kind in ("cron", ""):
        return _cron(when.expr, remarks)
    if when.minutes is not None and kind in ("interval", ""):
        return f"every {when.minutes:.12g}m"
    if when.run_at and kind in ("once", ""):
        at = instant(when.run_at, zone)
        return datetime.fromtimestamp(int(at), zone).isoformat() if at else when.run_at
    return kind


def _cron(expression: str, remarks: Remarks) -> str:
    """Hermes uses croniter, which reads a few things otherwise than Debian's cron."""
    fields = expression.upper().split()
    if len(fields) > 5 and fields[5].isdecimal() and fields[6:] in ([], ["*"]):
        remarks.differs("Its cron expression had a field for seconds. It runs on the minute.")
        fields = fields[:5]
    if len(fields) != 5:
        return expression
    given = list(fields)
    fields = [
        ",".join(_term(term, *limits) for term in field.split(","))
        for field, limits in zip(fields, _RANGES, strict=True)
    ]
    fields[4] = re.sub(r"\bL(\d)\b", r"\1L", fields[4])
    if not {fields[2], fields[4]} & {"*", "?"}:
        # croniter takes either day. Debian's cron wants both if one of them starts with a star.
        fields[2], fields[4] = fields[2].replace("*", "1-31"), fields[4].replace("*", "0-6")
    if fields != given:
        remarks.differs(f"'{' '.join(given)}' is written '{' '.join(fields)}', to keep its times.")
    return " ".join(fields)


def _term(term: str, low: int, high: int) -> str:
    """A range that wraps around, such as the hours 22-2, becomes a list."""
    numeric = re.sub("[A-Z]{3}", lambda name: _NAMES.get(name[0], name[0]), term)
    match = re.fullmatch(r"(\d\d?)-(\d\d?)(?:/([1-9]\d?))?", numeric)
    if not match or not low <= int(match[2]) < int(match[1]) <= max(high, 7):
        return term
    values = [*range(int(match[1]), high + 1), *range(low, int(match[2]) + 1)]
    return ",".join(map(str, values[:: int(match[3] or 1)]))
