"""What a condition's operators mean, for values as sources really give them.

Each has three answers. None is "cannot tell", and so is its negation.
"""

import html
import math
import re
import unicodedata
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from datetime import UTC, tzinfo
from fractions import Fraction
from typing import Any, NamedTuple, TypeVar

from cron import values
from cron.monitor.fields import as_text
from cron.records.item import Column, Fields, Item, PastValues
from cron.values import Span
from cron.values.notation import INVISIBLE

Value = TypeVar("Value")

_PLAIN = Column()
_MAY_BE_DATE = re.compile(r"\d{4}|\d[./-]\d\d?[./-]\d")
_TWO_PARTS = re.compile(r"\d+\.\d+(?:[a-z]\d+)?\Z")
_ENTITY = re.compile(r"&#?\w{2,8};")
_AS_TYPED = str.maketrans("‘’ʼ“”„‐‒–—−İı", "'''\"\"\"-----Ii")
_EPOCH = re.compile(r"(\d{1,4})[:!]\d+\.\d")
_RELEASE, _RUNS = re.compile(r"\d+(?:\.\d+)+"), re.compile(r"\d+")
_LETTERED = re.compile(r"\d+[a-z]\d*")
# A sign that a cell has no value, such as `-`, `N/A` or `k.A.`: letters, but no word.
_PLACEHOLDER = re.compile(r"(?:\W*[^\W\d]\b){2,}\W*|\W+")


class Cell(NamedTuple):
    """A field's value as the source wrote it. Its column says how to read it."""

    name: str
    value: Any


class Lapse(NamedTuple):
    """Seconds that grow with the clock, or with a `rate` of -1 shrink."""

    seconds: float
    rate: int


@dataclass(slots=True)
class Scope:
    """What one item is tested against, and what the test has come upon."""

    item: Item
    now: float = 0
    zone: tzinfo = UTC
    columns: Mapping[str, Column] = field(default_factory=dict)
    # The fields that the source no longer has. Being empty, they would pass for a no.
    lost: Collection[str] = field(default=(), kw_only=True)
    # The item at the look before, and values that take the place of some of its own.
    old: Item | None = None
    old_values: Fields | None = None
    first: Fields | None = None
    past: PastValues | None = None
    # With --monitor-follow: the page's text now and before, or None while that is not known.
    pages: tuple[str | None, str | None] | None = None
    lacked_page: bool = False
    # Which reading to take of a value that has several, the most that any had, and the last such.
    reading: int = 0
    readings: int = 1
    unclear: Cell | None = None
    # When time alone may change the answer.
    due_at: float = math.inf

    def column(self, operand: Any) -> Column:
        return self.columns.get(operand.name, _PLAIN) if type(operand) is Cell else _PLAIN

    def one_of(self, readings: tuple[Value, ...], operand: Any) -> Value | None:
        if len(readings) > 1 and type(operand) is Cell:
            self.unclear, self.readings = operand, max(self.readings, len(readings))
            return readings[min(self.reading, len(readings) - 1)]
        return readings[0] if readings else None


def raw(operand: Any) -> Any:
    return operand.value if type(operand) is Cell else operand


def number_of(scope: Scope, operand: Any, beside: Any = None) -> float | None:
    if type(operand) is Lapse:
        scope.due_at = scope.now  # Calculated with, it may cross a limit at any time.
        return operand.seconds
    if isinstance(value := raw(operand), int | float):
        return value
    notation = scope.column(operand).notation
    if beside is not None and type(operand) is not Cell:  # As in `size > '1 GB'`.
        notation = values.Notation(unit=scope.column(beside).notation.unit)
    if isinstance(value, list):  # Such as the prices of a product's sizes.
        found = sorted({n for each in value for n in values.numbers(each, notation)})
        return scope.one_of((*found[:1], *found[1:][-1:]), operand)
    return scope.one_of(values.numbers(value, notation), operand)


def date_of(scope: Scope, operand: Any) -> Span | None:
    if type(operand) is Span:
        return operand
    notation = scope.column(operand).notation
    return scope.one_of(values.dates(raw(operand), notation, scope.zone), operand)


def words_of(operand: Any) -> str | None:
    """As a person would type them, whatever the typesetting."""
    value = raw(operand)
    if value is None:
        return None
    text = _ENTITY.sub(lambda entity: html.unescape(entity[0]), as_text(value))
    if not text.isascii() or "\x1b" in text:
        text = unicodedata.normalize("NFKC", INVISIBLE.sub("", text)).translate(_AS_TYPED)
    return " ".join(text.split()).casefold()


def _composed(value: Any) -> str:
    """A Mac writes an accent as a character of its own."""
    return unicodedata.normalize("NFC", INVISIBLE.sub("", as_text(value)))


def is_placeholder(text: str) -> bool:
    return len(text) < 12 and bool(_PLACEHOLDER.fullmatch(text))


def switch_of(scope: Scope, operand: Any) -> bool | None:
    """A field that stands alone as a test. Outside a yes-or-no column, any text is a yes."""
    if type(operand) is not Cell:
        return None if operand is None else bool(operand)
    if operand.name in scope.lost:
        return None
    if not (isinstance(value := operand.value, str) and value.strip()):
        return bool(value) and not isinstance(value, str)
    if (answer := values.answer_in(value)) is not None:
        return answer
    return None if scope.column(operand).is_yes_no or is_placeholder(value) else True


def order(scope: Scope, left: Any, right: Any) -> int | None:
    """-1, 0 or 1, as numbers, dates or versions. A day equals each moment in it."""
    sides = one, other = raw(left), raw(right)
    if one is None or other is None:
        return None
    if type(one) is Lapse and type(other) in (int, float):
        if (wait := (other - one.seconds) * one.rate) >= 0:
            scope.due_at = min(scope.due_at, scope.now + wait)
        return _sign(one.seconds, other)
    if type(other) is Lapse and type(one) in (int, float):
        return -(order(scope, right, left) or 0)
    if type(one) is Span or type(other) is Span:
        return _by_date(scope, left, right)
    if isinstance(one, str) and isinstance(other, str):
        are_dated = all(_MAY_BE_DATE.search(side) for side in sides)
        is_version = any(scope.column(side).notation.is_version for side in (left, right))
        are_dated = are_dated and not (is_version or _are_versions(sides)) and _are_spelled(sides)
        if are_dated and (by_date := _by_date(scope, left, right)) is not None:
            return by_date
        if (by_version := _by_version(scope, left, right)) is not None:
            return by_version
    one, other = number_of(scope, left, right), number_of(scope, right, left)
    if one == other and all(type(side) is str and _LETTERED.fullmatch(side) for side in sides):
        return _sign(*map(_build, sides))  # As in `8u401` or `2027b`.
    return None if one is None or other is None else _sign(one, other)


def _sign(one: Any, other: Any) -> int:
    return int(one > other) - int(one < other)


def _are_spelled(sides: tuple[str, str]) -> bool:
    """A bare number may be a Unix time, but is then in order as it is."""
    return not any(side.replace(".", "", 1).isdecimal() for side in sides)


def _are_versions(sides: tuple[str, str]) -> bool:
    return any(side[:1] in "vV" and side[1:2].isdecimal() for side in sides)


def _by_date(scope: Scope, left: Any, right: Any) -> int | None:
    one, other = date_of(scope, left), date_of(scope, right)
    if one is None or other is None:
        return None
    early, late = sorted((one, other))
    return 0 if late.start < early.end else _sign(one.start, other.start)


def _by_version(scope: Scope, left: Any, right: Any) -> int | None:
    sides = (left, right)
    is_plain = any(
        scope.column(side).notation.is_version or values.is_plainly_version(raw(side))
        for side in sides
    )
    if not (is_plain or all(_TWO_PARTS.match(raw(side)) for side in sides)):
        return None
    one, other = (values.version(raw(side)) for side in sides)
    if one is None or other is None:
        return None
    if type(left) is type(right) is Cell:
        if by_epoch := _sign(*(_epoch(str(raw(side))) for side in sides)):
            return by_epoch
        if one == other:
            # A later build of the same release, as in `9.6p2` or `1.2.3-r10`.
            return _sign(*(_build(raw(side)) for side in sides))
    # 1.12 follows 1.9 as a version, and comes before it as a number.
    cell = left if type(left) is Cell else right
    return _sign(one, other) if is_plain else scope.one_of((None, _sign(one, other)), cell)


def _epoch(text: str) -> int:
    """Packagers raise it when a program's numbers start again: `1:1.0.0` follows `2.9.0`."""
    return int(found[1]) if (found := _EPOCH.match(text)) else 0


def _build(text: str) -> str:
    rest = _RELEASE.split(text, 1)[-1]
    return _RUNS.sub(lambda digits: digits[0].zfill(20), rest)


def equal(scope: Scope, left: Any, right: Any) -> bool | None:
    sides = raw(left), raw(right)
    if sides[0] is None or sides[1] is None:
        return None
    if any(type(side) in (int, float, Span, Lapse) for side in sides):
        by_size = order(scope, left, right)
        return None if by_size is None else by_size == 0
    if bool in map(type, sides) and str in map(type, sides):
        answers = [values.yes_no(side) if isinstance(side, str) else side for side in sides]
        return None if None in answers else answers[0] == answers[1]
    return words_of(left) == words_of(right)


def within(scope: Scope, part: Any, whole: Any) -> bool | None:
    if raw(part) is None or (whole := raw(whole)) is None:
        return None
    if isinstance(whole, list | dict):
        # Such as a label in a list of objects that each have a name.
        inner = (each.values() if isinstance(each, dict) else [each] for each in whole)
        return any(equal(scope, part, value) for each in inner for value in each)
    return (words_of(part) or "") in (words_of(whole) or "")


def _numeric(function: Callable[..., float]) -> Callable[..., float | None]:
    def apply(scope: Scope, *operands: Any) -> float | None:
        if None in (numbers := [number_of(scope, operand) for operand in operands]):
            return None
        # As floats, 19.99 - 14.99 is less than 5.
        exact = (Fraction(str(n)) if type(n) is float and math.isfinite(n) else n for n in numbers)
        try:
            result = function(*exact)
            return result if type(result) is int else float(result)
        except (ArithmeticError, ValueError):
            return None

    return apply


def _textual(function: Callable[..., Any]) -> Callable[..., Any]:
    def apply(scope: Scope, *operands: Any) -> Any:
        texts = [words_of(operand) for operand in operands]
        return None if None in texts else function(*texts)

    return apply


def _length(scope: Scope, operand: Any) -> int | None:
    return len(value) if isinstance(value := raw(operand), str | list | dict) else None


def _matches(scope: Scope, operand: Any, pattern: str) -> bool | None:
    pattern = pattern.replace("\b", r"\b")  # In quotes, a word's edge reads as a backspace.
    value = raw(operand)
    return None if value is None else bool(re.search(pattern, _composed(value), re.IGNORECASE))


def _lapse(rate: int) -> Callable[[Scope, Any], Lapse | None]:
    def apply(scope: Scope, operand: Any) -> Lapse | None:
        date = date_of(scope, operand)
        return date and Lapse((scope.now - date.start) * rate, rate)

    return apply


class Function(NamedTuple):
    """`reads` is what it takes its arguments for."""

    apply: Callable[..., Any]
    arguments: int
    reads: str


ARITHMETIC = {
    "Add": _numeric(lambda a, b: a + b),
    "Sub": _numeric(lambda a, b: a - b),
    "Mult": _numeric(lambda a, b: a * b),
    "Div": _numeric(lambda a, b: a / b),
    "Mod": _numeric(lambda a, b: a % b),
    "USub": _numeric(lambda a: -a),
}
FUNCTIONS = {
    "abs": Function(_numeric(abs), 1, "number"),
    "round": Function(_numeric(round), 1, "number"),
    "min": Function(_numeric(min), 2, "number"),
    "max": Function(_numeric(max), 2, "number"),
    "number": Function(number_of, 1, "number"),
    "len": Function(_length, 1, "text"),
    "lower": Function(_textual(str), 1, "text"),
    "startswith": Function(_textual(str.startswith), 2, "text"),
    "endswith": Function(_textual(str.endswith), 2, "text"),
    "matches": Function(_matches, 2, "text"),
    "age": Function(_lapse(1), 1, "date"),
    "until": Function(_lapse(-1), 1, "date"),
}
# Each sums up the values that a field had within a span of time.
WINDOWS: dict[str, Callable[[list[float]], float]] = {
    "lowest": min,
    "highest": max,
    "average": lambda numbers: sum(numbers) / len(numbers),
}
