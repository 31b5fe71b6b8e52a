"""CSS selectors that fit an element's siblings, and still fit when the rows change or move."""

import random
import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache

from selectolax.lexbor import LexborHTMLParser, LexborNode

from cron.formats.html_text import UNSEEN

Shape = frozenset[str]

_IDENTIFIER = re.compile(r"[A-Za-z_][A-Za-z0-9_-]{0,60}")
# A build's hash or a record's number.
_GENERATED = re.compile(r"\d{3}|\d[A-Za-z]+\d|^(?:css|sc|jsx|svelte|ng)-|__[\w-]*[A-Z\d][\w-]*$")
# A row that changes its state, or its place, must stay in the list.
_STATE = re.compile(
    r"(?:^|[-_])(?:odd|even|first|last|active|inactive|selected|current|open|closed|new|is|has"
    r"|hidden|visible|show|loaded|featured|sticky|disabled|status|instock|outofstock|stock|sold|sale"
    r"|ok|success|warning|danger|error|red|green|yellow|up|down|\d+)(?:$|[-_])|--",
    re.I,
)
# Spacing and grid helpers say nothing of what an element is, and change with the design.
_STYLING = re.compile(
    r"(?:[mp][trblxy]?|[wh]|d|f\d|col|text|bg|flex|grid|gap|float|pull|border|font|color|align"
    r"|justify|items|rounded|position|width|clearfix|clear|cf|js|tmp|relative|block)(?:-|$)"
)
_LANDMARKS = ("main", "article", "table", "section", "ol", "ul")
_SHAPE_DEPTH, _SHAPE_SIZE, _ANCESTORS, _JUDGED = 4, 60, 8, 40


def children(node: LexborNode) -> list[LexborNode]:
    return [n for n in node.iter() if n.tag not in UNSEEN and _IDENTIFIER.fullmatch(n.tag or "")]


def ancestors(node: LexborNode) -> Iterator[LexborNode]:
    while (parent := node.parent) is not None and parent.tag not in ("html", "-document"):
        yield (node := parent)


def classes(node: LexborNode) -> tuple[str, ...]:
    """Those that are likely to last, the telling ones first."""
    return _lasting_classes(node.attrs.get("class") or "")


@lru_cache(maxsize=1024)  # A page repeats a few hundred of them, and a search reads each often.
def _lasting_classes(attribute: str) -> tuple[str, ...]:
    names = filter(_is_lasting, attribute.split())
    return tuple(sorted(names, key=lambda name: bool(_STYLING.match(name))))


def is_telling(name: str) -> bool:
    return not _STYLING.match(name)


def _is_lasting(name: str) -> bool:
    return bool(_IDENTIFIER.fullmatch(name)) and not (
        _GENERATED.search(name) or _STATE.search(name)
    )


def shape(node: LexborNode) -> Shape:
    """The kinds of element inside it."""
    found: set[str] = set()
    level = [node]
    for _ in range(_SHAPE_DEPTH):
        level = [child for parent in level for child in children(parent)][:_SHAPE_SIZE]
        found.update(".".join([n.tag or "", *classes(n)[:1]]) for n in level)
    if node.tag == "tr":
        found.update(f"{n}:{cell.tag}" for n, cell in enumerate(children(node)))
    return frozenset(found)


def spread(nodes: list[LexborNode]) -> list[LexborNode]:
    """Enough of them to judge by, from first to last. Every nth could miss rows that alternate."""
    places = random.Random(0).sample(range(len(nodes)), min(len(nodes), _JUDGED))
    return [nodes[place] for place in sorted(places)]


def usual_shape(nodes: list[LexborNode]) -> Shape:
    sample = spread(nodes)
    counts = Counter(part for node in sample for part in shape(node))
    return frozenset(part for part, count in counts.items() if count > len(sample) / 2)


def likeness(nodes: list[LexborNode], usual: Shape) -> float:
    """The share of them that are built like `usual`."""
    shapes = [shape(node) for node in spread(nodes)]
    alike = sum(len(s & usual) >= 0.4 * len(s | usual) or len(s | usual) <= 1 for s in shapes)
    return alike / len(shapes)


def selector_for(page: LexborHTMLParser, rows: list[LexborNode], own: str) -> str | None:
    """The plainest selector that matches these siblings, and beyond them only rows like them.

    `own` is the rows' own part of it, such as `li` or `div.card`.
    """
    mine, usual = {row.mem_id for row in rows}, usual_shape(rows)
    for selector in _selectors(rows[0], own):
        matched = page.css(selector)
        others = [node for node in matched if node.mem_id not in mine]
        if len(matched) - len(others) != len(rows):
            continue
        if not others or (_belong(rows[0], others, usual) and not _nest(matched)):
            return selector
    return None


def _belong(row: LexborNode, others: list[LexborNode], usual: Shape) -> bool:
    """Cards in the next row of a grid do. A menu's plain links, or another table's rows, do not."""
    if row.tag == "tr":
        return all(_header(other) == _header(row) for other in spread(others)) and (
            likeness(others, usual) >= 0.8
        )
    path = _path(row)
    if len(usual) < 3 and any(_path(other) != path for other in spread(others)):
        return False
    return likeness(others, usual) >= 0.8


def _header(row: LexborNode) -> str:
    table = next((node for node in ancestors(row) if node.tag == "table"), None)
    first = table.css_first("tr") if table else None
    return first.text(strip=True) if first and first.css_first("th") else str(_path(row))


def _path(node: LexborNode) -> list[tuple[str | None, tuple[str, ...]]]:
    return [(parent.tag, classes(parent)[:1]) for parent in ancestors(node)]


def _nest(nodes: list[LexborNode]) -> bool:
    ids = {node.mem_id for node in nodes}
    return any(parent.mem_id in ids for node in spread(nodes) for parent in ancestors(node))


def _selectors(row: LexborNode, own: str) -> Iterator[str]:
    """From the plainest to the most exact. Only the last counts places, and never a row's."""
    above = [node for node, _ in zip(ancestors(row), range(_ANCESTORS), strict=False)]
    if own == "article" or ("." in own and is_telling(own.partition(".")[2])):
        yield own
    chain = own
    for depth, node in enumerate(above):
        for name in _names(node):
            yield f"{name} > {chain}"
            if depth == 1:
                yield from (f"{outer} {name} > {chain}" for outer in _outer_names(above[2:]))
        if depth == 0:
            tail = f"{next(_names(node), node.tag)} > {own}"
            yield from (f"{outer} {tail}" for outer in _outer_names(above[1:]) if own != "tr")
        chain = f"{node.tag} > {chain}"
    yield _by_place(row, own)


def _outer_names(nodes: list[LexborNode]) -> Iterator[str]:
    return (name for node in nodes for name in _names(node) if name != node.tag or name == "main")


def _names(node: LexborNode) -> Iterator[str]:
    if _is_lasting(name := node.attrs.get("id") or ""):
        yield f"#{name}"
    if node.tag == "table":  # its classes are mostly a theme's
        yield "table"
    yield from (f"{node.tag}.{name}" for name in classes(node)[:2] if is_telling(name))
    if node.tag in _LANDMARKS and node.tag != "table":
        yield node.tag


def _by_place(row: LexborNode, own: str) -> str:
    steps = [own]
    for node in ancestors(row):
        if _is_lasting(name := node.attrs.get("id") or ""):
            return " > ".join([f"#{name}", *steps])
        same = [n.mem_id for n in children(node.parent or node) if n.tag == node.tag]
        place = f":nth-of-type({same.index(node.mem_id) + 1})" if same[1:] else ""
        steps.insert(0, f"{node.tag}{place}")
    return " > ".join(steps)
