"""What changed between two looks at a source, as a unified diff that leaves no change out."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import chain, groupby
from typing import Literal, NamedTuple

from cron.monitor.text.align import Change, changes
from cron.monitor.text.excerpt import excerpts
from cron.monitor.text.lines import Lines, read_lines, record_lines, spread_json
from cron.support.text import one_line

Only = Literal["added", "removed"]

HEADER = ("--- previous", "+++ current")
CONTEXT_WIDTH = 200
VISIBLE = str.maketrans({" ": "·", "\t": "→"})
_LONG_LINE = 1000
_LONG_REMOVAL = 50


class _Layout(NamedTuple):
    context: int
    # In a long line that changed, leave out the stretches that did not.
    elides: bool


# Richest first. Each has every change; they differ in how much unchanged text is around it.
_LAYOUTS = (_Layout(3, False), _Layout(1, False), _Layout(1, True), _Layout(0, True))
_FOR_PARTS = _Layout(1, True)


class _Edit(NamedTuple):
    """A change, and the numbers of the lines to show for it."""

    change: Change
    removed: Sequence[int]
    added: Sequence[int]


def count_changed(before: str, after: str) -> int:
    """Roughly how many lines a diff would have."""
    old, new = Counter(before.splitlines()), Counter(after.splitlines())
    return ((old - new) + (new - old)).total()


def unified_diff(
    before: str,
    after: str,
    room: int,
    only: Only | None = None,
    known: str = "",
    records: tuple[Sequence[str], Sequence[str], Sequence[str]] | None = None,
) -> str:
    """Empty if there is no such change. It is longer than `room` if the changes alone are.

    Lines of the text `known` do not count as added. `records` divide the three texts into HTML
    elements: a line that passes from one to another has not merely moved.
    """
    if before == after:
        return ""
    old, new = _sides(before, after, by_value=bool(only))
    if only:
        told = Counter(read_lines(spread_json(known), by_value=True).keys)
        if records and records[0] and records[1]:
            reference = records[1 if only == "added" else 0]
            old, new, earlier = (record_lines(each, reference) for each in records)
            told = Counter(earlier.keys)
        own, other = (new, old) if only == "added" else (old, new)
        surplus = Counter(own.keys) - (Counter(other.keys) | told)
        edits = list(_edits(old, new, *((None, surplus) if own is new else (surplus, None))))
        if not edits:
            return ""
    else:
        edits = [_Edit(c, range(*c[:2]), range(*c[2:])) for c in changes(old.keys, new.keys)]
    head = [*HEADER, *([] if only else _line_end_notes(before, after, same_lines=not edits))]
    # With `only`, a neighbour may be a hidden change, which must not pass for context.
    layouts = (_Layout(0, False),) if only else _LAYOUTS
    for layout in layouts if _least_size(old, new, edits) <= room else ():
        if diff := _joined_within(chain(head, _Drawing(old, new, layout).rows(edits)), room):
            return diff
    drawing = _Drawing(old, new, _Layout(0, False) if only else _FOR_PARTS, news_first=True)
    return "\n".join(chain(head, drawing.rows(edits)))


def interim_diff(start: str, middle: str, end: str) -> str:
    """The changes from `start` to `middle` that a diff from `start` to `end` would not show."""
    old, new, last = (read_lines(spread_json(t), by_value=True) for t in (start, middle, end))
    first, then, now = Counter(old.keys), Counter(new.keys), Counter(last.keys)
    edits = list(_edits(old, new, (first & now) - then, then - (first | now)))
    return "\n".join(_Drawing(old, new, _Layout(0, False)).rows(edits))


def _sides(before: str, after: str, *, by_value: bool) -> tuple[Lines, Lines]:
    spread = spread_json(before), spread_json(after)
    # If only spacing or the order of keys changed, the texts themselves show it.
    old, new = spread if by_value or spread[0] != spread[1] else (before, after)
    return read_lines(old, by_value=by_value), read_lines(new, by_value=by_value)


def _least_size(old: Lines, new: Lines, edits: list[_Edit]) -> int:
    """What every layout shows: the changed lines that are too short to be elided."""
    sizes = chain(
        (len(old.texts[number]) for edit in edits for number in edit.removed),
        (len(new.texts[number]) for edit in edits for number in edit.added),
    )
    return sum(size for size in sizes if size <= _LONG_LINE)


def _joined_within(rows: Iterable[str], room: int) -> str | None:
    kept: list[str] = []
    for row in rows:
        if (room := room - len(row) - bool(kept)) < 0:
            return None
        kept.append(row)
    return "\n".join(kept)


def _edits(
    old: Lines, new: Lines, removed: Counter[Hashable] | None, added: Counter[Hashable] | None
) -> Iterator[_Edit]:
    """The changes, with no more of each side's lines than its counter has."""

    def wanted(lines: Lines, numbers: range, left: Counter[Hashable] | None) -> list[int]:
        found = []
        for number in numbers if left else ():
            if left and left[lines.keys[number]] > 0:
                left[lines.keys[number]] -= 1
                found.append(number)
        return found

    for change in changes(old.keys, new.keys) if removed or added else ():
        gone, come = (
            wanted(old, range(*change[:2]), removed),
            wanted(new, range(*change[2:]), added),
        )
        if gone or come:
            yield _Edit(change, gone, come)


def _line_end_notes(before: str, after: str, *, same_lines: bool) -> list[str]:
    def styles(text: str) -> str:
        crlf = text.count("\r\n")
        counts = {"CRLF": crlf, "LF": text.count("\n") - crlf, "CR": text.count("\r") - crlf}
        return " and ".join(style for style, number in counts.items() if number)

    notes = []
    if "\r" in before or "\r" in after:
        old, new = styles(before), styles(after)
        if old and new and old != new:
            notes.append(f"\\ Line ends changed from {old} to {new}")
    ended, ends = before.endswith(("\n", "\r")), after.endswith(("\n", "\r"))
    if before and after and ended != ends:
        notes.append(f"\\ The final newline was {'added' if ends else 'removed'}")
    if same_lines and not notes:
        notes.append(f"\\ Only the mix of {new} line ends changed")
    return notes


class _Drawing:
    """Draws rows lazily, so that a layout that will not fit costs little.

    With `news_first`, a long removal follows what took its place, and so cannot crowd it out.
    """

    def __init__(self, old: Lines, new: Lines, layout: _Layout, news_first: bool = False) -> None:
        self._old, self._new, self._layout, self._news_first = old, new, layout, news_first

    def rows(self, edits: list[_Edit]) -> Iterator[str]:
        hunks = list(self._hunks(edits))
        if self._news_first:
            hunks.sort(key=lambda hunk: not any(edit.added for edit in hunk))
        for hunk in hunks:
            yield from self._hunk(hunk)

    def _hunks(self, edits: list[_Edit]) -> Iterator[list[_Edit]]:
        """Changes that are close share a hunk, unless they are in different records."""
        for _, neighbours in groupby(edits, self._place):
            hunk: list[_Edit] = []
            for edit in neighbours:
                gap = edit.change.old_start - hunk[-1].change.old_end if hunk else 0
                if gap > 2 * self._layout.context:
                    yield hunk
                    hunk = []
                hunk.append(edit)
            yield hunk

    def _place(self, edit: _Edit) -> str:
        return self._new.place(edit.added[0]) if edit.added else self._old.place(edit.removed[0])

    def _hunk(self, hunk: list[_Edit]) -> Iterator[str]:
        first, last = hunk[0].change, hunk[-1].change
        lead = self._shared(first.old_start - 1, first.new_start - 1, -1)
        trail = self._shared(last.old_end, last.new_end, 1)
        old_range = _range(first.old_start - lead, last.old_end + trail)
        new_range = _range(first.new_start - lead, last.new_end + trail)
        yield f"@@ -{old_range} +{new_range} @@ {one_line(self._place(hunk[0]), 400)}".rstrip()
        shown = first.old_start - lead
        for edit in hunk:
            yield from self._context(shown, edit.change.old_start)
            yield from self._edit(edit)
            shown = edit.change.old_end
        yield from self._context(shown, shown + trail)

    def _shared(self, i: int, j: int, step: int) -> int:
        """How many lines from here on are context: the next hunk's changes are not."""
        old, new, count = self._old.keys, self._new.keys, 0
        while count < self._layout.context and 0 <= i < len(old) and 0 <= j < len(new):
            if old[i] != new[j]:
                break
            i, j, count = i + step, j + step, count + 1
        return count

    def _context(self, start: int, end: int) -> Iterator[str]:
        for line in self._old.texts[start:end]:
            yield " " + (line if len(line) <= CONTEXT_WIDTH else line[:CONTEXT_WIDTH] + "…")

    def _edit(self, edit: _Edit) -> Iterator[str]:
        removed = [self._old.texts[number] for number in edit.removed]
        added = [self._new.texts[number] for number in edit.added]
        only_spaces = False
        for n, (old, new) in enumerate(zip(removed, added, strict=False)):
            if old != new and old.rstrip() == new.rstrip():
                old, new, only_spaces = _with_visible_end(old), _with_visible_end(new), True
            is_long = self._layout.elides and min(len(old), len(new)) > _LONG_LINE
            removed[n], added[n] = excerpts(old, new) if is_long else (old, new)
        sides = [(f"-{line}" for line in removed), (f"+{line}" for line in added)]
        is_long_removal = self._news_first and len(removed) > _LONG_REMOVAL
        if is_long_removal and len(removed) == len(added):  # Each line beside its other version.
            yield from chain.from_iterable(zip(*sides, strict=True))
        else:
            yield from chain.from_iterable(reversed(sides) if is_long_removal else sides)
        if only_spaces:
            yield "\\ Trailing whitespace changed (· is a space, → a tab)"


def _with_visible_end(line: str) -> str:
    body = line.rstrip()
    return body + line[len(body) :].translate(VISIBLE)


def _range(start: int, end: int) -> str:
    size = end - start
    return str(start + 1) if size == 1 else f"{start + bool(size)},{size}"
