"""Telling whether a value, or a record of values, has come back in another form."""

import re
from collections import Counter
from collections.abc import Collection, Hashable, Sequence
from statistics import median
from typing import Any

from cron import values
from cron.monitor.fields import is_empty
from cron.monitor.likeness import plain
from cron.records.item import Item

_NO_WORD = re.compile(r"[\W_]+")
_WORD = re.compile(r"[^\W_]+")
_FIGURE = re.compile(r"\d[\d.,'\s]*")
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
_CENTS = re.compile(r"-?\d+\.\d\d?")
# A redesign moves a site's pages to other folders, under their old names or numbers.
_LINK_END = re.compile(r"https?://[^/\s]+(?:/[^/?#\s]*)*?/((?!index\b)[\w%-]{4,})(?:\.\w{3,4})?/?")
# A shorter value, such as a count or a rank, turns up by chance.
TELLING = 4
# A column whose figures have moved by no more than this share may be the same one, a look later.
NEAR = 0.25
_LONGEST_LINK = 500


def bare(value: Any) -> str:
    """Its letters and digits, whatever its type, spacing and signs. Empty for no value."""
    if isinstance(value, dict):  # whose keys may be what was renamed
        return "".join(sorted(map(bare, value.values())))
    if isinstance(value, list):
        return "".join(map(bare, value))
    text = "" if is_empty(value) else plain(value)
    if len(text) < _LONGEST_LINK and (link := _LINK_END.fullmatch(text)):
        text = link[1]
    elif _CENTS.fullmatch(text):
        text = text.rstrip("0")
    return _NO_WORD.sub("", text).casefold() or text


def cell_marks(item: Item) -> set[str]:
    return {*map(bare, item.fields.values())} - {""}


def words(text: str) -> Counter[str]:
    return Counter(_WORD.findall(text.casefold()))


def overlap(one: Counter[str], other: Counter[str]) -> float:
    """From 0 to 1: the share of the longer text's words that both have."""
    return (one & other).total() / max(one.total(), other.total(), 1)


def has_moved(old: Any, new: Any) -> bool:
    """Whether `new` could be the figure `old` a little later: the same unit, and a like size."""
    if isinstance(old, dict | list) or isinstance(new, dict | list):
        return False
    one, other = _number(old), _number(new)
    if one is None or other is None or len({bare(_unit(each)) for each in (old, new)}) > 1:
        return False
    return abs(one - other) <= max(min(abs(one), abs(other)), 10)


def drift(cells: Sequence[tuple[Any, Any]]) -> float | None:
    """How far a column's figures have moved, as a share of their size. None if most cannot have."""
    moved = [[_number(each) or 0 for each in cell] for cell in cells if has_moved(*cell)]
    if not moved or 2 * len(moved) < len(cells):
        return None
    return median(abs(old - new) / (max(abs(old), abs(new)) or 1) for old, new in moved)


def is_reworded(name: str, other: str) -> bool:
    """Whether two names share a word. `3 April` and `4 April` are two of a series."""
    one, two = ({*words(_HUMP.sub(" ", each))} for each in (name, other))
    figures = [{word for word in each if not word.isalpha()} for each in (one, two)]
    is_next = all(figures) and figures[0] != figures[1]
    return not is_next and any(len(word) >= TELLING for word in one & two)


def _number(value: Any) -> float | None:
    return values.number(value, values.Notation())


def _unit(value: Any) -> str:
    return _FIGURE.sub("", plain(value)).replace("-", "").strip()


def owners(records: Sequence[Collection[Hashable]]) -> dict[Hashable, int]:
    """Each mark that only one of the records has, with that record's place."""
    counts = Counter(mark for record in records for mark in record)
    return {m: place for place, record in enumerate(records) for m in record if counts[m] == 1}


def paired(olds: Sequence[set[Any]], news: Sequence[set[Any]]) -> list[tuple[int, int]]:
    """The places of records that share marks which no other old record has, or all their marks."""
    own, twins = owners(olds), dict[frozenset[Any], list[int]]()
    for place, marks in enumerate(olds):
        twins.setdefault(frozenset(marks), []).append(place)
    scored = []
    for new, marks in enumerate(news):
        if marks and (same := twins.get(frozenset(marks))):
            scored.append((2.0, same.pop(0), new))
            continue
        for old in {own[mark] for mark in marks if mark in own}:
            scored.append((_weight(olds[old] & marks) / _weight(olds[old]), old, new))
    pairs: dict[int, int] = {}
    taken: set[int] = set()
    for _, old, new in sorted(scored, key=lambda each: (-each[0], *each[1:])):
        if old not in pairs and new not in taken:
            pairs[old] = new
            taken.add(new)
    return sorted(pairs.items())


def _weight(marks: set[Any]) -> int:
    """A name says more than a digit. A mark is a bare value, or one after its field's name."""
    return sum(min(len(mark if isinstance(mark, str) else mark[1]), 20) for mark in marks)
