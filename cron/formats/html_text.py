"""An element's text as a reader sees it: a block to a line, and a table's row on one line."""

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
_ROLES: dict[str | None, str] = {
    **dict.fromkeys(BLOCKS, "block"),
    **dict.fromkeys(UNSEEN, "unseen"),
    "td": "cell",
    "th": "cell",
    "tr": "row",
    "pre": "pre",
    "img": "image",
}


def node_text(node: "LexborNode") -> str:
    """On one line."""
    return " ".join(_raw_text(node).split()) or _own_value(node)


def node_lines(node: "LexborNode", visited: set[int] | None = None) -> str:
    """Notes each element in `visited`."""
    text = _raw_text(node, visited).strip() or _own_value(node)
    return "\n".join(map(" ".join, filter(None, map(str.split, text.split("\n")))))


def too_deep() -> FilterError:
    return FilterError(
        f"The page nests more than {MAX_DEPTH:,} elements deep. Watch it without an HTML filter."
    )


def _own_value(node: "LexborNode") -> str:
    return node.attrs.get("content") or node.attrs.get("value") or ""


def _raw_text(root: "LexborNode", visited: set[int] | None = None) -> str:
    """A page check spends much of its time in this loop, so it calls as little as it can."""
    pieces: list[str] = []
    is_data = in_xml(root)  # In XML no name has a meaning.
    # For each open element: its next sibling, the text that closes it, and the flags outside it.
    stack: list[tuple[LexborNode | None, str, bool, bool, bool]] = []
    node: LexborNode | None = root
    in_cell, follows_cell, verbatim = False, False, root.tag == "script" and not is_data
    while True:
        if node is None:
            node, end, in_cell, follows_cell, verbatim = stack.pop()
            if not stack:
                return "".join(pieces)
            pieces.append(end)
        elif node.is_text_node:
            if (text := node.text_content or "")[:1].isdecimal():
                pieces.append(separator_before(node, pieces))
            pieces.append(text if verbatim else text.replace("\n", " "))
            node = node.next
        elif (role := "row" if is_data else _ROLES.get(node.tag)) == "unseen" and stack:
            node = node.next
        else:
            if len(stack) >= MAX_DEPTH:
                raise too_deep()
            if visited is not None:
                visited.add(node.mem_id)
            if role == "cell":
                pieces.append(" | " if follows_cell else "")
                stack.append((node.next, "", in_cell, True, verbatim))
                in_cell = True
            elif role in ("block", "row", "pre"):
                pieces.append(edge := " " if in_cell and role != "row" else "\n")
                stack.append((node.next, edge, in_cell, follows_cell, verbatim))
                verbatim = verbatim or role == "pre"
            else:
                pieces.append(f" {node.attrs.get('alt') or ''} " if role == "image" else "")
                stack.append((node.next, "", in_cell, follows_cell, verbatim))
            node, follows_cell = node.first_child, False
