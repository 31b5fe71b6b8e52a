"""What a condition's operators and functions mean, for values as sources really give them."""

import ast
import operator
import re
from collections.abc import Callable
from typing import Any

from cron.gates.items.dates import iso_dates, unix_time
from cron.gates.items.fields import as_number, as_text

Binary = Callable[[Any, Any], Any]
_VERSION = re.compile(r"[vV]?\d{1,12}(?:\.\d{1,12}){0,3}(?!\d)")
_PLAIN_VERSION = re.compile(r"[vV].*|(?!\d+(?:\.\d{3})+$)\d+(?:\.\d+){2,}")
_OFF = {"false", "no", "n", "off", "0"}


class _Unknown:
    """What a test of a null gives. It is false, and so is its negation."""

    def __bool__(self) -> bool:
        return False


UNKNOWN = _Unknown()
# The constant `null`, as opposed to a field that is null.
NULL = _Unknown()


def _is_null(value: Any) -> bool:
    return value is None or isinstance(value, _Unknown)


def _words(value: Any) -> str:
    return " ".join(as_text(value).split()).casefold()


def _equal(left: Any, right: Any) -> Any:
    if left is NULL or right is NULL:
        return _is_null(left) and _is_null(right)
    if _is_null(left) or _is_null(right):
        return UNKNOWN
    if type(left) in (int, float) or type(right) in (int, float):
        numbers = as_number(left), as_number(right)
        return UNKNOWN if None in numbers else numbers[0] == numbers[1]
    return _words(left) == _words(right)


def _within(part: Any, whole: Any) -> Any:
    if _is_null(part) or _is_null(whole):
        return UNKNOWN
    if isinstance(whole, list | dict):
        # Such as a label in a list of objects that each have a name.
        inner = (each.values() if isinstance(each, dict) else [each] for each in whole)
        return any(_equal(part, value) for values in inner for value in values)
    return _words(part) in _words(whole)


def as_switch(value: Any) -> Any:
    """A table's cells are text, so there a switch that is off is a word."""
    return False if isinstance(value, str) and _words(value) in _OFF else value


def _not(value: Any) -> Any:
    return value if value is UNKNOWN else not value


def _ordered(compare: Binary) -> Binary:
    def test(left: Any, right: Any) -> Any:
        firsts, seconds = iso_dates(left), iso_dates(right)
        if firsts or seconds:
            firsts, seconds = firsts or unix_time(left), seconds or unix_time(right)
            if firsts and seconds:  # Either reading will do, so that no match is lost.
                return any(compare(first, second) for first in firsts for second in seconds)
            if isinstance(left, str) and isinstance(right, str):
                return UNKNOWN
        if versions := _versions(left, right):
            return compare(*versions)
        left, right = as_number(left), as_number(right)
        return UNKNOWN if left is None or right is None else compare(left, right)

    return test


def _versions(*sides: Any) -> list[list[int]]:
    """The parts of each, if both can be versions and one plainly is. `1.299.000` is a number."""
    found = [_VERSION.match(side) for side in sides if isinstance(side, str)]
    texts = [match[0] for match in found if match]
    if len(texts) < len(sides) or not any(map(_PLAIN_VERSION.fullmatch, texts)):
        return []
    return [[*map(int, text.lstrip("vV").split(".")), 0, 0, 0][:4] for text in texts]


def _numeric(function: Callable[..., Any]) -> Callable[..., Any]:
    def apply(*values: Any) -> Any:
        numbers = [as_number(value) for value in values]
        try:
            return UNKNOWN if None in numbers else function(*numbers)
        except (ArithmeticError, ValueError):
            return UNKNOWN

    return apply


def _textual(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *values: UNKNOWN if any(map(_is_null, values)) else function(*map(_words, values))


def _length(value: Any) -> Any:
    return len(value) if isinstance(value, str | list | dict) else UNKNOWN


def _matches(value: Any, pattern: str) -> Any:
    pattern = pattern.replace("\b", r"\b")  # In quotes, a word's edge reads as a backspace.
    return UNKNOWN if _is_null(value) else bool(re.search(pattern, as_text(value), re.IGNORECASE))


OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Eq: _equal,
    ast.Is: _equal,
    ast.NotEq: lambda left, right: _not(_equal(left, right)),
    ast.IsNot: lambda left, right: _not(_equal(left, right)),
    ast.In: _within,
    ast.NotIn: lambda part, whole: _not(_within(part, whole)),
    ast.Not: _not,
    ast.Lt: _ordered(operator.lt),
    ast.LtE: _ordered(operator.le),
    ast.Gt: _ordered(operator.gt),
    ast.GtE: _ordered(operator.ge),
    ast.Add: _numeric(operator.add),
    ast.Sub: _numeric(operator.sub),
    ast.Mult: _numeric(operator.mul),
    ast.Div: _numeric(operator.truediv),
    ast.Mod: _numeric(operator.mod),
    ast.USub: _numeric(operator.neg),
}
# Each function, and how many arguments it takes.
FUNCTIONS: dict[str, tuple[Callable[..., Any], int]] = {
    "abs": (_numeric(abs), 1),
    "round": (_numeric(round), 1),
    "min": (_numeric(min), 2),
    "max": (_numeric(max), 2),
    "number": (_numeric(lambda number: number), 1),
    "len": (_length, 1),
    "lower": (_textual(str), 1),
    "startswith": (_textual(str.startswith), 2),
    "endswith": (_textual(str.endswith), 2),
    "matches": (_matches, 2),
}
