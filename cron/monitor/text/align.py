"""Lining up two sequences in near-linear time, however large or repetitive they are."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from itertools import compress, count
from operator import ne
from typing import NamedTuple

SMALL = 2000  # The shortest diff takes a bit of memory for each pair of items.
# The most lines that are tried as anchors at once, since each takes much memory.
_MOST_TRIED = 50_000


class Change(NamedTuple):
    """`old[old_start:old_end]` became `new[new_start:new_end]`."""

    old_start: int
    old_end: int
    new_start: int
    new_end: int


def common_ends(old: Sequence[Hashable], new: Sequence[Hashable]) -> tuple[int, int]:
    """The lengths of the shared head and of the shared tail, which do not overlap."""
    most = min(len(old), len(new))
    head = next(compress(count(), map(ne, old, new)), most)
    tail = next(compress(count(), map(ne, reversed(old), reversed(new))), most)
    return head, min(tail, most - head)


def changes(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[Change]:
    head, tail = common_ends(old, new)
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    small = max(len(old), len(new)) <= SMALL
    found = []
    i = j = 0
    for x, y in (_best_matches if small else _anchored_matches)(old, new):
        if x > i or y > j:
            found.append(Change(head + i, head + x, head + j, head + y))
        i, j = x + 1, y + 1
    if i < len(old) or j < len(new):
        found.append(Change(head + i, head + len(old), head + j, head + len(new)))
    return found


def _best_matches(old: Sequence[Hashable], new: Sequence[Hashable]) -> Iterator[tuple[int, int]]:
    from rapidfuzz.distance import Indel

    for i, j, size in Indel.editops(old, new).as_matching_blocks():
        yield from zip(range(i, i + size), range(j, j + size), strict=True)


def _anchored_matches(
    old: Sequence[Hashable], new: Sequence[Hashable]
) -> Iterator[tuple[int, int]]:
    step, i, j = len(old) // _MOST_TRIED + 1, 0, 0
    for x, y in (*_anchors(old, new, step), (len(old), len(new))):
        if step > 1 and x - i <= len(old) // 2 and y > j and old[i:x] != new[j:y]:
            yield from ((i + a, j + b) for a, b in _anchored_matches(old[i:x], new[j:y]))
        elif x > i and y > j:
            yield from _greedy_matches(old[i:x], new[j:y], i, j)
        if x < len(old):
            yield x, y
        i, j = x + 1, y + 1


def _anchors(old: Sequence[Hashable], new: Sequence[Hashable], step: int) -> list[tuple[int, int]]:
    """The longest run, in the same order on both sides, of items that each side has once."""
    is_tried = set(old[::step]).__contains__
    in_old, in_new = Counter(filter(is_tried, old)), Counter(filter(is_tried, new))
    place = {item: j for j, item in enumerate(new) if in_new.get(item) == 1 == in_old[item]}
    pairs = [(i, place[item]) for i, item in enumerate(old) if item in place]
    ends: list[int] = []
    lengths = []
    for _, j in pairs:
        length = bisect_left(ends, j)
        ends[length : length + 1] = [j]
        lengths.append(length)
    run: list[tuple[int, int]] = []
    for pair, length in zip(reversed(pairs), reversed(lengths), strict=True):
        if length == len(ends) - 1 - len(run):
            run.append(pair)
    return run[::-1]


def _greedy_matches(
    old: Sequence[Hashable], new: Sequence[Hashable], old_offset: int, new_offset: int
) -> Iterator[tuple[int, int]]:
    """One pass; at a mismatch it skips the item that its side has too many of."""
    if old == new:
        yield from zip(count(old_offset), range(new_offset, new_offset + len(new)))
        return
    surplus = Counter(old)
    surplus.subtract(Counter(new))
    i = j = 0
    while i < len(old) and j < len(new):
        if old[i] == new[j]:
            yield old_offset + i, new_offset + j
            i, j = i + 1, j + 1
        elif surplus[old[i]] <= 0 and surplus[new[j]] < 0:
            surplus[new[j]] += 1
            j += 1
        else:
            surplus[old[i]] -= 1
            i += 1
