"""A watched page that is safe to show: its text and structure, and nothing else of it.

It is written afresh from a list of known tags, so no script, style, address or attribute of the
page's own gets through. Each element carries its number, by which the panel points at it.
"""

from collections.abc import Iterator
from html import escape
from typing import TYPE_CHECKING

from cron.formats import Document
from cron.formats.html import check_selector, parse_page
from cron.formats.html_display import display
from cron.formats.html_text import BLOCKS, UNSEEN

if TYPE_CHECKING:
    from selectolax.lexbor import LexborHTMLParser, LexborNode

MOST_ELEMENTS = 30_000
_KEPT = {
    *("a", "b", "blockquote", "caption", "code", "dd", "del", "dl", "dt", "em", "h1", "h2", "h3"),
    *("h4", "h5", "h6", "i", "li", "nav", "ol", "p", "pre", "s", "small", "strong", "sub", "sup"),
    *("table", "tbody", "td", "tfoot", "th", "thead", "tr", "ul"),
}
_LEFT_OUT = UNSEEN | {"head", "svg", "select", "datalist", "object", "video", "audio"}
_CUT = "<p class=cut>The rest of the page is too long to show.</p>"


def elements(page: "LexborHTMLParser") -> list["LexborNode"]:
    """An element's number is its place here."""
    return page.css("*")


def inert_page(document: Document) -> str:
    page, displayed = (parse_page(document.raw, document.content_type) for _ in range(2))
    pairs = list(zip(elements(page), elements(displayed), strict=True))
    hidden = display(displayed)  # A monitor does not read these, so they cannot be pointed at.
    numbers = {own.mem_id: n for n, (own, twin) in enumerate(pairs) if twin.mem_id not in hidden}
    body = "".join(_markup(page.body, numbers)) if page.body else ""
    return (
        '<!doctype html><html lang="en"><meta charset="utf-8"><title>The watched page</title>'
        f'<link rel="stylesheet" href="assets/css/inert.css"><body>{body}'
    )


def matching(document: Document, selector: str) -> list[int]:
    check_selector(selector)
    page = parse_page(document.raw, document.content_type)
    matched = {node.mem_id for node in page.css(selector)}
    return [n for n, node in enumerate(elements(page)) if node.mem_id in matched][:MOST_ELEMENTS]


def _markup(body: "LexborNode", numbers: dict[int, int]) -> Iterator[str]:
    # Each frame: the children left, and the tag that closes them.
    stack, shown = [(body.iter(include_text=True), "")], 0
    while stack and shown < MOST_ELEMENTS:
        if (node := next(stack[-1][0], None)) is None:
            yield stack.pop()[1]
        elif node.tag == "-text":
            yield escape(node.text_content or "")
        elif node.tag in ("br", "hr"):
            yield f"<{node.tag}>"
        elif node.tag not in _LEFT_OUT and node.mem_id in numbers:
            tag = node.tag if node.tag in _KEPT else "div" if node.tag in BLOCKS else "span"
            yield f'<{tag} data-n="{numbers[node.mem_id]}"{_spans(node)}>'
            yield escape(node.attrs.get("alt") or "") if node.tag == "img" else ""
            stack.append((node.iter(include_text=True), f"</{tag}>"))
            shown += 1
    yield from (closing for _, closing in reversed(stack))
    yield _CUT if stack else ""


def _spans(cell: "LexborNode") -> str:
    given = {name: cell.attrs.get(name) or "" for name in ("colspan", "rowspan")}
    return "".join(
        f' {name}="{int(n)}"' for name, n in given.items() if n.isdecimal() and not n[3:]
    )
