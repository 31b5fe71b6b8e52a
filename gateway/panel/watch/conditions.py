"""A --when expression, from a field, a comparison and a value that were picked in a form."""

import json
import keyword
import re
from collections.abc import Sequence
from typing import Annotated, Literal

from msgspec import Meta, Struct

from cron.definition.declare import Text
from cron.monitor.fields import as_text
from cron.support.errors import Refusal
from cron.values import number

Comparison = Literal[
    "is", "is_not", "has", "lacks", "at_least", "over", "at_most", "under", "rises", "falls"
]
_OF_TEXT = {
    "is": "{0} == {1}",
    "is_not": "{0} != {1}",
    "has": "{1} in {0}",
    "lacks": "{1} not in {0}",
}
_OF_NUMBERS = {"at_least": ">=", "over": ">", "at_most": "<=", "under": "<"}
_OF_CHANGES = {"rises": ">", "falls": "<"}
_DATE = re.compile(r"\d{4}-\d\d-\d\d")
# Signs such as $ and % may stand round it. Letters may not: "1k" would be read as 1.
_AMOUNT = re.compile(r"[^\w.,]*[\d.,][\d.,\s'’]*[^\w\s.,'’]*")


class Test(Struct, frozen=True):
    field: Text
    comparison: Comparison
    value: Text = ""


Tests = Annotated[tuple[Test, ...], Meta(max_length=10)]


def expression(tests: Sequence[Test], given: str | None = None) -> str | None:
    """All of the tests, and the `given` expression. One that has no value yet is left out."""
    parts = [part for number, test in enumerate(tests) if (part := _part(test, f"value{number}"))]
    if given:
        parts.insert(0, f"({given})" if parts else given)
    return " and ".join(parts) or None


def _part(test: Test, field: str) -> str | None:
    name, value = _name(test.field), test.value.strip()
    if sign := _OF_CHANGES.get(test.comparison):
        before = f"old.{name}" if name == test.field else f"old[{_quoted(test.field)}]"
        return f"{name} {sign} {before}"
    if not value:
        return None
    if form := _OF_TEXT.get(test.comparison):
        return form.format(name, _quoted(value))
    if _DATE.match(value):
        return f"{name} {_OF_NUMBERS[test.comparison]} {_quoted(value)}"
    if not _AMOUNT.fullmatch(value) or (limit := number(value)) is None:
        raise Refusal("Give a number such as 1,000, or a date such as 2027-01-31.", field=field)
    return f"{name} {_OF_NUMBERS[test.comparison]} {as_text(limit)}"


def _name(field: str) -> str:
    words = field.split(".")
    is_plain = all(word.isascii() and word.isidentifier() for word in words)
    is_taken = words[0].lower() in ("old", "true", "false", "null", "none")
    if is_plain and not (is_taken or any(map(keyword.iskeyword, words))):
        return field
    return f"field({_quoted(field)})" if "`" in field else f"`{field}`"


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
