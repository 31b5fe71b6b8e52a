"""The survey of a page: its lists, its labelled figures, its main content and its product."""

from collections.abc import Iterator

from selectolax.lexbor import LexborHTMLParser, LexborNode

from cron.definition.spec import JobSpec
from cron.formats import Document
from cron.formats.html import language_of, without_excluded
from cron.formats.html_display import display
from cron.formats.html_text import node_lines
from cron.formats.lines import line_items
from cron.formats.options import Filters
from cron.formats.price import Price
from cron.formats.xml import in_xml
from cron.propose.candidate import Candidate
from cron.propose.options import Options
from cron.propose.page.content import Content, main_selector
from cron.propose.page.figures import figures
from cron.propose.page.lists import list_around, lists
from cron.propose.selectors import HEADINGS
from cron.propose.words import mentions
from cron.records.item import Item
from cron.support.errors import Refusal
from cron.support.text import one_line

# An item inside another is taken out of it, so these divide a page's text and leave none out.
_BLOCKS = f"body, div, p, li, tr, dd, a[href], {', '.join(HEADINGS)}"
_FILES = ", ".join(f'a[href*=".{end}" i]' for end in ("pdf", "xls", "doc", "csv", "zip", "ics"))
_UNSEEN = "script, style, noscript, template"
_LARGE, _LINES, _LONG_LIST = 500_000, 600, 200


def page_candidates(spec: JobSpec, document: Document, wish: str) -> Iterator[Candidate]:
    """The lists, the likeliest first, and the whole page last."""
    page, filters = _parsed(spec, document), Filters(spec.monitor_ignore)
    if page.body is None or page.root is None:
        return

    def text_of(node: LexborNode) -> str:
        """Of a large page, a quick likeness. The reading that is chosen is previewed exactly."""
        is_large = len(document.raw) > _LARGE
        return filters.blank(
            node.text(separator="\n", strip=True) if is_large else node_lines(node)
        )

    content, language = Content(page), language_of(document)
    found = lists(page, content, document.url, filters, language)
    yield from found
    if not in_xml(page.root):
        yield from figures(page, content, wish, language)
        # The long search for a price is not worth it on what is plainly a listing.
        if not spec.monitor_exclude and not (found and found[0].count > _LONG_LIST):
            yield Candidate(Price.TITLE, "product", Price.WHOLE)
        main = main_selector(page, content)
        display(page, "")
        if main and page.css_first(main):
            text = text_of(page.css(main)[0])
            heading = page.css_first(f"{main} h1") or page.css_first("h1")
            name = "The main content" + (f": {one_line(heading.text(), 60)}" if heading else "")
            options: Options = {"monitor_css": main}
            yield Candidate(name, "main", options, [Item({"text": text})], 1, language=language)
        if _is_about_a_link(page, wish):
            options = {"monitor_css": _BLOCKS, "monitor_items": True}
            yield Candidate("Every text and link", "links", options)
    text = text_of(page.root)
    lines, options = [*filter(None, text.split("\n"))], {"monitor_text": True}
    first = line_items("\n".join(lines[:_LINES]))
    as_items = options | {"monitor_items": True}
    yield Candidate("Every line of text", "all", as_items, first, len(lines))
    yield Candidate("The whole of it, as one text", "text", options, [Item({"text": text})], 1)


def pointed_at(spec: JobSpec, document: Document, selector: str) -> Candidate:
    """The list that the element is in, or else the element. Raises Refusal."""
    page = _parsed(spec, document)
    if (element := page.css_first(selector)) is None or not element.text(strip=True):
        raise Refusal("That part of the page has no text to watch. Pick another.", field="point")
    around = list_around(page, element, document.url, Filters(spec.monitor_ignore))
    return around or Candidate(
        "Only the part that you pointed at", "given", {"monitor_css": selector}
    )


def _parsed(spec: JobSpec, document: Document) -> LexborHTMLParser:
    page = without_excluded(document, spec.monitor_exclude)
    if page.root is not None and not in_xml(page.root):
        # Their elements stay, so that a selector matches what it will on a tick.
        for inside in [each for node in page.css(_UNSEEN) for each in node.iter(include_text=True)]:
            inside.decompose(recursive=False)
    return page


def _is_about_a_link(page: LexborHTMLParser, wish: str) -> bool:
    files = (anchor.text(separator=" ") for anchor in page.css(_FILES)[:200])
    return bool(wish) and mentions(wish, " ".join(("link url href download lien enlace", *files)))
