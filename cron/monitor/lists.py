"""A list's look, from its documents to its finding. A source under a condition is a list of one."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain

from msgspec.structs import replace

from cron.formats import Document, FilterError
from cron.monitor import edits
from cron.monitor.blindness import LONG_LINES, has_emptied, has_nothing
from cron.monitor.comparison import SAME_BYTES, Comparison, Visit, documents_of
from cron.monitor.fields import as_text, is_empty
from cron.monitor.history import count_changes
from cron.monitor.items import Outcome, compare_items
from cron.monitor.net import net_changes
from cron.monitor.rules import Rules
from cron.monitor.scan import Scan, as_before, scan
from cron.monitor.stories import less_late_copies, one_by_one
from cron.monitor.telling import with_about
from cron.monitor.text.versions import text_of
from cron.monitor.wording import counts_in_words, finding_of, keys_in_words, listing
from cron.records.item import ItemChange, ItemMemory, ItemRow
from cron.records.look import Past
from cron.records.memory import MonitorState, Snapshot
from cron.support.units import counted

_KINDS_NAMED = 4
_SHOWN = 1000
_LONGEST_LISTING = 64_000


def compare_list(
    rules: Rules,
    state: MonitorState,
    visit: Visit,
    past: Past,
    rows: Sequence[ItemRow],
    look: list[Document] | None,
    found: Scan | None,
) -> Comparison:
    """With neither a `look` nor its scan, the bytes are as before. Raises FilterError."""
    memory, deleted = state.items or ItemMemory(), tuple[int, ...]()
    if look is not None and (not state.seen or edits.edited(state, rules)):
        outcome, deleted = _afresh(rules, state, visit, past, rows, look)
    else:
        rows = [*rows]
        present = (row.digest for row in rows if row.left_at is None)
        found = found or (None if look is None else scan(rules, look, memory, present))
        found = found or as_before(memory, state.doubts)
        stored, rows = rows, _retested(rules, state, found, rows, visit.now)
        outcome = compare_items(rules, state, memory, found, rows, visit)
        outcome = outcome if rows is stored else _written(outcome, stored, rows)[0]
    waiting = one_by_one(change for finding in past.settling for change in finding.changes)
    if len(outcome.memory.origins) > 1 and (look is not None or (found and found.fresh)):
        gone = set(deleted)
        kept = [row for row in rows if row.number not in gone]
        given = (outcome.changes, kept, outcome.saved, waiting, visit.now)
        changes, saved = less_late_copies(rules, *given)
        outcome = replace(outcome, changes=changes, saved=saved)
    news = net_changes(rules, waiting, outcome.changes)
    if rules.once:
        outcome = _untold(outcome, waiting, news)
    # So that a field which changes in every row cannot push a new one past --max-parts.
    news.sort(key=lambda change: change.kind != "added")
    news = news if visit.is_backtest else _with_about(rules, news, waiting, rows, outcome)
    result = Comparison(
        replace(state, view="", items=outcome.memory, doubts=tuple(outcome.doubts)),
        _detail(rules, state.seen, visit.snapshot, outcome, news) + _waiting(outcome.memory),
        (finding_of(rules, news, outcome.memory.count, visit.now),) if news else (),
        news != waiting,
        warnings=tuple(outcome.warnings),
        changes=outcome.changes,
        saved=outcome.saved,
        deleted=deleted,
        wanted=outcome.wanted,
    )
    return _with_texts(rules, state, visit, past, _with_emptiness(rules, memory, rows, result))


def _untold(outcome: Outcome, waiting: list[ItemChange], news: list[ItemChange]) -> Outcome:
    """What was undone while it settled was never told, and so does not count for --once."""
    standing = {change.number for change in news}
    undone = {change.number: change.kind for change in waiting if change.number not in standing}
    saved = [
        replace(row, was_told=undone[row.number] != "added", is_repeat=False)
        if row.number in undone
        else row
        for row in outcome.saved
    ]
    return replace(outcome, saved=saved)


def _with_about(
    rules: Rules,
    news: list[ItemChange],
    waiting: list[ItemChange],
    rows: Sequence[ItemRow],
    outcome: Outcome,
) -> list[ItemChange]:
    told = {change.number for change in news}
    items = {
        r.number: r.item for r in chain(rows if news else (), outcome.saved) if r.number in told
    }
    done = {*map(id, waiting)}
    return [
        change
        if id(change) in done
        else with_about(rules, change, items[change.number], outcome.usual, is_shown=n < _SHOWN)
        for n, change in enumerate(news)
    ]


def _afresh(
    rules: Rules,
    state: MonitorState,
    visit: Visit,
    past: Past,
    stored: Sequence[ItemRow],
    look: list[Document],
) -> tuple[Outcome, tuple[int, ...]]:
    """A first look, or the first after an edit. With the numbers of the rows to delete."""
    edited, now, rows, found = edits.edited(state, rules), visit.now, stored, None
    memory, is_reshaped = edits.cleared(state, rules), False
    if state.seen and edited & {"keys", "fields", "pages", "zone"}:
        last = documents_of(state.seen, past)
        # The pages that a list was cut short of may hold news, and the owner was told so.
        was_cut = any(doubt.code == "list_cut" for doubt in state.doubts)
        last = (
            edits.as_many_pages(last, look)
            if "pages" in edited and not (was_cut and look[len(last) :])
            else last
        )
        # What changed in a field while it was lost is in the last look, and has not been told.
        was_lost = any(doubt.lacks_field for doubt in state.doubts)
        if last and not was_lost and (again := edits.reread(rules, state, rows, last, now)):
            memory, rows, found = again if last == look else (*again[:2], None)
        else:
            is_reshaped, memory = "keys" in edited, replace(memory, origins=memory.origins or ("",))
    found = found or scan(rules, look, memory, (r.digest for r in rows if r.left_at is None))
    if not state.seen and (unread := found.failed.keys() & found.origins.keys()):
        # What a first look misses of a list would later pass for news.
        raise FilterError(f"One of the list's pages cannot be read. {found.failed[unread.pop()]}")
    if rules.follows and not state.seen and found.fresh and not any(i.link for _, i in found.fresh):
        raise FilterError.of(
            "{--monitor-follow} needs links, and no item has one. Select items that hold their "
            "link, or name it, as with {--monitor-field} 'link=a@href'."
        )
    rows = list(_retested(rules, state, found, rows, now))
    outcome = compare_items(rules, state, memory, found, rows, visit, is_reshaped=is_reshaped)
    outcome.warnings.extend(_hints(rules, found))
    return _written(outcome, stored, rows)


def _retested(
    rules: Rules, state: MonitorState, found: Scan, rows: Sequence[ItemRow], now: float
) -> Sequence[ItemRow]:
    if "matches" not in edits.edited(state, rules):
        return rows
    return [edits.under_new_condition(rules, state, found, row, now) for row in rows]


def _written(
    outcome: Outcome, stored: Sequence[ItemRow], rows: Sequence[ItemRow]
) -> tuple[Outcome, tuple[int, ...]]:
    """With each row that an edit has altered too, and the numbers of those that it has dropped."""
    saved, dropped = {row.number: row for row in chain(rows, outcome.saved)}, []
    for row in stored:
        if row.number not in saved:
            dropped.append(row.number)
        elif saved[row.number] == row:
            del saved[row.number]
    return replace(outcome, saved=[*saved.values()]), tuple(dropped)


def _hints(rules: Rules, found: Scan) -> Iterator[str]:
    """Signs that the flags do not say what was meant."""
    if rules.spec.follows_pages and rules.spec.monitor_pages != 1 and found.pages == 1:
        yield "No link to a next page was found. If the list has more pages, check --monitor-next."
    yield from found.hints


def _with_emptiness(
    rules: Rules, before: ItemMemory, rows: Sequence[ItemRow], result: Comparison
) -> Comparison:
    if rules.has_items:
        has_none = not (result.state.items and result.state.items.count)
        return replace(
            result, is_empty=has_none, has_emptied=has_none and before.count >= LONG_LINES
        )
    old, new = (
        "\n".join(as_text(v) for row in each for v in row.item.fields.values() if not is_empty(v))
        for each in (rows, result.saved)
    )
    is_gone = bool(result.saved) and has_nothing(new)
    return replace(
        result, is_empty=is_gone and not new, has_emptied=is_gone and has_emptied(old, new)
    )


def _with_texts(
    rules: Rules, state: MonitorState, visit: Visit, past: Past, result: Comparison
) -> Comparison:
    """Reading the source again as text is worth it only if someone will be shown that."""

    def text(snapshot: Snapshot) -> str:
        with suppress(FilterError):
            return text_of(rules, documents_of(snapshot, past)).text
        return ""

    if rules.spec.script and (result.found or visit.force or past.settling):
        previous = text(state.seen) if state.seen else None
        result = replace(result, previous=previous, current=text(visit.snapshot))
    if not (visit.wants_text or visit.force):
        return result
    return replace(result, shown=as_shown(rules, documents_of(visit.snapshot, past), result.state))


def as_shown(rules: Rules, look: list[Document], state: MonitorState) -> str:
    """What the monitor sees, for a reader. Raises FilterError."""
    if not rules.has_items:
        return text_of(rules, look).text
    found = scan(rules, look, state.items or ItemMemory(), ())
    return listing([item for _, item in found.fresh], found.keys, _LONGEST_LISTING)


def _waiting(memory: ItemMemory) -> str:
    return f"; {counted(memory.waiting, 'page')} still to read" * bool(memory.waiting)


def _detail(
    rules: Rules, last: Snapshot | None, current: Snapshot, outcome: Outcome, news: list[ItemChange]
) -> str:
    kinds, memory = Counter(change.kind for change in news), outcome.memory
    if not last and not rules.has_items:
        return f"first look: --when {'holds' if news else 'does not hold'}"
    if not last:
        matching = f"; {kinds.total():,} already meet --when" * bool(kinds)
        return (
            f"first look: {counted(memory.count, 'item')}, {keys_in_words(memory.keys)}{matching}"
        )
    hidden = [count for count in count_changes(outcome.changes) if count.hidden]
    more = ["and more"] if hidden[_KINDS_NAMED:] else []
    hid = "; ".join([*counts_in_words(hidden[:_KINDS_NAMED]), *more])
    if news:
        told = ", ".join(f"{count:,} {kind}" for kind, count in kinds.items())
        return f"items: {told}" + f". Hidden: {hid}" * bool(hid)
    if last.digest == current.digest:
        return SAME_BYTES
    return f"the filters hid {hid}" if hid else "the bytes changed, but not what the filters keep"
