"""The HTML format: parse a page, choose its elements, and give their text or items."""

import re
from collections.abc import Iterator
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Annotated

from msgspec.structs import replace

from cron.definition.declare import Declared, Problem, Text, Texts, fault, named, option
from cron.formats import LABELLED, Clues, Document, FilterError, Format, Table, View
from cron.formats.binary import describe_binary
from cron.formats.charset import decode_body
from cron.formats.html_display import HIDDEN, display
from cron.formats.html_items import container_of, element_items, field_rule
from cron.formats.html_left_out import left_out
from cron.formats.html_text import CONTAINERS, MAX_DEPTH, node_lines, node_text, texts_of, too_deep
from cron.formats.lines import line_items
from cron.formats.renames import split_rules
from cron.formats.xml import cdata_as_text, is_xml, parse_xml
from cron.support.errors import Refusal, about_field
from cron.support.processes.worker import under_check

if TYPE_CHECKING:
    from selectolax.lexbor import LexborHTMLParser, LexborNode

_START = 4000  # characters
_LONG = 1_000_000  # A tree can take 60 times as much as its source.
_PAGE_TAG = re.compile(r"<(?:!doctype html|html|head|body|div|table|p|ul|h1)[\s>]", re.I)
# Most tags are ruled out by their first letter.
_INITIALS, _NAMES = "".join(name[0] for name in CONTAINERS), "|".join(sorted(CONTAINERS))
_CONTAINER_TAG = re.compile(rf"<(/?)(?=[{_INITIALS}])(?:{_NAMES})[\s>]", re.I | re.A)
_LANGUAGE = re.compile(rb"""<html\s[^>]{0,2000}?\blang\s*=\s*["']?([a-z][\w-]{1,34})""", re.I)
_ALL_HIDDEN = (
    "All that --monitor-css selects is hidden now, and is read once it is shown. "
    "To read it while it is hidden, name `[hidden]` or `[style]` in the selector."
)


class Html(Format):
    class Options(Declared, frozen=True, kw_only=True):
        monitor_css: Annotated[
            Text | None, option("filter", "keep the text of these HTML elements", "SELECTOR")
        ] = None
        monitor_text: Annotated[bool, option("filter", "turn HTML into readable text")] = False
        monitor_exclude: Annotated[
            Texts, named, option("filter", "leave these HTML elements out", "SELECTOR")
        ] = ()
        monitor_field: Annotated[
            Texts,
            option(
                "items",
                "a field of an HTML item; add @href for an attribute, or write column:HEADING "
                "to rename a table's column",
                "NAME=SELECTOR",
            ),
        ] = ()

    options: Options
    KIND, WHOLE = "html", {"monitor_text": True}
    FOR_LESS = "Select less with {--monitor-css}, or watch a smaller page, or this one unfiltered"

    @classmethod
    def fit(cls, clues: Clues) -> float:
        start = clues.text[:_START]
        is_labelled = "html" in clues.label and "<" in start
        return LABELLED * bool(is_labelled or (start.startswith("<") and _PAGE_TAG.search(start)))

    def problems(self) -> Iterator[Problem]:
        if not (fields := self.options.monitor_field) or self.options.monitor_css:
            return
        if not any(getattr(self.spec, name) for name in ("monitor_csv", "monitor_sheet")):
            yield fault(
                "monitor_field", "{--monitor-field} needs {--monitor-css}, which selects the items."
            )
        elif split_rules(fields)[1]:
            yield fault(
                "monitor_field", "For a table's rows, write {--monitor-field} NAME=column:HEADING."
            )

    def check(self) -> None:
        if self.options.monitor_css:
            check_selector(self.options.monitor_css)
        for selector in self.options.monitor_exclude:
            with about_field("monitor_exclude"):
                check_selector(selector, "monitor_exclude")
        for _, selector, _ in map(field_rule, split_rules(self.options.monitor_field)[1]):
            with about_field("monitor_field"):
                check_selector(selector or "*", "monitor_field")

    def text(self, document: Document) -> View:
        css, filters = self.options.monitor_css, self.filters
        if not css and (binary := describe_binary(document.raw, document.content_type)):
            return View(binary)
        texts = _element_texts(without_excluded(document, self.options.monitor_exclude), css)
        text = filters.tidy("\n".join(texts))
        records = tuple(filter(None, map(filters.blank, texts))) if css else ()
        # A sort, or a pattern that spans elements, leaves no lines that are one element's own.
        return View(text, records if "\n".join(records) == text else ())

    def whole(self, document: Document) -> Table:
        items = super().whole(document).items
        hints = (_ALL_HIDDEN,) if items[0].fields["text"] == HIDDEN else ()
        return Table(items, language_of(document), hints=hints)

    def table(self, document: Document) -> Table:
        if not (css := self.options.monitor_css):
            return Table(line_items(self.text(document).text), language_of(document))
        page = without_excluded(document, self.options.monitor_exclude)
        if not (nodes := page.css(css)) and container_of(page, css) is None:
            raise _matches_nothing(css)
        fields = self.options.monitor_field
        hidden = display(page, " ".join((css, *fields)))
        others = tuple(map(self.filters.blank, left_out(page, nodes, css)))
        shown = [node for node in nodes if node.mem_id not in hidden] if hidden else nodes
        table = element_items(page, shown, document.url, fields, self.filters, node_text)
        others += tuple(map(self.filters.blank, table.left_out))
        hints = (_ALL_HIDDEN,) if nodes and not shown else ()
        return replace(table, language=language_of(document), left_out=others, hints=hints)


class Xml(Format):
    """It has no options of its own, since those of HTML read it."""

    KIND, WHOLE = "xml", Html.WHOLE

    @classmethod
    def fit(cls, clues: Clues) -> float:
        start = clues.text[:_START]
        has_sign = start.startswith("<?xml") or "xml" in clues.label or "xmlns" in start
        return (LABELLED - 0.5) * (start.startswith("<") and has_sign)


@lru_cache(1024)
def check_selector(selector: str, option: str = "monitor_css") -> None:
    from selectolax.lexbor import LexborHTMLParser, SelectolaxError

    try:
        LexborHTMLParser("<p>").css(selector)
    except (SelectolaxError, ValueError):
        subject = named(option) if option.startswith("monitor_") else option
        raise Refusal(
            subject + f" {selector!r} is not a CSS selector. Try one like '#status .price'."
        ) from None


def html_source(raw: bytes, content_type: str | None) -> str:
    """The markup itself, decoded as the header or else the page declares."""
    return decode_body(raw, content_type, is_html=True)


def language_of(document: Document) -> str:
    found = _LANGUAGE.search(document.raw, 0, 50_000)
    return found[1].decode() if found else ""


def html_to_text(raw: bytes, content_type: str | None, selector: str | None = None) -> str:
    """The whole page, or the elements that the selector matches."""
    return "\n".join(_element_texts(parse_page(raw, content_type), selector))


def without_excluded(document: Document, excluded: tuple[str, ...]) -> "LexborHTMLParser":
    page = parse_page(document.raw, document.content_type)
    # All are found first, so that one selector's removals do not change what the next matches.
    for node in [node for selector in excluded for node in page.css(selector)]:
        if node.tag != "html":
            node.decompose(recursive=False)
    return page


def _element_texts(page: "LexborHTMLParser", selector: str | None) -> list[str]:
    nodes = page.css(selector) if selector else [page.root] if page.root else []
    if not nodes:
        raise _matches_nothing(selector)
    hidden = display(page, selector or "")
    return texts_of(nodes, node_lines) or [HIDDEN] * any(node.mem_id in hidden for node in nodes)


def parse_page(raw: bytes, content_type: str | None) -> "LexborHTMLParser":
    source = html_source(raw, content_type)
    parse = partial(_parsed, source, content_type)
    return under_check(parse) if len(source) > _LONG else parse()


def _parsed(source: str, content_type: str | None) -> "LexborHTMLParser":
    from selectolax.lexbor import LexborHTMLParser

    if is_xml(source, content_type):
        if tree := parse_xml(source, MAX_DEPTH):
            return tree
        source = cdata_as_text(source)
    # The parser takes quadratic time on deeply nested containers, so measure a large page first.
    if (tags := source.count("<")) > 3 * MAX_DEPTH and tags - source.count("</") > MAX_DEPTH:
        _check_depth(source)
    # As in a browser, a tag that a `<noscript>` leaves open cannot swallow the rest of the page.
    page = LexborHTMLParser(source, scripting=True)
    for text in filter(None, (node.first_child for node in page.css("noscript"))):
        _parse_in_place(page, text)  # A selector may still reach into it.
    return page


def _parse_in_place(page: "LexborHTMLParser", text: "LexborNode") -> None:
    if text.is_text_node and (parent := text.parent):
        (box := page.create_node("div")).inner_html = text.text()
        text.replace_with(box)
        parent.css("div")[0].unwrap(delete_empty=True)


def _check_depth(source: str) -> None:
    depth = 0
    for is_closing in _CONTAINER_TAG.findall(source):
        depth = depth - (depth > 0) if is_closing else depth + 1
        if depth > MAX_DEPTH:
            raise too_deep()


def _matches_nothing(selector: str | None) -> FilterError:
    return FilterError.of(
        "The selector {!r} matches nothing. The page may have changed its layout; check it, and "
        "edit {--monitor-css}.",
        selector,
    )
