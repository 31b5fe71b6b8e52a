"""The products that a page describes for search engines, each in the shape of schema.org."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from cron.formats.html_text import node_text

if TYPE_CHECKING:
    from selectolax.lexbor import LexborHTMLParser, LexborNode

Thing = dict[str, Any]
_MAX_DEPTH = 20
# The places where a page keeps what it is about. Others have related products, or reviewed ones.
_CONTAINERS = ("@graph", "mainEntity", "mainEntityOfPage", "itemListElement", "item", "object")


def json_ld(page: "LexborHTMLParser") -> list[Thing]:
    blocks = []
    for script in page.css('script[type^="application/ld+json" i]'):
        text = script.text()
        start = min((at for at in map(text.find, "{[") if at >= 0), default=0)
        if text[start:].startswith("[CDATA["):
            start = max(text.find("{"), 0)
        # Shops leave raw line breaks in strings, and a semicolon or a comment at the end.
        with suppress(ValueError, RecursionError):
            blocks.append(json.JSONDecoder(strict=False).raw_decode(text, start)[0])
    things = list(_within(blocks, 0))
    by_id = {thing["@id"]: thing for thing in things if isinstance(thing.get("@id"), str)}
    for thing in things:
        if "offers" in thing:
            offers = each_of(thing["offers"])
            thing["offers"] = [by_id.get(str(offer.get("@id")), {}) | offer for offer in offers]
    return _products(things)


def microdata(page: "LexborHTMLParser") -> list[Thing]:
    # Shops mark a product as a property even where nothing around it could have one.
    scopes = page.css("[itemscope]:not([itemscope] [itemprop])")
    return _products(list(_within([_scope(node, 0) for node in scopes], 0)))


def open_graph(page: "LexborHTMLParser") -> list[Thing]:
    tags: dict[str, str] = {}
    for meta in page.css("meta[content]"):
        name = (meta.attrs.get("property") or meta.attrs.get("name") or "").strip().lower()
        if name.startswith(("og:", "product:")):
            tags.setdefault(name.partition(":")[2], meta.attrs.get("content") or "")
    offer = {
        "price": tags.get("sale_price:amount") or tags.get("price:amount"),
        "priceCurrency": tags.get("price:currency"),
        "availability": tags.get("availability"),
    }
    return [{"name": tags.get("title"), "offers": offer}] if any(offer.values()) else []


def each_of(value: Any) -> list[Thing]:
    """Any property may hold one thing or several."""
    return [each for each in (value if isinstance(value, list) else [value]) if type(each) is dict]


def _within(value: Any, depth: int) -> Iterator[Thing]:
    if depth > _MAX_DEPTH:
        return
    if isinstance(value, list):
        for each in value:
            yield from _within(each, depth + 1)
    elif isinstance(value, dict):
        yield value
        for name in _CONTAINERS:
            yield from _within(value.get(name), depth + 1)


def _products(things: list[Thing]) -> list[Thing]:
    """Whatever is offered counts: a book, a ticket or an app has a type of its own."""
    products = [thing for thing in things if thing.get("offers") or thing.get("hasVariant")]
    return products or [{"offers": thing} for thing in things if "price" in thing]


def _scope(root: "LexborNode", depth: int) -> Thing:
    found: dict[str, list[Any]] = {"@type": [root.attrs.get("itemtype")]}
    stack = list(root.iter())[::-1]
    while stack:
        node = stack.pop()
        if not node.is_element_node:
            continue
        is_scope = "itemscope" in node.attrs
        for name in (node.attrs.get("itemprop") or "").split() if depth < _MAX_DEPTH else ():
            value = _scope(node, depth + 1) if is_scope else _value(node, name)
            found.setdefault(name, []).append(value)
            if is_scope:
                break
        if not is_scope:
            stack += list(node.iter())[::-1]
    return {
        name: values if type(values[0]) is dict else values[0] for name, values in found.items()
    }


def _value(node: "LexborNode", name: str) -> str | None:
    if (content := node.attrs.get("content")) is not None:
        return content
    own = None if name == "name" else node.attrs.get("href") or node.attrs.get("value")
    # The space marks it as written for people, for whom 1.299 may be over a thousand.
    return own or f" {node_text(node) if name.lower().endswith('price') else node.text()}"
