"""The number in a text, such as `$1,299.00`, `2.349,- €`, `1.2k` or `(12)`."""

import math
import re
import unicodedata
from collections.abc import Iterator
from typing import Any

from cron.values.languages import decimal_mark, decimals_of
from cron.values.notation import Mark, Notation, legible
from cron.values.scales import Scale, scale_at
from cron.values.units import in_unit

_NUMBER = re.compile(
    r"(?P<minus>(?<!\w)[-−–‑‒][$€£¥]?|[▼▾↓]\s?(?=[\d.,]+\s?%))?"
    r"(?P<digits>\d{1,3}(?:[ \u00a0\u2009\u202f'’]\d{3}(?!\d))+(?:[.,]\d+)?"
    r"|\d+(?:[.,]\d+)*|(?<![\w.])\.\d+)"
    r"(?P<no_cents>[.,][-–—])?"
    r"(?P<exponent>[eE][-+]?\d{1,2}\b)?"
)
# In threes, or in India's twos before the last three.
_GROUPED = re.compile(r"(?!0)\d{1,3}([.,])(?:\d{2,3}\1)*\d{3}")
_SPACES = re.compile(r"[^\d.,]")
_MARKS = re.compile("[.,]")
_OTHER: dict[str, Mark] = {".": ",", ",": "."}
_WORDS = r"[A-Z]{3}|R\$|[Ee]uros?|kr|zł|Kč|Ft|lei|TL|Rp|Rs|руб"
_UNIT = rf"(?<![^\W\d])(?:{_WORDS})(?![^\W\d])|[^\w\s.,()-]|[円元원]"
_UNIT_BEFORE, _UNIT_AFTER = re.compile(rf"({_UNIT})\.?\s?\Z"), re.compile(rf"\s?({_UNIT})")
_UNIT_AFTER_SCALE = re.compile(rf"\s?[^\W\d]+?\.?\s?({_UNIT})")
# Fuel and power are priced in tenths of a cent.
_BY_MEASURE = re.compile(
    r"\s?\S{0,4}?\s?(?:/|per |pro )\s?(?:l|lit(?:er|re)|gal(?:lon)?|kWh)\b", re.I
)
_EURO_AS_MARK = re.compile(r"(?<=\d)(?<![.,]\d\d)€(\d\d)(?![.,]?\d)")  # `19€95`
# A price whose cents are in an element of their own, as in `$19 .95`.
_CENTS_APART = re.compile(r"(?<=\d)(?: ([.,]) ?|([.,]) )(?=\d\d(?:\s?[$€£])?\s*\Z)")
_RATE = re.compile(r"\s?\S{0,4}?\s?(?:/|per |pro )\s?\d*\s?[^\W\d]", re.I)
_SIGN = r"(?:[^\w\s.,()-]|[A-Z]{3})?\s?"
_BARE = rf"[-−]?{_SIGN}[-−]?\d[\d.,'’\s]*(?:,-)?\s?{_SIGN}"
BARE = re.compile(rf"\s*{_BARE}")
DEBIT = re.compile(rf"\s*(?:{_SIGN}\(\s?{_BARE}\)\s?{_SIGN}|{_BARE}(?<=\d)-\s?{_SIGN})")
# How far other amounts are looked for, and how many of the lowest and of the highest are tried.
_READ, _EXTREMES = 2000, 4
_UNKNOWN = Notation()


def numbers(value: Any, notation: Notation = _UNKNOWN) -> tuple[float, ...]:
    """Each reading, with the likeliest first. `1.299` has two, and so has `Was £80 now £45`."""
    if isinstance(value, int | float):
        return () if isinstance(value, float) and math.isnan(value) else (value,)
    if not isinstance(value, str):
        return ()
    if value.isdecimal() and len(value) < 100:
        return (int(value),)
    found = _every_number(value)
    if (first := next(found, None)) is None:
        return ()
    own = _readings(first, notation)
    if len(value) < 40 and DEBIT.fullmatch(first.string) and notation.has_debits is not False:
        debits, is_count = tuple(-abs(each) for each in own), value[1:-1].isdecimal()
        own = debits if notation.has_debits else own + debits if is_count else debits + own
    others = [n for match in _rivals(first, found, notation) for n in _readings(match, notation)]
    if len(others) > 2 * _EXTREMES:
        others = sorted(others)[:_EXTREMES] + sorted(others)[-_EXTREMES:]
    return tuple(dict.fromkeys((*own, *others)))


def number(value: Any, notation: Notation = _UNKNOWN) -> float | None:
    return next(iter(numbers(value, notation)), None)


def first_amount(text: str, notation: Notation) -> tuple[float, ...]:
    """Only the readings that the marks of its first number allow."""
    match = first_number(text)
    return _readings(match, notation, scales=1) if match else ()


def first_number(text: str) -> re.Match[str] | None:
    return next(_every_number(text), None)


def _every_number(text: str) -> Iterator[re.Match[str]]:
    """Passes over what only looks like one, such as `1.2.3` or `28.04.2027`."""
    text = legible(text)
    text = _EURO_AS_MARK.sub(r",\1 €", text) if "€" in text else text
    if len(text) < 16 and sum(map(text.count, "$€£")) == 1:
        text = _CENTS_APART.sub(r"\1\2", text)
    for match in _NUMBER.finditer(text):
        digits = match["digits"]
        at = max(digits.rfind("."), digits.rfind(","))
        if (
            digits.count(".") + digits.count(",") < 2
            or _GROUPED.fullmatch(digits)
            or (digits.count(digits[at]) == 1 and _GROUPED.fullmatch(digits[:at]))
        ):
            yield match
        elif "," in digits:  # a list with no spaces
            yield from filter(
                None, [_NUMBER.match(text, match.start(), text.index(",", match.start()))]
            )


def _rivals(
    first: re.Match[str], later: Iterator[re.Match[str]], notation: Notation
) -> Iterator[re.Match[str]]:
    """The other amounts that the text may stand for: not conversions, nor the price of a kilo."""
    text, before = first.string, first
    for match in later:
        if match.start() > first.start() + _READ:
            return
        other = _currency(match)
        is_part, before = match.start() == _goes_on_at(before, notation), match
        is_amount = other or notation.is_bare or (_has_cents(first) and _has_cents(match))
        is_aside = _RATE.match(text, match.end()) and not _RATE.match(text, first.end())
        if is_amount and _currency(first) in ("", other) and not (is_aside or is_part):
            yield match


def _has_cents(match: re.Match[str]) -> bool:
    return match["digits"][-3:-2] in (".", ",")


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
    unit = "" if _scale(match, notation)[1][0] else notation.currency or _currency(match)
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


def _currency(match: re.Match[str], after: re.Pattern[str] = _UNIT_AFTER) -> str:
    text, start = match.string, match.start("digits")
    for found in (
        _UNIT_BEFORE.search(text, max(start - 7, 0), start),
        after.match(text, match.end()),
    ):
        if found and _is_currency(found[1]):
            return found[1]
    return ""


def _is_currency(unit: str) -> bool:
    if len(unit) == 1:
        return unit.isalpha() or unicodedata.category(unit) == "Sc"
    return len(unit) != 3 or not unit.isupper() or decimals_of(unit) is not None


def _scale(match: re.Match[str], notation: Notation) -> Scale:
    text, end = match.string, match.end()
    if not text[end : end + 2].lstrip()[:1].isalpha():
        return end, (0,)
    # After a sign and a space, a letter may begin a name, as in `£5 T-shirt`.
    is_apart = text[end].isspace() and not _UNIT_AFTER_SCALE.match(text, end)
    is_money = not is_apart and bool(_currency(match, _UNIT_AFTER_SCALE))
    return scale_at(text, end, notation.language, is_money=is_money)


def _goes_on_at(match: re.Match[str], notation: Notation) -> int | None:
    """Where its lesser part would start, as in `1万2000`."""
    end = _scale(match, notation)[0]
    return end if end > match.end() and match.string[end - 1] >= "\u3000" else None


def _readings(
    match: re.Match[str], notation: Notation, scales: int | None = None
) -> tuple[float, ...]:
    marks = decimal_marks(match)
    if len(marks) > 1:
        marks = (notation.decimal,) if notation.decimal else likely_marks(match, notation)
    amounts = [_read(match, mark) for mark in marks or (".",)]
    measures = (in_unit(each, match.string, match.end(), notation.unit) for each in amounts)
    if notation.unit and (known := [each for each in measures if each is not None]):
        amounts = known
    elif (powers := _scale(match, notation)[1][:scales]) != (0,):
        # It is looked for no further than such a number can reach, which bounds the recursion.
        at = _goes_on_at(match, notation)
        part = _NUMBER.match(match.string[at : match.start() + 40]) if at else None
        more = _readings(part, notation)[0] if part else 0
        amounts = [round(each * 10**power + more, 6) for power in powers for each in amounts]
    return tuple(-each if match["minus"] else each for each in amounts)


def _read(match: re.Match[str], decimal: Mark) -> float:
    digits = _SPACES.sub("", match["digits"]).replace(_OTHER[decimal], "").replace(",", ".")
    text = digits + (match["exponent"] or "")
    return int(text) if text.isdecimal() and len(text) < 100 else float(text)
