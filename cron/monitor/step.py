"""The monitor's one step. Ticks, `cron test`, backtests and repairs all take it."""

from collections.abc import Callable, Sequence
from functools import cache

from msgspec import Struct
from msgspec.structs import replace

from cron.definition.spec import JobSpec
from cron.formats import Document
from cron.monitor.blindness import unless_blind
from cron.monitor.comparison import SAME_BYTES, Comparison, Turn, Visit, as_it_stands, documents_of
from cron.monitor.edits import edited, leaves_rows
from cron.monitor.items import must_retest
from cron.monitor.lists import compare_list
from cron.monitor.logs import compare_log
from cron.monitor.measured import compare_measured
from cron.monitor.pairing import rows_needed
from cron.monitor.rules import Rules
from cron.monitor.scan import Scan, scan
from cron.monitor.stories import RECENT
from cron.monitor.text.versions import compare_text
from cron.records.doubt import Doubt
from cron.records.item import ItemQuery, ItemRow
from cron.records.look import MonitorVerdict, Past
from cron.records.memory import MonitorState, Settling

# For a longer list, a second trip to a worker costs less than reading all its rows.
_FEW_ROWS = 100
_EMPTIED = "the source suddenly has nothing, which is believed only if the next look agrees"
_NO_TEXT = "the page has no text yet, so the condition was not tried"


class Step(Struct, frozen=True):
    """The verdict has the new state, with its doubts, and the findings."""

    verdict: MonitorVerdict
    comparison: Comparison


def step(
    spec: JobSpec,
    state: MonitorState,
    visit: Visit,
    past: Past,
    rows: Sequence[ItemRow] = (),
    scanned: Scan | None = None,
) -> Step:
    """`rows` are all the job's items, or those that `scan_ahead` asked for with `scanned`.

    Raises FilterError for a look that cannot be read at all, which changes nothing.
    """
    rules = Rules(spec, visit.zone, visit.now)
    if is_idle(rules, state, visit):
        return idle(state, visit)
    doubts: list[Doubt] = []
    look = None
    if not (scanned or has_same_bytes(rules, state, visit)):
        look, doubts = _look(rules, state, visit, past)
    found = _comparer(rules)(Turn(rules, state, visit, past, rows, look, scanned))
    if found.has_emptied and not (state.has_emptied or _believes(spec, visit)):
        return _unmoved(replace(state, has_emptied=True), _EMPTIED, f"{_EMPTIED.capitalize()}.")
    if _is_blind(rules, state, visit, found):
        doubts.append(Doubt("keeps_nothing"))
        # Nothing meets a condition such as `'sold out' not in text`.
        if spec.when and not (spec.has_items or state.seen):
            return _unmoved(replace(state, doubts=tuple(doubts)), _NO_TEXT)
    doubts = [*dict.fromkeys((*found.state.doubts, *doubts))]
    after = replace(found.state, seen=visit.snapshot, options=rules.options, doubts=tuple(doubts))
    after = replace(after, has_new_source=False, has_emptied=False, settling=None)
    after = replace(after, reported=found.reported)
    return Step(_verdict(spec, state, visit, past, replace(found, state=after)), found)


def _comparer(rules: Rules) -> Callable[[Turn], Comparison]:
    """By what the job remembers of a look: nothing, the whole of it, or each of its items."""
    if rules.is_log:
        return compare_log
    if rules.is_text:
        return compare_measured if rules.reader.measures else compare_text
    return compare_list


def has_same_bytes(rules: Rules, state: MonitorState, visit: Visit) -> bool:
    """As at the last look, and read in the same way. A log's are new lines all the same."""
    is_same = state.seen is not None and state.seen.digest == visit.snapshot.digest
    is_stale = state.items is not None and state.items.is_stale(visit.now)
    return is_same and not (rules.is_log or is_stale or edited(state, rules))


def is_idle(rules: Rules, state: MonitorState, visit: Visit) -> bool:
    """Whether the step needs nothing that is stored, as on most ticks."""
    has_work = rules.knows_time or state.settling or visit.wants_text or visit.force
    is_unclear = any(doubt.code == "ambiguous" for doubt in state.doubts)
    is_waiting = state.items and state.items.waiting
    return not (has_work or is_unclear or is_waiting) and has_same_bytes(rules, state, visit)


def idle(state: MonitorState, visit: Visit) -> Step:
    after = replace(state, seen=visit.snapshot, has_emptied=False)
    return _unmoved(after, SAME_BYTES)


def can_scan_ahead(rules: Rules, state: MonitorState, visit: Visit) -> bool:
    is_long = state.items is not None and state.items.count > _FEW_ROWS
    return is_long and not has_same_bytes(rules, state, visit) and leaves_rows(state, rules)


def scan_ahead(
    spec: JobSpec, state: MonitorState, visit: Visit, past: Past, digests: Sequence[int]
) -> tuple[Scan, ItemQuery | None]:
    """For a long list, of whose rows a step needs few. With no query, it needs them all."""
    rules, memory = Rules(spec, visit.zone, visit.now), state.items
    assert memory
    look, doubts = _look(rules, state, visit, past)
    is_retested = "matches" in edited(state, rules)
    found = scan(rules, look, memory, digests, visit.now if is_retested else None)
    query: ItemQuery | None = rows_needed(found, visit.now)
    if query and is_retested:
        query = replace(query, digests=query.digests + found.may_match, matching=True)
    elif must_retest(memory, found, visit.now):
        query = None
    if query and found.fresh and len(memory.origins) > 1:
        query = replace(query, above=memory.last_number - RECENT)
    return replace(found, doubts=found.doubts + doubts), query


def _look(
    rules: Rules, state: MonitorState, visit: Visit, past: Past
) -> tuple[list[Document], list[Doubt]]:
    last = cache(lambda: documents_of(state.seen, past))
    look, doubts = unless_blind(rules, state, documents_of(visit.snapshot, past), last)
    # A log's next lines may all be ASCII, which settles nothing.
    stands = rules.is_log and not rules.spec.monitor_charset
    charsets = [doubt for doubt in state.doubts if doubt.code == "unknown_charset" and stands]
    charsets += [doubt for document in look for doubt in rules.reader.doubts(document)]
    return look, doubts + charsets[:1]


def _unmoved(state: MonitorState, detail: str, *warnings: str) -> Step:
    return Step(MonitorVerdict("same", state, detail), Comparison(state, detail, warnings=warnings))


def _believes(spec: JobSpec, visit: Visit) -> bool:
    """Whether sudden emptiness counts at once. --settle waits for a second look already."""
    return bool(visit.force or spec.settle or spec.monitor_require == "")


def _is_blind(rules: Rules, state: MonitorState, visit: Visit, found: Comparison) -> bool:
    """The filters have never kept anything, or a long list has gone. A notice may just end."""
    spec = rules.spec
    is_a_value = rules.reader.may_be_empty or spec.lists_files or spec.monitor_require == ""
    if not found.is_empty or is_a_value or not (visit.snapshot.size or spec.monitor_url):
        return False
    is_untried = not state.seen or state.options.get("keys") not in (None, rules.options["keys"])
    was_blind = Doubt("keeps_nothing") in state.doubts
    return is_untried or was_blind or (found.has_emptied and spec.has_items)


def _verdict(
    spec: JobSpec, before: MonitorState, visit: Visit, past: Past, found: Comparison
) -> MonitorVerdict:
    """Whether to wake. With --settle, that waits until the source has held still."""
    after, detail = found.state, found.detail
    has_news = bool(found.found) or any(not finding.is_net for finding in past.settling)
    if spec.settle and before.seen and not visit.force and (found.has_moved or before.settling):
        so_far = before.settling or Settling(0, 0, visit.deadline, before.reported or before.seen)
        still, ticks = 0 if found.has_moved else so_far.still + 1, so_far.ticks + 1
        if still < spec.settle and ticks <= patience(spec) and visit.now < so_far.deadline:
            after = replace(after, settling=replace(so_far, still=still, ticks=ticks))
            if has_news:
                detail = f"changed, and has held still for {still} of {spec.settle} ticks"
                return MonitorVerdict("settling", after, detail, found.found)
    if has_news:
        return MonitorVerdict("changed", after, detail, found.found, found.supersedes)
    if past.settling:
        detail = "back as it was, before the change had settled"
    if visit.force:
        shown = as_it_stands(found.shown or "", spec.max_input, visit.now, is_first=not before.seen)
        return MonitorVerdict("same" if before.seen else "changed", after, detail, (shown,))
    return MonitorVerdict("same" if before.seen else "recorded", after, detail)


def patience(spec: JobSpec) -> int:
    """The most ticks that a change waits for its source to hold still."""
    return max(10, 5 * (spec.settle or 0))
