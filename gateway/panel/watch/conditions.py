"""A --when expression, from a field, a comparison and a value that were picked in a form."""

import json
import keyword
import re
from collections.abc import Sequence
from typing import Annotated, Literal, NamedTuple

from msgspec import Meta, Struct

from cron.definition.declare import Text
from cron.monitor.fields import as_text
from cron.support.errors import Refusal, about_field
from cron.support.units import Duration
from cron.values import number


class Comparison(NamedTuple):
    """In `form`, {0} is the field and {1} the value, which is of the kind that it `takes`."""

    group: str
    label: str
    form: str
    takes: Literal["text", "limit", "number", "time", ""]


_TEXT, _LIMIT, _TIME, _PAST = "Text", "Numbers and dates", "Time", "Earlier values"
COMPARISONS = {
    "is": Comparison(_TEXT, "is", "{0} == {1}", "text"),
    "is_not": Comparison(_TEXT, "is not", "{0} != {1}", "text"),
    "has": Comparison(_TEXT, "contains", "{1} in {0}", "text"),
    "lacks": Comparison(_TEXT, "does not contain", "{1} not in {0}", "text"),
    "at_least": Comparison(_LIMIT, "is at least", "{0} >= {1}", "limit"),
    "over": Comparison(_LIMIT, "is more than", "{0} > {1}", "limit"),
    "at_most": Comparison(_LIMIT, "is at most", "{0} <= {1}", "limit"),
    "under": Comparison(_LIMIT, "is less than", "{0} < {1}", "limit"),
    "older": Comparison(_TIME, "is longer ago than", "age({0}) > {1}", "time"),
    "recent": Comparison(_TIME, "is within the last", "0 <= age({0}) < {1}", "time"),
    "soon": Comparison(_TIME, "is within the next", "0 < until({0}) < {1}", "time"),
    "rises": Comparison(_PAST, "goes up", "{0} > {old}", ""),
    "falls": Comparison(_PAST, "goes down", "{0} < {old}", ""),
    "gained": Comparison(_PAST, "is up since first seen by", "{0} >= {first} + {1}", "number"),
    "lost": Comparison(_PAST, "is down since first seen by", "{0} <= {first} - {1}", "number"),
    "lowest": Comparison(_PAST, "is the lowest in", "{0} < lowest({0}, {1})", "time"),
    "highest": Comparison(_PAST, "is the highest in", "{0} > highest({0}, {1})", "time"),
    "low": Comparison(_PAST, "is below its average over", "{0} < average({0}, {1})", "time"),
    "high": Comparison(_PAST, "is above its average over", "{0} > average({0}, {1})", "time"),
}
_DATE = re.compile(r"\d{4}-\d\d-\d\d")
# Signs such as $ and % may stand round it. Letters may not: "1k" would be read as 1.
_AMOUNT = re.compile(r"[^\w.,]*[\d.,][\d.,\s'’]*[^\w\s.,'’]*")


class Test(Struct, frozen=True):
    field: Text
    comparison: Text
    value: Text = ""


Tests = Annotated[tuple[Test, ...], Meta(max_length=10)]


def expression(tests: Sequence[Test], given: str | None = None, *, whole: bool = False) -> str:
    """All of the tests, and the `given` expression. Unless `whole`, one may be half filled in."""
    parts = [part for place, test in enumerate(tests) if (part := _part(test, place, whole))]
    if given:
        parts.insert(0, f"({given})" if parts else given)
    return " and ".join(parts)


def _part(test: Test, place: int, whole: bool) -> str:
    if not (comparison := COMPARISONS.get(test.comparison)):
        raise Refusal(f"Choose one of {', '.join(COMPARISONS)}.", field=f"comparison{place}")
    field, value = test.field.strip(), test.value.strip()
    if blank := "field" if not field else "value" if comparison.takes and not value else "":
        if whole:
            raise Refusal(f"Give a {blank}, or remove this condition.", field=f"{blank}{place}")
        return ""
    name = _name(field)
    earlier = {
        when: f"{when}.{name}" if name == field else f"{when}[{_quoted(field)}]"
        for when in ("old", "first")
    }
    with about_field(f"value{place}"):
        return comparison.form.format(name, _literal(value, comparison.takes), **earlier)


def _literal(value: str, takes: str) -> str:
    if takes == "time":
        if _AMOUNT.fullmatch(value):  # It would be seconds, which nobody means in a form.
            raise Refusal("Give a unit, as in 15m, 2h or 3d.")
        return _quoted(str(Duration.parse(value)))
    if takes in ("text", "") or (takes == "limit" and _DATE.match(value)):
        return _quoted(value)
    # "Down by 10%" is not down by 10.
    is_amount = _AMOUNT.fullmatch(value) and not (takes == "number" and "%" in value)
    if not is_amount or (amount := number(value)) is None:
        or_date = ", or a date such as 2027-01-31" * (takes == "limit")
        raise Refusal(f"Give a number such as 1,000{or_date}.")
    return as_text(amount)


def _name(field: str) -> str:
    words = field.split(".")
    is_plain = all(word.isascii() and word.isidentifier() for word in words)
    is_taken = words[0].lower() in ("old", "first", "true", "false", "null", "none")
    if is_plain and not (is_taken or any(map(keyword.iskeyword, words))):
        return field
    return f"field({_quoted(field)})" if "`" in field else f"`{field}`"


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
