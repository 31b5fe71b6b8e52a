"""A watched page that is safe to show: its text and structure, and nothing else of it.

It is written afresh from a list of known tags, so no script, style, address or attribute of the
page's own gets through. Each element carries its number, by which the panel points at it.
"""

import re
from collections.abc import Iterator
from html import escape
from typing import TYPE_CHECKING

from cron.formats import Document
from cron.formats.html import check_selector, parse_page
from cron.formats.html_text import BLOCKS, UNSEEN
from cron.support.errors import Refusal
from cron.support.text import one_line

if TYPE_CHECKING:
    from selectolax.lexbor import LexborHTMLParser, LexborNode

MOST_ELEMENTS = 30_000
_KEPT = {
    *("a", "b", "blockquote", "caption", "code", "dd", "del", "dl", "dt", "em", "h1", "h2", "h3"),
    *("h4", "h5", "h6", "i", "li", "nav", "ol", "p", "pre", "s", "small", "strong", "sub", "sup"),
    *("table", "tbody", "td", "tfoot", "th", "thead", "tr", "ul"),
}
_LEFT_OUT = UNSEEN | {"head", "svg", "select", "datalist", "object", "video", "audio"}
# One with several digits is probably made up anew for each page.
_PLAIN_NAME = re.compile(r"[A-Za-z][A-Za-z_-]*\d?")
_CUT = "<p class=cut>The rest of the page is too long to show.</p>"


def _elements(page: "LexborHTMLParser") -> list["LexborNode"]:
    """An element's number is its place here."""
    return page.css("*")


def inert_page(document: Document) -> str:
    page = parse_page(document.raw, document.content_type)
    numbers = {node.mem_id: number for number, node in enumerate(_elements(page))}
    body = "".join(_markup(page.body, numbers)) if page.body else ""
    return (
        '<!doctype html><html lang="en"><meta charset="utf-8"><title>The watched page</title>'
        f'<link rel="stylesheet" href="assets/css/inert.css"><body>{body}'
    )


def single_out(document: Document, number: int) -> tuple[str, str]:
    """A selector for that element alone, by names where they will do; and its text."""
    page = parse_page(document.raw, document.content_type)
    if not (found := _elements(page)[number:][:1]):
        raise Refusal("The page has no such part.", field="element")
    node, text, steps = found[0], one_line(found[0].text(separator=" ")), list[str]()
    while (parent := node.parent) is not None and node.tag != "html":
        for name in _names(node):
            if len(page.css(selector := " > ".join([name, *steps]))) == 1:
                return selector, text
        siblings = [each.mem_id for each in parent.iter() if each.is_element_node]
        steps.insert(0, f":nth-child({siblings.index(node.mem_id) + 1})")
        node = parent
    return " > ".join(["html", *steps]), text


def _names(node: "LexborNode") -> Iterator[str]:
    from cron.propose.selectors import classes

    if _PLAIN_NAME.fullmatch(name := node.attrs.get("id") or ""):
        yield f"#{name}"
    yield from (f".{name}" for name in classes(node))
    if _PLAIN_NAME.fullmatch(tag := node.tag or ""):
        yield tag


def matching(document: Document, selector: str) -> list[int]:
    check_selector(selector)
    page = parse_page(document.raw, document.content_type)
    matched = {node.mem_id for node in page.css(selector)}
    return [n for n, node in enumerate(_elements(page)) if node.mem_id in matched][:MOST_ELEMENTS]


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
