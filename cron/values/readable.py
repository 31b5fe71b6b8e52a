"""Times and numbers, written for a person."""

import re
from datetime import UTC, datetime, tzinfo
from typing import Any

from cron.values.date import dates
from cron.values.notation import Notation

# ISO 8601 and RFC 822, which are for programs. Any other date was written for people already.
_STAMP = re.compile(
    r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d[\d:.]*(?P<zone>Z|[+-]\d\d:?\d\d)?"
    r"|\w{3}, \d\d? \w{3} \d{4} [\d:]{5,8} (?P<named>[+-]\d{4}|GMT|UTC?)"
)
# Only its name tells a Unix time from a large amount, or a postcode from a count.
_OF_TIME = {"at", "date", "time", "timestamp", "ts", "eta", "start", "end", "since", "until"}
_OF_LABEL = {"id", "key", "no", "number", "code", "zip", "postcode", "port", "sku", "build"}
_CODE = re.compile(r"(?=.*\d)(?=.*[a-z])[a-z\d-]{12,}|[A-Za-z\d+/=_-]{32,}")


def words_of(name: str) -> list[str]:
    return [word.casefold() for word in re.findall(r"[A-Z]+(?![a-z])|[^\W_][^\W_A-Z]*", name)]


def is_code(text: str) -> bool:
    """Such as a digest, a slug or a token."""
    return bool(_CODE.fullmatch(text))


def is_time(name: str, value: Any) -> bool:
    if isinstance(value, str):
        return bool(_STAMP.fullmatch(value))
    if type(value) not in (int, float) or not (1e9 <= value < 4e9 or 1e12 <= value < 4e12):
        return False
    words = words_of(name)
    # As in `last_updated`, but not in `bytes_used`.
    is_event = bool(words) and words[-1].endswith("ed") and words[:-1] in ([], ["last"])
    return is_event or not _OF_TIME.isdisjoint(words)


def readable(name: str, value: Any, now: float, zone: tzinfo) -> str | None:
    """None unless the field is a time or a number that programs write otherwise."""
    if is_time(name, value) and (spans := dates(value, Notation(), UTC)):
        stamp = _STAMP.fullmatch(value) if isinstance(value, str) else None
        # One with no zone may be in any, so it keeps its clock.
        has_zone = not stamp or bool(stamp["zone"] or stamp["named"])
        try:
            moment = datetime.fromtimestamp(spans[0].start, zone if has_zone else UTC)
        except (ValueError, OverflowError):
            return None
        year = " %Y" * (moment.year != datetime.fromtimestamp(now, zone).year)
        return f"{moment.day} " + moment.strftime(f"%b{year} %H:%M{' %Z' * has_zone}")
    if type(value) not in (int, float) or not _OF_LABEL.isdisjoint(words_of(name)[-1:]):
        return None
    if isinstance(value, float):
        return format(value, ",.12g" if abs(value) >= 10_000 else ".12g")
    return f"{value:,}" if abs(value) >= 10_000 else None
