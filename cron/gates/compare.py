"""A monitor's heavy half: filter the bytes, and describe what differs. Runs in a worker."""

import zlib
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from cron.definition.spec import JobSpec
from cron.formats.filters import FilterError, Filters, View, apply_filters
from cron.gates.diff import has_change, unified_diff
from cron.gates.monitor import MAX_CURRENT, Comparison, filters_key, sha256
from cron.records.memory import Finding, Memory, Snapshot, Watch
from cron.support.text import clip

MAX_KNOWN_ENTRIES = 5000


class Body(Struct, frozen=True):
    snapshot: Snapshot
    deflated: bytes | None


class _Sight(Struct, frozen=True):
    """A body through the job's filters."""

    snapshot: Snapshot
    view: View
    digest: str


def compare(
    spec: JobSpec,
    memory: Memory,
    now: float,
    force: bool,
    current: Body,
    seen: Body | None,
    reported: Body | None,
) -> Comparison:
    """Raises FilterError if the filters do not fit the current body."""
    filters, before = Filters.of(spec), memory.watch
    if seen and before.filters != filters_key(filters):
        # The baseline as the new filters see it, so that an edit neither wakes nor hides.
        before = replace(
            _watching(before, _baseline(seen, filters), filters), settling=before.settling
        )
    sight = _sight(current, filters)
    after = _watching(before, sight, filters)
    if seen and sight.digest == before.view:
        text = sight.view.text if force else None
        return Comparison(before, after, None, text, text)
    last = _baseline(seen, filters) if seen else None
    if spec.monitor_feed and last:
        known = set(before.entries)
        new = "\n\n".join(entry.text for entry in sight.view.entries if entry.id not in known)
        finding = Finding("entries", new, now) if new else None
    elif spec.monitor_only and last:
        finding = _one_sided(spec.monitor_only, now, last, sight)
    else:
        is_seen = seen and reported and seen.snapshot.digest == reported.snapshot.digest
        base = last if is_seen else _baseline(reported, filters) if reported else None
        finding = _describe(memory, now, sight, last, base)
    return Comparison(before, after, finding, last.view.text if last else None, sight.view.text)


def _one_sided(
    only: Literal["added", "removed"], now: float, last: _Sight, sight: _Sight
) -> Finding | None:
    """These accumulate while held, as a net diff would lose a log line that has scrolled away."""
    if not has_change(last.view.text, sight.view.text, only):
        return None
    diff = unified_diff(last.view.text, sight.view.text, only=only)
    return Finding(
        "change", diff.text, now, cut=diff.cut, current=clip(sight.view.text, MAX_CURRENT)
    )


def _describe(
    memory: Memory,
    now: float,
    sight: _Sight,
    last: _Sight | None,
    base: _Sight | None,
) -> Finding:
    shown, snapshot = clip(sight.view.text, MAX_CURRENT), sight.snapshot
    if base is None:
        return Finding("baseline", shown, now, cut=shown != sight.view.text, snapshot=snapshot)
    before, after, reverted = base, sight, False
    if last and sight.digest == base.digest:
        # Back at the baseline. If a change is held, the news is that it has been undone.
        reverted = any(finding.snapshot for finding in memory.findings)
        before, after = (base, last) if reverted else (last, sight)
    diff = unified_diff(before.view.text, after.view.text)
    return Finding(
        "change", diff.text, now, cut=diff.cut, current=shown, snapshot=snapshot, reverted=reverted
    )


def _sight(body: Body, filters: Filters) -> _Sight:
    raw = zlib.decompress(body.deflated) if body.deflated else b""
    view = apply_filters(raw, body.snapshot.content_type, filters)
    digest = sha256(view.text.encode(errors="replace")) if filters.active else body.snapshot.digest
    return _Sight(body.snapshot, view, digest)


def _baseline(body: Body, filters: Filters) -> _Sight:
    """Filters that match nothing in an older body leave it empty, so what they match is new."""
    try:
        return _sight(body, filters)
    except FilterError:
        return _Sight(body.snapshot, View(""), "")


def _watching(watch: Watch, sight: _Sight, filters: Filters) -> Watch:
    # Every entry now in the feed, and the latest of those that have left it.
    listed = [entry.id for entry in sight.view.entries]
    known = tuple(dict.fromkeys([*listed, *watch.entries]))[: max(MAX_KNOWN_ENTRIES, len(listed))]
    return Watch(sight.snapshot, sight.digest, filters_key(filters), known)
