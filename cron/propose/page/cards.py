"""The fields of a repeated card: its title, its link, its price, and other parts that most have."""

import keyword
import random
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from selectolax.lexbor import LexborNode

from cron import values
from cron.formats.html_text import node_text
from cron.formats.xml import in_xml
from cron.propose.selectors import HEADINGS, children, classes

# So that what no card has today, such as "Sold out", is still seen.
WHOLE_TEXT = "text=."

Texts = dict[str, list[str]]

_MOST = 0.6
_JUDGED, _NODES_READ, _PARTS_TRIED, _FIELDS, _LONGEST_PRICE = 24, 150, 40, 9, 40
_TITLE = re.compile(r"title|headline|heading|name", re.I)
_TAG_NAMES = {"time": "time", "p": "summary", "address": "address"}
# Names that an item has anyway, or that a condition could not spell.
_TAKEN = {"text", "old", "first", "key", "list", "id", *keyword.kwlist}


def spread(nodes: list[LexborNode]) -> list[LexborNode]:
    """Enough of them to judge by, from first to last. Every nth could miss rows that alternate."""
    if len(nodes) <= _JUDGED:
        return nodes
    return [nodes[place] for place in sorted(random.Random(0).sample(range(len(nodes)), _JUDGED))]


def card_fields(cards: list[LexborNode]) -> list[str]:
    """Values for --monitor-field."""
    sample = spread(cards)
    if in_xml(cards[0]):
        tags = dict.fromkeys(child.tag for card in sample for child in children(card))
        return [f"{tag}={tag}" for tag in islice(tags, 4 * _FIELDS)]
    counts = Counter(part for card in sample for part in dict.fromkeys(_parts(card)))
    usual = [part for part, count in counts.items() if count >= _MOST * len(sample)]
    texts = {part: [_text(card, part) for card in sample] for part in usual[:_PARTS_TRIED]}
    texts = {p: found for p, found in texts.items() if _mostly([*map(bool, found)])}
    # The shortest first, so that a wrapper round several parts gives way to them.
    texts = dict(sorted(texts.items(), key=lambda pair: sum(map(len, pair[1]))))
    title = _title(texts)
    named = {"title": title, "link": _link(sample, title), "price": _price(texts, title)}
    fields = {name: part for name, part in named.items() if part}
    shown = [texts[part] for part in fields.values() if part in texts]
    for part, found in texts.items():
        name = _name(part)
        is_label = len(set(found)) == 1 and not re.search("stat|stock|availab", name)
        if name and name not in fields and not (is_label or _repeats(found, shown)):
            fields[name] = part
            shown.append(found)
    chosen = [f"{name}={part}" for name, part in islice(fields.items(), _FIELDS)]
    return [*chosen, WHOLE_TEXT] if chosen else []


def _parts(card: LexborNode) -> Iterator[str]:
    for node in islice(card.traverse(), 1, _NODES_READ):
        if not node.is_element_node:
            continue
        if re.fullmatch(r"[a-zA-Z]+", prop := node.attrs.get("itemprop") or ""):
            yield f"[itemprop={prop}]"
        yield from (f".{name}" for name in classes(node)[:2])
        if node.tag in (*HEADINGS, *_TAG_NAMES, "a", "b", "strong", "span"):
            yield node.tag or ""


def _text(card: LexborNode, selector: str) -> str:
    return ", ".join(filter(None, map(node_text, card.css(selector)[:5])))[:1000]


def _mostly(tests: list[bool]) -> bool:
    return sum(tests) >= _MOST * len(tests)


def _title(texts: Texts) -> str | None:
    def is_fit(part: str) -> bool:
        found = texts[part]
        letters = sum(char.isalpha() for text in found for char in text) / len(found)
        return len(set(found)) >= _MOST * len(found) and 3 <= letters <= 200

    headings = [part for part in HEADINGS if part in texts]
    others = [part for part in ("a", "strong", "b") if part in texts]
    return next(filter(is_fit, (*headings, *filter(_TITLE.search, texts), *others)), None)


def _price(texts: Texts, title: str | None) -> str | None:
    def is_price(text: str) -> bool:
        return len(text) <= _LONGEST_PRICE and bool(values.currency_in(text))

    found = [p for p, each in texts.items() if p != title and _mostly([*map(is_price, each)])]
    return min(found, key=lambda part: (_name(part) != "price", part.isalpha()), default=None)


def _link(cards: list[LexborNode], title: str | None) -> str | None:
    """The link in or round the title, else the first, if it differs from card to card."""
    near = [f"{title} a", f"a:has({title})", f"a{title}"] if title and title != "a" else []
    for selector in (*near[: 3 if title and title[0] in ".[" else 2], "a"):
        links = [(a.attrs.get("href") or "") if (a := c.css_first(selector)) else "" for c in cards]
        real = {link for link in links if link and not link.startswith(("#", "javascript:"))}
        if len(real) >= _MOST * len(cards):
            return f"{selector}@href"
    return None


def _name(part: str) -> str:
    """The last words of a class, as in `card__price`."""
    if part[0] not in ".[":
        return _TAG_NAMES.get(part, "")
    name = re.sub(r"\W+", "_", re.split(r"__|--|=", part)[-1]).strip("_").lower()
    name = "price" if name.endswith("_price") else re.sub(r"^\w_", "", name)
    return "" if name in _TAKEN or not name[:1].isalpha() else name


def _repeats(texts: list[str], shown: list[list[str]]) -> bool:
    """Whether a part holds a part that is a field already."""
    return any(
        _mostly([bool(other) and other in own for own, other in zip(texts, others, strict=True)])
        for others in shown
    )
