"""Finding an old page's rows in a new one, and each field within them."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from selectolax.lexbor import LexborNode

from cron.formats.html_items import field_rule
from cron.formats.html_text import classes_of, node_text, texts_of
from cron.formats.renames import split_rules
from cron.propose.selectors import ancestors, before, children, classes
from cron.records.item import Item
from cron.records.repair import Selectors
from cron.repair.candidate import Candidate
from cron.repair.page import Page, cells_of, inside, label_of, own_text, top_row
from cron.repair.values import NEAR, TELLING, bare, cell_marks, drift, has_moved, owners, paired
from cron.support.urls import absolute_link

# Enough rows to tell where a field is, and enough kinds of element to try as rows.
_SAMPLE, _KINDS = 60, 4
IDENTIFIER = re.compile(r"[A-Za-z_][\w-]{0,200}", re.A)
_NOT_DATA = ("class", "style")


def find_rows(old: Page, rows: Sequence[LexborNode], new: Page) -> Iterator[list[LexborNode]]:
    """Each is a set of like elements among which are the old rows. The likeliest comes first."""
    own = owners([{m for node in inside(row) for m in _marks(old, node)} for row in rows])
    held: dict[int, set[str]] = defaultdict(set)
    for node in reversed(new.elements):
        held[node.mem_id].update(mark for mark in _marks(new, node) if mark in own)
        if node.parent is not None and held[node.mem_id]:
            held[node.parent.mem_id] |= held[node.mem_id]
    kinds: dict[int, int] = {}
    numbers: dict[tuple[int, str | None], int] = {}
    # For each kind of element and each old row, the element that has most of that row.
    found: dict[int, dict[int, tuple[int, LexborNode]]] = defaultdict(dict)
    for node in new.elements:
        path = kinds.get(node.parent.mem_id, -1) if node.parent else -1, node.tag
        kinds[node.mem_id] = kind = numbers.setdefault(path, len(numbers))
        for row, count in Counter(own[mark] for mark in held[node.mem_id]).most_common(1):
            if 2 * count > len(held[node.mem_id]) and count > found[kind].get(row, (0,))[0]:
                found[kind][row] = count, node
    # Of a row and the wrappers around it, a table's is tried first, and then the innermost.
    in_table = {kind for (_, tag), kind in numbers.items() if tag == "tr"}
    sizes = {kind: sum(count for count, _ in each.values()) for kind, each in found.items()}
    ranked = sorted(found, key=lambda kind: (-sizes[kind], kind not in in_table, -kind))
    top = top_row(rows[0]) if rows else None
    header = {*cells_of(top)} - {""} if top and top.mem_id != rows[0].mem_id else set()
    taken = {node.mem_id for row in rows for node in inside(row)}
    beside = inside(_around([_around(rows)])) if rows else ()
    others = {m for node in beside if node.mem_id not in taken for m in _marks(old, node)}
    for kind in filter(found.get, ranked[:_KINDS]):
        known = [node for _, node in found[kind].values()]
        mine = {node.mem_id for node in known}
        like = [n for n in inside(_around(known)) if kinds[n.mem_id] == kind]
        if like[0].mem_id not in mine and header.intersection(cells_of(like[0])):
            del like[0]  # The header is made of plain cells now, and may have new words too.
        yield [n for n in like if n.mem_id in mine or _is_new_row(new, n, known[0], others)]


def _marks(page: Page, node: LexborNode) -> set[str]:
    """Its own words, and where it links to."""
    link = absolute_link(node.attrs.get("href"), page.url) if node.tag == "a" else ""
    return {mark for text in (own_text(node), link) if len(mark := bare(text)) >= TELLING}


def _around(nodes: Sequence[LexborNode]) -> LexborNode:
    """The innermost element that has them all in it."""
    shared = Counter(above.mem_id for node in nodes for above in ancestors(node))
    return next((n for n in ancestors(nodes[0]) if shared[n.mem_id] == len(nodes)), nodes[0])


def _is_new_row(page: Page, node: LexborNode, model: LexborNode, others: set[str]) -> bool:
    """Not a header or a row that the old selector left out, whose words were all there before."""
    marks, usual = ({m for n in inside(row) for m in _marks(page, n)} for row in (node, model))
    is_alike = bool({*classes_of(node)} & {*classes_of(model)}) or not classes_of(model)
    return is_alike and bool(marks - usual - others or not marks - usual)


def find_fields(
    pages: tuple[Page, Page],
    selector: str,
    rows: list[LexborNode],
    known: Sequence[Item],
    given: Selectors,
) -> Candidate:
    """With a --monitor-field for each known field."""
    earlier, page = pages
    places = [_places(page, row) for row in rows[: 20 * _SAMPLE]]
    pairs = paired([*map(cell_marks, known)], [set(each) for each in places])
    pairs = pairs[:: max(len(pairs) // _SAMPLE, 1)]
    old = {field_rule(each)[0]: each for each in split_rules(given.monitor_field)[1]}
    rules, labelled = [], set()
    for name in dict.fromkeys(name for item in known[:_SAMPLE] for name in item.fields):
        wanted = [(bare(known[o].fields.get(name)), rows[n], places[n]) for o, n in pairs]
        ways = Counter(
            way
            for value, row, place in wanted
            for node, attribute in place.get(value, ())[:4]
            for way in dict.fromkeys((each, attribute) for each in _ways(selector, row, node))
        )
        tried = [field_rule(old[name])[1:]] if name in old else []
        tried += [way for way, _ in ways.most_common(12)]
        scores = {
            way: sum(bool(value) and _read(page, row, *way) == value for value, row, _ in wanted)
            for way in tried
        }
        best = max(scores, key=scores.__getitem__, default=None)
        is_found = best is not None and 2 * scores[best] >= sum(bool(w[0]) for w in wanted) > 0
        # A heading outranks the values, which may have moved from `Today` to `Yesterday`.
        if pairs and (column := _column_named(name, selector, rows[min(n for _, n in pairs)])):
            best, is_found = (column, ""), True
            labelled.add(name)
        elif not is_found and name in old and (within := field_rule(old[name])[1]):
            olds = earlier.select(given.monitor_css)[: 20 * _SAMPLE]
            labels = {label_of(node) for row in olds for node in row.css(within)} - {""}
            cells = [(known[o].fields.get(name), rows[n]) for o, n in pairs]
            if moved := _moved_figure(selector, cells, labels):
                best, is_found = (moved, ""), True
                labelled.add(name)
        if best and is_found and not {"=", "@"} & set(name):
            rules.append(f"{name}={best[0] or '.' * (not best[1])}" + f"@{best[1]}" * bool(best[1]))
        elif name in old:
            rules.append(old[name])
    return Candidate(Selectors(selector, tuple(rules)), frozenset(labelled))


def _moved_figure(rows: str, cells: list[tuple[Any, LexborNode]], labels: set[str]) -> str | None:
    """Where each row has about its old figure, after the words that used to stand before it."""
    ways = Counter(
        way
        for value, row in cells
        for node in inside(row)
        if has_moved(value, own_text(node)) and label_of(node) in labels
        for way in dict.fromkeys(_ways(rows, row, node))
        if way
    )
    for way, count in ways.most_common(12):
        moved = drift([(value, " ".join(texts_of(row.css(way)))) for value, row in cells])
        if 2 * count > len(cells) and moved is not None and moved <= NEAR:
            return way
    return None


def _places(page: Page, row: LexborNode) -> dict[str, list[tuple[LexborNode, str]]]:
    """Each value in the row, with the elements and attributes that have it."""
    places = defaultdict(list)
    for node in inside(row):
        for attribute in ("", *(name for name in node.attributes if name not in _NOT_DATA)):
            places[_value(page, node, attribute)].append((node, attribute))
    places.pop("", None)
    return places


def _value(page: Page, node: LexborNode, attribute: str) -> str:
    text = node.attrs.get(attribute) if attribute else node_text(node)
    return bare(absolute_link(text, page.url) or text if attribute in ("href", "src") else text)


def _read(page: Page, row: LexborNode, selector: str, attribute: str) -> str:
    found = row.css(selector) if selector else [row]
    if not attribute:
        return bare(" ".join(texts_of(found)))
    return next((_value(page, node, attribute) for node in found if attribute in node.attrs), "")


def _ways(rows: str, row: LexborNode, node: LexborNode) -> Iterator[str]:
    """Selectors for an element within its row, from the most lasting to the least."""
    if node.mem_id == row.mem_id:
        yield ""
        return
    yield from (f".{name}" for name in classes(node)[:2])
    if row.tag == "tr" and node.parent is not None and node.parent.mem_id == row.mem_id:
        yield _column(rows, row, node)
    yield node.tag or "*"
    yield from (f".{name}" for name in plain_classes(node)[:2])
    steps = []
    for each in (node, *ancestors(node)):
        if each.mem_id == row.mem_id:
            break
        steps.append(f"{each.tag}:nth-child({1 + sum(1 for _ in before(each))})")
    yield (path := " > ".join(reversed(steps)))
    yield f"{rows} > {path}"


def plain_classes(node: LexborNode) -> list[str]:
    """Those that need no escape in a selector, however long they may last."""
    return [name for name in classes_of(node) if IDENTIFIER.fullmatch(name)]


def _column_named(name: str, rows: str, first: LexborNode) -> str | None:
    """The cells under a heading with this name, in a row just above the first."""
    above = [*before(first), *(n for up in list(ancestors(first))[:1] for n in before(up))][:5]
    for header in (node for each in above for node in inside(each)):
        cells = cells_of(header)
        if len(cells) == len(children(first)) > 1 and cells.count(bare(name)) == 1:
            return _column(rows, first, children(first)[cells.index(bare(name))])
    return None


def _column(rows: str, row: LexborNode, cell: LexborNode) -> str:
    """A table's cell may turn from `th` to `td` at any time."""
    place = f":nth-child({1 + sum(1 for _ in before(cell))})"
    if len(row.css(short := f"{cell.tag}{place}")) == 1 and row.tag != "tr":
        return short
    return f"{'tr' if row.tag == 'tr' else rows} > {place}"
