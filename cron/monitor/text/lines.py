"""A text's lines as a diff compares them. A line belongs to the record that it is in."""

import json
import re
from array import array
from collections import defaultdict, deque
from collections.abc import Hashable, Sequence
from functools import lru_cache

from msgspec import Struct

from cron.formats import FilterError
from cron.formats.json import canonical
from cron.support.text import one_line, split_lines

_FIELD = re.compile(r'\s*"([^"]{1,100})": ?(.*?),?\s*')
_ID = re.compile(r"(?:unique|_)?id|uuid|guid|key|slug|sku", re.I)
_OTHER_ID = re.compile(r".*(?:_id|Id|ID)|number|code")
_NAME = re.compile(r"(?:(?:display|full)_?)?name|title|label|headline|subject", re.I)
_MINIFIED, _MOST_MARKS = 200, 1000


class Lines(Struct, frozen=True):
    """Two lines are the same line if their `keys` are equal. `places` name each one's record."""

    texts: list[str]
    keys: Sequence[Hashable]
    places: Sequence[str] = ()

    def place(self, number: int) -> str:
        return self.places[number] if self.places else ""


class _Record(Struct, gc=False):
    """A JSON object or array, by the lines on which it opens and closes."""

    start: int
    field: str
    is_object: bool
    parent: "_Record | None"
    end: int = 0
    marks: tuple[tuple[str, str], ...] = ()
    identity: int = 0
    place: str = ""


def read_lines(text: str, *, by_value: bool = False) -> Lines:
    """`by_value` knows a record that has no id or name by its whole content."""
    texts = split_lines(text)
    if not texts or texts[0].strip() not in ("[", "{", "[]", "{}"):
        return Lines(texts, texts)
    # JSON has many short lines that recur, and each is then held once.
    texts[:] = map(dict[str, str]().setdefault, texts, texts)
    records, owners = _records(texts)
    for record in records:
        _identify(record, texts if by_value else None)
    pairs = zip(owners, texts, strict=True)
    keys = array("q", (hash((owner.identity, _bare(line))) for owner, line in pairs))
    return Lines(texts, keys, [owner.place for owner in owners])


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


def _records(texts: list[str]) -> tuple[list[_Record], list[_Record]]:
    """Every record, outer ones first, and the innermost one of each line."""
    inner = _Record(0, "", False, None)
    records, owners = [], []
    for number, line in enumerate(texts):
        stripped, field = line.strip(), _FIELD.fullmatch(line[:400])
        outer = inner
        if stripped.endswith(("{", "[")):
            inner = _Record(number, field[1] if field else "", stripped[-1] == "{", outer)
            records.append(inner)
        elif field and _is_mark(field[1]) and len(inner.marks) < _MOST_MARKS:
            has_value = field[2] not in ("", "null", '""') and field[2][0] not in "[{"
            inner.marks += ((field[1], field[2]),) * has_value
        owners.append(outer if field else inner)
        if stripped.startswith(("}", "]")) and inner.parent:
            inner.end, inner = number, inner.parent
    return records, owners


@lru_cache(1000)
def _is_mark(key: str) -> bool:
    return any(kind.fullmatch(key) for kind in (_ID, _OTHER_ID, _NAME))


def _identify(record: _Record, content: list[str] | None) -> None:
    parent = record.parent
    record.identity, record.place = (parent.identity, parent.place) if parent else (0, "")
    if not parent or not parent.parent:  # The whole document is no record.
        return
    own_id, other_id, name = (
        next((f"{key} {value}" for key, value in record.marks if kind.fullmatch(key)), "")
        for kind in (_ID, _OTHER_ID, _NAME)
    )
    marks = ", ".join(one_line(mark, 120) for mark in (own_id or other_id, name) if mark)
    words = " ".join(filter(None, (record.field, marks and f"({marks})")))
    record.place = " > ".join(filter(None, (record.place, words)))
    identity = record.field
    if not parent.is_object:
        whole = "".join(map(_bare, content[record.start : record.end])) if content else ""
        identity = own_id or other_id + name or whole
    record.identity = hash((record.identity, identity))
