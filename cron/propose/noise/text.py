"""Patterns for the values in a text that keep moving, each anchored so that it hides no other."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from cron.propose.noise.behaviour import WHAT, Move, is_spared, noise_kind, often
from cron.propose.noise.shapes import Value, literal, pattern_for, skeleton, values_in

# Which line it is from look to look: what it comes after, how it reads, and its number among such.
Place = tuple[str, str, int]

_PATTERNS, _TRIED, _COLUMN, _POOL, _LONGEST_BLOCK = 25, 200, 3, 4, 30
_SEARCHED = 20_000_000  # characters, since each try searches the whole text
_BREAK = re.compile(r"[,;|·•]\s|\.\s|\s{2}|\t")
_PADDING = "(?<= ) +"


class Line(NamedTuple):
    """In a list, it has the `name` of its field, and the `key` of its item."""

    text: str
    name: str = ""
    key: str = ""


class Rule(NamedTuple):
    """One that `is_spared` hides what may be watched."""

    pattern: str
    hides: str
    is_spared: bool = False


@dataclass
class _Slot:
    """One value's place in the source, with where it stands in the newest look that has it."""

    row: int = -1
    value: Value | None = None
    seen: list[Value] = field(default_factory=list)
    moves: list[Move] = field(default_factory=list)

    @property
    def kind(self) -> str:
        kinds = Counter(value.kind for value in self.seen or filter(None, [self.value]))
        return "token" if kinds["token"] else kinds.most_common(1)[0][0]


def find_rules(looks: Sequence[Sequence[Line]], wish: str) -> list[Rule]:
    """In the order in which they are to be applied."""
    slots, lines = _slots(looks), looks[-1]
    search = _Search([slot for slot in slots.values() if slot.value], lines, wish, len(looks) - 1)
    rules = search.rules()
    if any("  " in lines[slot.row].text.strip() for slot in search.hidden):
        rules.append(Rule(_PADDING, "hides the padding of columns"))
    is_text = not any(line.name for line in lines)
    return [*_rotations([[line.text for line in look] for look in looks], wish)] * is_text + rules


def _places(lines: Sequence[Line]) -> dict[Place, int]:
    """Lines that read alike are told apart by the line before, and then by their order."""
    shapes = [skeleton(text) for text, *_ in lines]
    repeated, counts, places = Counter(shapes), Counter[tuple[str, str]](), {}
    for row, (line, shape) in enumerate(zip(lines, shapes, strict=True)):
        if "\0" in shape:
            after = line.key + line.name or (shapes[row - 1] if row and repeated[shape] > 1 else "")
            counts[after, shape] += 1
            places[after, shape, counts[after, shape]] = row
    return places


def _slots(looks: Sequence[Sequence[Line]]) -> dict[tuple[Place, int], _Slot]:
    slots: dict[tuple[Place, int], _Slot] = defaultdict(_Slot)
    placed = [(look, _places(look), {*look}) for look in looks]
    for tick, ((olds, before, had), (news, after, has)) in enumerate(pairwise(placed)):
        for place in before.keys() & after.keys():
            old, new = olds[before[place]], news[after[place]]
            is_alone = place[2] == 1 and (*place[:2], 2) not in after
            # A row that has only moved up or down is not a changed one.
            if old == new or (not is_alone and (old in has or new in had)):
                continue
            pairs = list(zip(values_in(old.text), values_in(new.text), strict=False))
            moved = [(n, a, b) for n, (a, b) in enumerate(pairs) if a.text != b.text]
            # Among lines that read alike, one in which nothing stays is another row.
            is_row = place[0] == place[1] or (place[1], place[1], 1) in after
            for number, a, b in (
                () if is_row and (old in has or len(moved) == len(pairs)) else moved
            ):
                slots[place, number].seen += (a, b)
                slots[place, number].moves.append(Move(tick, a.text, b.text))
    for place, row in placed[-1][1].items():
        for number, value in enumerate(values_in(looks[-1][row].text)):
            slots[place, number].row, slots[place, number].value = row, value
    return slots


class _Search:
    def __init__(self, slots: list[_Slot], lines: Sequence[Line], wish: str, ticks: int) -> None:
        self._lines, self._wish, self._ticks = lines, wish, ticks
        self._text, self._starts = "\n".join(text for text, *_ in lines), [0]
        for text, *_ in lines:
            self._starts.append(self._starts[-1] + len(text) + 1)
        self._slots = slots
        self._at = {self._start(slot): slot for slot in slots}
        self.hidden: list[_Slot] = []

    def rules(self) -> list[Rule]:
        found: dict[str, tuple[int, Rule]] = {}
        done: set[int] = set()
        busiest = sorted((s for s in self._slots if s.moves), key=lambda s: -len(s.moves))
        tried, most = 0, min(_TRIED, max(_SEARCHED // (len(self._text) + 1), 5))
        for slot in busiest:
            if id(slot) in done or (tried := tried + 1) > most or len(found) == _PATTERNS:
                continue
            for pattern, is_column in self._patterns(slot):
                if (hit := self._hit(pattern, slot, is_column)) and (
                    rule := self._rule(pattern, hit)
                ):
                    done.update(map(id, hit))
                    self.hidden += hit
                    assert slot.value
                    found[pattern] = slot.value.start, rule
                    break
        # From left to right, so that what a pattern looks ahead to is still there.
        return [rule for _, rule in sorted(found.values(), key=lambda each: each[0])]

    def _start(self, slot: _Slot) -> int:
        return self._starts[slot.row] + (slot.value.start if slot.value else 0)

    def _patterns(self, slot: _Slot) -> Iterator[tuple[str, bool]]:
        """From the widest to the most exact, each with whether it stands for a whole column."""
        assert slot.value
        (line, name, _), kind = self._lines[slot.row], slot.kind
        own = pattern_for(kind, slot.seen)
        left, right = line[: slot.value.start], line[slot.value.end :]
        if kind == "number" and right.startswith("%"):  # A rate that leaves its range is news.
            digits = max(len(re.split("[.,]", value.text)[0]) for value in slot.seen)
            own = rf"(?<![\d.,])\d{{1,{digits}}}(?:[.,]\d+)?(?![\d.,])"
        ends = [0, *(v.end for v in values_in(line) if v.end <= slot.value.start)]
        word = re.search(r"([^\W\d]+[^\w\s|]{0,3}(?: ?[^\w\s|]{1,2})?)(\s*)$", left[ends[-1] :])
        behind = f"(?<={literal(word[1])}){' +' * bool(word[2])}" if word else ""
        word = re.match(r"([^\w|]{0,3}?)([^\W\d]+?)s?\b", right)
        ahead = f"(?={literal(word[1] + word[2])})" if word else ""
        if (
            word
            and kind == "number"
            and word[1] == " "
            and (word[0][-1] == "s" or slot.value.text == "1")
        ):
            # The word goes too, since it may be singular next time.
            ahead = rf" {literal(word[2])}s?\b"
        edge = r"(?<![\w.,:])" if kind in ("number", "clock") and not left[-1:].isalnum() else ""
        if kind == "age":
            yield own, True
        if " | " in line:
            cells = right.count("|")
            later = rf"(?:\|[^|\n]*){{{cells}}}" if cells else ""
            yield rf"{edge}{own}(?= ?{later}$)", True
        sides = [(behind, ""), ("", ahead)][:: -1 if ahead.startswith(" ") else 1]
        for start, end in dict.fromkeys([*sides, (behind, ahead)]):
            if start or end:
                yield (start or edge) + own + end, True
        if not right.strip() and kind == "duration":
            yield own + "$", True
        if last := re.search(r"[^\W\d][^\s\d]*$", right):
            yield rf"{behind or edge}{own}(?=.*{literal(last[0])}$)", False
        if left.strip() and not ends[-1]:
            yield rf"(?<=^{literal(left.rstrip())}) *{own}", False
        above = self._lines[slot.row - 1].text if slot.row and not name else ""
        if above and not (ends[-1] or values_in(above)):
            yield rf"(?<=^{literal(above)}\n{literal(left)}){own}", False
        if not left.strip():
            yield rf"^ *{own}" + "$" * (not right), False

    def _hit(self, pattern: str, slot: _Slot, is_column: bool) -> list[_Slot]:
        """The slots that it hides, or none if it would also hide one that is no noise."""
        hit = []
        for match in re.finditer(pattern, self._text, re.M):
            inside = [self._at[at] for at in range(*match.span()) if at in self._at]
            if len(inside) != 1 or len((inside[0].value or slot.seen[0]).text) > len(match[0]):
                return []
            hit += inside
        if not any(each is slot for each in hit) or any(e.kind != slot.kind for e in hit):
            return []
        # In a column of counters, some rest. They are no more news than the others.
        moving = [each for each in hit if each.moves]
        is_column = is_column and (slot.kind in ("age", "duration") or len(moving) >= _COLUMN)
        if is_column and slot.kind == "duration" and not pattern.endswith(("$", "$)")):
            is_column = len(moving) >= _COLUMN
        are_noise = (noise_kind(each.kind, each.moves, self._ticks) for each in hit)
        is_mixed = len({self._is_spared(each) for each in hit[:200]}) > 1
        return hit if (is_column or all(are_noise)) and not is_mixed else []

    def _rule(self, pattern: str, hit: list[_Slot]) -> Rule | None:
        moves = [move for slot in hit for move in slot.moves]
        if not (
            kind := noise_kind(hit[0].kind, moves, self._ticks, sum(bool(s.moves) for s in hit))
        ):
            return None
        samples = ", ".join(map(repr, list(dict.fromkeys(move.new for move in moves))[:3]))
        label = self._label(hit[0]).strip()[:60]
        return Rule(pattern, f"hides {WHAT[kind]} in {label!r}: {samples}", self._is_spared(hit[0]))

    def _is_spared(self, slot: _Slot) -> bool:
        # If there is nothing else, it is what the job is for.
        is_alone = len(self._slots) == 1 and slot.kind == "number"
        is_all = is_alone and sum(any(map(str.isalnum, text)) for text, *_ in self._lines) == 1
        return is_all or is_spared(slot.kind, self._label(slot), self._wish)

    def _label(self, slot: _Slot) -> str:
        """The phrase that it stands in, or with no word there, its row and what stands above."""
        assert slot.value
        line, name, _ = self._lines[slot.row]
        left, right = line[: slot.value.start], line[slot.value.end :]
        left, right = _BREAK.split(left)[-1], _BREAK.split(right)[0]
        if slot.kind != "number":  # A price beside a clock does not make that one.
            left = re.split(r"\d\S*", left)[-1]
        if re.search(r"[^\W\d]{2}", left + right):
            return f"{name} {left}{slot.value.text}{right}"
        return f"{name or self._heading(slot, line)} {line}"

    def _heading(self, slot: _Slot, line: str) -> str:
        assert slot.value
        column = len(_BREAK.split(line[: slot.value.start]))
        for above, *_ in reversed(self._lines[max(slot.row - 200, 0) : slot.row]):
            cells = [cell for cell in _BREAK.split(above) if cell.strip()]
            if not values_in(above) and (len(cells) > 1 or column == 1):
                place = len([c for c in _BREAK.split(line[: slot.value.start]) if c.strip()])
                return cells[min(place, len(cells) - 1)] if cells else ""
        return ""


def _rotations(looks: list[list[str]], wish: str) -> Iterator[Rule]:
    """Tips and adverts that take turns: on most ticks others, but from a pool that comes round."""

    def takes_turns(turns: list[list[str]]) -> bool:
        moves = sum(sorted(old) != sorted(new) for old, new in pairwise(turns))
        spells = Counter(line for old, new in pairwise([[], *turns]) for line in {*new} - {*old})
        returns = sum(count > 1 for count in spells.values())
        return often(moves, len(turns), 0.7) and returns >= max(_POOL, 0.6 * len(spells))

    fresh = "\n".join(sorted({*looks[-1]} - {*looks[max(len(looks) - 2, 0)]}))
    for label in [*dict.fromkeys(re.findall(r"\b[^\W\d]+: (?=[^\d\n]+$)", fresh, re.M))][
        :_PATTERNS
    ]:
        turns = [[line.partition(label)[2] for line in look if label in line] for look in looks]
        if all(len(each) == 1 for each in turns) and takes_turns(turns):
            hides = f"hides what takes turns after {label!r}, such as {turns[-1][0]!r}"
            yield Rule(f"(?<={label}).*", hides, is_spared("number", label, wish))
    steady = set.intersection(*({skeleton(line) for line in look} for look in looks))
    blocks = [dict(_blocks(look, steady)) for look in looks]
    for heading, lines in blocks[-1].items():
        turns = [each.get(heading, []) for each in blocks]
        is_even = {len(each) for each in turns} == {len(lines)}
        is_plain = is_even and not any(": " in line for line in lines)
        if is_plain and takes_turns([[skeleton(line) for line in each] for each in turns]):
            pattern = rf"(?<=^{literal(heading)}\n)(?:.*\n?){{{len(lines)}}}"
            hides = f"hides the lines that take turns under {heading!r}, such as {lines[0]!r}"
            yield Rule(pattern, hides, is_spared("number", heading, wish))


def _blocks(lines: list[str], steady: set[str]) -> Iterator[tuple[str, list[str]]]:
    """The lines between a heading that is always there and the next worded line that is."""
    anchors = [n for n, line in enumerate(lines) if skeleton(line) in steady and _is_worded(line)]
    for start, end in pairwise([*anchors, len(lines)]):
        if 1 < end - start <= _LONGEST_BLOCK and not values_in(lines[start]):
            yield lines[start], lines[start + 1 : end]


def _is_worded(line: str) -> bool:
    return any(map(str.isalpha, skeleton(line)))
