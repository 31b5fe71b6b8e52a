"""The fields of a repeated card: its title, its link, and the parts that most cards have."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from selectolax.lexbor import LexborNode

from cron.formats.xml import in_xml
from cron.propose.lists.selectors import children, classes, is_telling, spread

MAX_FIELDS = 8
_MOST = 0.6
_PARTS_TRIED, _NODES_READ = 40, 200
_TITLE = re.compile(r"^h[1-6]\b|title|headline|heading|name", re.I)
_USUAL_NAMES = re.compile(
    r"price|availability|stock|status|date|time|author|description|summary|location|score", re.I
)
_TAG_NAMES = {"time": "time", "p": "summary"}
# Names that an item has anyway, or that a condition could not spell.
_TAKEN = {"text", "old", "key", "id", "in", "is", "not", "and", "or", "if", "for", "from", "class"}


def text_of(node: LexborNode) -> str:
    return " ".join(node.text(separator=" ")[:4000].split())


def card_fields(cards: list[LexborNode]) -> list[str]:
    """Values for --monitor-field."""
    sample = spread(cards)
    if in_xml(cards[0]):
        tags = dict.fromkeys(child.tag for card in sample for child in children(card))
        return [f"{tag}={tag}" for tag in islice(tags, 4 * MAX_FIELDS)]
    counts = Counter(part for card in sample for part in dict.fromkeys(_parts(card)))
    usual = [part for part, count in counts.items() if count >= _MOST * len(sample)]
    texts = {part: [_text(card, part) for card in sample] for part in usual[:_PARTS_TRIED]}
    texts = {part: found for part, found in texts.items() if _mostly(found)}
    title = _title(texts)
    fields = {"title": title} if title else {}
    if link := _link(sample, title):
        fields["link"] = link
    if attribute := _id_attribute(cards):
        fields["id"] = f"@{attribute}"
    shown = [texts[title]] if title else []
    # The shortest first, so that a wrapper round several parts gives way to them.
    for part in sorted(texts, key=lambda part: (sum(map(len, texts[part])), not _name(part))):
        name, found = _name(part), texts[part]
        is_label = len(set(found)) == 1 and not _USUAL_NAMES.search(name)
        if name and name not in fields and not is_label and not _repeats(found, shown):
            fields[name] = part
            shown.append(found)
    order = ["title", "link", "id", *(_name(part) for part in texts)]
    named = sorted(fields, key=order.index)[:MAX_FIELDS]
    return [f"{name}={fields[name]}" for name in named]


def _parts(card: LexborNode) -> Iterator[str]:
    for node in islice(_inside(card), _NODES_READ):
        if re.fullmatch(r"\w+", prop := node.attrs.get("itemprop") or ""):
            yield f"[itemprop={prop}]"
        yield from (f".{name}" for name in classes(node)[:2] if is_telling(name))
        if re.fullmatch(r"h[1-6]|time|p|a", node.tag or ""):
            yield node.tag or ""


def _inside(node: LexborNode) -> Iterator[LexborNode]:
    stack = children(node)[::-1]
    while stack:
        yield (child := stack.pop())
        stack += children(child)[::-1]


def _text(card: LexborNode, selector: str) -> str:
    return text_of(node) if (node := card.css_first(selector)) else ""


def _mostly(values: list[str]) -> bool:
    return sum(map(bool, values)) >= _MOST * len(values)


def _title(texts: dict[str, list[str]]) -> str | None:
    def is_fit(found: list[str]) -> bool:
        letters = sum(char.isalpha() for text in found for char in text) / len(found)
        return len(set(found)) >= 0.7 * len(found) and 3 <= letters <= 200

    def rank(part: str) -> tuple[bool, bool, int]:
        is_heading = bool(re.fullmatch(r"h[1-6]", part))
        return not is_heading, "title" not in part.lower(), sum(map(len, texts[part]))

    named = [part for part in texts if _TITLE.search(part) and is_fit(texts[part])]
    return min(named, key=rank, default="a" if is_fit(texts.get("a", [""])) else None)


def _link(cards: list[LexborNode], title: str | None) -> str | None:
    """The link in or round the title, else the first, if it differs from card to card."""
    near = (
        [f"{title} a", f"a{title}" if title[0] in ".[" else "a", f"a:has({title})"] if title else []
    )
    for selector in (*near, "a"):
        links = [(a.attrs.get("href") or "") if (a := c.css_first(selector)) else "" for c in cards]
        real = {link for link in links if link and not link.startswith(("#", "javascript:"))}
        if len(real) >= 0.8 * len(cards):
            return f"{selector}@href"
    return None


def _id_attribute(cards: list[LexborNode]) -> str | None:
    """One that holds a record's long number. Small numbers may only count the cards."""
    for name in (name for name in cards[0].attrs if re.fullmatch(r"(?:data-[\w-]*)?id", name)):
        values = [card.attrs.get(name) or "" for card in cards]
        numbers = [re.fullmatch(r"[A-Za-z_-]*(\d{4,20})", value) for value in values]
        distinct = sorted({int(number[1]) for number in numbers if number})
        if len(distinct) == len(cards) and distinct[-1] - distinct[0] >= len(cards):
            return name
    return None


def _name(part: str) -> str:
    if usual := _USUAL_NAMES.findall(part):
        return str(usual[-1]).lower()
    if part[0] not in ".[":
        return _TAG_NAMES.get(part, "")
    name = re.sub(r"\W+", "_", re.split(r"__|=", part)[-1]).strip("_").lower()
    return "" if name in _TAKEN or not name[:1].isalpha() else name


def _repeats(texts: list[str], shown: list[list[str]]) -> bool:
    """Whether a part holds, or is held by, a part that is a field already."""
    return any(
        sum(bool(a and b) and (a in b or b in a) for a, b in zip(texts, other, strict=True))
        >= _MOST * len(texts)
        for other in shown
    )
