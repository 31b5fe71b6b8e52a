"""The lists in a page: tables, and runs of siblings that are built alike."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from msgspec.structs import replace
from selectolax.lexbor import LexborHTMLParser, LexborNode

from cron.formats.html_items import element_items
from cron.formats.html_text import node_text
from cron.formats.options import Filters
from cron.formats.xml import in_xml
from cron.propose.candidate import MAX_LISTS, Candidate
from cron.propose.options import Options
from cron.propose.page.cards import card_fields, spread
from cron.propose.page.content import Content
from cron.propose.selectors import HEADINGS, ancestors, before, children, classes, rows_selector
from cron.support.text import one_line

Shape = frozenset[str]

_ROWS = {"tr", "li", "div", "article", "section", "a", "p", "dl", "details", "figure"}
_LEAVES = {"select", "svg", "pre", "p", "button", "thead", *HEADINGS}
_HEADINGS = ", ".join(HEADINGS)
_FULL_ROW = 200  # characters, past which a longer row is no likelier
_RUNS_TRIED, _LONG_RUN, _ALIKE_BOXES, _PARTS, _SAMPLE = 24, 40, 12, 60, 200


class _Run(NamedTuple):
    rows: list[LexborNode]
    shape: Shape
    score: float


def lists(
    page: LexborHTMLParser, content: Content, url: str | None, filters: Filters, language: str
) -> list[Candidate]:
    """The likeliest first. Menus, and the parts of a likelier list's rows, are left out."""
    assert page.body is not None
    runs = sorted(_runs_below(page.body), key=lambda run: -run.score)
    found: list[Candidate] = []
    taken: set[int] = set()
    for run in islice((run for run in runs if not content.is_furniture(run.rows[0])), _RUNS_TRIED):
        is_part = any(node.mem_id in taken for node in (run.rows[0], *ancestors(run.rows[0])))
        is_part = is_part and (run.rows[0].mem_id in taken or not has_header(run.rows[0]))
        if is_part or len(found) == MAX_LISTS or not (selector := _selector(page, run)):
            continue
        if len(rows := page.css(selector)) > 2 or has_header(rows[0]) or in_xml(rows[0]):
            taken.update(row.mem_id for row in rows)
            share, candidate = content.share(rows), _candidate(page, rows, selector, url, filters)
            is_all = content.is_all(rows, share)
            found += [replace(candidate, share=share, is_all=is_all, language=language)]
    return [each for each in found if each.items]


def list_around(
    page: LexborHTMLParser, element: LexborNode, url: str | None, filters: Filters
) -> Candidate | None:
    runs = [
        run
        for node in (element, *ancestors(element))
        for run in _runs(children(node.parent or node))
        if any(row.mem_id == node.mem_id for row in run.rows)
    ]
    # The nearest run, unless it is a mere detail of the rows of a much likelier one.
    best = max((run.score for run in runs), default=0)
    run = next((run for run in runs if run.score >= best / 5), None)
    selector = _selector(page, run) if run else None
    return _candidate(page, page.css(selector), selector, url, filters) if selector else None


def _runs_below(root: LexborNode) -> Iterator[_Run]:
    """Of boxes that are all alike, only the first few are searched, and any that is much larger."""
    stack, entered = [(root, 0)], Counter[object]()
    while stack:
        parent, depth = stack.pop()
        if len(inside := children(parent)) > 1 and parent.tag != "tbody":
            yield from _runs(inside)
        if len(inside) > _LONG_RUN:
            sizes = [len(node.text()) for node in inside]
            usual = sorted(sizes)[len(sizes) // 2]
            inside = [node for node, size in zip(inside, sizes, strict=True) if size > 8 * usual]
        below = []
        for node in (each for each in inside if each.tag not in _LEAVES):
            entered[kind := (depth, node.tag, node.attrs.get("class"))] += 1
            below += [(node, depth + 1)] * (entered[kind] <= _ALIKE_BOXES)
        stack += reversed(below)
    for body in root.css("tbody")[:_LONG_RUN]:
        yield from _runs(children(body))


def _runs(siblings: list[LexborNode]) -> Iterator[_Run]:
    """All of a tag if they are built alike, so that a row with an odd class is never left out."""
    by_tag: dict[str, list[LexborNode]] = defaultdict(list)
    for node in siblings:
        by_tag[node.tag or ""].append(node)
    for tag, nodes in by_tag.items():
        is_row = tag in _ROWS or "-" in tag or in_xml(nodes[0])
        if not is_row or (len(nodes) < 2 and not has_header(nodes[0])):
            continue
        if run := _run(nodes):
            yield run
            continue
        kinds = defaultdict(list)
        for node in nodes:
            kinds[classes(node)[:1]].append(node)
        yield from filter(None, (_run(rows) for kind, rows in kinds.items() if kind and rows[1:]))


def _run(rows: list[LexborNode]) -> _Run | None:
    """Its score is for many rows, with several parts, that each say something of their own."""
    sample, is_table = spread(rows), has_header(rows[0])
    shapes = [_shape(row) for row in sample]
    counts = Counter(part for shape in shapes for part in shape)
    usual = frozenset(part for part, count in counts.items() if count > len(sample) / 2)
    if not (is_table or _are_like(shapes, usual)):
        return None
    texts = {row.text(strip=True)[:_FULL_ROW] for row in sample}
    score = len(rows) ** 0.75 * sum(map(len, texts)) / len(sample) * (1 + min(len(usual), 8) / 2)
    score *= 3 if is_table else 2 if "a" in usual else 1
    # The parts of a layout are siblings too, and hold lists of their own.
    if any(len(row.css(_HEADINGS)) > 2 or len(row.css("li, tr, a")) > 25 for row in sample[:6]):
        score /= 10
    return _Run(rows, usual, score) if score else None


def _shape(node: LexborNode) -> Shape:
    parts = list(islice(node.traverse(), 1, _PARTS))
    names = {name for part in parts if part.is_element_node for name in classes(part)[:1]}
    return frozenset(names | {part.tag or "" for part in parts})


def _are_like(shapes: list[Shape], usual: Shape) -> bool:
    alike = sum(len(s & usual) >= 0.5 * len(s | usual) or len(s | usual) < 2 for s in shapes)
    return alike >= 0.75 * len(shapes)


def _selector(page: LexborHTMLParser, run: _Run) -> str | None:
    def are_alike(others: list[LexborNode]) -> bool:
        """As in the other rows of a grid. They must lie as deep, so that none holds another."""
        sample, own = spread(others), _place(run.rows[0])
        is_placed_so = all(_place(node) == own for node in sample)
        return is_placed_so and _are_like([_shape(node) for node in sample], run.shape)

    return rows_selector(page, run.rows, are_alike)


def _place(row: LexborNode) -> object:
    header = _header(row)
    return [node.tag for node in ancestors(row)], header and header.text(strip=True)


def _header(row: LexborNode) -> LexborNode | None:
    table = row.parent.parent if row.tag == "tr" and row.parent else None
    first = table.css_first("tr") if table else None
    if first is None or first.parent is None or len(cells := children(first)) < 2:
        return None
    return first if first.parent.tag == "thead" or {c.tag for c in cells[1:]} == {"th"} else None


def has_header(row: LexborNode) -> bool:
    return _header(row) is not None


def _candidate(
    page: LexborHTMLParser, rows: list[LexborNode], selector: str, url: str | None, filters: Filters
) -> Candidate:
    options: Options = {"monitor_css": selector, "monitor_items": True}
    # A table's cells are fields already.
    if fields := [] if has_header(rows[0]) else card_fields(rows):
        options["monitor_field"] = fields
    sample = rows[: _SAMPLE // 2] + rows[_SAMPLE // 2 :][-_SAMPLE // 2 :]
    # Beside cells, it would only read each part of a card as evidence, which a survey leaves.
    text = node_text if not fields or any(row.tag == "tr" for row in sample) else lambda node: ""
    items = element_items(page, sample, url, tuple(fields), filters, text).items
    count = len(items) + len(rows) - len(sample)
    return Candidate(_heading(rows[0]) or selector, "list", options, items, count)


def _heading(row: LexborNode) -> str | None:
    """The caption or heading that stands nearest before the list."""
    for node in islice((row, *ancestors(row)), 6):
        for earlier in islice(before(node), 3):
            found = earlier.css(f"{_HEADINGS}, caption")
            is_own = len(found) == 1 and earlier.tag not in (row.tag, "nav", "header")
            if is_own and (text := node_text(found[0])):
                return one_line(text, 60)
    return None
