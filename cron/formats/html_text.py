"""An element's text as a reader sees it: a block to a line, and a table's row on one line."""

import functools
import re
from collections.abc import Callable
from typing import TYPE_CHECKING

from cron.formats import FilterError
from cron.formats.digits import separator_before
from cron.formats.xml import in_xml

if TYPE_CHECKING:
    from selectolax.lexbor import LexborNode

MAX_DEPTH = 5000
UNSEEN = {"script", "style", "template", "noscript", "iframe", "-comment"}
CONTAINERS = {
    *("address", "article", "aside", "blockquote", "center", "details", "dialog", "div", "dl"),
    *("fieldset", "figure", "footer", "header", "main", "menu", "nav", "ol", "section", "ul"),
}
BLOCKS = CONTAINERS | {
    *("body", "br", "caption", "dd", "dt", "figcaption", "form", "h1", "h2", "h3", "h4", "h5"),
    *("h6", "hr", "legend", "li", "option", "p", "pre", "summary", "table", "title", "tr"),
}
# What each name means for the text. Any other element is inline.
_ROLES = {
    **dict.fromkeys(BLOCKS, "block"),
    **dict.fromkeys(UNSEEN, "unseen"),
    "td": "cell",
    "th": "cell",
    "tr": "row",
    "pre": "pre",
    "img": "image",
}
_TEXT, _COMMENT = 2, 4  # lexbor's numbers
_BREAK = "\0"  # The parser leaves none in a text.
_EDGES = {_BREAK, "\t", " | "}
# Noncharacters, which no page has. They become `~~` once the texts between them are joined.
STRUCK_START, STRUCK_END = "\ufdd0", "\ufdd1"
_STRUCK_JOINT = re.compile(rf"{STRUCK_END}(\s*){STRUCK_START}")


def node_text(node: "LexborNode", visited: set[int] | None = None) -> str:
    """On one line. Notes each element in `visited`."""
    return " ".join(_raw_text(node, visited).replace(_BREAK, " ").split()) or _own_value(node)


def node_lines(node: "LexborNode", visited: set[int] | None = None) -> str:
    return _tidy(_raw_text(node, visited)) or _tidy(_own_value(node).replace("\n", _BREAK))


def texts_of(nodes: list["LexborNode"], read: Callable[..., str] = node_text) -> list[str]:
    """Those that are not empty. An element inside another is read once."""
    visited: set[int] = set()
    noted = visited if len(nodes) > 1 else None
    texts = []
    for node in nodes:
        if node.mem_id not in visited:
            visited.add(node.mem_id)
            texts.append(read(node, noted))
    return list(filter(None, texts))


def classes_of(node: "LexborNode") -> list[str]:
    return (node.attrs.get("class") or "").split() if node.is_element_node else []


def too_deep() -> FilterError:
    return FilterError(
        f"The page nests more than {MAX_DEPTH:,} elements deep. Watch it without an HTML filter."
    )


def _tidy(text: str) -> str:
    """A line at a time, as a large page's words would take several times its size."""
    return "\n".join(filter(None, map(" ".join, map(str.split, text.split(_BREAK)))))


def _own_value(node: "LexborNode") -> str:
    return node.attrs.get("content") or node.attrs.get("value") or ""


def _raw_text(root: "LexborNode", visited: set[int] | None = None) -> str:
    """With `_BREAK` at each line's end, and its spaces as they are."""
    first = root.first_child
    text = None if first is None or first.next is not None else first.text_content
    if text is None or root.tag in ("pre", "script"):  # Most cells and fields are one text.
        text = _walk(root, visited)
    if STRUCK_START in text:
        return _STRUCK_JOINT.sub(r"\1", text).replace(STRUCK_START, "~~").replace(STRUCK_END, "~~")
    return text


def _walk(root: "LexborNode", visited: set[int] | None) -> str:
    """A page check spends much of its time in this loop, so it calls as little as it can."""
    pieces: list[str] = []
    is_data = in_xml(root)  # In XML no name has a meaning.
    role_of, usual = ({} if is_data else _roles_by_id()).get, "row" if is_data else None
    # For each open element: its next sibling, the text that closes it, and the flags outside it.
    stack: list[tuple[LexborNode | None, str, bool, bool, bool]] = []
    node: LexborNode | None = root
    in_cell, follows_cell, verbatim = False, False, root.tag == "script" and not is_data
    while True:
        while node is None:
            node, end, in_cell, follows_cell, verbatim = stack.pop()
            if not stack:
                return "".join(pieces)
            if end:
                pieces.append(end)
        if (tag := node.tag_id) == _TEXT:
            if text := node.text_content:
                if "0" <= text < ":" and pieces and pieces[-1] not in _EDGES:  # a digit first
                    pieces.append(separator_before(node, pieces))
                pieces.append(text.replace("\n", _BREAK) if verbatim else text)
            node = node.next
            continue
        if (role := role_of(tag, usual)) == "unseen" and stack:
            node = node.next
            continue
        if visited is not None:
            visited.add(node.mem_id)
        if role is None:
            stack.append((node.next, "", in_cell, follows_cell, verbatim))
        elif role == "cell":
            pieces.append(" | " if follows_cell else "\t")
            stack.append((node.next, "", in_cell, True, verbatim))
            in_cell = True
        elif role in ("block", "row", "pre"):
            pieces.append(edge := "\t" if in_cell and role != "row" else _BREAK)
            stack.append((node.next, edge, in_cell, follows_cell, verbatim))
            verbatim = verbatim or role == "pre"
        else:
            pieces.append(f" {node.attrs.get('alt') or ''} " if role == "image" else "")
            stack.append((node.next, "", in_cell, follows_cell, verbatim))
        if len(stack) > MAX_DEPTH:
            raise too_deep()
        node, follows_cell = node.first_child, False


@functools.cache
def _roles_by_id() -> dict[int, str]:
    """The parser gives a known tag's number in half the time of its name."""
    from selectolax.lexbor import LexborHTMLParser

    page = LexborHTMLParser("<!---->")
    roles = {page.create_node(tag).tag_id: role for tag, role in _ROLES.items() if tag[0] != "-"}
    return roles | {_COMMENT: "unseen"}
