"""Durations and sizes, as people type them and as they are shown."""

import re
from typing import Self

from cron.support.errors import Refusal

MINUTE, HOUR, DAY = 60, 3600, 86400
KIB, MIB = 1024, 1024 * 1024
LONGEST_DURATION = 3650 * DAY

_SECONDS = {
    name: seconds
    for names, seconds in (
        ("ms", 0.001),
        ("s sec secs second seconds", 1),
        ("m min mins minute minutes", MINUTE),
        ("h hr hrs hour hours", HOUR),
        ("d day days", DAY),
        ("w wk wks week weeks", 7 * DAY),
    )
    for name in names.split()
}
_TERM = r"(\d+(?:\.\d+)?)\s*([a-z]+)"


class Duration(float):
    """Seconds. Written as text such as `90s` or `1h30m`; a bare number means seconds."""

    @classmethod
    def parse(cls, value: object) -> Self:
        text = str(value).strip().lower()[:100]
        if re.fullmatch(r"\d+(\.\d+)?", text):
            text += "s"
        terms = re.findall(_TERM, text)
        leftover = re.sub(rf"{_TERM}|\band\b|[\s,]", "", text)
        if not terms or leftover or any(unit not in _SECONDS for _, unit in terms):
            raise Refusal(f"'{text}' is not a duration. Write it like 30s, 10m, 1h30m or 7d.")
        seconds = sum(float(number) * _SECONDS[unit] for number, unit in terms)
        if seconds > LONGEST_DURATION:
            raise Refusal(f"'{text}' is too large. The longest duration is 3650d.")
        return cls(round(seconds, 3))

    def __str__(self) -> str:
        rest, text = float(self), ""
        for unit, size in (("d", DAY), ("h", HOUR), ("m", MINUTE)):
            count, rest = divmod(rest, size)
            text += f"{count:.0f}{unit}" if count else ""
        return text + (f"{round(rest, 3):g}s" if rest or not text else "")


def parse_size(value: object) -> int:
    """Bytes, from `1048576`, `512k` or `2 MiB`."""
    text = re.sub(r"[\s_]|,(?=\d{3}\b)", "", str(value).lower())[:30]
    match = re.fullmatch(r"(\d+(?:\.\d+)?)(?:([km])i?)?b?", text)
    if not match:
        raise Refusal(f"'{text}' is not a size. Write it like 500000, 512k or 2MiB.")
    return int(float(match[1]) * {None: 1, "k": KIB, "m": MIB}[match[2]])


def roughly(seconds: float) -> str:
    """A span to the two largest units, for people."""
    step = HOUR if seconds >= DAY else MINUTE if seconds >= HOUR else 1
    return str(Duration(round(max(seconds, 0) / step) * step))


def dollars(amount: float | None) -> str:
    if amount is None:
        return "unknown"
    return f"${amount:,.4f}" if 0 < amount < 0.1 else f"${amount:,.2f}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def meeting(count: int) -> str:
    who = f"{count:,} meet" if count > 1 else "1 meets" if count else "None meets"
    return f"{who} the condition now"
