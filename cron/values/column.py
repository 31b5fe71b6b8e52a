"""Learning how a column is written, from its cells and from what is around it."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import Any, TypeVar

from cron.support.errors import Refusal
from cron.support.text import one_line
from cron.values.date import day_orders
from cron.values.languages import decimal_mark, is_day_first, locale_of
from cron.values.notation import Mark, Notation
from cron.values.numeric import BARE, DEBIT, decimal_marks, first_number, likely_marks
from cron.values.units import MONEY, usual_unit
from cron.values.versions import is_plainly_version

T = TypeVar("T")

_TELLING = re.compile(r"\d[.,/，．-]|v\d")
_CELL_LENGTH = 80  # a longer one is prose, whose figures say little about a column
_SHAPES = str.maketrans("23456789", "11111111")
_OUTVOTES = 4  # so that one mistyped cell does not unsettle a column
_SAMPLE = 500
_DIGIT, _NONZERO, _MINUS = re.compile(r"\d"), re.compile("[1-9]"), re.compile(r"[-−]\D*\d")
_COUNT = re.compile(r"\(\d+(?:[,. ]\d{3})*\)")
_BY_COMMA, _BY_POINT = (re.compile(rf"[1-9]\d?\d?[{mark}]\d{{3}}") for mark in ",.")
_UNKNOWN = Notation()


def learn(
    cells: Iterable[Any],
    *,
    before: Notation = _UNKNOWN,
    language: str = "",
    locale: str | None = None,
    currency: str = "",
) -> Notation:
    """By `locale`, else the cells that read only one way, `before`, the currency, the language."""
    cells = list(cells)
    texts = {c for c in cells if type(c) is str and len(c) <= _CELL_LENGTH and _TELLING.search(c)}
    sample = [text for cell in cells[:_SAMPLE] if len(text := str(cell)) <= _CELL_LENGTH]
    around = Notation(
        language=(locale or language or before.language).strip()[:35],
        currency=(currency or before.currency)[:8],
    )
    # Only the form of a number tells, so a long column comes down to a few cells.
    shapes = Counter(text.translate(_SHAPES) for text in texts)
    orders = Counter(filter(None, map(day_orders, texts)))
    if locale:
        decimal = decimal_mark(locale)
        day_first = False if locale.lower() == "en" else is_day_first(locale)
    else:
        decimal = _decimal(shapes, before, around) or _beside_whole_numbers(texts, sample)
        proven = Counter({each[0]: n for each, n in orders.items() if len(each) == 1})
        day_first = _winner(proven) if proven else before.day_first
    is_version = before.is_version or _are_versions(texts)
    forms = (*_forms(sample, before), before.unit or usual_unit(sample))
    return Notation(decimal, day_first, is_version, around.language, around.currency, *forms)


def _forms(sample: list[str], before: Notation) -> tuple[bool, bool | None]:
    """Whether it is of bare amounts, and whether one in brackets is below zero.

    It is among amounts that have no minus. It is not where all are counts in brackets.
    """
    texts = [*filter(_DIGIT.search, sample)]
    bare, marked = ([*filter(form.fullmatch, texts)] for form in (BARE, DEBIT))
    has_amounts = any(map(_NONZERO.search, bare))
    is_bare = before.is_bare or (has_amounts and 2 * len(bare + marked) > len(texts))
    if any(_MINUS.search(text) for text in bare):
        return is_bare, None
    are_counts = len({*marked}) > 2 and all(map(_COUNT.fullmatch, marked))
    if has_amounts and are_counts and len(marked) > len(bare):
        return is_bare, before.has_debits
    if has_amounts or before.has_debits is not None:
        return is_bare, has_amounts or before.has_debits
    return is_bare, False if are_counts else None


def _decimal(shapes: Counter[str], before: Notation, around: Notation) -> Mark | None:
    proven: Counter[Mark] = Counter()
    likely: set[tuple[Mark, ...]] = set()
    for shape, count in shapes.items():
        if (match := first_number(shape)) and (marks := decimal_marks(match)):
            if len(marks) == 1:
                proven[marks[0]] += count
            else:
                likely.add(likely_marks(match, around))
    if proven:
        return _winner(proven)
    return before.decimal or _winner(Counter(marks[0] for marks in likely if len(marks) == 1))


def _beside_whole_numbers(marked: set[str], sample: list[str]) -> Mark | None:
    """Among `120` and `40`, `2,437` is whole too. `2.125` may be a float, but `2.400` is not."""
    if sum(len(text) > 1 and text.isdecimal() for text in sample) < 2 or not marked:
        return None
    if all(map(_BY_COMMA.fullmatch, marked)):
        return "."
    is_grouped = all(map(_BY_POINT.fullmatch, marked))
    return "," if is_grouped and any(text.endswith("0") for text in marked) else None


def _are_versions(texts: set[str]) -> bool:
    """One bare version among `1.9` and `1.12` decides. Among titles or dates, most must be one."""
    sample = sorted(texts)[:: len(texts) // 1000 + 1]
    plain = sum(map(is_plainly_version, sample))
    either = sum(bool(re.fullmatch(r"\d+\.\d+", text)) for text in sample)
    return plain > 0 and 2 * (plain + either) > len(sample)


def _winner(votes: Counter[T]) -> T | None:
    ranked = votes.most_common(2)
    if not ranked or (len(ranked) > 1 and ranked[0][1] < _OUTVOTES * ranked[1][1]):
        return None
    return ranked[0][0]


def check_locale(text: str) -> None:
    if locale_of(text) is None:
        raise Refusal(
            f"'{one_line(text, 40)}' is not a known locale. "
            "Give a language, or a language and a country, such as de, en-GB or pt-BR."
        )


def describe(notation: Notation) -> str:
    if notation.is_version:
        return "versions, so 1.12 comes after 1.9"
    decimal = {".": "a decimal point (1,234.5)", ",": "a decimal comma (1.234,5)", None: ""}
    order = {True: "the day before the month", False: "the month before the day", None: ""}
    unit = "" if notation.unit in ("", MONEY) else f"amounts in {notation.unit}"
    return " and ".join(filter(None, (decimal[notation.decimal], order[notation.day_first], unit)))
