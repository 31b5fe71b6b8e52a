"""Text that takes turns in one place: a tip, an advert, a row of recommendations."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cache
from itertools import pairwise, takewhile

from cron.propose.noise.rule import Rule, literal, often, samples
from cron.propose.noise.slots import steady_lines
from cron.propose.noise.tokens import STATUS_WORD, TROUBLE_WORD, tokenize

MAX_REGIONS = 200
MAX_BLOCK = 40
MAX_LINE = 500
MAX_RULES = 10


def find_rotating_text(texts: list[str]) -> list[Rule]:
    pages = [text.split("\n") for text in texts]
    steady = steady_lines(pages)
    once = {line for line, n in Counter(pages[0]).items() if n == 1 and line in steady}
    regions = [_regions(page, once) for page in pages]
    words = cache(_words)
    seen = [{words(line) for lines in r.values() for line in lines} for r in regions]
    rules = []
    for heading in regions[-1]:
        blocks = [region.get(heading, []) for region in regions]
        columns = [list(column) for column in zip(*blocks, strict=False)]
        rotating = [_rotates([words(line) for line in column], seen) for column in columns]
        for pattern in _patterns(heading, columns, rotating):
            hidden = [re.findall(pattern, text, re.MULTILINE) for text in texts]
            if all(len(found) == 1 for found in hidden):
                shown = samples(found[0] for found in hidden)
                rules.append(Rule(pattern, f"rotating text such as '{shown[-1]}'", shown, True))
            if len(rules) == MAX_RULES:
                return rules
    return rules


def _regions(page: list[str], landmarks: set[str]) -> dict[str | None, list[str]]:
    """The lines under each line that every observation has exactly once."""
    regions: dict[str | None, list[str]] = {}
    heading = None
    for line in page:
        if line in landmarks:
            heading = line
        elif heading in regions or len(regions) < MAX_REGIONS:
            lines = regions.setdefault(heading, [])
            if len(lines) < MAX_BLOCK:
                lines.append(line)
    return regions


def _words(line: str) -> tuple[str, ...]:
    tokens = tokenize(line[:MAX_LINE])
    return tuple(t.text for t in tokens if t.kind == "word" and not re.search(r"\d", t.text))


def _rotates(column: list[tuple[str, ...]], seen: list[set[tuple[str, ...]]]) -> bool:
    """Its words are replaced by others: not by one new word, and not by a neighbour's."""
    fresh = gone = swapped = 0
    for tick, (old, new) in enumerate(pairwise(column)):
        differing = set(old) ^ set(new)
        if len(differing) > 2 or (differing and not set(old) & set(new)):
            swapped += 1
            fresh += new not in seen[tick]
            gone += old not in seen[tick + 1]
    chances = len(column) - 1
    if any(TROUBLE_WORD.search(" ".join(words)) for words in column):
        return False
    if any(len(words) <= 3 and STATUS_WORD.search(" ".join(words)) for words in column):
        return False
    return often(swapped, chances, 0.5) and often(min(fresh, gone), chances, 0.25)


def _patterns(heading: str | None, columns: list[list[str]], rotating: list[bool]) -> Iterator[str]:
    def moves(column: list[str]) -> int:
        return sum(old != new for old, new in pairwise(column))

    top = r"\A" if heading is None else f"(?<={literal(heading[-60:])}\\n)"
    # A card's price and button go with its title; a line that seldom changes ends the block.
    block = list(takewhile(lambda c: not moves(c) or often(moves(c), len(c) - 1, 0.4), columns))
    while block and not moves(block[-1]):
        block.pop()
    places = [place for place, rotates in enumerate(rotating) if rotates]
    cards = [place for place in places if place < len(block)]
    if len(cards) >= 2 and cards[0] <= 1 and not any(_frame(columns[p])[0] for p in cards):
        size = min(len(block), 2 * cards[-1] - cards[-2])
        yield rf"{top}(?:.*\n){{{size - 1}}}.*"
        return
    for place in places:
        before, after = _frame(columns[place])
        if before is None or after is None:
            continue
        until = f".{{0,{MAX_LINE}}}?(?={literal(after)})" if after else ".*"
        if re.search(r"\w", before):
            yield f"(?<={literal(before)}){until}"
        elif place == 0 and heading is not None:
            yield top + until


def _frame(column: list[str]) -> tuple[str | None, str | None]:
    """The fixed text on each side of what rotates. None if a seldom-changing word touches it."""

    def edge(rows: list[list[str]]) -> list[str] | None:
        fixed: list[str] | None = []
        for cells in zip(*rows, strict=False):
            moves = sum(old != new for old, new in pairwise(cells))
            if often(moves, len(cells) - 1, 0.3):
                break
            fixed = None if moves else [*(fixed or []), cells[0]]
        return fixed

    rows = [re.findall(r"\w+|\W", line[:MAX_LINE]) for line in column]
    before, after = edge(rows), edge([row[::-1] for row in rows])
    return (
        None if before is None else "".join(before).lstrip()[-40:],
        None if after is None else _telling("".join(reversed(after))[:20]),
    )


def _telling(after: str) -> str:
    """A closing full stop or quote may also stand inside the text, so it marks no end."""
    return "" if re.fullmatch(r'[.!?",\s]*', after) and " " not in after else after
