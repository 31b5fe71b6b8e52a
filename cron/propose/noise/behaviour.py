"""Whether a value's past makes it noise, and whether it is to be spared all the same."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from cron import values
from cron.propose.words import mentions

# The share of ticks on which a value of each kind must move. An age always does, in time.
_OFTEN = {"age": 0, "clock": 0.2, "duration": 0.25, "count": 0.5, "number": 0.5, "token": 0.7}
_LEAST_MOVES, _RESTLESS = 3, 0.6
# What people watch is left in even if the prompt does not name it. These words hide nothing.
_WATCHED = "price cost stock seat ticket available left remaining version status"
_MONEY = re.compile(r"[$€£¥₹₽₩]|\b(?:USD|EUR|GBP|CHF|kr|zł)\b")

WHAT = {
    "age": "an age",
    "clock": "a clock",
    "duration": "a duration",
    "count": "a counter",
    "number": "a number that never rests",
    "token": "a token",
}


class Move(NamedTuple):
    tick: int
    old: str
    new: str


def often(count: int, ticks: int, share: float) -> bool:
    return count >= max(_LEAST_MOVES, share * ticks)


def noise_kind(kind: str, moves: Sequence[Move], ticks: int, holders: int = 1) -> str | None:
    """One of WHAT, if a value of this shape that moved so, in so many rows, is noise."""
    if kind == "clock" and not _goes_forward(moves):
        return None
    if kind == "number":
        rises = sum((values.number(m.new) or 0) > (values.number(m.old) or 0) for m in moves)
        if rises >= 0.9 * len(moves):
            kind = "count"
        elif len(moves) < _RESTLESS * holders * ticks:  # In a long list, some row always moves.
            return None
    moved = len({move.tick for move in moves})
    if kind in ("age", "clock") and moved == ticks > 1:  # which is plain from three looks
        return kind
    return kind if kind in _OFTEN and often(moved, ticks, _OFTEN[kind]) else None


def _goes_forward(moves: Sequence[Move]) -> bool:
    """As a clock does, but for the turn of a day. A departure or an estimate is put anywhere."""
    latest: dict[int, list[float]] = {}
    for move in moves:
        latest[move.tick] = max(latest.get(move.tick, []), _figures(move.new))
    times = [latest[tick] for tick in sorted(latest)]
    return sum(new < old for old, new in pairwise(times)) <= 1 + len(times) // 10


def is_spared(kind: str, label: str, wish: str) -> bool:
    """`label` is the words around the value, or its field's name."""
    is_watched = _MONEY.search(label) or mentions(_WATCHED, label)
    return mentions(wish, label) or (kind in ("number", "count") and bool(is_watched))


def _figures(text: str) -> list[float]:
    return [float(figure) for figure in re.findall(r"\d{1,15}", text)]
