"""What changed between two looks at a source, as a unified diff of bounded size."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Literal, NamedTuple

from msgspec import Struct

from cron.gates.align import Change, changes
from cron.gates.excerpt import Span, differing_spans, excerpt
from cron.support.text import split_lines

Only = Literal["added", "removed"]

HEADER = ("--- previous", "+++ current")
CONTEXT_WIDTH = 200
VISIBLE = str.maketrans({" ": "·", "\t": "→"})


class Diff(Struct, frozen=True):
    text: str
    cut: bool


def has_change(before: str, after: str, only: Only | None) -> bool:
    """Whether a line was added or removed, as `only` asks. A line that moved is neither."""
    if only is None:
        return before != after
    old, new = Counter(_identities(before)), Counter(_identities(after))
    return bool(new - old if only == "added" else old - new)


def unified_diff(before: str, after: str, *, only: Only | None = None, limit: int = 4000) -> Diff:
    """Empty if there is no such change. `cut` says that the text has a cut mark."""
    if not has_change(before, after, only):
        return Diff("", cut=False)
    drawing = _Drawing(before, after, only)
    notes = [] if only else _line_end_notes(before, after, same_lines=not drawing.edits)
    for layout in _layouts(limit):
        drawing.cut = False
        rows, whole = _fit(chain(HEADER, notes, drawing.rows(layout)), limit)
        if whole:
            return Diff("\n".join(rows), drawing.cut)
    removed = sum(len(edit.removed) for edit in drawing.edits)
    added = sum(len(edit.added) for edit in drawing.edits)
    mark = f"[… cut; {added:,} lines added and {removed:,} removed in all …]"
    rows, _ = _fit(iter(rows), limit - len(mark) - 1)
    return Diff("\n".join([*rows, mark])[:limit], cut=True)


class _Layout(NamedTuple):
    context: int
    width: int  # of one changed line
    depth: int  # lines shown of each side of an edit


def _layouts(limit: int) -> Iterator[_Layout]:
    """Richest first: context goes, then the length of lines, then the size of each edit."""
    yield _Layout(3, limit, limit)
    for context in (3, 1, 0):
        yield _Layout(context, limit // 3, limit)
    narrow = min(160, limit // 6)
    for width in (limit // 6, max(limit // 12, narrow)):
        yield _Layout(0, width, limit)
    depth = limit // 2
    while depth > 0:
        yield _Layout(0, narrow, depth)
        depth = depth * 3 // 4


def _fit(rows: Iterator[str], limit: int) -> tuple[list[str], bool]:
    """The rows that fit, and whether that is all of them."""
    kept: list[str] = []
    for row in rows:
        limit -= len(row) + bool(kept)
        if limit < 0:
            return kept, False
        kept.append(row)
    return kept, True


def _identities(text: str) -> list[str]:
    """In indented JSON, a neighbour's arrival changes a line's comma or bracket, not its value."""
    lines = split_lines(text)
    if lines and lines[0] in ("[", "{", "[]", "{}"):
        bare = (line.removesuffix(",") for line in lines)
        return [line[:-1] if line.endswith(("[]", "{}")) else line for line in bare]
    return lines


def _line_end_notes(before: str, after: str, *, same_lines: bool) -> list[str]:
    def styles(text: str) -> str:
        crlf = text.count("\r\n")
        counts = {"CRLF": crlf, "LF": text.count("\n") - crlf, "CR": text.count("\r") - crlf}
        return " and ".join(style for style, number in counts.items() if number)

    notes = []
    old, new = styles(before), styles(after)
    if old and new and old != new:
        notes.append(f"\\ Line ends changed from {old} to {new}")
    ended, ends = before.endswith(("\n", "\r")), after.endswith(("\n", "\r"))
    if before and after and ended != ends:
        notes.append(f"\\ The final newline was {'added' if ends else 'removed'}")
    if same_lines and not notes:
        notes.append(f"\\ Only the mix of {new} line ends changed")
    return notes


class _Edit(NamedTuple):
    """A change, and the numbers of the lines to show for it."""

    change: Change
    removed: Sequence[int]
    added: Sequence[int]


def _edits(old: list[str], new: list[str], only: Only | None) -> Iterator[_Edit]:
    found = changes(old, new)
    if only is None:
        yield from (_Edit(c, range(*c[:2]), range(*c[2:])) for c in found)
        return
    side, other = (new, old) if only == "added" else (old, new)
    surplus = Counter(side) - Counter(other)
    for change in found:
        numbers = []
        for number in range(*(change[2:] if only == "added" else change[:2])):
            if surplus[side[number]] > 0:
                surplus[side[number]] -= 1
                numbers.append(number)
        if numbers:
            yield _Edit(change, (), numbers) if only == "added" else _Edit(change, numbers, ())


class _Drawing:
    """Draws rows lazily, so that a layout that will not fit costs little."""

    def __init__(self, before: str, after: str, only: Only | None) -> None:
        self.old, self.new = split_lines(before), split_lines(after)
        compared = (_identities(before), _identities(after)) if only else (self.old, self.new)
        self.edits = list(_edits(*compared, only))
        self.only = only
        self.cut = False
        self._spans: dict[tuple[str, str], tuple[list[Span], list[Span]]] = {}

    def rows(self, layout: _Layout) -> Iterator[str]:
        # With `only`, a neighbour may be a hidden change, which must not pass for context.
        context = 0 if self.only else layout.context
        for hunk in self._hunks(context):
            first, last = hunk[0].change, hunk[-1].change
            lead = min(context, first.old_start)
            trail = min(context, len(self.old) - last.old_end)
            old_range = _range(first.old_start - lead, last.old_end + trail)
            new_range = _range(first.new_start - lead, last.new_end + trail)
            yield f"@@ -{old_range} +{new_range} @@"
            shown = first.old_start - lead
            for edit in hunk:
                yield from self._context(shown, edit.change.old_start)
                yield from self._side("-", edit.removed, edit.change, layout)
                yield from self._side("+", edit.added, edit.change, layout)
                shown = edit.change.old_end
            yield from self._context(shown, shown + trail)

    def _hunks(self, context: int) -> Iterator[list[_Edit]]:
        hunk: list[_Edit] = []
        for edit in self.edits:
            if hunk and edit.change.old_start - hunk[-1].change.old_end > 2 * context:
                yield hunk
                hunk = []
            hunk.append(edit)
        if hunk:
            yield hunk

    def _context(self, start: int, end: int) -> Iterator[str]:
        for line in self.old[start:end]:
            yield " " + self._shorten(line, [], CONTEXT_WIDTH)

    def _side(
        self, sign: str, numbers: Sequence[int], change: Change, layout: _Layout
    ) -> Iterator[str]:
        hidden = len(numbers) - layout.depth if len(numbers) > layout.depth + 1 else 0
        head = len(numbers) - layout.depth // 2 - hidden if hidden else len(numbers)
        for number in numbers[:head]:
            yield from self._changed(sign, number, change, layout.width)
        if hidden:
            self.cut = True
            yield f"[… {hidden:,} {'added' if sign == '+' else 'removed'} lines cut …]"
            for number in numbers[head + hidden :]:
                yield from self._changed(sign, number, change, layout.width)

    def _changed(self, sign: str, number: int, change: Change, width: int) -> Iterator[str]:
        added = sign == "+"
        line = (self.new if added else self.old)[number]
        twin = self._twin(added, number, change)
        spans: list[Span] = []
        if twin is not None and len(line) > width:
            pair = (twin, line) if added else (line, twin)
            if pair not in self._spans:
                self._spans[pair] = differing_spans(*pair)
            spans = self._spans[pair][added]
        shown = self._shorten(line, spans, width)
        if twin is None or twin.rstrip() != line.rstrip():
            yield sign + shown
            return
        body = shown.rstrip()
        yield sign + body + shown[len(body) :].translate(VISIBLE)
        if added and number == change.new_end - 1:
            yield "\\ Trailing whitespace changed (· is a space, → a tab)"

    def _twin(self, added: bool, number: int, change: Change) -> str | None:
        """The other version of a line: of those near its place, the closest in length."""
        old, new = range(*change[:2]), range(*change[2:])
        own, others = (new, old) if added else (old, new)
        lines, other_lines = (self.new, self.old) if added else (self.old, self.new)
        place = number - own.start
        if len(own) == len(others):
            return other_lines[others[place]]
        from_end = place + len(others) - len(own)
        near = (*others[max(place - 2, 0) : place + 3], *others[max(from_end, 0) :][:1])
        size = len(lines[number])
        twins = (other_lines[other] for other in near)
        return min(twins, key=lambda twin: abs(len(twin) - size), default=None)

    def _shorten(self, line: str, spans: list[Span], width: int) -> str:
        shown = excerpt(line, spans, width) if len(line) > width else line
        self.cut = self.cut or shown != line
        return shown


def _range(start: int, end: int) -> str:
    size = end - start
    return str(start + 1) if size == 1 else f"{start + bool(size)},{size}"
