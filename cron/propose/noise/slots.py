"""Following each word and value from one observation to the next."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property
from itertools import pairwise
from typing import NamedTuple

from cron.monitor.text.align import changes, common_ends
from cron.propose.noise.rule import habitual
from cron.propose.noise.tokens import Token, skeleton, tokenize

LONG_LINE = 2000


class Sighting(NamedTuple):
    tick: int
    line: str
    offset: int  # of the line, in the observation
    token: Token


@dataclass
class Slot:
    """One place in the source, and what stood there on each tick."""

    sightings: list[Sighting] = field(default_factory=list)
    changed_at: list[int] = field(default_factory=list)
    scrolled: int = 0  # changes in which the line only moved up or down

    @property
    def values(self) -> list[str]:
        return [sighting.token.text for sighting in self.sightings]

    @property
    def chances(self) -> int:
        return len(self.sightings) - 1

    @cached_property
    def kind(self) -> str:
        kinds = Counter(sighting.token.kind for sighting in self.sightings)
        if "span" in kinds and "token" not in kinds:  # "59s" alone reads as a latency
            return "span"
        return kinds.most_common(1)[0][0]


class _Line(NamedTuple):
    text: str
    offset: int
    tokens: list[Token]
    skeleton: str


def steady_lines(pages: list[list[str]]) -> set[str]:
    """The lines that every observation has, equally often."""
    first = Counter(pages[0])
    steady = set(first)
    for page in pages[1:]:
        steady.difference_update(line for line, _ in first.items() - Counter(page).items())
    return steady


def track(texts: list[str], most_text: int) -> list[Slot]:
    """The slots of the lines that ever change; from fewer ticks, if they pass `most_text`."""
    pages = [text.split("\n") for text in texts]
    steady = steady_lines(pages)
    moving = [list(_moving_lines(page, steady)) for page in pages]
    head, tail = _shared_ends(moving)
    sizes = [sum(len(line) for line, _ in lines) - head - tail for lines in moving]
    first = next(n for n in range(len(texts) + 1) if sum(sizes[n:]) <= most_text)

    @cache
    def read(line: str) -> tuple[list[Token], str]:
        tokens = tokenize(line, head, len(line) - tail)
        return tokens, skeleton(tokens)

    ticks = [[_Line(line, at, *read(line)) for line, at in lines] for lines in moving[first:]]
    if _shuffled(ticks):
        ticks = [sorted(lines, key=lambda line: (line.skeleton, line.text)) for lines in ticks]
    return _follow(ticks, first)


def _moving_lines(page: list[str], steady: set[str]) -> Iterator[tuple[str, int]]:
    offset = 0
    for line in page:
        if line not in steady:
            yield line, offset
        offset += len(line) + 1


def _shared_ends(moving: list[list[tuple[str, int]]]) -> tuple[int, int]:
    """If all the change is inside one very long line, how much of each end need not be read."""
    if any(len(lines) != 1 or len(lines[0][0]) < LONG_LINE for lines in moving):
        return 0, 0
    ends = [common_ends(a[0][0], b[0][0]) for a, b in pairwise(moving) if a[0][0] != b[0][0]]
    head, tail = (max(min(side) - 200, 0) for side in zip(*ends, strict=True))
    return head, tail


def _shuffled(ticks: list[list[_Line]]) -> bool:
    def reordered(old: list[_Line], new: list[_Line]) -> bool:
        before, after = [line.skeleton for line in old], [line.skeleton for line in new]
        if before != after and sorted(before) == sorted(after):
            return True
        # Rows of one shape are told apart by their first value, if that is a lasting id.
        before, after = ([line.tokens[0].text for line in s if line.tokens] for s in (old, new))
        return before != after and sorted(before) == sorted(after)

    return habitual(sum(reordered(*pair) for pair in pairwise(ticks)), len(ticks) - 1, 0.15)


def _follow(ticks: list[list[_Line]], first: int) -> list[Slot]:
    slots: list[Slot] = []
    before: list[_Line] = []
    held: list[list[Slot]] = []
    for tick, lines in enumerate(ticks, first):
        twins = _pairs([line.skeleton for line in before], [line.skeleton for line in lines])
        was, now = {line.text for line in before}, {line.text for line in lines}
        rows = []
        for number, line in enumerate(lines):
            twin = twins.get(number)
            places = {} if twin is None else _token_pairs(before[twin], line)
            row = []
            for place, token in enumerate(line.tokens):
                if twin is not None and place in places:
                    slot = held[twin][places[place]]
                    if slot.sightings[-1].token.text != token.text:
                        slot.changed_at.append(tick)
                        slot.scrolled += line.text in was or before[twin].text in now
                else:
                    slots.append(slot := Slot())
                slot.sightings.append(Sighting(tick, line.text, line.offset, token))
                row.append(slot)
            rows.append(row)
        before, held = lines, rows
    return slots


def _token_pairs(old: _Line, new: _Line) -> dict[int, int]:
    before, after = [t.shape for t in old.tokens], [t.shape for t in new.tokens]
    if len(before) == len(after):
        return dict(enumerate(range(len(before))))
    return _pairs(before, after)


def _pairs(old: list[str], new: list[str]) -> dict[int, int]:
    """New index to old: the items that match, and those replaced one for one."""
    pairs: dict[int, int] = {}
    i = j = 0
    for change in changes(old, new):
        pairs.update(zip(range(j, change.new_start), range(i, change.old_start), strict=True))
        gone, come = range(*change[:2]), range(*change[2:])
        if len(gone) == len(come):
            pairs.update(zip(come, gone, strict=True))
        else:  # a line is still known by how it begins
            heads = {old[n].partition(" ")[0]: n for n in gone}
            firsts = ((n, new[n].partition(" ")[0]) for n in come)
            pairs.update((n, heads.pop(head)) for n, head in firsts if head in heads)
        i, j = change.old_end, change.new_end
    pairs.update(zip(range(j, len(new)), range(i, len(old)), strict=True))
    return pairs
