"""Showing a list's columns and rows, and trying a job's options on a sample of its source."""

import re
import time
from collections import Counter
from collections.abc import Sequence
from datetime import UTC
from typing import Any

from msgspec.structs import replace

from cron import values
from cron.definition.spec import JobSpec
from cron.formats import Document
from cron.formats.html import language_of
from cron.monitor.fields import as_text, field_names, flattened, is_among, is_empty, shortened
from cron.monitor.keys import key_fields
from cron.monitor.operators import Scope
from cron.monitor.rules import Rules
from cron.monitor.scan import scan
from cron.monitor.telling import arrival
from cron.propose.views import Column, Preview, Row
from cron.propose.words import mentions, stems
from cron.records.doubt import Doubt
from cron.records.finding import Finding
from cron.records.item import Item, ItemMemory
from cron.render.doubts import in_words
from cron.render.message import free_message
from cron.support.text import one_line

MAX_ROWS, MAX_COLUMNS = 50, 60
_ANY = "(an item's name)"
_FIRST_ROWS, _NAMED_ROWS, _VALUES, _JUDGED, _READ = 10, 5, 24, 1000, 40
# A number with a unit or a few words, and no second number as a date or a range has.
_AMOUNT = re.compile(r"(?:\W{0,3}|[A-Z]{3} ?|[^\W\d]{1,6} )\d[\d.,'’\s]*(?:[eE][+-]?\d+|\D{0,14})")


def preview(spec: JobSpec, look: list[Document]) -> Preview:
    """Rows that match come first. Raises FilterError or Refusal."""
    if spec.monitor_tail:  # The lines that it has so far stand for those to come.
        spec = replace(spec, monitor_tail=False, monitor_items=True)
    rules, now = Rules(spec), time.time()
    found = scan(rules, look, ItemMemory(), (), most=None if rules.when else _JUDGED)
    items, doubts, pairs = [item for _, item in found.fresh], {d.about: d for d in found.doubts}, []
    for item in items:
        scope = Scope(
            item, now, columns=found.columns, pages=(None, None) if rules.follows else None
        )
        holds, unclear = rules.when.answer(scope) if rules.when else (True, None)
        pairs.append((item, scope.lacked_page if holds is None else holds))
        if unclear:
            sample = one_line(as_text(unclear.value), 100)
            doubts.setdefault(unclear.name, Doubt("ambiguous", unclear.name, sample))
    pairs.sort(key=lambda pair: not pair[1])
    columns = columns_of(items, language_of(look[0]) if look else "", spec.locale)
    read = [*spec.monitor_watch, *rules.tested]
    return Preview(
        found.count,
        sum(matches for _, matches in pairs) if rules.when else found.count,
        key_fields(found.keys),
        [c.name for c in columns if is_among(c.name, read) or mentions(spec.prompt, c.name)],
        columns,
        [replace(_row(item), matches=matches) for item, matches in pairs[:MAX_ROWS]],
        _as_news(spec, rules, *pairs[0]) if pairs else "",
        spec.has_items or bool(rules.record),
        [in_words(doubt, spec) for doubt in doubts.values()],
    )


def rows_for(items: Sequence[Item], wish: str) -> list[Row]:
    """The first, and then those that have the wish's rarest words and numbers."""
    said = {word for word in (*stems(wish), *re.findall(r"\d\d+", wish)) if len(word) > 2}
    later = items[_FIRST_ROWS : 10 * _JUDGED] if said else []
    texts = [item.words[:2000].lower() for item in later]
    scores = [0.0] * len(later)
    for word in sorted(said)[:20]:
        exact = re.compile(rf"(?<![\d.]){word}(?!\d)" if word.isdecimal() else re.escape(word))
        having = [n for n, text in enumerate(texts) if word in text and exact.search(text)]
        for place in having:
            scores[place] += 1 / len(having)
    named = sorted(filter(scores.__getitem__, range(len(later))), key=lambda n: -scores[n])
    return [_row(item) for item in (*items[:_FIRST_ROWS], *(later[n] for n in named[:_NAMED_ROWS]))]


def _row(item: Item) -> Row:
    fields = {name: shortened(value) for name, value in list(flattened(item.fields))[:MAX_COLUMNS]}
    return Row(item.key, item.title, item.link, fields)


def columns_of(items: Sequence[Item], language: str, locale: str | None) -> list[Column]:
    rows = [dict(flattened(item.fields)) for item in items[:_JUDGED]]
    names = field_names(items)[:MAX_COLUMNS]
    return [_column(name, [row.get(name) for row in rows], language, locale) for name in names]


def _column(name: str, cells: list[Any], language: str, locale: str | None) -> Column:
    present = [cell for cell in cells if not is_empty(cell)]
    if any(isinstance(cell, list | dict) for cell in present):
        return Column(name, "other", [one_line(as_text(present[0]), 400)], filled=len(present))
    counts = Counter(present)
    usual = [cell for cell, _ in counts.most_common(_READ)]
    shown = [shortened(cell, 100) for cell in usual[:_VALUES]]
    column = Column(name, "text", shown, len(counts), len(present))
    if present and all(isinstance(cell, bool) for cell in usual):
        return replace(column, kind="bool")
    amounts = [cell for cell in counts if type(cell) is not str or _AMOUNT.fullmatch(cell)]
    # A cell with no figure, such as "n/a", says little against it.
    figured = (n for cell, n in counts.items() if re.search(r"\d", str(cell)[:200]))
    count = sum(counts[cell] for cell in amounts)
    is_number = count >= 0.3 * len(present) > 0 and count >= 0.7 * sum(figured)
    texts = [cell for cell in usual if type(cell) is str and len(cell) < 40]
    if not (is_number or any(re.search(r"\d{4}|\d[./]\d\d?[./]\d", text) for text in texts)):
        return column
    notation = values.learn(list(counts)[:200], language=language, locale=locale)
    read = replace(column, read_as=values.describe(notation))
    is_dotted = any(re.search(r"\d\.\d+\.\d{1,2}\b|\d\.\d\d?\.\d", text) for text in texts)
    if is_number and not is_dotted:
        numbers = [n for cell in amounts for n in values.numbers(cell, notation)[:1]]
        return replace(read, kind="number", span=(min(numbers), max(numbers)) if numbers else None)
    bare = [text for text in texts[:8] if len(re.findall(r"[^\W\d]{4,}", text)) < 2 or "," in text]
    dated = sum(bool(values.dates(text, notation, UTC)) for text in bare)
    return replace(read, kind="date") if dated >= 0.7 * len(usual[:8]) else column


def _as_news(spec: JobSpec, rules: Rules, item: Item, matches: bool) -> str:
    """Any words of a --message that are not for each item are put around it later."""
    if not spec.tells_of_items:
        return ""
    now, own = time.time(), spec if rules.in_message else replace(spec, message=None)
    change = arrival(rules, item)
    if not matches:  # Its own values would claim a match that there is not.
        about = tuple(replace(field, new="…") for field in change.about)
        change = replace(change, key=_ANY, title=_ANY, link="", about=about)
    finding = Finding.of("items", "", now, changes=(change,))
    return free_message(own, (finding,), now, rules.zone)
