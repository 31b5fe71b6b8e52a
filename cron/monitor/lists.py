"""A list's look, from its documents to its finding. A source under a condition is a list of one."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain

from msgspec.structs import replace

from cron.formats import Document, FilterError
from cron.monitor import edits
from cron.monitor.blindness import LONG_LINES, has_emptied, has_nothing
from cron.monitor.comparison import SAME_BYTES, Comparison, Turn, documents_of
from cron.monitor.fields import as_text, is_empty
from cron.monitor.history import count_changes
from cron.monitor.items import compare_items
from cron.monitor.net import net_changes
from cron.monitor.rules import Rules
from cron.monitor.scan import Scan, as_before, scan
from cron.monitor.stories import less_late_copies, one_by_one
from cron.monitor.telling import with_about
from cron.monitor.text.versions import text_of
from cron.monitor.wording import counts_in_words, finding_of, keys_in_words, listing
from cron.records.item import ItemChange, ItemMemory, ItemRow, held
from cron.records.memory import MonitorState, Snapshot
from cron.support.units import counted

_KINDS_NAMED = 4
_SHOWN = 1000
_LONGEST_LISTING = 64_000


def compare_list(turn: Turn) -> Comparison:
    """Raises FilterError."""
    rules, state, visit = turn.rules, turn.state, turn.visit
    edited = edits.edited(state, rules)
    memory, rows, found, is_reshaped = _read(turn, edited)
    if "matches" in edited:
        rows = held(edits.under_new_condition(rules, state, found, row, visit.now) for row in rows)
    elif not isinstance(rows, list):
        rows = held(rows, found.fresh)
    result = compare_items(turn, memory, found, rows, is_reshaped=is_reshaped)
    if turn.look is not None and (edited or not state.seen):
        result = replace(result, warnings=(*result.warnings, *_hints(rules, found)))
    if edited:
        result = _with_edited_rows(result, turn.rows, rows)
    result = _with_news(turn, result, found, rows)
    return _with_texts(turn, _with_emptiness(turn, result))


def _read(turn: Turn, edited: set[str]) -> tuple[ItemMemory, Sequence[ItemRow], Scan, bool]:
    """What is known and how the look differs, and whether an edit has left the two unlike."""
    rules, state, look = turn.rules, turn.state, turn.look
    memory, rows, found, is_reshaped = edits.cleared(state, rules), turn.rows, None, False
    if look is None:
        return memory, rows, turn.scanned or as_before(memory, state.doubts), False
    if edited & {"keys", "fields", "pages", "zone"}:
        last = documents_of(state.seen, turn.past)
        # The pages that a list was cut short of may hold news, and the owner was told so.
        was_cut = any(doubt.code == "list_cut" for doubt in state.doubts)
        if "pages" in edited and not (was_cut and look[len(last) :]):
            last = edits.as_many_pages(last, look)
        # What changed in a field while it was lost is in the last look, and has not been told.
        is_told = last and not any(doubt.lacks_field for doubt in state.doubts)
        if is_told and (again := edits.reread(rules, state, rows, last, turn.visit.now)):
            memory, rows, found = again if last == look else (*again[:2], None)
        else:
            is_reshaped, memory = "keys" in edited, replace(memory, origins=memory.origins or ("",))
    found = found or scan(rules, look, memory, (r.digest for r in rows if r.left_at is None))
    if not state.seen:
        _check_first_look(rules, found)
    return memory, rows, found, is_reshaped


def _check_first_look(rules: Rules, found: Scan) -> None:
    if unread := found.failed.keys() & found.origins.keys():
        # What a first look misses of a list would later pass for news.
        raise FilterError(f"One of the list's pages cannot be read. {found.failed[unread.pop()]}")
    if rules.follows and found.fresh and not any(item.link for _, item in found.fresh):
        raise FilterError.of(
            "{--monitor-follow} needs links, and no item has one. Select items that hold their "
            "link, or name it, as with {--monitor-field} 'link=a@href'."
        )


def _with_edited_rows(
    result: Comparison, stored: Sequence[ItemRow], rows: Sequence[ItemRow]
) -> Comparison:
    """With each row that an edit has altered too, and the numbers of those that it has dropped."""
    saved, dropped = {row.number: row for row in chain(rows, result.saved)}, []
    for row in stored:
        if row.number not in saved:
            dropped.append(row.number)
        elif saved[row.number] == row:
            del saved[row.number]
    return replace(result, saved=[*saved.values()], deleted=tuple(dropped))


def _with_news(turn: Turn, result: Comparison, found: Scan, rows: Sequence[ItemRow]) -> Comparison:
    """The finding of the changes that nothing hides, summed up with those that were settling."""
    rules, now, changes, saved = turn.rules, turn.visit.now, result.changes, result.saved
    memory = result.state.items or ItemMemory()
    waiting = one_by_one(change for finding in turn.past.settling for change in finding.changes)
    if len(memory.origins) > 1 and (turn.look is not None or found.fresh):
        changes, saved = less_late_copies(rules, changes, rows, saved, waiting, now)
    news = net_changes(rules, waiting, changes)
    # So that a field which changes in every row cannot push a new one past --max-parts.
    news.sort(key=lambda change: change.kind != "added")
    if news and not turn.visit.is_backtest:
        told, done = {change.number for change in news}, {*map(id, waiting)}
        items = {row.number: row.item for row in chain(rows, saved) if row.number in told}
        news = [
            change
            if id(change) in done
            else with_about(rules, change, items[change.number], found.usual, is_shown=n < _SHOWN)
            for n, change in enumerate(news)
        ]
    pages = f"; {counted(memory.waiting, 'page')} still to read" * bool(memory.waiting)
    return replace(
        result,
        detail=_detail(turn, memory, changes, news) + pages,
        found=(finding_of(rules, news, memory.count, now),) if news else (),
        has_moved=news != waiting,
        changes=changes,
        saved=_untold(saved, waiting, news) if rules.once else saved,
    )


def _untold(
    saved: list[ItemRow], waiting: list[ItemChange], news: list[ItemChange]
) -> list[ItemRow]:
    """What was undone while it settled was never told, and so does not count for --once."""
    standing = {change.number for change in news}
    undone = {change.number: change.kind for change in waiting if change.number not in standing}
    return [
        replace(row, was_told=undone[row.number] != "added", is_repeat=False)
        if row.number in undone
        else row
        for row in saved
    ]


def _hints(rules: Rules, found: Scan) -> Iterator[str]:
    """Signs that the flags do not say what was meant."""
    if rules.spec.follows_pages and rules.spec.monitor_pages != 1 and found.pages == 1:
        yield "No link to a next page was found. If the list has more pages, check --monitor-next."
    yield from found.hints


def _with_emptiness(turn: Turn, result: Comparison) -> Comparison:
    if turn.rules.has_items:
        before = turn.state.items or ItemMemory()
        has_none = not (result.state.items and result.state.items.count)
        return replace(
            result, is_empty=has_none, has_emptied=has_none and before.count >= LONG_LINES
        )
    old, new = (
        "\n".join(as_text(v) for row in each for v in row.item.fields.values() if not is_empty(v))
        for each in (turn.rows, result.saved)
    )
    is_gone = bool(result.saved) and has_nothing(new)
    return replace(
        result, is_empty=is_gone and not new, has_emptied=is_gone and has_emptied(old, new)
    )


def _with_texts(turn: Turn, result: Comparison) -> Comparison:
    """Reading the source again as text is worth it only if someone will be shown that."""
    rules, state, visit, past = turn.rules, turn.state, turn.visit, turn.past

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


def _detail(
    turn: Turn, memory: ItemMemory, changes: list[ItemChange], news: list[ItemChange]
) -> str:
    rules, last, kinds = turn.rules, turn.state.seen, Counter(change.kind for change in news)
    if not last and not rules.has_items:
        return f"first look: --when {'holds' if news else 'does not hold'}"
    if not last:
        matching = f"; {kinds.total():,} already meet --when" * bool(kinds)
        return (
            f"first look: {counted(memory.count, 'item')}, {keys_in_words(memory.keys)}{matching}"
        )
    hidden = [count for count in count_changes(changes) if count.hidden]
    more = ["and more"] if hidden[_KINDS_NAMED:] else []
    hid = "; ".join([*counts_in_words(hidden[:_KINDS_NAMED]), *more])
    if news:
        told = ", ".join(f"{count:,} {kind}" for kind, count in kinds.items())
        return f"items: {told}" + f". Hidden: {hid}" * bool(hid)
    if last.digest == turn.visit.snapshot.digest:
        return SAME_BYTES
    return f"the filters hid {hid}" if hid else "the bytes changed, but not what the filters keep"
