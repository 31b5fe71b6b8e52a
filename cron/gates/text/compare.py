"""A monitor's heavy half: filter the bytes, and describe what differs. Runs in a worker."""

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from cron.definition.spec import JobSpec
from cron.formats import Document, FilterError, View
from cron.formats.reader import Reader
from cron.gates.monitor import Comparison, sample
from cron.gates.text.diff import Only, count_changed, interim_diff, unified_diff
from cron.records.finding import Finding, Findings, NetChange
from cron.records.look import Baseline
from cron.records.memory import Snapshot, Watch
from cron.support.memory.compression import compress, decompress
from cron.support.text import sha256

# A text of at least this many lines that loses three quarters of them may only be having a blip.
_BLIP_LINES = 20
_LONGEST_PACKED = 1_000_000
_SAME_TEXT = "\\ The bytes changed, but they read as the same text."
_BACK_AFTER_BLIP = "\\ The source had lost most of its text, and is back."


class _Sight(Struct, frozen=True):
    """A body through the job's filters."""

    snapshot: Snapshot
    view: View
    digest: str

    @property
    def lines(self) -> int:
        return self.view.text.count("\n") + 1


def compare(
    spec: JobSpec, baseline: Baseline, current: Snapshot, now: float, wants_text: bool
) -> Comparison:
    """`baseline` has the current bytes too. Raises FilterError if the filters do not fit them."""
    reader = _Reader(spec, baseline)
    comparison = _compare(spec, reader, baseline, current, now, wants_text)
    return replace(comparison, view=reader.packed(current))


def _compare(
    spec: JobSpec,
    reader: "_Reader",
    baseline: Baseline,
    current: Snapshot,
    now: float,
    wants_text: bool,
) -> Comparison:
    before = baseline.watch
    if before.seen and before.filters != reader.filters.key:
        # The baseline as the new filters see it, so that an edit neither wakes nor hides.
        refiltered = reader.watching(before, reader.earlier(before.seen))
        before = replace(refiltered, settling=before.settling)
    sight = reader.sight(current)
    latest = before.settling.candidate if before.settling else before
    after, text = reader.watching(latest, sight), sight.view.text
    if not before.seen:
        first = Finding.of("baseline", sample(text, spec), now)
        return Comparison(before, after, (first,), current=text)
    if sight.digest == before.view:
        kept = text if wants_text or before.settling else None
        return Comparison(before, after, previous=kept, current=kept)
    last = reader.earlier(before.seen)
    if last.digest == sight.digest:  # An older release read the same bytes differently.
        return Comparison(replace(before, view=after.view), after, previous=text, current=text)
    result = Comparison(before, after, previous=last.view.text, current=text)
    return _Differ(spec, reader, now).describe(result, last, sight, baseline.held)


class _Reader:
    """Filters each stored body at most once."""

    def __init__(self, spec: JobSpec, baseline: Baseline) -> None:
        self.filters, self._bodies = Reader(spec), baseline.bodies
        self._sights: dict[str, _Sight] = {}
        if baseline.view and (seen := baseline.watch.seen):
            view = msgspec.msgpack.decode(decompress(baseline.view), type=View)
            self._sights[seen.digest] = _Sight(seen, view, baseline.watch.view)

    def packed(self, snapshot: Snapshot) -> bytes | None:
        """The view, where unpacking it is quicker than filtering the body again."""
        view = self.sight(snapshot).view
        if not self.filters.parses or len(view.text) > _LONGEST_PACKED:
            return None
        try:
            return compress(msgspec.msgpack.encode(view))
        except UnicodeError:  # JSON can spell half of a surrogate pair.
            return None

    def sight(self, snapshot: Snapshot) -> _Sight:
        if snapshot.digest not in self._sights:
            deflated = self._bodies.get(snapshot.digest)
            raw = decompress(deflated) if deflated else b""
            view = self.filters.text(Document(raw, snapshot.content_type, snapshot.url))
            kept = view.text.encode(errors="replace") if self.filters.key else None
            digest = snapshot.digest if kept is None else sha256(kept)
            self._sights[snapshot.digest] = _Sight(snapshot, view, digest)
        return replace(self._sights[snapshot.digest], snapshot=snapshot)

    def earlier(self, snapshot: Snapshot) -> _Sight:
        """Filters that match nothing in an older body leave it empty, so what they match is new."""
        try:
            return self.sight(snapshot)
        except FilterError:
            return _Sight(snapshot, View(""), "")

    def watching(self, watch: Watch, sight: _Sight) -> Watch:
        return Watch(sight.snapshot, sight.digest, self.filters.key, before_blip=watch.before_blip)


class _Differ:
    """Words a change in a source's text as findings."""

    def __init__(self, spec: JobSpec, reader: _Reader, now: float) -> None:
        self._spec, self._reader, self._now = spec, reader, now
        self._only: Only | None = spec.monitor_only

    def describe(
        self, result: Comparison, last: _Sight, sight: _Sight, held: NetChange | None
    ) -> Comparison:
        spec, before = self._spec, result.before
        if last.lines >= _BLIP_LINES and sight.lines < last.lines // 4:
            result = replace(result, after=replace(result.after, before_blip=last.snapshot))
        elif before.before_blip and (back := self._comeback(before.before_blip, last, sight)):
            return replace(result, after=replace(result.after, before_blip=None), found=(back,))
        if held and not (spec.settle or self._only):
            return replace(result, found=self._extended(held, sight), supersedes=True)
        # Lines that are added while the source settles pile up, so each is told of only once.
        latest = before.settling.candidate.seen if before.settling else None
        known = self._reader.earlier(latest).view if latest and self._only == "added" else View("")
        old, new = last.view, sight.view
        records = (old.records, new.records, known.records)
        diff = unified_diff(old.text, new.text, spec.max_input, self._only, known.text, records)
        diff = diff or ("" if self._only else _SAME_TEXT)
        is_net = not self._only or bool(spec.settle and self._only == "removed")
        change = self._change(diff, sight, last if is_net else None)
        return replace(result, found=(change,) if diff else ())

    def _comeback(self, before_blip: Snapshot, last: _Sight, sight: _Sight) -> Finding | None:
        """Against the blip everything is new, which would bury what really is."""
        if sight.lines < 2 * last.lines or self._spec.settle or self._only == "removed":
            return None
        earlier, text = self._reader.earlier(before_blip).view.text, sight.view.text
        if 2 * count_changed(earlier, text) > count_changed(last.view.text, text):
            return None
        diff = unified_diff(earlier, text, self._spec.max_input, self._only)
        since = (
            f"Compared with before that:\n{diff}" if diff else "Nothing is new since before that."
        )
        return self._change(f"{_BACK_AFTER_BLIP} {since}", sight, None)

    def _extended(self, held: NetChange, sight: _Sight) -> Findings:
        """One diff from where the held one began, and what the held one had that this has not."""
        start, end = self._reader.earlier(held.start), self._reader.earlier(held.end)
        texts, room = (start.view.text, end.view.text, sight.view.text), self._spec.max_input
        if sight.digest == start.digest:
            diff, current = (
                unified_diff(*texts[:2], room) or _SAME_TEXT,
                sample(texts[2], self._spec),
            )
            return (Finding.of("change", diff, self._now, current=current, reverted=True),)
        net = self._change(unified_diff(texts[0], texts[2], room) or _SAME_TEXT, sight, start)
        interim = interim_diff(*texts)
        return (Finding.of("interim", interim, self._now), net) if interim else (net,)

    def _change(self, diff: str, sight: _Sight, start: _Sight | None) -> Finding:
        net = NetChange(start.snapshot, sight.snapshot) if start else None
        current = sample(sight.view.text, self._spec)
        return Finding.of("change", diff, self._now, current=current, net=net)
