"""What a click in a page can mean: the list that the part is in, and the part alone."""

import re
from contextlib import suppress
from itertools import islice

from msgspec.structs import replace
from selectolax.lexbor import LexborHTMLParser, LexborNode

from cron.definition.spec import JobSpec
from cron.formats import Document, FilterError
from cron.formats.detect import title_and_feeds
from cron.formats.html import language_of, parse_page
from cron.formats.html_display import display
from cron.formats.html_text import node_text
from cron.formats.options import Filters
from cron.formats.price import Price
from cron.propose.options import Options
from cron.propose.page.lists import list_around
from cron.propose.preview import columns_of
from cron.propose.selectors import ancestors, classes, selector_of
from cron.records.item import Item
from cron.support.errors import Refusal
from cron.support.text import one_line
from cron.values import currency_in
from gateway.panel.watch.inert import elements
from gateway.service.operation import Json

_ROWS_JUDGED, _LONGEST_AMOUNT = 50, 25
_AMOUNT = re.compile(r"\d[\d.,\s]*")


def pointed(document: Document, number: int) -> tuple[Options | None, Json, bool]:
    """The list's options, if any; the part as a list of one; and whether each row has such a part.

    Raises Refusal.
    """
    page = parse_page(document.raw, document.content_type)
    if not (found := elements(page)[number:][:1]):
        raise Refusal("The page has no such part.", field="element")
    display(page)
    if not node_text(node := found[0]):
        raise Refusal("That part is hidden, or has no text to watch. Pick another.")
    node = _whole_amount(node)
    alone, around = _alone(page, node, document), list_around(page, node, document.url, Filters(()))
    if not around or around.count < 2:
        return None, alone, False
    rows, kind = page.css(around.options["monitor_css"])[:_ROWS_JUDGED], _kind(node)
    having = sum(kind in map(_kind, row.css("*")) for row in rows)
    # Amounts that nothing tells apart are one product's prices, and no list of products.
    is_nameless = all(len(item.fields.keys() - {"text"}) < 2 for item in around.rows)
    is_listed = having > len(rows) / 2 and not (is_nameless and _is_price(node_text(node)))
    return around.options, alone, is_listed


def _is_price(text: str) -> bool:
    return (
        len(text) <= _LONGEST_AMOUNT and len(_AMOUNT.findall(text)) == 1 and bool(currency_in(text))
    )


def _kind(node: LexborNode) -> object:
    return node.tag, classes(node)[:1]


def _whole_amount(node: LexborNode) -> LexborNode:
    """Shops set a price's currency, units and cents in elements of their own."""
    return next((n for n in (node, *islice(ancestors(node), 3)) if _is_price(node_text(n))), node)


def _alone(page: LexborHTMLParser, node: LexborNode, document: Document) -> Json:
    """As one text, so that it changes. As an item it would be removed, and another added."""
    named = ((each, selector_of(page, each)) for each in (node, *ancestors(node)))
    part, selector = next(((each, name) for each, name in named if name), (node, "body"))
    # By a class alone, the price of a product that the page recommends tomorrow would count too.
    if selector[1:] in classes(part) and part.parent and (box := classes(part.parent)):
        selector = f".{box[0]} > {selector}"
    text = node_text(part)
    [column] = columns_of([Item({"text": text})], language_of(document), None)
    return {
        "name": "Only the part that you pointed at" if part is node else "The part around it",
        "title": one_line(_subject(document), 60),
        "count": 1,
        "has_items": False,
        "reading": {"monitor_css": selector},
        "rules": {},
        "fields": [replace(column, kind="number") if currency_in(text[:100]) else column],
        "items": [{"title": one_line(text, 200), "fields": {}}],
    }


def _subject(document: Document) -> str:
    """It becomes the job's name, so that a report of a bare price says whose it is."""
    with suppress(FilterError):
        if name := Price(JobSpec()).table(document).items[0].fields["name"]:
            return str(name)
    return title_and_feeds(document)[0]
