"""The words that schedules, moments and active hours share: names, times of day, durations."""

import re
import unicodedata
from datetime import time

from cron.support.errors import Refusal
from cron.support.text import one_line
from cron.support.units import Duration

LONGEST_TEXT = 1000

DAY_NAMES = ("sunday", "monday", "tuesday", "wednesday", "thursday", "friday", "saturday")
MONTH_NAMES = (
    "january", "february", "march", "april", "may", "june",
    "july", "august", "september", "october", "november", "december",
)  # fmt: skip


def _abbreviations(names: tuple[str, ...], first: int) -> dict[str, int]:
    return {
        name[:length]: number
        for number, name in enumerate(names, first)
        for length in range(3, len(name) + 1)
    }


WEEKDAYS = _abbreviations(DAY_NAMES, 0) | {"weds": 3}  # numbered as cron does
MONTHS = _abbreviations(MONTH_NAMES, 1)

_SECONDS = r"(?::\d\d(?:\.\d+|,\d{3,9})?)?"
_EXPLICIT_TIME = re.compile(
    rf"(?<![\w:./+-])(?:(?:12(?::00)? ?)?(?:noon|midday|midnight)"
    rf"|\d\d?(?:[:.]\d\d{_SECONDS})? ?[ap]\.?m\.?|\d\d?:\d\d{_SECONDS})(?![\w:])"
)
# A plain number is a time only after "at", and only when nothing else is.
_PLAIN = r"\d\d?(?:[.h]\d\d)?"
_PLAIN_TIMES = re.compile(rf"\bat ({_PLAIN}(?:(?:,? and |, ?){_PLAIN}){{0,23}}),?(?=$| (?!\d))")
_PART_OF_DAY = re.compile(r"\b(?:in the |at )?(morning|afternoon|evening|night)s?\b")
_NUMBERS = {"a": 1, "an": 1, "other": 2} | {
    word: number
    for number, word in enumerate(
        ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"), 1
    )
}
_NUMBERS |= {"twelve": 12, "fifteen": 15, "twenty": 20, "thirty": 30}


def tidy(text: str) -> str:
    """Undoes what copying and pasting adds: odd spaces and dashes, a BOM, quotes around it all."""
    text = unicodedata.normalize("NFKC", text[: LONGEST_TEXT + 1])
    if len(text) > LONGEST_TEXT:
        raise Refusal(f"{quoted(text)} is too long. The limit is {LONGEST_TEXT:,} characters.")
    if not text.isascii():
        text = "".join(char for char in text if unicodedata.category(char) != "Cf")
        text = re.sub("[\u2010-\u2015\u2212]", "-", text)
    return " ".join(text.split()).strip("\"'`“”‘’ ")


def quoted(text: str) -> str:
    """The user's text, fit for an error message."""
    return "'" + "".join(char if char.isprintable() else "?" for char in one_line(text, 60)) + "'"


def read_time(text: str, part_of_day: str = "") -> time:
    """A time of day, from `9am`, `9:15 p.m.`, `21:15`, `21:15:30`, `21` or `noon`."""
    if text.endswith(("noon", "midday", "midnight")):
        return time(0 if text.endswith("midnight") else 12)
    match = re.fullmatch(r"(\d\d?)(?:[:.h]?(\d\d)(?::(\d\d)[.,\d]*)?)? ?(?:([ap])\.?m\.?)?", text)
    if match:
        hour, minute, second = (int(part or 0) for part in match.groups()[:3])
        half = match[4] or _half_of_day(hour, part_of_day)
        if (1 <= hour <= 12 if half else hour < 24) and minute < 60 and second < 60:
            return time(hour % 12 + 12 * (half == "p") if half else hour, minute, second)
    raise Refusal(f"There is no such time as {quoted(text)}. Write it like 9am, 1:30pm or 13:30.")


def _half_of_day(hour: int, part_of_day: str) -> str:
    if not part_of_day or not 1 <= hour <= 12:
        return ""
    early = part_of_day == "morning" or (part_of_day == "night" and hour % 12 < 6)
    return "a" if early else "p"


def take_times(text: str) -> tuple[list[time], str]:
    """The times of day in the text, and the text with `@` in the place of each."""
    part = _PART_OF_DAY.search(text)
    found, rest = _EXPLICIT_TIME.findall(text), _EXPLICIT_TIME.sub(" @ ", text)
    if not found and (plain := _PLAIN_TIMES.search(text)):
        found, rest = re.findall(r"\d[\d.h]*", plain[1]), _PLAIN_TIMES.sub(" @ ", text, count=1)
    times = [read_time(each, part[1] if part else "") for each in found]
    return times, _PART_OF_DAY.sub(" ", rest, count=1) if times else rest


def read_duration(text: str) -> Duration | None:
    """Seconds, from `90m`, `2 hours`, `an hour` or `hour`. None if the text is something else."""
    text = re.sub(r"^half (an? )?hour$", "30m", text)
    word, _, rest = text.partition(" ")
    if word in _NUMBERS and rest.isalpha():
        text = f"{_NUMBERS[word]} {rest}"
    elif text in ("sec", "second", "min", "minute", "hr", "hour", "day", "week"):
        text = f"1 {text}"
    unit = r"(?:ms|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?|w|wks?|weeks?)"
    if len(text) > 100 or not re.fullmatch(rf"(?:\d+(?:\.\d+)? ?{unit},? ?(?:and )?)+", text):
        return None
    return Duration.parse(text)
