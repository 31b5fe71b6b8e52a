"""The first number in a text, such as `$1,299.00`, `2.349,- €` or `1.2k`."""

import math
import re
import unicodedata
from typing import Any

from cron.values.languages import decimal_mark, decimals_of
from cron.values.notation import Mark, Notation, legible

_NUMBER = re.compile(
    r"(?P<minus>(?<!\w)[-−–‑‒][$€£¥]?)?"
    r"(?P<digits>\d{1,3}(?:[ \u00a0\u2009\u202f'’]\d{3}(?!\d))+(?:[.,]\d+)?"
    r"|\d+(?:[.,]\d+)*|(?<![\w.])\.\d+)"
    r"(?P<no_cents>[.,][-–—])?"
    r"(?P<exponent>[eE][-+]?\d{1,2}\b)?"
    r"(?P<scale>(?:[kKM]|bn|\s(?i:thousand|million|billion))\b)?"
)
_POWERS = {"k": 3, "thousand": 3, "m": 6, "million": 6, "bn": 9, "billion": 9}
# In threes, or in India's twos before the last three.
_GROUPED = re.compile(r"(?!0)\d{1,3}([.,])(?:\d{2,3}\1)*\d{3}")
_SPACES = re.compile(r"[^\d.,]")
_MARKS = re.compile("[.,]")
_OTHER: dict[str, Mark] = {".": ",", ",": "."}
_WORDS = r"[A-Z]{3}|R\$|[Ee]uros?|kr|zł|Kč|Ft|lei|TL|Rp|Rs|руб"
_UNIT = rf"(?<![^\W\d])(?:{_WORDS})(?![^\W\d])|[^\w\s.,()-]|[円元원]"
_UNIT_BEFORE, _UNIT_AFTER = re.compile(rf"({_UNIT})\.?\s?\Z"), re.compile(rf"\s?({_UNIT})")
# Fuel and power are priced in tenths of a cent.
_BY_MEASURE = re.compile(
    r"\s?\S{0,4}?\s?(?:/|per |pro )\s?(?:l|lit(?:er|re)|gal(?:lon)?|kWh)\b", re.I
)
_EURO_AS_MARK = re.compile(r"(?<=\d)(?<![.,]\d\d)€(\d\d)(?![.,]?\d)")  # `19€95`
_UNKNOWN = Notation()


def numbers(value: Any, notation: Notation = _UNKNOWN) -> tuple[float, ...]:
    """No reading, one, or two with the likelier first, as for a lone `1.299`."""
    if isinstance(value, int | float):
        return () if isinstance(value, float) and math.isnan(value) else (value,)
    if not isinstance(value, str):
        return ()
    if value.isdecimal() and len(value) < 100:
        return (int(value),)
    if (match := first_number(value)) is None:
        return ()
    marks = decimal_marks(match)
    if len(marks) > 1:
        marks = (notation.decimal,) if notation.decimal else likely_marks(match, notation)
    return tuple(_read(match, mark) for mark in marks or (".",))


def number(value: Any, notation: Notation = _UNKNOWN) -> float | None:
    return next(iter(numbers(value, notation)), None)


def first_number(text: str) -> re.Match[str] | None:
    """Passes over what only looks like one, such as `1.2.3` or `28.04.2027`."""
    text = legible(text)
    for match in _NUMBER.finditer(_EURO_AS_MARK.sub(r",\1 €", text) if "€" in text else text):
        digits = match["digits"]
        if digits.count(".") + digits.count(",") < 2 or _GROUPED.fullmatch(digits):
            return match
        at = max(digits.rfind("."), digits.rfind(","))
        if digits.count(digits[at]) == 1 and _GROUPED.fullmatch(digits[:at]):
            return match
        if "," in digits:  # a list with no spaces
            return _NUMBER.match(
                match.string, match.start(), match.string.index(",", match.start())
            )
    return None


def decimal_marks(match: re.Match[str]) -> tuple[Mark, ...]:
    """Those that the digits allow, the likelier first. None for digits with no mark."""
    digits = match["digits"]
    if match["no_cents"] and _GROUPED.fullmatch(digits):
        return (_OTHER[digits[-4]],)
    if not (marks := _MARKS.findall(digits)):
        return ()
    last = marks[-1]
    if not _GROUPED.fullmatch(digits) or match["exponent"]:
        return (last,)
    return (_OTHER[last],) if len(marks) > 1 else (".", ",")


def likely_marks(match: re.Match[str], notation: Notation) -> tuple[Mark, ...]:
    """For one mark before three digits, by the currency and the language."""
    grouping = _OTHER[match["digits"][-4]]
    fraction = _OTHER[grouping]
    if _BY_MEASURE.match(match.string, match.end()):
        return (fraction,)
    spoken = decimal_mark(notation.language)
    unit = "" if match["scale"] else notation.currency or _currency(match)
    if not unit or (len(unit) == 3 and decimals_of(unit) == 3):
        return (spoken,) if spoken else (".", ",")
    if spoken == grouping:
        return (grouping,)
    if fraction == "." and unit in ("$", "£", "USD", "GBP"):
        return (".",) if spoken and unit != "$" else (".", ",")  # pesos are `$` too
    if spoken is None:
        return (grouping,)
    # Many pages say that they are English only because their template did.
    return (grouping, fraction) if notation.language.lower().startswith("en") else (fraction,)


def currency_in(text: str) -> str:
    """The sign or code beside its first number, as it is written."""
    match = first_number(text)
    return _currency(match) if match else ""


def _currency(match: re.Match[str]) -> str:
    text, start = match.string, match.start("digits")
    for found in (
        _UNIT_BEFORE.search(text, max(start - 7, 0), start),
        _UNIT_AFTER.match(text, match.end()),
    ):
        if found and _is_currency(found[1]):
            return found[1]
    return ""


def _is_currency(unit: str) -> bool:
    if len(unit) == 1:
        return unit.isalpha() or unicodedata.category(unit) == "Sc"
    return len(unit) != 3 or not unit.isupper() or decimals_of(unit) is not None


def _read(match: re.Match[str], decimal: Mark) -> float:
    digits = _SPACES.sub("", match["digits"]).replace(_OTHER[decimal], "").replace(",", ".")
    text = digits + (match["exponent"] or "")
    amount = int(text) if text.isdecimal() and len(text) < 100 else float(text)
    if match["scale"]:
        amount = round(amount * 10 ** _POWERS.get(match["scale"].strip().casefold(), 0), 6)
    return -amount if match["minus"] else amount
