"""A text's lines as a diff compares them. A line belongs to the record that it is in."""

import json
import re
from array import array
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import lru_cache

from msgspec import Struct

from cron.formats import FilterError
from cron.formats.json import canonical
from cron.support.text import one_line, split_lines, with_lf

_FIELD = re.compile(r'\s*"([^"]{1,100})": ?(.*?),?\s*')
_ID = re.compile(r"(?:unique|_)?id|uuid|guid|key|slug|sku", re.I)
_OTHER_ID = re.compile(r".*(?:_id|Id|ID)|number|code")
_NAME = re.compile(r"(?:(?:display|full)_?)?name|title|label|headline|subject", re.I)
_OPENING = re.compile(r"[^\S\r\n]*(?:\[\]?|\{\}?)[^\S\r\n]*(?:[\r\n]|\Z)")
_LINE = re.compile(r"^(?!\Z).*", re.M)
_MINIFIED, _NONE = 200, -1


class Lines(Struct, frozen=True):
    """Two lines are the same line if their `keys` are equal. `place` names a line's record."""

    texts: list[str]
    keys: Sequence[Hashable]
    place: Callable[[int], str] = lambda number: ""


class _Records:
    """JSON's objects and arrays, each known by the line that opens it. There may be millions."""

    def __init__(self, texts: list[str]) -> None:
        self._texts, self._names = texts, dict[int, str]()
        # For each line: the record that it stands in, and the last line of one that it opens.
        self._outer, self._ends = array("i"), array("i", [_NONE]) * len(texts)
        inner = _NONE
        for number, line in enumerate(map(str.strip, texts)):
            self._outer.append(inner)
            if line.endswith(("{", "[")):
                inner, self._ends[number] = number, len(texts)
            if line.startswith(("}", "]")) and inner != _NONE:
                self._ends[inner], inner = number, self._outer[inner]

    def keys(self, *, by_value: bool) -> Iterator[int]:
        identities = array("q", [0]) * (len(self._texts) + 1)
        for number, (line, outer) in enumerate(zip(self._texts, self._outer, strict=True)):
            # The whole document is no record.
            if self._ends[number] != _NONE and outer != _NONE:
                identities[number] = hash((identities[outer], self._identity(number, by_value)))
            yield hash((identities[self._owner(number)], _bare(line)))

    def place(self, number: int) -> str:
        names, record = [], self._owner(number)
        while record != _NONE and self._outer[record] != _NONE:
            if record not in self._names:
                own_id, other_id, name = self._marks(record)
                marks = ", ".join(one_line(m, 120) for m in (own_id or other_id, name) if m)
                words = (self._field(record), marks and f"({marks})")
                self._names[record] = " ".join(filter(None, words))
            names.append(self._names[record])
            record = self._outer[record]
        return " > ".join(filter(None, reversed(names)))

    def _owner(self, number: int) -> int:
        is_own = self._ends[number] != _NONE and not self._field(number)
        return number if is_own else self._outer[number]

    def _field(self, number: int) -> str:
        return field[1] if (field := _FIELD.fullmatch(self._texts[number][:400])) else ""

    def _identity(self, record: int, by_value: bool) -> str:
        if self._texts[self._outer[record]].rstrip().endswith("{"):
            return self._field(record)
        own_id, other_id, name = self._marks(record)
        content = (_bare(self._texts[n]) for n in range(record, self._ends[record]))
        return own_id or other_id + name or ("".join(content) if by_value else "")

    def _marks(self, record: int) -> list[str]:
        """Its own id, another id and its name, each after its key."""
        marks, number = [], record + 1
        while number < self._ends[record]:
            field = self._ends[number] == _NONE and _FIELD.fullmatch(self._texts[number][:400])
            has_value = field and field[2] not in ("", "null", '""') and field[2][0] not in "[{"
            if field and has_value and _is_mark(field[1]):
                marks.append((field[1], field[2]))
            number = max(number, self._ends[number]) + 1
        return [
            next((f"{key} {value}" for key, value in marks if kind.fullmatch(key)), "")
            for kind in (_ID, _OTHER_ID, _NAME)
        ]


def read_lines(text: str, *, by_value: bool = False) -> Lines:
    """`by_value` knows a record that has no id or name by its whole content."""
    if not _OPENING.match(text):
        return Lines(texts := split_lines(text), texts)
    # JSON has many short lines that recur, and each is then held once.
    share = dict[str, str]().setdefault
    texts = [share(line := found[0], line) for found in _LINE.finditer(with_lf(text))]
    records = _Records(texts)
    return Lines(texts, array("q", records.keys(by_value=by_value)), records.place)


def record_lines(records: Sequence[str], others: Sequence[str]) -> Lines:
    """The lines of HTML elements. Each element is known as the one of `others` that it is like."""
    numbers: list[int | None] = [None] * len(records)
    free = dict(enumerate(others))
    # The same text, else the same first line, else a line that no other element has.
    for marks in (lambda text: [text], lambda text: text.split("\n", 1)[:1], None):
        index: dict[str, deque[int]] = defaultdict(deque)
        for number, text in free.items():
            for mark in marks(text) if marks else set(text.split("\n")):
                index[mark].append(number)
        for place in (place for place, number in enumerate(numbers) if number is None):
            own = marks(records[place]) if marks else records[place].split("\n")
            queues = (index[mark] for mark in own if marks or len(index[mark]) == 1)
            if (queue := next((q for q in queues if q and q[0] in free), None)) is not None:
                del free[number := queue.popleft()]
                numbers[place] = number
    split = [record.split("\n") for record in records]
    keys = [f"{n} {line}" for n, lines in zip(numbers, split, strict=True) for line in lines]
    return Lines([line for lines in split for line in lines], keys)


def spread_json(text: str) -> str:
    """JSON that came as one long line, with a value to a line. Any other text stays as it is."""
    if len(text) < _MINIFIED or text[0] not in "[{" or "\n" in text.rstrip():
        return text
    try:
        return canonical(json.loads(text))
    except (ValueError, RecursionError, FilterError):
        return text


def _bare(line: str) -> str:
    """A neighbour's arrival changes a line's comma or bracket, not its value."""
    line = line.removesuffix(",")
    return line[:-1] if line.endswith(("[]", "{}")) else line


@lru_cache(1000)
def _is_mark(key: str) -> bool:
    return any(kind.fullmatch(key) for kind in (_ID, _OTHER_ID, _NAME))
