"""XML as a tree that CSS selectors work on.

HTML's own parser would drop CDATA, and misread `<link>`, `<title>` and `<empty/>`.
"""

import re
from functools import cache
from html import escape
from typing import TYPE_CHECKING

from cron.formats import FilterError

if TYPE_CHECKING:
    from selectolax.lexbor import LexborHTMLParser, LexborNode

_MARK = "wakegate-xml"
_ROOT = re.compile(r"<([A-Za-z_][\w:.-]*)([^<>]*)")
_CDATA = re.compile(r"<!\[CDATA\[(.*?)(?:\]\]>|\Z)", re.S)


def is_xml(source: str, content_type: str | None) -> bool:
    """XHTML counts. A body with no type, as from a command, is judged by its own signs."""
    kind, start = (content_type or "").lower(), source[:4000].lstrip()
    if start.startswith("<?xml") or "xml" in kind:
        return True
    if not (root := _ROOT.search(start)) or re.search(r"<(?:!doctype )?html", start, re.I):
        return False
    return "<![CDATA[" in source or ("html" not in kind and "xmlns" in root[2])


def in_xml(node: "LexborNode") -> bool:
    root = node.parser.root
    return root is not None and _MARK in root.attrs


def cdata_as_text(source: str) -> str:
    return _CDATA.sub(lambda section: escape(section[1], quote=False), source)


def parse_xml(source: str, max_depth: int) -> "LexborHTMLParser | None":
    """None for XHTML, and for XML that is not well formed. HTML's forgiving parser reads those."""
    from xml.parsers import expat

    from selectolax.lexbor import LexborHTMLParser

    root = _ROOT.search(source[:4000])
    if root and root[1].lower() == "html":
        return None
    page = LexborHTMLParser(f"<html {_MARK}>")
    assert page.body is not None
    stack, blank = [page.body], cache(page.create_node)

    def start(name: str, attributes: dict[str, str]) -> None:
        if len(stack) > max_depth:
            raise FilterError(
                f"The XML nests more than {max_depth:,} elements deep. Watch it without a filter."
            )
        stack[-1].insert_child(blank(name))
        node = stack[-1].last_child  # What is inserted is a copy.
        assert node is not None
        for key, value in attributes.items():
            node.attrs[key] = value
        stack.append(node)

    def refuse_entity(*declaration: object) -> None:
        raise expat.ExpatError  # Entities can expand without bound.

    parser = expat.ParserCreate()
    parser.buffer_text, parser.EntityDeclHandler = True, refuse_entity
    parser.StartElementHandler, parser.EndElementHandler = start, lambda name: stack.pop()
    parser.CharacterDataHandler = lambda text: stack[-1].insert_child(text)
    try:
        parser.Parse(source.lstrip(), True)
    except expat.ExpatError:
        return None
    return page
