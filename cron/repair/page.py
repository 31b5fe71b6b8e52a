"""A page as a repair reads it: its elements by value, and what each stands under."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cached_property

from selectolax.lexbor import LexborNode

from cron.definition.spec import JobSpec
from cron.formats import Document
from cron.formats.html import without_excluded
from cron.formats.html_display import display
from cron.formats.html_text import node_text
from cron.propose.selectors import HEADINGS, ancestors, before, children
from cron.repair.values import bare, overlap, words

_LONGEST_LABEL = 100


class Page:
    """Raises FilterError."""

    def __init__(self, spec: JobSpec, document: Document) -> None:
        self.tree, self.url = without_excluded(document, spec.monitor_exclude), document.url
        display(self.tree, " ".join((spec.monitor_css or "", *spec.monitor_field)))
        self.elements = list(inside(self.tree.body)) if self.tree.body else []

    def select(self, selector: str | None) -> list[LexborNode]:
        return list({node.mem_id: node for node in self.tree.css(selector or "body")}.values())

    @cached_property
    def text(self) -> str:
        return node_text(self.elements[0]) if self.elements else ""

    def _words_of(self, tag: str) -> Counter[str]:
        return words(" ".join(map(node_text, self.select(tag)[:1])))

    @cached_property
    def _outline(self) -> dict[int, tuple[tuple[str, str], ...]]:
        """For each element, the headings that it stands under, each after its tag."""
        outline, above = {}, tuple[tuple[str, str], ...]()
        for node in self.elements:
            outline[node.mem_id] = above
            if (tag := node.tag or "") in HEADINGS and (text := bare(node_text(node))):
                above = (*(each for each in above if each[0] < tag), (tag, text))
        return outline

    @cached_property
    def headings(self) -> set[str]:
        return {bare(node_text(node)) for node in self.elements if node.tag in HEADINGS}

    def headings_over(self, node: LexborNode) -> list[str]:
        """The nearest last."""
        return [text for _, text in self._outline.get(node.mem_id, ())]

    @cached_property
    def by_label(self) -> dict[str, list[LexborNode]]:
        found = defaultdict(list)
        for node in self.elements:
            found[label_of(node)].append(node)
        return found

    def is_a_redesign_of(self, old: "Page") -> bool:
        """An error page, a login or another article shares at most its menus with the old page."""
        titles, names = ([page._words_of(tag) for page in (old, self)] for tag in ("title", "h1"))
        if all(names):
            is_kept = titles[0] == titles[1] and names[0].keys() <= words(self.text).keys()
            return is_kept or _are_alike(*names)
        one, other = (title + name for title, name in zip(titles, names, strict=True))
        return not one or _are_alike(one, other) or overlap(words(old.text), words(self.text)) > 0.7


def _are_alike(one: Counter[str], other: Counter[str]) -> bool:
    return (one & other).total() > 0.6 * min(one.total(), other.total())


def inside(root: LexborNode) -> Iterator[LexborNode]:
    """It and the elements in it, in the page's order."""
    stack = [root]
    while stack:
        yield (node := stack.pop())
        stack += reversed(children(node))


def own_text(node: LexborNode) -> str:
    return " ".join(n.text_content or "" for n in node.iter(include_text=True) if n.is_text_node)


def top_row(node: LexborNode) -> LexborNode | None:
    """For a table's row, the first of that table."""
    tables = (each for each in ancestors(node) if each.tag == "table" and node.tag == "tr")
    return next((table.css_first("tr") for table in tables), None)


def cells_of(row: LexborNode | None) -> list[str]:
    return [bare(node_text(cell)) for cell in children(row)] if row else []


def label_of(node: LexborNode) -> str:
    """The nearest words before it, if they are few enough to be its name."""
    for each in (node, *list(ancestors(node))[:3]):
        loose = each.prev.text_content if each.prev and each.prev.is_text_node else ""
        earlier = (node_text(n) for n, _ in zip(before(each), range(8), strict=False))
        for texts in ((loose or "",), earlier):
            if text := next((t for t in texts if sum(map(str.isalpha, t)) > 1), ""):
                return bare(text) if len(text) <= _LONGEST_LABEL else ""
    return ""
