"""A product's price and stock, from the page itself: what stands by its heading, outside links.

The names that shops give their elements are English in any country, so those are the evidence,
and not the page's words.
"""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from cron.formats.html_display import display
from cron.formats.html_text import STRUCK_START, UNSEEN, classes_of, node_text
from cron.values import Notation, currency_in, first_amount

if TYPE_CHECKING:
    from selectolax.lexbor import LexborHTMLParser, LexborNode

_PRICE = re.compile(r"price|preis|prix|prec[io]|prezz|prijs|\bcena")
_FORMER = re.compile(
    r"strike|compare|original|previous|oldprice|priceold|\b(?:old|was|before|rrp|msrp|uvp)\b"
)
# Another amount than what the product costs.
_OTHER_AMOUNT = re.compile(
    r"saving|shipping|delivery|instal+ment|coupon|swatch|\b(?:save|used|month(?:ly)?|per|tax|vat)\b"
)
_ELSEWHERE = re.compile(
    r"related|recommend|similar|upsell|cross ?sell|carousel|recently|mini ?cart|sponsor"
    r"|\b(?:footer|nav|menu|modal|popup)\b"
)
_BUY = re.compile(r"add ?(?:to ?)?(?:cart|basket|bag)|(?:cart|basket) ?add|buy ?(?:now|button)")
_SOLD_OUT = re.compile(r"out ?of ?stock|sold ?out")
_CAMEL = re.compile(r"(?<=[a-z])(?=[A-Z])|[^a-zA-Z]+")
_WORD = re.compile(r"\w+")
_DIGIT = re.compile(r"\d")
_AMOUNT = re.compile(r"\d[\d.,' ]*")
# A surcharge, a discount or a price by weight.
_ASIDE = re.compile(r"^\W*[-+(−]|^\D*[\d.,]+\s?%|/\s*\d*\s*(?:[km]?g|m?l|m|oz|lb|mo)\b")
_JOINER = re.compile(r"\+|\d+ ?[x×]")  # before a surcharge or an instalment
_SHORT = 40  # characters, for an amount and its label
_UNIT_LENGTH = 3  # of a currency that is not known, such as `лв.`
_EARLY = 2000  # texts, among which a product may be named with no heading
_REACH = 150  # texts, from the heading
_NAMED_LEVELS, _LEVELS = 3, 60
_ENOUGH = 1.5


class Shown(NamedTuple):
    """`amounts` are those that stand near the heading, and `former` those from before a sale."""

    name: str = ""
    price: float | None = None
    currency: str = ""
    in_stock: bool | None = None
    amounts: frozenset[float] = frozenset()
    former: frozenset[float] = frozenset()


class _Amount(NamedTuple):
    value: float
    currency: str
    score: float
    place: int
    is_former: bool


def shown_product(page: "LexborHTMLParser", notation: Notation) -> Shown:
    """Changes the page. Gives no price unless one stands out."""
    display(page)
    texts = [
        node
        for node in (page.body.traverse(include_text=True) if page.body else ())
        if (text := node.text_content) and not text.isspace() and _parent(node).tag not in UNSEEN
    ]
    if (found := _heading(page, texts)) is None:
        return Shown()
    heading, at = found
    start = max(at - _REACH, 0)
    near = texts[start : at + _REACH]
    scene = _Scene(heading, near, at - start, notation)
    amounts = list(filter(None, map(scene.amount, range(len(near)))))
    price, currency = best[:2] if (best := _best(amounts)) else (None, "")
    current, former = frozenset(scene.current), frozenset(scene.former)
    return Shown(node_text(heading), price, currency, scene.in_stock(), current, former)


def _best(amounts: list[_Amount]) -> _Amount | None:
    """A page repeats its price. Of two side by side, the higher is the one before a sale."""
    counts = Counter(amount.value for amount in amounts)
    likely = [amount for amount in amounts if amount.score >= _ENOUGH]
    best = max(likely, key=lambda each: each.score + min(counts[each.value], 3) / 2, default=None)
    if best is None:
        return None
    beside = (a for a in likely if abs(a.place - best.place) <= 3 and a.currency == best.currency)
    # What is saved is seldom more than what is left to pay.
    lower = (a for a in beside if best.value / 2 <= a.value < best.value and not a.is_former)
    return next((amount for amount in lower if amount.score > best.score - 2), best)


def words_of(text: str) -> set[str]:
    return set(_WORD.findall(text.casefold()))


def _heading(
    page: "LexborHTMLParser", texts: list["LexborNode"]
) -> tuple["LexborNode", int] | None:
    """The text that is most like the page's title, a heading before others, and its place."""
    title = words_of(" ".join(map(node_text, page.css('title, meta[property="og:title"]')[:2])))
    headings = {
        inside.mem_id: node
        for node in page.css("h2")[:200] + page.css("h1")[:200]
        for inside in islice(node.traverse(), 30)
    }
    best, most = None, 0.1
    for place, text in enumerate(texts):
        node = headings.get((parent := _parent(text)).mem_id)
        if (node or place < _EARLY) and (words := words_of((text.text_content or "")[:300])):
            likeness = len(words & title) ** 2 / len(words) / (len(title) or 1)
            score = (
                likeness / 2
                if node is None
                else likeness
                if node.tag == "h2"
                else 2 * likeness + 0.15
            )
            if score > most and any(map(_leads_away, _around(parent))):
                score /= 4
            if score > most:
                best, most = (node or parent, place), score
    return best


class _Scene:
    """The elements around a product's heading."""

    def __init__(
        self, heading: "LexborNode", texts: list["LexborNode"], at: int, notation: Notation
    ) -> None:
        self._texts, self._at, self._notation = texts, at, notation
        self._above = {node.mem_id for node in _around(heading)}
        self._names: dict[int, str] = {}
        self._read: set[tuple[int, str]] = set()
        self.current: set[float] = set()
        self.former: set[float] = set()

    def amount(self, place: int) -> _Amount | None:
        if not _DIGIT.search(own := self._words(place)) or len(own) > _SHORT or place == self._at:
            return None
        if STRUCK_START in own:
            self.former.update(first_amount(own, self._notation))
            return None
        node, written = self._phrase(place)
        readings, currency = first_amount(written, self._notation), currency_in(written)
        if (node.mem_id, written) in self._read or not readings or readings[0] <= 0:
            return None
        self._read.add((node.mem_id, written))
        way = self._way(node)
        names = [self._name(each) for each in way[:_NAMED_LEVELS]]
        is_named = any(map(_PRICE.search, names))
        label = len(_AMOUNT.sub("", written)) - len(currency)
        has_unit = bool(currency) or (is_named and 0 < label <= _UNIT_LENGTH)
        if not has_unit and (label > _UNIT_LENGTH or not _PRICE.search(names[0])):
            return None
        is_former = any(map(_FORMER.search, names[:2]))
        (self.former if is_former else self.current).update(readings)
        is_aside = _ASIDE.search(written) or _JOINER.fullmatch(self._words(place - 1))
        if is_aside or any(map(_OTHER_AMOUNT.search, names[:2])) or self._is_elsewhere(way):
            return None
        score = 2 + 2 * is_named + has_unit - min(label / 12, 2) - 2 * is_former
        score -= abs(place - self._at) ** 0.5 / (3 if place >= self._at else 2.5)
        # No product costs three dollars and 499 thousandths.
        value = max(readings) if len(currency) == 1 else readings[0]
        return _Amount(value, currency, score, place, is_former)

    def in_stock(self) -> bool | None:
        """By a notice that is shown, or a button that buys. None if there are both, or neither."""
        is_out = can_buy = False
        for text in self._texts:
            way = self._way(_parent(text))
            names = " ".join(map(self._name, way[:_NAMED_LEVELS]))
            if _SOLD_OUT.search(names) or _SOLD_OUT.fullmatch(_plain(text.text_content or "")):
                is_out = is_out or not self._is_elsewhere(way)
            elif button := next((n for n in way[:3] if n.tag in ("button", "input", "a")), None):
                words = f"{names} {button.attrs.get('name')} {text.text_content}"
                if _BUY.search(_plain(words)) and not self._is_elsewhere(
                    way[way.index(button) + 1 :]
                ):
                    can_buy = can_buy or not button.css_matches("[disabled], .disabled")
        return None if is_out == can_buy else can_buy

    def _phrase(self, place: int) -> tuple["LexborNode", str]:
        """The amount with its currency and cents, which may each have an element."""
        node, written = _parent(self._texts[place]), self._words(place)
        for above in islice(_around(node), 3):
            wider = _short_text(above)
            room = 4 if currency_in(written) else 8
            if len(wider) > len(written) + room or len(_AMOUNT.findall(wider)) > 1:
                break
            if wider != written:
                node, written = above, wider
        before, after = self._words(place - 1), self._words(place + 1)
        for joined in (written, f"{written} {after[:4]}", f"{before[-4:]} {written}"):
            if (currency := currency_in(joined)) and (
                joined == written or currency in (before, after)
            ):
                return node, joined
        return node, written

    def _words(self, place: int) -> str:
        text = self._texts[place].text_content if 0 <= place < len(self._texts) else None
        return " ".join((text or "").split())

    def _way(self, node: "LexborNode") -> list["LexborNode"]:
        """It and the elements around it, up to the first that holds the heading too."""
        return [each for each in _around(node) if each.mem_id not in self._above] or [node]

    def _is_elsewhere(self, way: list["LexborNode"]) -> bool:
        return any(
            node.tag in ("nav", "footer", "select")
            or _leads_away(node)
            or _ELSEWHERE.search(self._name(node))
            for node in way
        ) or any(map(_is_card, way))

    def _name(self, node: "LexborNode") -> str:
        if (name := self._names.get(node.mem_id)) is None:
            marks = (
                node.attrs.get(each) or "" for each in ("id", "class", "itemprop", "data-testid")
            )
            name = self._names[node.mem_id] = _plain(" ".join(marks)[:500])
        return name


def _is_card(node: "LexborNode") -> bool:
    """One of a row of like elements, each small, with a figure and a picture that is a link."""
    if node.parent is None or not _is_teaser(node):
        return False
    like = (each for each in islice(node.parent.iter(), 20) if each.tag == node.tag)
    kind = classes_of(node)[:1]
    return sum(classes_of(each)[:1] == kind and _is_teaser(each) for each in like) > 1


def _is_teaser(node: "LexborNode") -> bool:
    if node.tag in ("table", "ul") or _has_parts(node, 80) or not node.css_first("a[href] img"):
        return False
    return bool(_DIGIT.search(node.text()))


def _leads_away(node: "LexborNode") -> bool:
    target = node.attrs.get("href") if node.tag == "a" else None
    return not (target or "#").strip().startswith(("#", "javascript:"))


def _plain(names: str) -> str:
    """`productPrice--old` as `product price old`."""
    return _CAMEL.sub(" ", names).lower().strip()


def _short_text(node: "LexborNode") -> str:
    return "…" * _SHORT * 2 if _has_parts(node, 30) else node_text(node)


def _has_parts(node: "LexborNode", count: int) -> bool:
    return next(islice(node.traverse(), count, None), None) is not None


def _around(node: "LexborNode | None") -> Iterator["LexborNode"]:
    for _ in range(_LEVELS):
        if node is None or not node.is_element_node:
            return
        yield node
        node = node.parent


def _parent(text: "LexborNode") -> "LexborNode":
    return text.parent or text
