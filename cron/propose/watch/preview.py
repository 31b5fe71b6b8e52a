"""Trying a job's options on a sample of its source. Runs in a worker."""

import time
from collections import Counter
from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from cron.definition.spec import JobSpec
from cron.formats import Document
from cron.monitor.fields import as_text, field_names, flattened, is_among, shortened
from cron.monitor.keys import key_fields
from cron.monitor.operators import Scope
from cron.monitor.rules import Rules
from cron.monitor.scan import read_items
from cron.monitor.wording import describe, describe_record
from cron.propose.lists.meaning import mentions
from cron.propose.watch.views import Column, Preview, Row
from cron.records.item import FieldChange, Item, ItemChange
from cron.support.text import clip, one_line
from cron.values import number

MAX_ROWS, MAX_COLUMNS = 50, 60
_VALUES, _JUDGED, _LONGEST_MESSAGE = 8, 1000, 1500


def preview(spec: JobSpec, look: list[Document]) -> Preview:
    """Rows that match come first. Raises FilterError or Refusal."""
    if spec.monitor_tail:  # The lines that it has so far stand for those to come.
        spec = replace(spec, monitor_tail=False, monitor_items=True)
    rules, (items, keys) = Rules(spec), read_items(spec, look)
    pairs = [
        (item, not rules.when or bool(rules.when.test(Scope(item, time.time())))) for item in items
    ]
    pairs.sort(key=lambda pair: not pair[1])
    rows = [replace(row_of(item), matches=matches) for item, matches in pairs[:MAX_ROWS]]
    message = _as_news(spec, rules, pairs[0][0]) if pairs else ""
    matching = sum(matches for _, matches in pairs)
    columns, read = (
        columns_of(items),
        [*spec.monitor_watch, *(rules.when.names if rules.when else ())],
    )
    named = [
        column.name
        for column in columns
        if is_among(column.name, read) or mentions(spec.prompt, column.name)
    ]
    is_list = spec.has_items or bool(rules.record)
    return Preview(len(items), matching, key_fields(keys), named, columns, rows, message, is_list)


def row_of(item: Item) -> Row:
    fields = {name: shortened(value) for name, value in list(flattened(item.fields))[:MAX_COLUMNS]}
    return Row(item.key, item.title, item.link, fields)


def columns_of(items: Sequence[Item]) -> list[Column]:
    rows = [dict(flattened(item.fields)) for item in items[:_JUDGED]]
    names = field_names(items)[:MAX_COLUMNS]
    return [_column(name, [row.get(name) for row in rows]) for name in names]


def _column(name: str, values: list[Any]) -> Column:
    present = [value for value in values if value not in (None, "")]
    if any(isinstance(value, list | dict) for value in present):
        return Column(name, "other", [one_line(as_text(present[0]), 100)])
    usual = [shortened(value, 100) for value, _ in Counter(present).most_common(_VALUES)]
    if present and all(isinstance(value, bool) for value in present):
        return Column(name, "bool", usual)
    is_number = present and sum(map(_is_amount, present)) >= 0.8 * len(present)
    return Column(name, "number" if is_number else "text", usual)


def _is_amount(value: Any) -> bool:
    """A number, perhaps with a unit. A date or a sentence only has numbers in it."""
    if not isinstance(value, str):
        return True
    others = [char for char in value.strip("-+ ") if not (char.isdigit() or char in ",. ")]
    return len(others) <= 4 and not {*"-/:"} & {*others} and number(value) is not None


def _as_news(spec: JobSpec, rules: Rules, item: Item) -> str:
    if rules.record:
        return clip(describe_record(rules, item), _LONGEST_MESSAGE)
    if not spec.tracks_items:
        return ""
    fields = tuple(
        FieldChange(name, None, shortened(value), rules.hides_field(name))
        for name, value in flattened(item.fields)
        if value not in (None, "", [], {})
    )
    change = ItemChange("added", 0, item.key, item.title, item.link, item.list, item.origin, fields)
    return clip(describe(rules, change), _LONGEST_MESSAGE)
