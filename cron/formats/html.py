"""The HTML format: parse a page, choose its elements, and give their text or items."""

import re
from typing import TYPE_CHECKING

from cron.formats import Document, FilterError, View
from cron.formats.binary import describe_binary
from cron.formats.charset import decode_body
from cron.formats.html_items import element_items, field_rule, has_container
from cron.formats.html_text import CONTAINERS, MAX_DEPTH, node_lines, node_text, too_deep
from cron.formats.lines import line_items
from cron.formats.options import Filters
from cron.formats.xml import cdata_as_text, is_xml, parse_xml
from cron.records.item import Item
from cron.support.errors import Refusal, about_field

if TYPE_CHECKING:
    from selectolax.lexbor import LexborHTMLParser

OPTIONS: tuple[str, ...] = ("css", "text", "exclude")
_CONTAINER_TAG = re.compile(rf"<(/)?(?:{'|'.join(sorted(CONTAINERS))})[\s>]", re.I)


def check(filters: Filters) -> None:
    if filters.css:
        check_selector(filters.css)
    for selector in filters.exclude:
        with about_field("monitor_exclude"):
            check_selector(selector, "--monitor-exclude")
    for _, selector, _ in map(field_rule, filters.field):
        with about_field("monitor_field"):
            check_selector(selector or "*", "--monitor-field")


def read(document: Document, filters: Filters) -> View:
    if not filters.css and (binary := describe_binary(document.raw, document.content_type)):
        return View(binary)
    texts = _element_texts(_without_excluded(document, filters), filters.css)
    text = filters.tidy("\n".join(texts))
    records = tuple(filter(None, map(filters.blank, texts))) if filters.css else ()
    # A sort, or a pattern that spans elements, leaves no lines that are one element's own.
    return View(text, records if "\n".join(records) == text else ())


def items(document: Document, filters: Filters) -> list[Item]:
    if not filters.css:
        return line_items(read(document, filters).text)
    page = _without_excluded(document, filters)
    if not (nodes := page.css(filters.css)) and not has_container(page, filters.css):
        raise _matches_nothing(filters.css)
    return element_items(page, nodes, document.url, filters, node_text)


def check_selector(selector: str, flag: str = "--monitor-css") -> None:
    from selectolax.lexbor import LexborHTMLParser, SelectolaxError

    try:
        LexborHTMLParser("<p>").css(selector)
    except (SelectolaxError, ValueError):
        raise Refusal(
            f"{flag} {selector!r} is not a CSS selector. Try one like '#status .price'."
        ) from None


def html_source(raw: bytes, content_type: str | None) -> str:
    """The markup itself, decoded as the header or else the page declares."""
    return decode_body(raw, content_type, is_html=True)


def html_to_text(raw: bytes, content_type: str | None, selector: str | None = None) -> str:
    """The whole page, or the elements that the selector matches."""
    return "\n".join(_element_texts(parse_page(raw, content_type), selector))


def _without_excluded(document: Document, filters: Filters) -> "LexborHTMLParser":
    page = parse_page(document.raw, document.content_type)
    # All are found first, so that one selector's removals do not change what the next matches.
    for node in [node for selector in filters.exclude for node in page.css(selector)]:
        if node.tag != "html":
            node.decompose(recursive=False)
    return page


def _element_texts(page: "LexborHTMLParser", selector: str | None) -> list[str]:
    nodes = page.css(selector) if selector else [page.root] if page.root else []
    if not nodes:
        raise _matches_nothing(selector)
    visited: set[int] = set()  # a match inside another match is read once
    texts = []
    for node in nodes:
        if node.mem_id not in visited:
            texts.append(node_lines(node, visited if len(nodes) > 1 else None))
    return list(filter(None, texts))


def parse_page(raw: bytes, content_type: str | None) -> "LexborHTMLParser":
    from selectolax.lexbor import LexborHTMLParser

    source = html_source(raw, content_type)
    if is_xml(source, content_type):
        if tree := parse_xml(source, MAX_DEPTH):
            return tree
        source = cdata_as_text(source)
    # The parser takes quadratic time on deeply nested containers, so measure them first.
    if source.count("<") - source.count("</") > MAX_DEPTH:
        _check_depth(source)
    return LexborHTMLParser(source)


def _check_depth(source: str) -> None:
    depth = 0
    for tag in _CONTAINER_TAG.finditer(source):
        depth = max(depth - 1, 0) if tag[1] else depth + 1
        if depth > MAX_DEPTH:
            raise too_deep()


def _matches_nothing(selector: str | None) -> FilterError:
    return FilterError(
        f"The selector {selector!r} matches nothing. The page may have changed its layout; "
        "check it, and edit --monitor-css."
    )
