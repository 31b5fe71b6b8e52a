"""CSS selectors that outlast a page's edits.

They hang on stable attributes, column names, headings and labels, and never on a position.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import islice

from selectolax.lexbor import LexborHTMLParser, LexborNode

from cron.formats.html_text import UNSEEN
from cron.formats.xml import in_xml

HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")

_IDENTIFIER = re.compile(r"[A-Za-z_][A-Za-z0-9_-]{0,60}")
# A build's hash or a record's number.
_GENERATED = re.compile(r"\d{3}|\d[A-Za-z]+\d|^(?:css|sc|jsx|svelte|ng)-|__[\w-]*[A-Z\d][\w-]*$")
# An element that changes its state, or its place, must still be found.
_STATE = re.compile(
    r"(?:^|[-_])(?:odd|even|first|last|(?:in)?active|selected|current|open|closed|new|is|has|hidden"
    r"|visible|show|featured|disabled|(?:un)?available|(?:in|out-?of)-?stock|sold|sale|ok|success"
    r"|warning|danger|error|red|green|yellow|up|down|\d+)(?:$|[-_])",
    re.I,
)
# Spacing and grid helpers say nothing of what an element is, and change with the design.
_STYLING = re.compile(
    r"(?:[mp][trblxy]?(?=-(?:\d|auto|[a-z]{2}-))|[whd]|f\d|col|text|bg|flex|grid|gap"
    r"|float|pull|border|font|color|align|min|max|justify|items"
    r"|rounded|position|width|clearfix|clear|js|relative|block)(?:-|$)"
)
_ATTRIBUTES = ("itemprop", "data-testid", "data-test", "data-qa", "name", "aria-label", "role")
_LANDMARKS = ("main", "article", "table", "h1")
# Words with no figure among them, and nothing that a selector would have to escape.
_PHRASE = re.compile(r"[^\W\d_]+(?:[ '’&/.-]{1,2}[^\W\d_]+){0,7}")
_ANCESTORS, _TRIED, _LONGEST_LABEL = 8, 60, 100


def selector_of(page: LexborHTMLParser, node: LexborNode) -> str | None:
    """For this element alone. None if only its position tells it from others."""
    own = [*_names(node), *_by_words(node), node.tag or "*"]
    paths = [_paths(node, each) for each in own]
    # Each name by itself, then each with the nearest anchor, and so on.
    tried = (path for _ in range(_TRIED) for each in paths if (path := next(each, None)))
    plain = (path for path in tried if path != node.tag or path in (*_LANDMARKS, "body"))
    return _first(page, plain, lambda found: [n.mem_id for n in found] == [node.mem_id])


def rows_selector(
    page: LexborHTMLParser,
    rows: Sequence[LexborNode],
    are_alike: Callable[[list[LexborNode]], bool] = lambda others: False,
) -> str | None:
    """For these siblings, and beyond them only for elements that `are_alike`.

    It names their container if it can, so that a list with no rows is not taken for a lost one.
    """
    mine, tag, parent = {row.mem_id for row in rows}, rows[0].tag or "*", rows[0].parent
    shared = [name for name in classes(rows[0]) if all(name in classes(row) for row in rows)]
    is_all = parent is not None and sum(each.tag == tag for each in parent.iter()) == len(rows)
    own = [tag] * is_all + [f"{tag}.{name}" for name in shared[:1]] or [tag]
    # A class that all share today may be a state, so it comes first only if nothing else tells.
    if tag == "div" and parent is not None and not any(_names(parent)):
        own.reverse()

    def fits(found: list[LexborNode]) -> bool:
        others = [node for node in found if node.mem_id not in mine]
        return len(found) - len(others) == len(mine) and (not others or are_alike(others))

    anchored = (islice(_paths(rows[0], each), 1, _TRIED // len(own)) for each in own)
    return _first(page, (path for paths in anchored for path in paths), fits)


def labelled(node: LexborNode, also: str = "") -> str | None:
    """Matches an element of any kind by the words that this one has, such as a label's."""
    inner, form = node, "{}"
    for _ in range(3):
        if phrase := _phrase(inner):
            return form.format(f':lexbor-contains("{phrase}"){also}')
        if not (inside := [each for each in children(inner) if each.text(strip=True)]):
            break
        inner, form = inside[0], form.format(":has(> {})")
    return None


def holding(node: LexborNode) -> str | None:
    """Matches the element with this one's first words, however deep and in whatever letter case."""
    phrases = (_phrase(each) for each in islice(node.traverse(), 200) if _is_content(each.tag))
    return next((f':lexbor-contains("{phrase}" i)' for phrase in phrases if phrase), None)


def _phrase(node: LexborNode) -> str:
    """The longest among its own words."""
    texts = (each.text_content or "" for each in node.iter(include_text=True))
    phrases = (phrase for text in texts for phrase in _PHRASE.findall(text[:500]) if phrase[1:])
    return max(phrases, key=len, default="")


def children(node: LexborNode) -> list[LexborNode]:
    return [each for each in node.iter() if _is_content(each.tag)]


def ancestors(node: LexborNode) -> Iterator[LexborNode]:
    while (parent := node.parent) is not None and parent.tag not in ("html", "-document"):
        yield (node := parent)


def before(node: LexborNode) -> Iterator[LexborNode]:
    """Its earlier siblings, the nearest first."""
    while (earlier := node.prev) is not None:
        if (node := earlier).is_element_node:
            yield node


def classes(node: LexborNode) -> tuple[str, ...]:
    """Those that say what it is, and are likely to last."""
    return _lasting_classes(node.attrs.get("class") or "")


@lru_cache(maxsize=1024)
def _is_content(tag: str | None) -> bool:
    return tag not in UNSEEN and bool(_IDENTIFIER.fullmatch(tag or ""))


@lru_cache(maxsize=1024)  # A page repeats a few hundred of them.
def _lasting_classes(attribute: str) -> tuple[str, ...]:
    return tuple(name for name in attribute.split() if _lasts(name) and not _STYLING.match(name))


def _lasts(name: str) -> bool:
    is_passing = _GENERATED.search(name) or _STATE.search(name)
    return bool(_IDENTIFIER.fullmatch(name)) and not is_passing


def _first(
    page: LexborHTMLParser, selectors: Iterator[str], fits: Callable[[list[LexborNode]], bool]
) -> str | None:
    return next((each for each in islice(selectors, _TRIED) if fits(page.css(each))), None)


def _paths(node: LexborNode, own: str) -> Iterator[str]:
    """`own` alone, and then below each anchor, from the nearest outwards."""
    yield own
    chain, nearest = own, ""
    for above in islice(ancestors(node), _ANCESTORS):
        names = [*_names(above), *_by_words(above)] or ["body"] * (above.tag == "body")
        yield from (f"{name} > {chain}" for name in names)
        if nearest:
            yield from (f"{name} {nearest}" for name in names)
        elif names:
            nearest = f"{names[0]} > {chain}"
        elif " + " in chain:  # which already says where it is
            return
        chain = f"{above.tag} > {chain}"


def _names(node: LexborNode) -> Iterator[str]:
    if _lasts(name := node.attrs.get("id") or ""):
        yield f"#{name}"
    for attribute in _ATTRIBUTES:
        if _PHRASE.fullmatch(value := node.attrs.get(attribute) or ""):
            yield f'[{attribute}="{value}"]'
    if node.tag in _LANDMARKS or in_xml(node):
        yield node.tag or "*"
    if node.tag != "table":  # whose classes are mostly a theme's
        yield from (f".{name}" for name in classes(node)[:2])


def _by_words(node: LexborNode) -> Iterator[str]:
    """By a column's name, a heading in it, or the heading or label before it."""
    if (tag := node.tag) == "tbody":
        return
    if tag == "table" and (top := node.css_first("tr")):
        # A table that is pasted in from a word processor has other cells, wrappers and capitals.
        for cell in [each for each in children(top) if _is_heading(each)][:4]:
            if len(cell.text(strip=True)) <= _LONGEST_LABEL and (words := holding(cell)):
                yield f"table:has(> * > tr:first-child {words})"
    first = next((each for each in node.iter() if each.is_element_node), None)
    if first is not None and first.tag in (*HEADINGS, "caption", "legend", "summary", "th", "dt"):
        yield from (f"{tag}:has(> {first.tag}{words})" for words in _label(first))
    between = ""
    for earlier in islice(before(node), 3):
        is_label = not between and (earlier.tag != tag or tag in ("td", "span", "div", "p"))
        if earlier.tag in HEADINGS or is_label:
            yield from (f"{earlier.tag}{words} + {between}{tag}" for words in _label(earlier))
        between = f"{earlier.tag} + {between}"


def _is_heading(cell: LexborNode) -> bool:
    bold = cell.css_first("b, strong") if cell.tag == "td" else None
    return cell.tag == "th" or (bold is not None and bold.text(strip=True) == cell.text(strip=True))


def _label(node: LexborNode) -> Iterator[str]:
    if len(node.text(strip=True)) <= _LONGEST_LABEL and (words := labelled(node)):
        yield words
