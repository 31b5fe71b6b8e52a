"""The fields that a job needs, column by column: how each is written, and if it can be read."""

from collections.abc import Iterator, Sequence
from typing import Any

from msgspec.structs import replace

from cron import values
from cron.formats import Parts
from cron.monitor.fields import (
    MISSING,
    as_text,
    field_of,
    folded,
    is_empty,
    require_fields,
    value_at,
)
from cron.monitor.gaps import is_in_every_row, sign_of_new_name
from cron.monitor.operators import is_placeholder
from cron.monitor.rules import Rules
from cron.records.doubt import Doubt, DoubtCode
from cron.records.item import PAGE, Column, Item
from cron.support.text import one_line

Columns = dict[str, Column]

# Fewer lines of a log than this may all be of a kind that lacks a field.
_ENOUGH_LINES, _ENOUGH_TO_DOUBT = 20, 100
_CODES: dict[str, DoubtCode] = {"number": "no_number", "date": "no_date", "switch": "no_switch"}


def read_columns(
    rules: Rules,
    items: Sequence[Item],
    known: Columns,
    language: str,
    parts: Parts,
    *,
    is_whole: bool,
) -> tuple[Columns, list[Doubt]]:
    """`is_whole`: no part of the source is missing, which might have had a field.

    Raises FilterError for a name that the source has never had, which is most likely a slip.
    """
    columns, doubts, needed = {}, [], _needed(rules)
    for name, option in needed.items():
        if name not in known and not (items and is_whole):
            continue
        cells = [field_of(item, name) for item in items]
        if name not in known and rules.is_log and len(items) < _ENOUGH_LINES:
            if all(cell is MISSING for cell in cells):
                continue
        elif name not in known:
            require_fields(items, [name], option)
        column = _learned(rules, name, cells, known.get(name), items, language)
        doubt = _doubt(rules, name, cells, column, items) if items and is_whole else None
        if rules.is_log and items:
            unread = known.get(name, column).unread + len(items) if doubt else 0
            column = Column(column.notation, column.is_yes_no, min(unread, _ENOUGH_TO_DOUBT))
            doubt = doubt if unread >= _ENOUGH_TO_DOUBT else None
        elif not (doubt or column.has_gaps or "null" in rules.reads(name)):
            all_columns = {each: known.get(each, Column()) for each in needed} | {name: column}
            sample = sign_of_new_name(rules, name, items, cells, parts, all_columns)
            if name not in known:
                column = replace(column, has_gaps=bool(sample) or MISSING in cells)
            elif sample:
                doubt = Doubt("field_renamed", name, sample)
            if not doubt:
                column = replace(column, was_in_every_row=is_in_every_row(cells))
        columns[name] = column
        doubts += [doubt] if doubt else []
    return columns, doubts


def can_read(rules: Rules, name: str, value: Any, column: Column | None) -> bool:
    """Whether this is a value of the field. Where a number is needed, `Sold out` is none."""
    ways = rules.reads(name) - {"switch"}
    return not is_empty(value) and all(_is(how, value, column or Column(), rules) for how in ways)


def _needed(rules: Rules) -> dict[str, str]:
    """Each field, with the option that names it."""
    named = {"clear_when": rules.clear_when.names if rules.clear_when else ()}
    named |= {"when": rules.when.names if rules.when else ()}
    named |= {"monitor_watch": rules.watch, "monitor_id": rules.id}
    needed = {name: option for option, names in named.items() for name in names}
    return {n: o for n, o in needed.items() if not (rules.follows and folded(n) == PAGE)}


def _learned(
    rules: Rules,
    name: str,
    cells: list[Any],
    known: Column | None,
    items: Sequence[Item],
    language: str,
) -> Column:
    ways, texts = rules.reads(name), [cell for cell in cells if type(cell) is str]
    before = known or Column(is_optional=_is_blank(ways, cells))
    notation = before.notation
    if ways & {"number", "date"}:
        currency = value_at(items[0].fields, "currency") if items else None
        notation = values.learn(
            cells,
            before=notation,
            language=language,
            locale=rules.spec.locale,
            currency=currency if isinstance(currency, str) else "",
        )
    has_answers = "switch" in ways and any(values.yes_no(text) is not None for text in set(texts))
    is_sparse = not rules.is_log and len(cells) <= 2 * sum(map(is_empty, cells)) < 2 * len(cells)
    is_yes_no, is_optional = before.is_yes_no or has_answers, before.is_optional or is_sparse
    return replace(before, notation=notation, is_yes_no=is_yes_no, is_optional=is_optional)


def _is_blank(ways: set[str], cells: list[Any]) -> bool:
    """A column of texts, with none in it. A few cells may all be empty by chance."""
    return ways == {"text"} and len(cells) > 2 and "" in cells and all(map(is_empty, cells))


def _doubt(
    rules: Rules, name: str, cells: list[Any], column: Column, items: Sequence[Item]
) -> Doubt | None:
    ways = rules.reads(name)
    # A source that still names the field says itself that it is empty. A selector may have missed.
    is_named = not rules.spec.monitor_field and any(cell is not MISSING for cell in cells)
    if column.is_optional and is_named and name not in rules.id and all(map(is_empty, cells)):
        return None
    present = [cell for cell in cells if cell is not None and cell is not MISSING]
    if not present or (_is_blank(ways, cells) and not (column.is_optional or rules.is_log)):
        # A watched field that is null everywhere is being watched for its first value.
        is_expected = "null" in ways or (not ways and None in cells and name not in rules.id)
        sample = one_line(as_text(items[0].fields), 200)
        return None if is_expected else Doubt("field_lost", name, sample)
    for how in _unreadable(rules, ways, present, column, has_gaps=len(present) < len(cells)):
        sample = next((cell for cell in present if cell != ""), "")
        return Doubt(_CODES[how], name, one_line(as_text(sample), 100))
    return None


def _unreadable(
    rules: Rules, ways: set[str], cells: list[Any], column: Column, *, has_gaps: bool
) -> Iterator[str]:
    for how in sorted(ways & _CODES.keys()):
        # Where some rows have words and others none, having them is the answer.
        is_answer = how == "switch" and (has_gaps or rules.is_log)
        if not (is_answer or any(_is(how, cell, column, rules) for cell in cells)):
            yield how


def _is(how: str, value: Any, column: Column, rules: Rules) -> bool:
    if how == "number":
        return isinstance(value, int | float) or bool(
            values.numbers(value, column.notation) or values.version(value)
        )
    if how == "date":
        return bool(values.dates(value, column.notation, rules.zone))
    if how == "switch" and isinstance(value, str) and value.strip():
        return values.answer_in(value) is not None and not is_placeholder(value)
    return True
