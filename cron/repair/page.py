"""A page as a repair reads it: its elements by value, and what each stands under."""

from collections import defaultdict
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

    @cached_property
    def title(self) -> str:
        return " ".join(node_text(n) for name in ("title", "h1") for n in self.select(name)[:1])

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
        if not old.title:
            return True
        one, other = words(old.title), words(self.title)
        is_titled_alike = (one & other).total() > 0.6 * min(one.total(), other.total())
        return is_titled_alike or overlap(words(old.text), words(self.text)) >= 0.7


def inside(root: LexborNode) -> Iterator[LexborNode]:
    """It and the elements in it, in the page's order."""
    stack = [root]
    while stack:
        yield (node := stack.pop())
        stack += reversed(children(node))


def own_text(node: LexborNode) -> str:
    return " ".join(n.text_content or "" for n in node.iter(include_text=True) if n.is_text_node)


def label_of(node: LexborNode) -> str:
    """The nearest words before it, if they are few enough to be its name."""
    for each in (node, *list(ancestors(node))[:3]):
        loose = each.prev.text_content if each.prev and each.prev.is_text_node else ""
        earlier = (node_text(n) for n, _ in zip(before(each), range(8), strict=False))
        for texts in ((loose or "",), earlier):
            if text := next((t for t in texts if sum(map(str.isalpha, t)) > 1), ""):
                return bare(text) if len(text) <= _LONGEST_LABEL else ""
    return ""
