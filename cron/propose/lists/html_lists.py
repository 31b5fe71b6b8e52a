"""The lists in a page: tables, and runs of siblings that are built alike."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice

from msgspec import Struct
from msgspec.structs import replace
from selectolax.lexbor import LexborHTMLParser, LexborNode

from cron.formats.xml import in_xml
from cron.propose.lists.candidate import MAX_LISTS, WHOLE_TEXT, Candidate
from cron.propose.lists.cards import card_fields, text_of
from cron.propose.lists.selectors import (
    ancestors,
    children,
    classes,
    likeness,
    selector_for,
    spread,
    usual_shape,
)
from cron.support.text import one_line

_NEVER_ROWS = {
    *("td", "th", "option", "optgroup", "br", "hr", "img", "input", "label", "button", "svg"),
    *("b", "i", "em", "strong", "code", "meta", "link", "col", "source", "thead", "tfoot"),
}
_NOT_ENTERED = {"head", "select", "svg", "pre", "code", "p", "h1", "h2", "h3", "button"}
_FURNITURE_TAGS = {"nav", "header", "footer", "aside", "menu", "dialog"}
_FURNITURE = re.compile(
    r"(?<![a-z])(?:(?:main|sub|top|side|mega)?(?:nav|menu)(?:igation|bar)?|footer|breadcrumbs?"
    r"|pagination|pager|sidebar|dropdown|social|share|cookies?|banner|contentinfo|toc|languages?"
    r"|tablist|filters?|facets?)(?![a-z])",
    re.I,
)
# Mostly a box beside the content, but on some pages the content itself.
_SIDE_BOX = re.compile(r"(?<![a-z])(?:popular|related|slideshow|slider|carousel)(?![a-z])", re.I)
_KIND_OF_ROW = re.compile(
    r"(?:item|card|row|tile|post|entry|story|article|product|result|teaser|listing|event|job"
    r"|release|record|container|element|component|review|comment|pod)$",
    re.I,
)
_HEADINGS = "h1, h2, h3, h4, h5"
_FULL_ROW = 200  # characters, past which a longer row is no likelier
_RUNS_TRIED, _FEW_PARTS = 60, 6


class _Run(Struct, frozen=True):
    """Siblings of one kind. `own` is their part of a selector."""

    rows: list[LexborNode]
    own: str
    score: float
    is_furniture: bool


def html_lists(page: LexborHTMLParser, within: str | None = None) -> list[Candidate]:
    """The likeliest first, of those `within` a selector. Scripts and styles leave the page."""
    page.strip_tags(["script", "style", "noscript", "template"])
    runs = [run for parent in _parents(page) for run in _runs(parent)]
    if within:
        kept = {node.mem_id for node in page.css(within)}
        runs = [
            r for r in runs if any(n.mem_id in kept for n in (r.rows[0], *ancestors(r.rows[0])))
        ]
    runs.sort(key=lambda run: -run.score)
    found: list[tuple[_Run, str]] = []
    listed: set[int] = set()
    for run in runs[:_RUNS_TRIED]:
        if run.rows[0].mem_id in listed or not (selector := selector_for(page, run.rows, run.own)):
            continue
        rows = page.css(selector)
        listed.update(row.mem_id for row in rows)
        if len(rows) > 2 or _has_header(rows[0]):
            found.append((_scored(rows, run.own), selector))
    found.sort(key=lambda pair: (pair[0].is_furniture, -pair[0].score))
    whole = _size_of_content([page.body] if page.body and not within else [])
    return [
        replace(_candidate(run, selector), share=_share(run.rows, whole) if whole else 1)
        for run, selector in islice(_apart(found), MAX_LISTS)
    ]


def list_around(page: LexborHTMLParser, element: LexborNode) -> Candidate | None:
    """The list that this element is in, or else the element alone."""
    runs = [
        run
        for node in (element, *ancestors(element))
        for run in _runs(node.parent or node)
        if any(row.mem_id == node.mem_id for row in run.rows)
    ]
    best = max(runs, key=lambda run: run.score, default=None)
    # The nearest run, unless it is a mere detail of the rows of a much likelier one.
    run = next((run for run in runs if best and run.score >= best.score / 5), None)
    run = run or _scored([element], ".".join([element.tag or "", *classes(element)[:1]]))
    selector = selector_for(page, run.rows, run.own)
    return _candidate(_scored(page.css(selector), run.own), selector) if selector else None


def _parents(page: LexborHTMLParser) -> Iterator[LexborNode]:
    stack = [page.body] if page.body else []
    while stack:
        yield (node := stack.pop())
        stack += [child for child in reversed(children(node)) if child.tag not in _NOT_ENTERED]


def _runs(parent: LexborNode) -> Iterator[_Run]:
    by_tag: dict[str, list[LexborNode]] = defaultdict(list)
    for child in children(parent):
        if child.tag not in _NEVER_ROWS and parent.tag not in ("thead", "tfoot"):
            by_tag[child.tag or ""].append(child)
    for tag, nodes in by_tag.items():
        if len(nodes) < 2 and not _has_header(nodes[0]):
            continue
        for rows, own in _kinds(tag, nodes):
            if (run := _scored(rows, own)).score:
                yield run


def _kinds(tag: str, nodes: list[LexborNode]) -> Iterator[tuple[list[LexborNode], str]]:
    """All of them if they are one kind, so that a row with an odd class is never left out."""
    by_class: dict[str, list[LexborNode]] = defaultdict(list)
    for node in nodes:
        for name in dict.fromkeys(classes(node)):
            by_class[name].append(node)
    shared = [name for name, rows in by_class.items() if len(rows) == len(nodes)]
    is_table = _has_header(nodes[0])
    # Any other class that they share may be a state, such as `operational`, which one could leave.
    if not is_table and (kind := next(filter(_KIND_OF_ROW.search, shared), None)):
        yield nodes, f"{tag}.{kind}"
    elif shared or likeness(nodes, usual_shape(nodes)) >= (0.6 if is_table else 0.75):
        yield nodes, tag
    else:
        largest = sorted(by_class.items(), key=lambda pair: -len(pair[1]))[:4]
        yield from ((rows, f"{tag}.{name}") for name, rows in largest if len(rows) > 1)


def _has_header(row: LexborNode) -> bool:
    table = row.parent.parent if row.tag == "tr" and row.parent else None
    if not (first := table.css_first("tr") if table else None):
        return False
    cells, is_head = children(first), first.parent is not None and first.parent.tag == "thead"
    return len(cells) > 1 and (is_head or all(cell.tag == "th" for cell in cells[1:]))


def _scored(rows: list[LexborNode], own: str) -> _Run:
    """Many rows, built alike, that each say something of their own."""
    sample, usual = spread(rows), usual_shape(rows)
    texts = [text_of(row) for row in sample]
    size = sum(min(len(text), _FULL_ROW) for text in set(texts)) / len(texts)
    score = len(rows) ** 0.75 * size * likeness(rows, usual) ** 2
    score *= 1 + min(len(usual), 8) / 4
    for sign in ("a[href]", _HEADINGS, "time, [class*=date], [class*=price]"):
        score *= 1 + 0.5 * sum(row.css_first(sign) is not None for row in sample) / len(sample)
    if _is_layout(sample, texts):
        score /= 6
    score *= 3 if _has_header(rows[0]) else 0.2 if rows[0].tag in ("p", "span") else 1
    is_furniture = size < 12 or any(map(_is_furniture, (rows[0], *ancestors(rows[0]))))
    is_furniture = is_furniture and not _has_header(rows[0])
    return _Run(rows, own, score / 10 if is_furniture else score, is_furniture)


def _is_layout(rows: list[LexborNode], texts: list[str]) -> bool:
    """Parts of the page, which hold lists of their own. Of a few parts, one may hold them all."""
    sections = [text for row, text in zip(rows, texts, strict=True) if _is_section(row)]
    holds_most = 2 * sum(map(len, sections)) > sum(map(len, texts))
    return 2 * len(sections) >= len(rows) or (holds_most and len(rows) <= _FEW_PARTS)


def _is_section(node: LexborNode) -> bool:
    return len(node.css(_HEADINGS)) > 2 or len(node.css("li, tr, option, a")) > 25


def _is_furniture(node: LexborNode) -> bool:
    if node.tag in _FURNITURE_TAGS:
        return True
    is_named = bool(_FURNITURE.search(_names(node)))
    # A class such as `with-sidebar` may be on the whole page.
    return is_named and node.tag != "body" and not node.css_first("main, h1")


def _names(node: LexborNode) -> str:
    return " ".join(node.attrs.get(name) or "" for name in ("id", "class", "role"))


def _share(rows: list[LexborNode], whole: int) -> float:
    around = (node for node in ancestors(rows[0]) if node.tag != "body")
    is_doubtful = any(_SIDE_BOX.search(_names(node)) for node in around)
    return 0 if is_doubtful else _size_of_content(rows) / whole


def _size_of_content(nodes: list[LexborNode]) -> int:
    """How much text they have, outside the furniture in them."""
    size, stack = sum(map(_size, nodes)), [*nodes]
    while stack:
        for child in children(stack.pop()):
            if child.tag == "select" or _is_furniture(child):
                size -= _size(child)
            else:
                stack.append(child)
    return size


def _size(node: LexborNode) -> int:
    return len("".join(node.text().split()))


def _apart(found: list[tuple[_Run, str]]) -> Iterator[tuple[_Run, str]]:
    """Less the lists that are only a part of each row of a likelier one, or a wrapper round it."""
    taken: set[int] = set()
    around: set[int] = set()
    for run, selector in found:
        sample = spread(run.rows)
        inside = sum(any(n.mem_id in taken for n in (row, *ancestors(row))) for row in sample)
        if 2 * max(inside, sum(row.mem_id in around for row in sample)) <= len(sample):
            taken.update(row.mem_id for row in run.rows)
            around.update(node.mem_id for row in run.rows for node in ancestors(row))
            yield run, selector


def _candidate(run: _Run, selector: str) -> Candidate:
    options: dict[str, object] = {"monitor_css": selector, "monitor_items": True}
    # A table's cells are fields already.
    if not _has_header(run.rows[0]) and (fields := card_fields(run.rows)):
        # With the whole text, so that what no card has today, such as "Sold out", is still seen.
        options["monitor_field"] = fields if in_xml(run.rows[0]) else [*fields, WHOLE_TEXT]
    return Candidate(_name(run.rows[0]) or selector, options, run.score, run.is_furniture)


def _name(row: LexborNode) -> str | None:
    """The caption or heading that stands nearest before the list."""
    for node in islice((row, *ancestors(row)), 6):
        for before in islice(_elements_before(node), 3):
            headings = before.css(f"{_HEADINGS}, caption")
            is_own = len(headings) == 1 and before.tag != row.tag and not _is_furniture(before)
            if is_own and (text := text_of(headings[0])):
                return one_line(text, 60)
    return None


def _elements_before(node: LexborNode) -> Iterator[LexborNode]:
    while (before := node.prev) is not None:
        if (node := before).is_element_node:
            yield node
