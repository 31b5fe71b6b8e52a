"""Telling a page's own content from the menus, banners and boxes around it."""

import re

from selectolax.lexbor import LexborHTMLParser, LexborNode

from cron.propose.selectors import HEADINGS, ancestors, selector_of

_FURNITURE = (
    "nav, footer, header, dialog, select, [role=navigation], [role=banner], [hidden], "
    '[style*="display:none"], [style*="display: none"]'
)
_NAMED_SO = re.compile(
    r"(?<![a-z])(?:(?:main|sub|top|side|mega)?(?:nav|menu)(?:igation|bar)?|footer|breadcrumbs?"
    r"|pagination|sidebar|dropdown|social|cookies?|popular|related)(?![a-z])",
    re.I,
)
_MOST_OF_IT = 0.6
_PROSE = 1000  # characters in an item


class Content:
    """Measures text, leaving out the page's furniture."""

    def __init__(self, page: LexborHTMLParser) -> None:
        # A card or an article has a header of its own.
        own = {n.mem_id for n in page.css(":is(article, section, li) :is(header, footer)")}
        found = {n.mem_id: n for n in page.css(_FURNITURE) if n.mem_id not in own}
        self._furniture = {at for at, n in found.items() if n.css_first("main") is None}
        self._less: dict[int, int] = {}
        for node in (found[at] for at in self._furniture):
            if not self._furniture.intersection(above := [n.mem_id for n in ancestors(node)]):
                size = _size(node)
                self._less |= {at: self._less.get(at, 0) + size for at in above}
        self._whole = self.size(page.body) if page.body else 0
        self._page = page

    def size(self, node: LexborNode) -> int:
        return _size(node) - self._less.get(node.mem_id, 0)

    def share(self, nodes: list[LexborNode]) -> float:
        return min(sum(map(self.size, nodes)) / max(self._whole, 1), 1)

    def is_all(self, rows: list[LexborNode], share: float) -> bool:
        """Whether the content has only headings beside these rows, and is no document.

        A document's sections look like a list, but a diff of its text outlives any redesign.
        """
        if self._whole * share > _PROSE * len(rows):
            return False
        inside = {row.mem_id for row in rows} | self._furniture
        if not _MOST_OF_IT <= share < 1:
            return share == 1
        headings = self._page.css(", ".join((*HEADINGS, "thead", "caption")))
        outside = (n for n in headings if not any(a.mem_id in inside for a in ancestors(n)))
        return self._whole * (1 - share) < sum(map(_size, outside)) + 1

    def is_furniture(self, node: LexborNode) -> bool:
        def is_named_so(each: LexborNode) -> bool:
            names = f"{each.attrs.get('id') or ''} {each.attrs.get('class') or ''}"
            # A class such as `with-sidebar` may be on the whole page.
            is_named = each.tag != "body" and _NAMED_SO.search(names)
            return bool(is_named) and each.css_first("main, h1") is None

        return any(n.mem_id in self._furniture or is_named_so(n) for n in (node, *ancestors(node)))


def main_selector(page: LexborHTMLParser, content: Content) -> str | None:
    """The page's one article, or what it marks as main, or the box with its heading and text."""

    def holds_it(box: LexborNode) -> bool:
        return content.share([box]) >= _MOST_OF_IT and not _has_prose_beside(box)

    if len(found := page.css("article")) == 1 and holds_it(found[0]):
        return "article"
    for landmark in ("main", "[role=main]"):
        if len(found := page.css(landmark)) == 1 and content.share(found) >= 0.1:
            return landmark
    heading = page.css_first("h1")
    boxes = (box for box in (ancestors(heading) if heading else ()) if box.tag != "body")
    return next(filter(None, (selector_of(page, box) for box in filter(holds_it, boxes))), None)


def _has_prose_beside(node: LexborNode) -> bool:
    beside = (each for each in (node.parent or node).iter() if each.mem_id != node.mem_id)
    return any(each.tag in ("p", "ol", "section", "table", *HEADINGS[1:]) for each in beside)


def _size(node: LexborNode) -> int:
    return len(node.text(strip=True))
