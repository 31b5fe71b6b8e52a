"""Patterns for a value that go on matching as it rolls over, grows or changes its unit."""

import re

from cron.propose.noise.rule import either, literal
from cron.propose.noise.tokens import AGO_FORMS, MONTH, SPAN, WEEKDAY, ZONE

NUMBER = r"\d+(?:[.,]\d+){0,4}"
PLAIN_NUMBER = r"\d+(?:\.\d+)?"
JSON_NUMBER = r"-?\d[\d.e+-]{0,30}"
# Briefer than the forms that find them, since the user has to read these.
_WORDY = r"(?:about |over |less than )?(?:\d+|an?|a few) (?:sec|min|h(?:ou)?r|day|week|month|year)"
WORDY_SPAN = rf"(?i:(?:{_WORDY}[a-z]*(?:,? (?=\d+ [smh]))?){{1,3}})"
AGES = (
    rf"(?i:(?:{_WORDY}[a-z]*,? ){{1,3}}ago|just now|yesterday)",
    r"(?:(?:\d+(?:min|mo|[smhdwy]) ?){1,3} ago|just now)",
    *AGO_FORMS,
)
UPTIME = r"(?:\d+ days?, +)?(?:\d+ min|\d+:[\d:.]+)"
SHORT_SPAN = r"(?:\d+[smhdwy] ?){0,3}\d+[smhdwy]\b"

_TIME_PART = re.compile(
    rf"(?P<name>{MONTH}|{WEEKDAY})|(?P<zone>{ZONE})|(?P<half>(?i:[ap]\.?m\b\.?))"
    r"|(?P<seconds>(?<=\d:\d\d):\d\d(?:[.,]\d+)?)|(?P<offset>[+-](?=\d\d:?\d\d$))"
    r"|(?P<ordinal>\d+(?:st|nd|rd|th))|(?P<digits>\d+)|(?P<space> +)|."
)
_TIME_PATTERNS = {
    "name": r"[A-Z][a-z]+\.?",
    "zone": r"[A-Z]{2,4}",
    "half": r"[AaPp]\.?[Mm]\.?",
    "seconds": r":\d+(?:\.\d+)?",
    "offset": "[+-]",
    "ordinal": r"\d+[a-z]{2}",
    "digits": r"\d+",
    "space": " +",
}


def value_patterns(kind: str, values: list[str]) -> list[str]:
    """The most general first; the later ones are for when that would take in a neighbour."""
    if kind == "time":
        times = [value for value in values if re.search(r"\d[-:/.T ]|[a-z] +\d", value)]
        return [either(map(_time, times or values))]
    if kind == "ago":
        return [max(AGES, key=lambda form: sum(bool(re.fullmatch(form, v)) for v in values))]
    if kind == "span":
        if any(":" in value for value in values):
            return [UPTIME]
        forms = (SHORT_SPAN, WORDY_SPAN, rf"(?i:{SPAN})\b")
        return [max(forms, key=lambda form: sum(bool(re.fullmatch(form, v)) for v in values))]
    if kind == "address":
        return [r"\d+(?:\.\d+){3}"]
    if kind in ("latency", "size", "number") and all(re.match(r"[+-]?\d", v) for v in values):
        return _quantity(kind, values)
    return [_word(values)]


def within_range(values: list[str]) -> str:
    """Matches numbers no longer than these, so that a jump in magnitude still shows."""
    wholes = [re.split(r"\D", value)[0] for value in values]
    whole = "0" if set(wholes) == {"0"} else rf"\d{{1,{max(*map(len, wholes), 1)}}}"
    return whole + r"(?:\.\d+)?(?![.,]?\d)"


def _time(value: str) -> str:
    def general(part: re.Match[str]) -> str:
        if part.lastgroup == "seconds" and "," in part[0]:
            return r":\d+,\d+"
        return _TIME_PATTERNS.get(part.lastgroup or "", literal(part[0]))

    return _TIME_PART.sub(general, value)


def _quantity(kind: str, values: list[str]) -> list[str]:
    sign = "[+-]?" if any(value[0] in "+-" for value in values) else ""
    exponent = r"(?:e[+-]?\d+)?" if any(re.search(r"\de[+-]?\d", v) for v in values) else ""
    seen = {re.sub(r"^[-+\d.,e]+", "", value) for value in values}
    exact = either(map(literal, seen)) + r"\b"
    if kind == "latency":
        units = [r" ?[mµμun]?s\b", exact] if all(len(u) <= 3 for u in seen) else [exact]
    elif seen != {""}:
        units = [r"(?: ?[kKMGT]i?B?| ?B| bytes)?\b"]
    else:
        units = [r"[kKM]?", ""]
    return [sign + number + exponent + unit for number in (NUMBER, PLAIN_NUMBER) for unit in units]


def _word(values: list[str]) -> str:
    distinct = set(values)
    numbered = {re.sub(r"\d+", r"\\d+", literal(value)) for value in distinct}
    if len(distinct) <= 0.6 * len(values) or len(numbered) == 1:  # a pool, such as web-1 to web-4
        return either(numbered) + r"\b"
    shortest = min(map(len, distinct))
    if all(re.fullmatch("[0-9a-f-]+", value) for value in distinct):
        letters = "0-9a-f-" if any("-" in value for value in distinct) else "0-9a-f"
    else:
        letters = r"\w+/=-" if any(re.search("[+/=]", v) for v in distinct) else r"\w-"
    return f"[{letters}]{{{max(shortest * 2 // 3, 1)},{max(map(len, distinct)) * 2}}}"
