"""Rows that stand among a selector's matches and look like them, but have another class."""

import re
from typing import TYPE_CHECKING

from cron.formats.html_items import container_of
from cron.formats.html_text import classes_of, node_text
from cron.support.text import one_line

if TYPE_CHECKING:
    from selectolax.lexbor import LexborHTMLParser, LexborNode

_MOST = 1000  # So many are left out on purpose.
_FURNITURE = re.compile(
    r"(?<![a-z])(?:ads?|head(?:er|ing)?|footer|more|empty)(?![a-z])"
    r"|advert|sponsor|promo|banner|pagina|placeholder|skeleton",
    re.I,
)


def left_out(page: "LexborHTMLParser", nodes: list["LexborNode"], selector: str) -> tuple[str, ...]:
    """None for a selector that picks by position, state or attribute, since it means to."""
    named = set(re.findall(r"\.([\w-]+)", selector))
    found = [] if nodes else _of_another_tag(page, selector)
    if named and not (found or re.search(r"[:\[+~]", selector)):
        found = _among(nodes, named) if nodes else _in_place_of(page, selector)
    texts = (one_line(node_text(node), 200) for node in found if len(found) <= _MOST)
    return tuple(dict.fromkeys(filter(None, texts)))


def _among(nodes: list["LexborNode"], named: set[str]) -> list["LexborNode"]:
    taken, lists = {node.mem_id for node in nodes}, {}
    for node in nodes:
        # A list is where the way up from one match meets that from another.
        while (parent := node.parent) is not None and parent.mem_id not in taken:
            taken.add(parent.mem_id)
            if len(nodes) == 1:
                break
            node = parent
        if parent is not None:
            lists[parent.mem_id] = parent, node
    found: list[LexborNode] = []
    for parent, row in lists.values():
        others = [n for n in parent.iter() if n.mem_id not in taken and n.tag == row.tag]
        if 0 < len(others) <= _MOST:
            model = _Row(row)
            found += [node for node in others if _Row(node).is_renamed(model, named)]
    return found


def _in_place_of(page: "LexborHTMLParser", selector: str) -> list["LexborNode"]:
    """With no match to compare, only a class that extends the selector's tells."""
    if not (last := re.fullmatch(r"([^,]*)\.([\w-]+)", selector)):
        return []
    found = page.css(f'{last[1]}[class*="{last[2]}"]')
    return [node for node in found if not _FURNITURE.search(node.attrs.get("class") or "")]


def _of_another_tag(page: "LexborHTMLParser", selector: str) -> list["LexborNode"]:
    """Cards that are built alike, in a list that has none of the selector's elements."""
    last, box = re.search(r"[\s>](\w+)[\w.-]*$", selector), container_of(page, selector)
    if not last or box is None or box.css_first(last[1]):
        return []
    while len(rows := [n for n in box.iter() if n.is_element_node]) == 1:
        box = rows[0]  # past a wrapper
    shapes = {tuple(n.tag for n in row.traverse()) for row in rows[:_MOST]}
    return rows if len(shapes) == 1 and len(shapes.pop()) > 1 and rows[0].tag != "p" else []


class _Row:
    def __init__(self, node: "LexborNode") -> None:
        while len(inside := list(node.iter())) == 1 and inside[0].tag == "div":
            if not list(inside[0].iter()):
                break
            node = inside[0]  # past a wrapper, such as a grid's column
        elements = list(node.traverse())
        self.own = set(classes_of(node))
        self.classes = {name for n in elements for name in classes_of(n)}
        self.parts = {n.tag for n in elements[1:]} | {
            c for n in elements[1:] for c in classes_of(n)
        }

    def is_renamed(self, model: "_Row", named: set[str]) -> bool:
        if not (missing := (named & model.classes) - self.classes):
            return False
        if any(map(_FURNITURE.search, self.own - model.own)):
            return False
        # A badge more or less makes no other kind of row.
        if len(self.parts ^ model.parts) > max(len(self.parts & model.parts), 2 * bool(self.parts)):
            return False
        if any(old in new for old in missing & model.own for new in self.own):
            return True
        # `flat sold` beside `flat free` is a state, which the selector chose.
        return missing <= model.own and not self.own & model.own
