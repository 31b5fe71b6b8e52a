"""Labelled figures, such as `Total doses` above `12,564,087`. Each is found by its label."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser, LexborNode

from cron.formats.html_text import node_text
from cron.propose.candidate import Candidate
from cron.propose.page.content import Content
from cron.propose.page.lists import has_header
from cron.propose.selectors import children, labelled
from cron.propose.words import stems
from cron.records.item import Item

_FIGURE = re.compile(r"\W{0,3}(?:[A-Z]{3} ?)?\d[\d.,\s'’]*\W?\s?[^\W\d]{0,9}\W?")
_LABEL = re.compile(r"[^\W\d].{1,79}")
# Two elements and no more in their box, or a term and its value.
_PAIRS = ":is(div, p, span, td, th, b, strong, h2, h3, h4, h5):first-child:nth-last-child(2), dt"
_NO_CODE = ":not(script, style)"
_READ, _LABELS, _TRIED, _OFFERED = 1500, 300, 12, 6


class _Figure(NamedTuple):
    label: str
    value: str
    box: int
    label_at: str
    value_at: str


def figures(
    page: LexborHTMLParser, content: Content, wish: str, language: str
) -> Iterator[Candidate]:
    """Each by itself, those that the wish names first, and then all of those together."""
    said = set(stems(wish))
    pairs = [*_pairs(page)]
    labels = Counter(figure.label_at for figure, _ in pairs)
    pairs = [pair for pair in pairs if labels[pair[0].label_at] == 1]
    pairs = [pair for pair in pairs[:_LABELS] if not content.is_furniture(pair[1])]
    # A table with a header is offered whole, so a row of it is a figure only if it is asked for.
    pairs = [
        (figure, value)
        for figure, value in pairs
        if said.intersection(stems(figure.label)) or not has_header(value.parent or value)
    ]
    pairs.sort(key=lambda pair: -len(said.intersection(stems(pair[0].label))))
    alone = (
        figure
        for figure, value in pairs[:_TRIED]
        if [node.mem_id for node in page.css(figure.value_at)] == [value.mem_id]
        and len(page.css(f":has(> {_pair(figure)})")) == 1
    )
    found = list(islice(alone, _OFFERED))
    yield from (_candidate(figure.label, [figure], language) for figure in found)
    if len({figure.box for figure in found}) == len(found) > 1:
        yield _candidate("These labelled figures", found, language)


def _pairs(page: LexborHTMLParser) -> Iterator[tuple[_Figure, LexborNode]]:
    for first in page.css(_PAIRS)[:_READ]:
        second = first.next
        while second is not None and not second.is_element_node:
            second = second.next
        if second is None or first.parent is None or len(children(first)) > 2:
            continue
        for label, value, form in ((first, second, "{} + *"), (second, first, ":has(+ {})")):
            if not _FIGURE.fullmatch(figure := value.text(separator=" ", strip=True).strip()):
                continue
            if _LABEL.fullmatch(words := node_text(label)) and (at := labelled(label, _NO_CODE)):
                yield _Figure(words, figure, first.parent.mem_id, at, form.format(at)), value


def _candidate(name: str, found: list[_Figure], language: str) -> Candidate:
    # No tag is named, so a figure that moves from a box to a table's row is still found.
    options = {
        "monitor_css": ", ".join(f":has(> {_pair(each)})" for each in found),
        "monitor_items": True,
        "monitor_field": [
            f"label={', '.join(each.label_at for each in found)}",
            f"value={', '.join(each.value_at for each in found)}",
        ],
        "monitor_id": ["label"],
        "monitor_watch": ["value"],
    }
    items = [Item({"label": each.label, "value": each.value}) for each in found]
    return Candidate(name, "figure", options, items, len(items), language=language)


def _pair(figure: _Figure) -> str:
    return figure.value_at if figure.value_at.endswith("*") else f"* + {figure.label_at}"
