"""Selectors that give an old page's list, figure or document from a new page."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from heapq import nlargest
from itertools import islice

from selectolax.lexbor import LexborNode

from cron.formats.html_items import container_of, is_header
from cron.formats.html_text import node_text
from cron.propose.selectors import (
    ancestors,
    before,
    children,
    classes,
    holding,
    rows_selector,
    selector_of,
)
from cron.records.repair import Selectors
from cron.repair.candidate import Candidate
from cron.repair.html_rows import IDENTIFIER, find_fields, find_rows, plain_classes
from cron.repair.page import Page, cells_of, label_of, top_row
from cron.repair.proof import FIGURE_WORDS, Reading
from cron.repair.values import bare, overlap, words

_TRIED, _MOST_COMPARED = 4, 2000
_AT_AN_END = re.compile(r":first-(?!child(?: :lexbor|:has))|:last-|\(1\)")
_ANCHORED = re.compile(r"[.#\[]|\b(?:h[1-6]|th|caption):|tr:first-child :")


def html_candidates(
    given: Selectors,
    known: Reading,
    old: Page,
    new: Page,
    by_column: Callable[[str, Mapping[str, str]], Iterator[Candidate]],
) -> Iterator[Candidate]:
    """`by_column` renames the columns of a selector's rows, given the nameless ones' headings."""
    nodes = [n for n in old.select(given.monitor_css) if not (known.items and _is_header(n))]
    if known.items or len(nodes) > 1:
        for rows in find_rows(old, nodes, new):
            if not (selector := _for_rows(new, rows, given.monitor_css or "")):
                continue
            if known.items and rows[0].tag == "tr":
                yield from by_column(selector, _headings(rows))
            yield Candidate(Selectors(selector, given.monitor_field))
            if known.items:
                yield find_fields((old, new), selector, rows, known.items, given)
    if known.items or not nodes:
        return
    is_figure = words(known.text).total() <= FIGURE_WORDS
    for node in _figures(old, nodes[0], new) if is_figure else _documents(known.text, new):
        is_labelled = is_figure and label_of(node) == label_of(nodes[0]) != ""
        if alone := selector_of(new.tree, node) or _by_place(new, [node]):
            yield Candidate(Selectors(alone), frozenset([""] * is_labelled))


def html_flaw(given: Selectors, found: Selectors, old: Page, new: Page) -> str:
    """Why these may be the known values in another place, and not their own place made anew."""
    olds, news = old.select(given.monitor_css), new.select(found.monitor_css)
    if not (olds and news):
        return ""
    was, now = old.headings_over(olds[0]), new.headings_over(news[0])
    is_figure = _is_figure(olds)
    # A long text under its old heading speaks for itself. One figure could be another page's.
    if not (new.is_a_redesign_of(old) or (not is_figure and was and was[-1:] == now[-1:])):
        return "the page is not the one that was watched"
    has_left = was and was[-1] in new.headings and was[-1] not in now
    if has_left or (now and now[-1] in old.headings and now[-1] not in was):
        return "they now stand under another heading"
    if _is_another_table(old, olds[0], news[0]) or _is_another_list(old, olds, news, found):
        return "they are now in a list that was there before"
    if _has_emptied(given, new, news[0]):
        return "the old list is still there, and empty"
    if (
        is_figure
        and len(news) == 1
        and (label := label_of(olds[0])) != (other := label_of(news[0]))
    ):
        is_reworded = other in ("", *was) or (label and label in other)
        if not is_reworded or (label and label in new.by_label):
            return "it now has another label"
    return ""


def _headings(rows: list[LexborNode]) -> dict[str, str]:
    """Of a header that is made of plain cells, and so names no field. Empty if there is none."""
    top = top_row(rows[0])
    if top is not None and top.mem_id != rows[0].mem_id:
        return {f"column{n}": node_text(cell) for n, cell in enumerate(children(top), 1)}
    return {f"column{n}": "" for n, _ in enumerate(children(rows[0]), 1)}


def _is_another_table(old: Page, was: LexborNode, now: LexborNode) -> bool:
    """Two tables may have the same rows, as for cases and for deaths."""
    own, top = (cells_of(top_row(row)) for row in (was, now))
    return own != top and any(cells_of(t.css_first("tr")) == top != [] for t in old.select("table"))


def _is_another_list(
    old: Page, olds: list[LexborNode], news: list[LexborNode], found: Selectors
) -> bool:
    """A page may show its rows twice, as for one district and for the whole town."""
    own = {node.mem_id for row in olds for node in (*row.traverse(), *ancestors(row))}
    others = {node_text(n) for n in old.select(found.monitor_css) if n.mem_id not in own}
    return 2 * sum(node_text(row) in others for row in news) > len(news) > 1


def _has_emptied(given: Selectors, page: Page, elsewhere: LexborNode) -> bool:
    container = container_of(page.tree, given.monitor_css or "")
    if container is None or container.mem_id in (above.mem_id for above in ancestors(elsewhere)):
        return False
    return (
        not page.select(given.monitor_css) and words(node_text(container)).total() <= FIGURE_WORDS
    )


def _is_header(node: LexborNode) -> bool:
    return node.tag == "tr" and is_header(node)


def is_in_place(given: Selectors, old: Page, new: Page) -> bool:
    """Whether the old selector still finds its own place, whatever that now holds."""
    olds, news = old.select(given.monitor_css), new.select(given.monitor_css)
    if not (olds and news):
        return False
    was, now = old.headings_over(olds[0])[-1:], new.headings_over(news[0])[-1:]
    is_figure = _is_figure(olds)
    is_alike = _kind(olds[0]) == _kind(news[0])
    if was == now and (label_of(olds[0]) == label_of(news[0]) or (is_alike and not is_figure)):
        return True
    # The first of a series, such as the latest post or the cheapest offer, is meant to give way.
    if not (is_alike and _AT_AN_END.search(given.monitor_css or "")):
        return False
    taken, tag, kind = {node.mem_id for node in olds}, olds[0].tag, _kind(olds[0])
    others = (n for n in old.elements if n.tag == tag and n.mem_id not in taken)
    is_reordered = not is_figure and now and now[0] in old.headings
    return not is_reordered and any(_kind(node) == kind for node in islice(others, _MOST_COMPARED))


def _is_figure(nodes: Sequence[LexborNode]) -> bool:
    return len(nodes) == 1 and words(node_text(nodes[0])).total() <= FIGURE_WORDS


def _kind(node: LexborNode) -> object:
    """Its way down from the body and, for a table's row, the table's header."""
    way = [node, *ancestors(node)]
    header = top.css("th") if (top := top_row(node)) else []
    return [(n.tag, classes(n)[:1]) for n in way], [*map(node_text, header)]


def _figures(old: Page, node: LexborNode, new: Page) -> list[LexborNode]:
    """Those with its value or, if the label names one figure alone, with its label."""
    text, label = bare(node_text(node)), label_of(node)
    named = [n for n in new.by_label.get(label, ()) if label and _is_short(n)]
    same = [n for n in named if bare(node_text(n)) == text]
    if not same and named:
        # In a row of figures under one label, it keeps its place.
        olds, news = (_innermost(page.by_label[label]) for page in (old, new))
        places = [at for at, each in enumerate(olds) if bare(node_text(each)) == text]
        if len(olds) == len(news) and len(places) == 1:
            return [news[places[0]]]
    same = same or [n for n in new.elements if _is_short(n) and bare(node_text(n)) == text]
    return (_innermost(same) or _innermost(named))[:_TRIED]


def _is_short(node: LexborNode) -> bool:
    return len(list(islice(node.traverse(), 20))) < 20 and bool(node_text(node))


def _innermost(nodes: Sequence[LexborNode]) -> list[LexborNode]:
    """Those with a text, less the wrappers of others."""
    nodes = [node for node in nodes if _is_short(node)]
    around = {above.mem_id for node in nodes for above in ancestors(node)}
    return [node for node in nodes if node.mem_id not in around]


def _documents(text: str, new: Page) -> list[LexborNode]:
    """Only an element of about the text's length can be it."""
    known, size, sizes = words(text), len(bare(text)), dict[int, int]()
    for node in reversed(new.elements):
        own = sum(len(bare(n.text_content)) for n in node.iter(include_text=True) if n.is_text_node)
        sizes[node.mem_id] = own + sum(sizes.get(n.mem_id, 0) for n in node.iter())
    near = [n for n in reversed(new.elements) if size / 3 <= sizes[n.mem_id] <= 3 * size][:500]
    return nlargest(_TRIED, near, key=lambda node: overlap(known, words(node_text(node))))


def _for_rows(page: Page, rows: list[LexborNode], old: str) -> str | None:
    """The old selector if it still fits, or else one that matches these rows and no others."""
    kept = (each for each in (old, old + _not_header(rows[0])) if _fits(page, each, rows))
    return next(kept, None) or _lasting(page, rows) or _by_place(page, rows)


def _not_header(first: LexborNode) -> str:
    """Leaves out the rows before it by their words, since a real header may come back."""
    tests = (
        f":not({':first-child' * (not any(before(row)))}:has({text}))"
        for row in before(first)
        if row.tag == first.tag and (text := holding(row))
    )
    return "".join(islice(tests, _TRIED))


def _lasting(page: Page, rows: list[LexborNode]) -> str | None:
    first = rows[0]
    header = [each for each in before(first) if each.tag == first.tag]
    selector = rows_selector(page.tree, rows)
    if header and not selector and (whole := rows_selector(page.tree, [*header[::-1], *rows])):
        selector = whole + _not_header(first)
        selector = selector if _fits(page, selector, rows) else None
    # With no name or heading to hang on, even a generated class is the surer.
    if selector and not _ANCHORED.search(selector):
        return next((each for each in _by_class(rows) if _fits(page, each, rows)), selector)
    return selector


def _by_class(rows: list[LexborNode]) -> list[str]:
    shared = [c for c in plain_classes(rows[0]) if all(c in plain_classes(row) for row in rows)]
    return [f"{rows[0].tag}.{name}" for name in shared[:3]]


def _fits(page: Page, selector: str, rows: Sequence[LexborNode]) -> bool:
    """An empty element or a header more or less is no item."""
    mine, found = {row.mem_id for row in rows}, page.select(selector)
    others = [node for node in found if node.mem_id not in mine]
    return len(found) - len(others) == len(mine) and all(
        _is_header(n) or not node_text(n) for n in others
    )


def _by_place(page: Page, rows: list[LexborNode]) -> str | None:
    """The last resort: generated classes, or the place of the list. It may need another repair."""
    first, tag = rows[0], rows[0].tag or "*"
    own = [*_by_class(rows), tag]
    if skipped := sum(each.tag == tag for each in before(first)):  # a header
        own.append(f"{tag}:nth-of-type({'n+' * (len(rows) > 1)}{skipped + 1})")
    elif len(rows) == 1:
        own.append(f"{tag}:nth-of-type(1)")
    tried = _by_class(rows)
    for is_counted in (False, True):
        paths = own
        for above in ancestors(first):
            name = above.attrs.get("id") or ""
            names = [f"#{name}"] * bool(IDENTIFIER.fullmatch(name))
            names += [f"{above.tag}.{each}" for each in plain_classes(above)[:2]]
            names += ["body"] * (above.tag == "body")
            tried += [f"{name} > {path}" for path in paths for name in names]
            has_all = all(above.mem_id in (n.mem_id for n in ancestors(r)) for r in rows[-1:])
            place = f":nth-of-type({1 + sum(n.tag == above.tag for n in before(above))})"
            paths = [f"{above.tag}{place * (is_counted and has_all)} > {path}" for path in paths]
    return next((each for each in tried if _fits(page, each, rows)), None)
