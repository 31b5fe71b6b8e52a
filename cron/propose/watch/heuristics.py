"""Options that a wish implies, found with no model: the kinds of change that count, and a limit."""

import re
from collections.abc import Sequence
from typing import Any

from cron.monitor.fields import MISSING, field_of
from cron.propose.lists.keys import may_be_chance
from cron.propose.lists.meaning import (
    ENVELOPE,
    GAUGE,
    STAMP,
    asks_only_for_new,
    beside_lists,
    has_running_noise,
    mentions,
    noise_kind,
    shared_words,
)
from cron.propose.watch.views import Column
from cron.records.item import Item
from cron.values import number

_COMPARISONS = {
    ">=": r"reach(?:es)?|hits?|pass(?:es)?|at least",
    ">": r"over|above|more than|exceeds?",
    "<": r"under|below|less than|fewer than|cheaper than",
    "<=": r"at most",
}
_LIMIT = re.compile(
    rf"\b(?P<words>{'|'.join(_COMPARISONS.values())}) (?P<currency>[$€£¥]?)"
    r"(?P<amount>-?\d(?:[\d.,]*\d)?)(?![\w%]|[.,]\d| ?(?:%|per ?cent|thousand|million|billion))",
    re.I,
)
# A negation, a choice or a difference is more than a plain limit.
_NOT_PLAIN = re.compile(r"\b(?:no|not|never|unless|except|or|by)\b|n't", re.I)
_IN_STOCK = re.compile(r"\b(?:in stock|restocked|available again)\b", re.I)
_MORE_THAN_STOCK = re.compile(rf"{_NOT_PLAIN.pattern}|\band\b|price|cheap|\d", re.I)


def usual_options(
    wish: str,
    items: Sequence[Item],
    columns: list[Column],
    key: list[str],
    *,
    is_card: bool,
    trusts_key: bool,
) -> dict[str, Any]:
    if when := _limit(wish, columns):
        return {"when": when} | ({"monitor_on": ["added"]} if _wants_no_all_clear(wish) else {})
    has_stock = any(column.name == "in_stock" for column in columns)
    if has_stock and _IN_STOCK.search(wish) and not _MORE_THAN_STOCK.search(wish):
        return {"when": "in_stock"}
    if asks_only_for_new(wish):
        return _for_new_items(wish, items, columns, key, is_card=is_card, trusts_key=trusts_key)
    return _muting(_noisy(wish, items, columns, is_card), columns, key)


def _for_new_items(
    wish: str,
    items: Sequence[Item],
    columns: list[Column],
    key: list[str],
    *,
    is_card: bool,
    trusts_key: bool,
) -> dict[str, Any]:
    """Additions count, and so do the changes in which a new thing could hide."""
    # The new things may be those of a list within each item.
    within = [c.name for c in columns if c.kind == "other" and mentions(wish, c.name)]
    # A tick fails if no item has a watched field, so it must be one that all have.
    within = [n for n in within if all(field_of(item, n) is not MISSING for item in items)]
    if key and within and not trusts_key:
        return {"monitor_on": ["added", "changed"], "monitor_watch": within}
    if key and (trusts_key or not may_be_chance(key, len(items))):
        return {"monitor_on": ["added"]}
    noise = _noisy(wish, items, columns, is_card)
    if not key:
        return {"monitor_on": ["added"]} | _muting(noise, columns, key)
    # A new item that takes a known one's key shows as a change of its words.
    noise = [*dict.fromkeys(noise + [c.name for c in columns if c.kind != "text"])]
    if not _has_more_than([*noise, *key], columns):
        return {"monitor_on": ["added"]}
    return {"monitor_on": ["added", "changed"]} | _muting(noise, columns, key)


def _noisy(wish: str, items: Sequence[Item], columns: list[Column], is_card: bool) -> list[str]:
    has_links = any(item.link for item in items)
    kinds = {c.name: noise_kind(c.name, c.values, has_links=has_links) for c in columns}
    noise = [name for name, kind in kinds.items() if kind not in (None, GAUGE, ENVELOPE)]
    texts = [item.fields["text"] for item in items[:100] if is_card]
    # A card's whole text holds its other fields, and so their noise.
    noise += ["text"] * bool(texts and (noise or has_running_noise(texts)))
    stamps = {name for name in beside_lists(items) if kinds.get(name) == STAMP}
    return [name for name in dict.fromkeys(noise) if name in stamps or not mentions(wish, name)]


def _muting(noise: list[str], columns: list[Column], key: list[str]) -> dict[str, Any]:
    """With nothing else to change, a time of last update is the news."""
    muted = [f"field:{name}" for name in noise if name.strip() and name not in key]
    return {"mute": muted} if muted and _has_more_than([*noise, *key], columns) else {}


def _has_more_than(names: list[str], columns: list[Column]) -> bool:
    return not {column.name for column in columns} <= {*names}


def _wants_no_all_clear(wish: str) -> bool:
    return bool(re.search(r"\b(?:once|new)\b", wish, re.I))


def _limit(wish: str, columns: list[Column]) -> str | None:
    """From one comparison in the wish, if just one numeric field can be meant."""
    limits = list(_LIMIT.finditer(wish))
    if len(limits) != 1 or _NOT_PLAIN.search(wish):
        return None
    numeric = [column.name for column in columns if column.kind == "number"]
    about = f"{wish} price" if limits[0]["currency"] else wish
    named = [name for name in numeric if mentions(about, name)]
    named = [name for name in named if not re.search(r"(?:_id|Id|ID|\bid)$|`", name)]
    unit = re.split(r"\W", wish[limits[0].end() :].removeprefix(" "))[0]
    if len(named := _likeliest(named, about, unit)) != 1:
        return None
    sign = next(
        s for s, said in _COMPARISONS.items() if re.fullmatch(said, limits[0]["words"], re.I)
    )
    field = named[0] if re.fullmatch(r"[A-Za-z_][\w.]*", named[0]) else f"`{named[0]}`"
    return f"{field} {sign} {number(limits[0]['amount'])}"


def _likeliest(names: list[str], wish: str, unit: str) -> list[str]:
    """Those with the word after the number, less any whose words are only a part of another's."""
    names = [name for name in names if mentions(unit, name)] or names
    shared = [shared_words(wish, name) for name in names]
    return [n for n, own in zip(names, shared, strict=True) if not any(own < s for s in shared)]
