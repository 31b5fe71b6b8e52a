"""A text's look. It is one item, whose versions are stored looks, and whose change is a diff."""

from collections.abc import Sequence

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from cron.formats import Document, FilterError, View
from cron.monitor.blindness import has_emptied
from cron.monitor.comparison import (
    SAME_BYTES,
    Comparison,
    Turn,
    Visit,
    as_it_stands,
    documents_of,
    sample,
)
from cron.monitor.rules import Rules
from cron.monitor.text.diff import Only, count_changed, interim_diff, unified_diff
from cron.records.finding import Finding, Findings, NetChange
from cron.records.look import Past
from cron.records.memory import MonitorState, Snapshot
from cron.support.memory.compression import compress, decompress
from cron.support.text import sha256

# A text of at least this many lines that loses three quarters of them may only be having a blip.
_BLIP_LINES = 20
_LONGEST_PACKED = 1_000_000
_SAME_TEXT = "\\ The bytes changed, but they read as the same text."
_BACK_AFTER_BLIP = "\\ The source had lost most of its text, and is back."


class _Version(Struct, frozen=True):
    """A body through the job's filters. With none, its digest is that of the exact bytes."""

    snapshot: Snapshot
    view: View
    digest: str

    @property
    def lines(self) -> int:
        return self.view.text.count("\n") + 1


def text_of(rules: Rules, look: Sequence[Document]) -> View:
    """Raises FilterError."""
    views = [rules.reader.text(document) for document in look if not document.error]
    return views[0] if len(views) == 1 else View("\n".join(view.text for view in views))


def compare_text(turn: Turn) -> Comparison:
    """Raises FilterError."""
    rules, state, visit, look = turn.rules, turn.state, turn.visit, turn.look
    texts = _Texts(rules, state, visit, turn.past)
    new = texts.version(visit.snapshot, look)
    doubts, text = state.doubts if look is None else (), new.view.text
    after = replace(state, view=new.digest, items=None, doubts=doubts)
    result = Comparison(
        after, "", is_empty=not text, current=text, shown=text, view=texts.packed(new)
    )
    if not state.seen:
        first = as_it_stands(text, rules.spec.max_input, visit.now, is_first=True)
        return replace(result, detail=f"first look, now {new.digest[:12]}", found=(first,))
    # The last look is read as today's filters read it, so that an edit neither wakes nor hides.
    last = new if new.digest == state.view else texts.earlier(state.seen)
    start = texts.earlier(state.settling.start) if state.settling and state.settling.start else last
    result = replace(result, has_moved=last.digest != new.digest, previous=start.view.text)
    if start.digest == new.digest:
        is_same = state.seen.digest == visit.snapshot.digest
        hidden = "the bytes changed, but not what the filters keep"
        return replace(result, detail=SAME_BYTES if is_same else hidden)
    result = texts.describe(result, start, last, new)
    changed = f"changed from {start.digest[:12]}, now {new.digest[:12]}"
    detail = changed if result.found else f"no lines were {rules.spec.monitor_only}"
    return replace(result, detail=detail, has_emptied=has_emptied(last.view.text, text))


class _Texts:
    """Filters each stored body at most once, and words their differences as findings."""

    def __init__(self, rules: Rules, state: MonitorState, visit: Visit, past: Past) -> None:
        self._rules, self._spec, self._visit, self._past = rules, rules.spec, visit, past
        self._only: Only | None = rules.spec.monitor_only
        self._versions: dict[str, _Version] = {}
        if past.view and state.seen and state.options.get("keys") == rules.options["keys"]:
            view = msgspec.msgpack.decode(decompress(past.view), type=View)
            self._versions[state.seen.digest] = _Version(state.seen, view, state.view)

    def version(self, snapshot: Snapshot, look: list[Document] | None = None) -> _Version:
        if snapshot.digest not in self._versions:
            look = look or self._own(documents_of(snapshot, self._past))
            view = text_of(self._rules, look)
            own = look[0].raw if len(look) == 1 and look[0].origin else None
            kept = view.text.encode(errors="replace") if self._rules.reader.key else own
            digest = snapshot.digest if kept is None else sha256(kept)
            self._versions[snapshot.digest] = _Version(snapshot, view, digest)
        return replace(self._versions[snapshot.digest], snapshot=snapshot)

    def earlier(self, snapshot: Snapshot) -> _Version:
        """Filters that match nothing in an older body leave it empty, so what they match is new."""
        try:
            return self.version(snapshot)
        except FilterError:
            return _Version(snapshot, View(""), "")

    def packed(self, version: _Version) -> bytes | None:
        """The view, where unpacking it is quicker than filtering the body again."""
        if not self._rules.reader.parses or len(version.view.text) > _LONGEST_PACKED:
            return None
        try:
            return compress(msgspec.msgpack.encode(version.view))
        except UnicodeError:  # JSON can spell half of a surrogate pair.
            return None

    def describe(
        self, result: Comparison, start: _Version, last: _Version, new: _Version
    ) -> Comparison:
        """`start` is `last`, unless a change began earlier and is still settling."""
        spec, state, held = self._spec, result.state, self._past.held
        if start.lines >= _BLIP_LINES and new.lines < start.lines // 4:
            result = replace(result, state=replace(state, before_blip=start.snapshot))
        elif state.before_blip and (back := self._comeback(state.before_blip, start, new)):
            return replace(result, state=replace(state, before_blip=None), found=(back,))
        if held and not (spec.settle or self._only):
            return replace(result, found=self._extended(held, new), supersedes=True)
        # Lines that are added while the source settles pile up, so each is told of only once.
        known = last.view if last is not start and self._only == "added" else View("")
        records = (start.view.records, new.view.records, known.records)
        texts = (start.view.text, new.view.text)
        diff = unified_diff(*texts, spec.max_input, self._only, known.text, records)
        diff = diff or ("" if self._only else _SAME_TEXT)
        is_net = not self._only or bool(spec.settle and self._only == "removed")
        change = self._change(diff, new, start if is_net else None)
        return replace(result, found=(change,) if diff else ())

    def _own(self, look: list[Document]) -> list[Document]:
        """Of a look from when the job had several URLs, the one that it has kept."""
        kept = [each for each in look if each.origin and each.url == self._visit.snapshot.url]
        return kept or look

    def _comeback(self, before_blip: Snapshot, last: _Version, new: _Version) -> Finding | None:
        """Against the blip everything is new, which would bury what really is."""
        if new.lines < 2 * last.lines or self._spec.settle or self._only == "removed":
            return None
        earlier, text = self.earlier(before_blip).view.text, new.view.text
        if 2 * count_changed(earlier, text) > count_changed(last.view.text, text):
            return None
        diff = unified_diff(earlier, text, self._spec.max_input, self._only)
        since = (
            f"Compared with before that:\n{diff}" if diff else "Nothing is new since before that."
        )
        return self._change(f"{_BACK_AFTER_BLIP} {since}", new, None)

    def _extended(self, held: NetChange, new: _Version) -> Findings:
        """One diff from where the held one began, and what the held one had that this has not."""
        start, end = self.earlier(held.start), self.earlier(held.end)
        texts, room = (start.view.text, end.view.text, new.view.text), self._spec.max_input
        if new.digest == start.digest:
            undone = self._change(unified_diff(*texts[:2], room) or _SAME_TEXT, new, None)
            return (replace(undone, reverted=True),)
        net = self._change(unified_diff(texts[0], texts[2], room) or _SAME_TEXT, new, start)
        interim = interim_diff(*texts)
        return (Finding.of("interim", interim, self._visit.now), net) if interim else (net,)

    def _change(self, diff: str, new: _Version, start: _Version | None) -> Finding:
        net = NetChange(start.snapshot, new.snapshot) if start else None
        current = sample(new.view.text, self._spec.max_input)
        return Finding.of("change", diff, self._visit.now, current=current, net=net)
