"""Patterns for the values that keep changing. Each is tried on the whole sample first, and is
thrown out if it touches anything else."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from cron.propose.noise.anchors import START, Place, anchored
from cron.propose.noise.rule import Rule, samples, spaced
from cron.propose.noise.shapes import JSON_NUMBER, UPTIME, value_patterns, within_range
from cron.propose.noise.slots import Slot, track
from cron.propose.noise.tokens import STATUS_WORD, TROUBLE_WORD, tokenize
from cron.propose.noise.verdict import TIME_LIKE, Verdict, is_epoch, judge, label
from cron.support.text import one_line

MAX_RULES = 40
MAX_SLOTS = 50_000
MAX_SCAN = 400_000_000  # characters that candidate patterns may read, in all

# A mask has one character for each of the text's: these, or the number of a noisy slot.
KEPT, UNKNOWN = "\0", "\1"
FIRST_SLOT = 2

PADDING = r"(?<=\S ) +"

NAMES = {
    "time": "a time",
    "ago": "an age",
    "span": "a duration",
    "token": "a token",
    "latency": "a latency",
    "size": "a size",
    "address": "an address",
    "word": "a word",
}


class Found(NamedTuple):
    rules: list[Rule]
    watched: list[str]  # values that change as often, but were left in


def find_values(texts: list[str], most_text: int, *, hide_watched: bool) -> Found:
    slots = track(texts, most_text)
    judged = [(slot, verdict) for slot in slots if (verdict := judge(slot))]
    noisy = [pair for pair in judged if hide_watched or pair[1] != "watched"][:MAX_SLOTS]
    noisy.sort(key=lambda pair: -pair[0].chances)
    unknown = [slot for slot in slots if slot.chances == len(slot.changed_at) < 3]
    rules = _Search(texts, noisy, unknown).run() if noisy else []
    watched = [_quote(slot) for slot, verdict in judged if verdict == "watched"]
    return Found(rules, [] if hide_watched else watched)


def _quote(slot: Slot) -> str:
    _, line, _, token = slot.sightings[-1]
    return one_line(line[max(token.start - 30, 0) : token.end + 20])


class _Search:
    """Holds the sample as the next pattern will see it, and a mask of where the noise is."""

    def __init__(
        self, texts: list[str], noisy: list[tuple[Slot, Verdict]], unknown: list[Slot]
    ) -> None:
        self.slots = {chr(FIRST_SLOT + n): pair for n, pair in enumerate(noisy)}
        self.budget = MAX_SCAN
        self.aligned = any(re.search(r"\S  +\S", slot.sightings[-1].line) for slot, _ in noisy)
        self.nouns = Counter(_noun(slot) for slot, verdict in noisy if verdict == "noise")
        marks: list[dict[int, tuple[int, str]]] = [{} for _ in texts]
        labelled = [(UNKNOWN, slot) for slot in unknown if slot.kind != "word"]
        for mark, slot in labelled + [(mark, pair[0]) for mark, pair in self.slots.items()]:
            for tick, _, offset, token in slot.sightings:
                marks[tick][offset + token.start] = (offset + token.end, mark)
        first = min(slot.sightings[0].tick for slot, _ in noisy)
        while first and marks[first - 1]:
            first -= 1
        self.texts = texts[first:]
        self.masks = [_mask(len(t), m) for t, m in zip(self.texts, marks[first:], strict=True)]

    def run(self) -> list[Rule]:
        rules: list[Rule] = []
        for mark in [*self.slots, *self.slots]:  # again, for ticks when its label differed
            if len(rules) == MAX_RULES or self.budget <= 0:
                break
            tick = next((n for n, m in reversed(list(enumerate(self.masks))) if mark in m), None)
            if tick is not None and (pattern := self._choose(mark, tick)):
                slot, verdict = self.slots[mark]
                kind = "time" if is_epoch(slot) else slot.kind
                what = NAMES.get(kind, "a number")
                doubtful = verdict != "noise" or kind in ("number", "size")
                what += f" in '{_quote(slot)}'" if doubtful else ""
                rules.append(Rule(pattern, what, samples(self._hide(pattern)), doubtful))
        if self.aligned and any(rule.what != NAMES["time"] for rule in rules):
            rules.append(Rule(PADDING, "the padding between columns", ("  ",)))
        return rules

    def _choose(self, mark: str, tick: int) -> str | None:
        """The first safe pattern that always finds the slot, unless a later takes its column."""
        slot = self.slots[mark][0]
        wanted = sum(mark in mask for mask in self.masks)
        if wanted < min(3, len(slot.sightings)):  # a stray form is not worth a pattern
            return None
        scored = []
        for rank, pattern in enumerate(dict.fromkeys(self._candidates(mark, tick))):
            hits = self._hits(pattern, tick, slot)
            if hits and any(mark in hit for hit in hits):
                scored.append((-len(hits) if len(hits) >= 3 else 0, rank, pattern))
        best, most = None, wanted // 3
        # The ticks that have the slot come first, so a pattern that misses it is dropped early.
        ticks = sorted(range(len(self.texts)), key=lambda n: mark not in self.masks[n])
        for *_, pattern in sorted(scored):
            covered = 0
            for done, other in enumerate(ticks):
                can_win = covered + max(wanted - done, 0) > most
                if not can_win or (hits := self._hits(pattern, other, slot)) is None:
                    break
                covered += sum(h.count(mark) for h in hits) == self.masks[other].count(mark) > 0
            else:
                if covered == wanted:
                    return pattern
                if covered > most:
                    best, most = pattern, covered
        return best

    def _candidates(self, mark: str, tick: int) -> Iterator[str]:
        text, mask = self.texts[tick], self.masks[tick]
        slot = self.slots[mark][0]
        own = mask.index(mark), mask.rindex(mark) + 1
        if slot.kind == "ago":  # the page's other ages will turn over too, only later
            yield r"\b" + self._shapes(mark)[0]
        if slot.kind == "latency":  # its unit names it better than the status word before it
            yield from (START + shape for shape in self._shapes(mark)[:2])
        if slot.kind == "span" and text[: own[0]].endswith("Up "):  # every row's, as in `docker ps`
            yield "(?<=Up )" + self._shapes(mark)[0]
        if noun := _noun(slot):
            yield rf"{START}{self._shapes(mark)[0]} {noun}s?\b"
        for start, end in dict.fromkeys([_run_around(text, mask, *own), own]):
            place = Place.of(text, start, end)
            parts = list(re.finditer(r"(?s)([^\0\1])\1*|[\0\1]+", mask[start:end]))
            for variant in (0, 1, -1):
                value = ""
                for part in parts:
                    if part[1]:
                        shapes = self._shapes(part[1])
                        value += shapes[min(variant, len(shapes) - 1)]
                    else:
                        value += spaced(text[start + part.start() : start + part.end()])
                yield from anchored(
                    value,
                    place,
                    distinctive=slot.kind in (*TIME_LIKE, "latency", "token"),
                    padded=self.aligned,
                )

    def _shapes(self, mark: str) -> list[str]:
        slot = self.slots[mark][0]
        if slot.kind == "number" and TROUBLE_WORD.search(label(slot)):
            return [within_range(slot.values)]
        _, line, _, token = slot.sightings[-1]
        if slot.kind == "number" and re.fullmatch(r' +"[^"]*": ', line[: token.start]):
            return [JSON_NUMBER]
        if slot.kind in ("time", "span") and re.search(r"\d up +$", line[: token.start][-20:]):
            return [UPTIME]
        return value_patterns(slot.kind, slot.values)

    def _hits(self, pattern: str, tick: int, slot: Slot) -> list[str] | None:
        """The mask under each match, or None if a match takes in something worth keeping."""
        text, mask = self.texts[tick], self.masks[tick]
        if self.budget <= 0:
            return None
        hits = []
        for match in re.finditer(pattern, text, re.MULTILINE):
            hit = mask[match.start() : match.end()]
            self.budget -= 100
            kept = "".join(c for c, m in zip(match[0], hit, strict=True) if m == KEPT)
            if _splits(mask, *match.span()) or not self._harmless(kept, slot):
                self.budget -= match.end() + 5000
                return None
            hits.append(hit)
        self.budget -= len(text) + 5000
        return hits

    def _harmless(self, kept: str, slot: Slot) -> bool:
        """Punctuation is. So are quieter values of a sort that is noise wherever it stands."""
        if not re.search(r"\w", kept):
            return True
        if noun := _noun(slot):
            count = r"[\d.,kKM]*" if self.nouns[noun] >= 3 else ""
            return bool(re.fullmatch(f"{count} {noun}s?", kept))
        ages = ("ago", "span")
        return slot.kind in ages and all(token.kind in ages for token in tokenize(kept))

    def _hide(self, pattern: str) -> list[str]:
        hidden = []
        for tick, (text, mask) in enumerate(zip(self.texts, self.masks, strict=True)):
            spans = [match.span() for match in re.finditer(pattern, text, re.MULTILINE)]
            hidden += [text[start:end].strip() for start, end in spans]
            edges = [0, *(edge for span in spans for edge in span), len(text)]
            keep = list(map(slice, edges[::2], edges[1::2]))
            self.texts[tick] = "".join(text[part] for part in keep)
            self.masks[tick] = "".join(mask[part] for part in keep)
        return hidden


def _mask(length: int, marks: dict[int, tuple[int, str]]) -> str:
    parts, done = [], 0
    for start, (end, mark) in sorted(marks.items()):
        parts += [KEPT * (start - done), mark * (end - start)]
        done = end
    return "".join(parts) + KEPT * (length - done)


def _splits(mask: str, start: int, end: int) -> bool:
    """Whether a match would leave part of a noisy value behind, for no later pattern to find."""
    return any(0 < at < len(mask) and mask[at - 1] == mask[at] > UNKNOWN for at in (start, end))


def _run_around(text: str, mask: str, start: int, end: int) -> tuple[int, int]:
    """Widen a span over the noisy values next to it, as in "load average: 0.1, 0.4, 0.2"."""

    def reach(origin: int, step: int) -> int:
        edge = origin
        for at in range(origin + step, origin + step * 300, step):
            if not 0 <= at < len(text):
                return edge
            if mask[at] > UNKNOWN:
                edge = at
            elif text[at].isalnum() or text[at] == "\n":
                return edge
        return origin

    return reach(start, -1), reach(end - 1, 1) + 1


def _noun(slot: Slot) -> str | None:
    """What a number counts, in the singular. It goes with the number: "1 user", "2 users"."""
    _, line, _, token = slot.sightings[-1]
    word = re.match(r" ([a-z]{4,})\b", line[token.end : token.end + 30])
    if slot.kind != "number" or not word or STATUS_WORD.search(word[1]):
        return None
    return word[1].removesuffix("s") if word[1].endswith("s") or token.text == "1" else None
