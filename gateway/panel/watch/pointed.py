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
from cron.propose.candidate import Candidate
from cron.propose.options import Options
from cron.propose.page.lists import list_around
from cron.propose.preview import columns_of
from cron.propose.selectors import ancestors, classes, selector_of
from cron.records.item import Item
from cron.support.errors import Refusal
from cron.support.text import one_line
from cron.values import currency_in, numbers
from gateway.panel.watch.inert import elements
from gateway.service.operation import Json

_ROWS_JUDGED, _LONGEST_AMOUNT = 50, 25
_AMOUNT = re.compile(r"\d[\d.,\s]*")


def pointed(document: Document, number: int) -> tuple[Options | None, Json, bool]:
    """A wider reading's options, if any; the part as a list of one; and if the wider is likelier.

    Raises Refusal.
    """
    page = parse_page(document.raw, document.content_type)
    if not (found := elements(page)[number:][:1]):
        raise Refusal("The page has no such part.", field="element")
    display(page)
    if not node_text(node := found[0]):
        raise Refusal("That part is hidden, or has no text to watch. Pick another.")
    text, offer = node_text(node := _whole_amount(node)), _main_offer(document)
    named = ((each, selector_of(page, each)) for each in (node, *ancestors(node)))
    part, selector = next(((each, name) for each, name in named if name), (node, "body"))
    is_alone = selector != "body" and node_text(part) == text
    alone = _alone(part, selector, document, offer) | {
        "name": "Only the part that you pointed at" if is_alone else "The part around it"
    }
    around = list_around(page, node, document.url, Filters(()))
    options = around.options if around and around.count > 1 else None
    if around and options and _is_in_each_row(page, node, around):
        return options, alone, True
    # No lasting name tells this price from what is around it, but the product's reader finds it.
    if not is_alone and len(text) <= _LONGEST_AMOUNT and offer.get("price") in numbers(text):
        return dict(Price.WHOLE), alone, True
    return options, alone, False


def _is_in_each_row(page: LexborHTMLParser, node: LexborNode, around: Candidate) -> bool:
    rows, kind = page.css(around.options["monitor_css"])[:_ROWS_JUDGED], _kind(node)
    having = sum(kind in map(_kind, row.css("*")) for row in rows)
    # Amounts that nothing tells apart are one product's prices, and no list of products.
    is_nameless = all(len(item.fields.keys() - {"text"}) < 2 for item in around.rows)
    return having > len(rows) / 2 and not (is_nameless and _is_price(node_text(node)))


def _is_price(text: str) -> bool:
    return (
        len(text) <= _LONGEST_AMOUNT and len(_AMOUNT.findall(text)) == 1 and bool(currency_in(text))
    )


def _kind(node: LexborNode) -> object:
    return node.tag, classes(node)[:1]


def _whole_amount(node: LexborNode) -> LexborNode:
    """Shops set a price's currency, units and cents in elements of their own."""
    return next((n for n in (node, *islice(ancestors(node), 3)) if _is_price(node_text(n))), node)


def _alone(part: LexborNode, selector: str, document: Document, offer: Json) -> Json:
    """As one text, so that it changes. As an item it would be removed, and another added."""
    # By a class alone, the price of a product that the page recommends tomorrow would count too.
    if selector[1:] in classes(part) and part.parent and (box := classes(part.parent)):
        selector = f".{box[0]} > {selector}"
    text = node_text(part)
    [column] = columns_of([Item({"text": text})], language_of(document), None)
    return {
        # It becomes the job's name, so that a report of a bare price says whose it is.
        "title": one_line(str(offer.get("name") or title_and_feeds(document)[0]), 60),
        "count": 1,
        "has_items": False,
        "reading": {"monitor_css": selector},
        "rules": {},
        "fields": [replace(column, kind="number") if currency_in(text[:100]) else column],
        "items": [{"title": one_line(text, 200), "fields": {}}],
    }


def _main_offer(document: Document) -> Json:
    with suppress(FilterError):
        return Price(JobSpec()).table(document).items[0].fields
    return {}
