"""From a job's history to suggestions: find its lists, count their changes, and propose edits."""

from collections.abc import Iterator
from statistics import median
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import asdict

from cron.backtest.recording import Recording
from cron.definition.define import edits_between, with_fields
from cron.definition.spec import JobSpec
from cron.formats import Document, FilterError
from cron.formats.bundle import documents
from cron.monitor.fields import field_names, field_of
from cron.monitor.keys import key_fields
from cron.monitor.scan import read_items
from cron.propose.advice.activity import Activity, activity_of
from cron.propose.advice.feeds import for_a_feed
from cron.propose.advice.quieter import quieter_edits
from cron.propose.advice.suggest import Advice, Change, ListSummary, Suggestion
from cron.propose.lists.candidate import Candidate
from cron.propose.lists.find import Found, content_lists, lists_in, main_list, try_out, whole_of
from cron.propose.lists.options import read_as
from cron.propose.noise.finder import Proposal, find_noise
from cron.propose.noise.logs import ends_as_a_log
from cron.propose.noise.rows import Rows, squashed
from cron.propose.noise.sample import MAX_BYTES, MAX_TICKS, MIN_TICKS

_LISTS_FOLLOWED, _LOOKS_FOR_A_KEY = 4, 20
_WHOLE_ROW = 30  # characters, from which a line can be understood without its neighbours

Looks = list[list[Document]]
# That news comes outside the list that is watched.
Risk = Literal["none", "slight", "likely"]
_CAUTIONS: dict[Risk, str] = {
    "none": "",
    "slight": "Nothing outside this list is seen.",
    "likely": "Careful: nothing outside this list is seen.",
}


class _Followed(Struct, frozen=True):
    """A list, the job as it would be to read it, and what the list did."""

    found: Found
    spec: JobSpec
    activity: Activity


def advise(spec: JobSpec, recording: Recording) -> Advice:
    sample = recording.newest(MAX_BYTES, MIN_TICKS).observations[-MAX_TICKS:]
    distinct = {seen.snapshot.digest: seen for seen in sample}
    inflated = {digest: recording.raw(seen) for digest, seen in distinct.items()}
    bodies = [inflated[seen.snapshot.digest] for seen in sample]
    looks = [
        documents(body, seen.snapshot.content_type, seen.snapshot.url)
        for body, seen in zip(bodies, sample, strict=True)
    ]
    found = _own_list(spec, looks) if spec.tracks_items else lists_in(spec, looks[-1])
    is_feed = any("monitor_feed" in each.options for each in found)
    found = [] if is_feed else found  # The search for noise reads it as entries.
    lists = [_follow(spec, each, looks) for each in content_lists(found)[:_LISTS_FOLLOWED]]
    rows = _rows(lists, bodies)
    proposals = find_noise(bodies, sample[-1].snapshot.content_type, spec, rows)
    # A record's fields are muted by name, which is more exact than a pattern for its text.
    has_records = any(map(_has_records, found)) and not ends_as_a_log(bodies[-1])
    by_text = [_as_suggestion(spec, proposal, has_records) for proposal in proposals]
    note = by_text[0].why if by_text and not by_text[0].fields else ""
    by_text = for_a_feed(spec, by_text) if is_feed else by_text
    by_items = [*_item_suggestions(spec, found, lists, looks, proposals, has_records)]
    # Of two that do as well, the earlier is kept.
    suggestions = by_items + by_text if has_records else by_text + by_items
    return Advice([*map(_summary, lists)], [each for each in suggestions if each.fields], note)


def _has_records(found: Found) -> bool:
    """Whether it is a list of keyed records, as JSON and CSV have, and not a part of a page."""
    is_keyed = any(key not in ((), ("key",)) for key in found.keys.values())
    return is_keyed and bool(found.options) and "monitor_css" not in found.options


def _item_suggestions(
    spec: JobSpec,
    found: list[Found],
    lists: list[_Followed],
    looks: Looks,
    proposals: list[Proposal],
    has_records: bool,
) -> Iterator[Suggestion]:
    # Patterns are made for one format's text, so they carry over only within it.
    for_text = [
        p for p in proposals if not (p.is_bold or p.filters.monitor_json or p.filters.monitor_feed)
    ]
    if any(proposal.only for proposal in for_text):  # a log, whose old lines are meant to go
        return
    carried = for_text[-1] if for_text and not has_records else None
    patterns = {"monitor_ignore": list(carried.filters.monitor_ignore)} if carried else {}
    for followed, risk in _to_propose(spec, found, lists, looks, patterns):
        yield from _for_list(spec, followed, risk, carried.patterns_hide if carried else [])


def _own_list(spec: JobSpec, looks: Looks) -> list[Found]:
    try:
        own = Candidate("The job's items", {}, 1)
        return [Found(own, *read_items(spec, looks[-1]))] if spec.has_items else []
    except FilterError:
        return []


def _follow(
    spec: JobSpec, found: Found, looks: Looks, more: dict[str, Any] | None = None
) -> _Followed:
    """The key is chosen again, now by the whole history."""
    if found.options:
        options = {name: value for name, value in found.options.items() if name != "monitor_id"}
        plain = Candidate(found.candidate.name, options, found.candidate.score)
        found = try_out(plain, spec, looks[-_LOOKS_FOR_A_KEY:]) or found
        only = {"monitor_only": spec.monitor_only, "monitor_sort": False}
        spec = read_as(spec, found.options | only)
    spec = with_fields(spec, more or {})
    return _Followed(found, spec, activity_of(spec, looks))


def _rows(lists: list[_Followed], bodies: list[bytes]) -> Rows:
    lasting = [each for each in lists if not (each.activity.takes_turns or each.spec.monitor_feed)]
    arrivals: dict[bytes, list[tuple[str, ...]]] = {}
    for each in lasting:
        for tick, marks in each.activity.arrivals.items():
            arrivals.setdefault(bodies[tick], []).extend(marks[:100])
    items = [item for each in lasting for item in each.found.items]
    names = {name for each in lasting for name in field_names(each.found.items)}
    text = "".join(squashed(str(field_of(item, "text"))) for item in items)
    return Rows(arrivals, frozenset(name.rpartition(".")[2] for name in names), text)


def _to_propose(
    spec: JobSpec, found: list[Found], lists: list[_Followed], looks: Looks, more: dict[str, Any]
) -> Iterator[tuple[_Followed, Risk]]:
    """All of the source as items, and then its main list alone. Each comes with its risk."""
    whole = whole_of(found, spec.monitor_json)
    is_lines = whole is not None and "monitor_json" not in whole.options
    if whole and (lists or is_lines):
        followed = _follow(spec, whole, looks, more if is_lines else {})
        if not is_lines or _has_whole_rows(followed):
            yield followed, "none"
        if not is_lines and len(whole.items) >= len(lists[0].found.items):
            return
    if not lists or (whole and is_lines and not main_list(found)):
        return
    first = lists[0]
    if (with_patterns := with_fields(first.spec, more)) != first.spec:
        first = _Followed(first.found, with_patterns, activity_of(with_patterns, looks))
    others = [each for each in found if each.candidate.score and not each.candidate.is_furniture]
    # Another list may gain a row that the history has not seen.
    is_alone = all(each.size < 0.05 * others[0].size for each in others[1:]) and not lists[1:]
    if not whole and len(found) == 1:
        yield first, "none"
    else:
        yield first, "slight" if is_alone and is_lines and first.activity.arrivals else "likely"


def _has_whole_rows(followed: _Followed) -> bool:
    """Lines make good items if the new ones say what they are about. `Degraded` alone does not."""
    lengths = [len(row[0]) for rows in followed.activity.arrivals.values() for row in rows if row]
    return bool(lengths) and median(lengths) >= _WHOLE_ROW


def _for_list(
    spec: JobSpec, followed: _Followed, risk: Risk, hides: list[str]
) -> Iterator[Suggestion]:
    has_patterns = followed.spec.monitor_ignore != spec.monitor_ignore
    is_records = _has_records(followed.found) or "monitor_json" in followed.found.options
    where = f", in: {followed.found.candidate.name}" if followed.found.options else ""
    for edit in quieter_edits(followed.spec, followed.found, followed.activity):
        yield Suggestion(
            edit.name + where,
            edits_between(spec, with_fields(followed.spec, edit.fields)),
            f"{edit.why} {_CAUTIONS[risk]}".strip(),
            [*hides * has_patterns, *edit.hides],
            is_safe=edit.is_safe and risk != "likely",
            is_narrow=risk != "none",
            needs_no_context=is_records,
        )


def _as_suggestion(spec: JobSpec, proposal: Proposal, has_records: bool) -> Suggestion:
    wanted = asdict(proposal.filters)
    wanted["monitor_only"] = proposal.only or spec.monitor_only
    if spec.tracks_items:  # which have no order, and their own kinds of change
        wanted |= {"monitor_sort": spec.monitor_sort, "monitor_only": spec.monitor_only}
    fields = {
        name: list(value) if isinstance(value, tuple) else value
        for name, value in wanted.items()
        if value != getattr(spec, name)
    }
    name = "Without all that keeps changing" if proposal.is_bold else "Without the noise"
    is_risky = proposal.is_bold or (proposal.has_doubts and has_records)
    return Suggestion(name, fields, proposal.why, proposal.hides, not is_risky)


def _summary(followed: _Followed) -> ListSummary:
    changes = []
    for name, kind in followed.activity.kinds.items():
        what, _, field = name.partition(":")
        counts = (kind.count, len(kind.ticks), kind.example)
        changes.append(Change("changed" if field else what, field or None, *counts))
    changes.sort(key=lambda change: (change.kind == "changed", -change.count))
    found = followed.found
    return ListSummary(found.candidate.name, len(found.items), key_fields(found.keys), changes[:40])
