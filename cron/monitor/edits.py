"""Carrying a job's rows across an edit, so that the edit is no news and hides none."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress

from msgspec.structs import replace

from cron.formats import Document, FilterError
from cron.monitor.alike import changed_alike
from cron.monitor.differences import changed_fields
from cron.monitor.fields import as_text, is_among
from cron.monitor.keys import keyed
from cron.monitor.linked import text_of
from cron.monitor.operators import Scope
from cron.monitor.pairing import Fresh, Pairing, pair
from cron.monitor.rules import Rules
from cron.monitor.scan import Scan, scan
from cron.records.item import FieldChange, ItemMemory, ItemRow, PackedRows
from cron.records.memory import MonitorState

Rows = list[ItemRow]
_DERIVED = {"key", "guid", "title", "link"}
_FIGURE, _WORD = re.compile(r"\d+"), re.compile(r"[^\W\d_]+")


def edited(state: MonitorState, rules: Rules) -> set[str]:
    """What the options now decide otherwise than at the last look."""
    names = {name for name, digest in rules.options.items() if state.options.get(name) != digest}
    return names | ({"source"} if state.has_new_source else set()) if state.seen else set()


def leaves_rows(state: MonitorState, rules: Rules) -> bool:
    """Whether the edit, if there is one, leaves each row as it is unless it comes to match."""
    touched, when = edited(state, rules), rules.when
    has_keys = state.items is not None and all(state.items.keys.values())
    harmless = {"source", "fields"} if has_keys and not state.doubts else {"source"}
    # What a row adds to its item is needed to test these.
    is_plain = when and not (rules.windows or rules.follows or when.first_names or when.old_names)
    if (
        when
        and is_plain
        and not rules.spec.when_for
        and state.options.get("matches")
        and not _DERIVED & {*map(str.lower, when.names)}
    ):
        harmless.add("matches")
    return touched <= harmless


def reread(
    rules: Rules,
    state: MonitorState,
    stored: Sequence[ItemRow],
    last: Sequence[Document],
    now: float,
) -> tuple[ItemMemory, Sequence[ItemRow], Scan] | None:
    """The rows as the new options read the last look. None if they do not find them in it.

    The scan is how that look then differs from the rows.
    """
    memory = cleared(state, rules)
    try:
        found = scan(rules, last, memory, ())
    except FilterError:
        return None
    rows = [*_found_again(rules, found, stored)]
    missing = Counter(row.digest for row in rows if row.left_at is None)
    pairing = pair(rules, replace(found, missing=missing), rows, is_edited=True)
    known = {row.number for row, _ in pairing.seen if row}
    if missing and not known:
        return None
    # Those that the selector was told to be leaving out are what the edit is for.
    adopts = not any(doubt.code == "rows_left_out" for doubt in state.doubts)
    kept, number = [], memory.last_number
    for before, (digest, item) in reversed(pairing.seen):
        if before or adopts:
            number += before is None
            row = before or ItemRow(number, item, digest, now, now, matches=not rules.when)
            is_same = row.item is item and row.digest == digest and row.left_at is None
            kept.append(row if is_same else replace(row, item=item, digest=digest, left_at=None))
    # What had left stays remembered, and so does what the last look could not read.
    kept += [
        r for r in rows if r.number not in known and (r.left_at or r.item.origin in found.failed)
    ]
    origins = tuple(dict.fromkeys((*memory.origins, *found.origins)))
    memory = replace(memory, keys=found.keys, count=found.count, columns=found.columns)
    memory = replace(memory, last_number=number, origins=origins, last_items=found.last_items)
    memory = replace(memory, totals=found.totals)
    fresh = [each for row, each in pairing.seen if not (row or adopts)]
    return memory, PackedRows.of(kept), replace(found, fresh=fresh)


def cleared(state: MonitorState, rules: Rules) -> ItemMemory:
    """The memory, less the keys if they are to be chosen again."""
    memory = state.items or ItemMemory()
    is_same = state.options.get("keys", rules.options["keys"]) == rules.options["keys"]
    return memory if is_same else replace(memory, keys={})


def _found_again(rules: Rules, found: Scan, stored: Sequence[ItemRow]) -> Iterator[ItemRow]:
    """With their new keys. A row that is plainly an item shares it, and so is not held twice."""
    by_digest, before = dict(found.fresh), {row.digest for row in stored if row.left_at is None}
    by_key: dict[str, Fresh | None] = {}
    for fresh in (each for each in found.fresh if each[0] not in before):
        by_key[fresh[1].key] = None if fresh[1].key in by_key else fresh
    for row in stored:
        digest, item = row.digest, row.item
        if row.left_at is None and digest in by_digest:
            item = by_digest[digest]
        elif item.fields and rules.has_items:
            item = keyed(item, found.keys, rules)
            own = by_key.get(item.key) if row.left_at is None else None
            if own and (own[1].identity, own[1].title) == (item.identity, item.title):
                digest, item = own
        yield replace(row, item=item, digest=digest)


def under_new_condition(
    rules: Rules, state: MonitorState, found: Scan, row: ItemRow, now: float
) -> ItemRow:
    """What no longer matches gets no all-clear. What has come to match is left to tell."""
    if not rules.when:
        return replace(row, matches=True, pending_since=None, due_at=None)
    if not state.options.get("matches"):
        return replace(row, matches=False, lapsed_at=None, was_told=False)
    if rules.is_event or not (row.matches or row.pending_since):
        return row
    scope = Scope(
        row.item, now, rules.zone, found.columns, first=row.first_values, past=row.past_values
    )
    scope.pages = (text_of(rules, row), None) if rules.follows else None
    # Between --when and --clear-when, an item goes on matching.
    if row.matches and rules.clear_when and not rules.clear_when.test(scope):
        return row
    has_ended = rules.when.test(scope) is False
    return replace(row, matches=False, pending_since=None) if has_ended else row


def as_many_pages(last: Sequence[Document], current: Sequence[Document]) -> list[Document]:
    """The last look, as if it had followed the pages that this one did."""
    documents: list[Document] = []
    for origin in dict.fromkeys(document.origin for document in last):
        old, new = ([each for each in look if each.origin == origin] for look in (last, current))
        documents += old[: len(new) or None] + new[len(old) :]
    return documents


def successors(state: MonitorState, memory: ItemMemory, found: Scan, rows: Rows) -> dict[str, str]:
    """For each URL that the job no longer has, the new one that gives the same list."""
    now = dict.fromkeys(found.failed) | found.origins
    lost = [origin for origin in memory.origins if origin not in now]
    new = [origin for origin in now if origin not in memory.origins]
    if not (lost and new):
        return {}
    places = {(i.list, i.key, i.title): i.origin for _, i in found.fresh if i.origin in new}
    votes: Counter[tuple[str, str]] = Counter()
    for old in (row.item for row in rows if row.item.origin in lost):
        with suppress(KeyError):
            votes[old.origin, places[old.list, old.key, old.title]] += 1
    for before in lost:
        was = before or (state.seen and state.seen.url) or ""
        for after in new:
            is_same = was.partition("?")[0] == (after or now[after] or "").partition("?")[0]
            votes[before, after] += len(rows) + 1 if is_same else 0
    taken: dict[str, str] = {}
    for (before, after), count in votes.most_common():
        if (count or "" in (before, after)) and before not in taken and after not in taken.values():
            taken[before] = after
    return taken


def aligned(rules: Rules, state: MonitorState, pairing: Pairing) -> Pairing:
    """Each known row as the new options would have read it, so that only real changes are left."""
    pairs = [(row, item) for row, (_, item) in pairing.seen if row]
    olds = [replace(row.item, fields=row.item.fields | _gaps(row)) for row, _ in pairs]
    moves = [changed_fields(rules, old, item) for old, (_, item) in zip(olds, pairs, strict=True)]
    counts = Counter(name for moved in moves for name in moved)
    everywhere = {n: [moved[n] for moved in moves] for n in counts if counts[n] == len(pairs)}
    reshaped = changed_alike([[*moved.values()] for moved in moves], of_form_only=True).keys()
    # After a redesign, an empty field that the job could read was really empty.
    lost = [doubt.about for doubt in state.doubts]
    unread = {
        name
        for name in everywhere
        if all(old.fields.get(name) is None for old in olds)
        and (not state.broken or is_among(name, lost))
    }
    usual = {name: _usual_rewording(changes) for name, changes in everywhere.items()}
    rows = {}
    for (row, item), old, moved in zip(pairs, olds, moves, strict=True):
        fields = dict(item.fields)
        for name in fields.keys() & old.fields.keys():
            was = old.fields[name]
            is_reworded = (way := usual.get(name)) and way == _rewording(moved[name])
            is_address = was and (was == old.link or (name in everywhere and str(was) == old.key))
            if not (name in unread or name in reshaped or is_reworded or is_address):
                fields[name] = was
        # A field that comes as another goes may be that one, with a new name and a new value.
        gone = {n: v for n, v in old.fields.items() if n not in fields and n not in reshaped}
        come = fields.keys() - old.fields.keys() - reshaped
        if state.broken and gone and come:
            fields = {n: v for n, v in fields.items() if n not in come} | gone
        rows[row.number] = replace(row, item=replace(item, fields=fields))
    return replace(pairing, seen=[(row and rows[row.number], fresh) for row, fresh in pairing.seen])


def _rewording(change: FieldChange) -> tuple[frozenset[str], frozenset[str]] | None:
    """The words that a text has only lost or only gained, around the same figures."""
    was, now = (as_text(each).casefold() for each in (change.old, change.new))
    figures, olds, news = _FIGURE.findall(was), *(frozenset(_WORD.findall(t)) for t in (was, now))
    is_same = figures and figures == _FIGURE.findall(now) and (olds <= news or news <= olds)
    return (olds - news, news - olds) if is_same else None


def _usual_rewording(changes: list[FieldChange]) -> object:
    """A word that few items gain, such as "sold", is no part of a new design."""
    way, count = Counter(map(_rewording, changes)).most_common(1)[0]
    return way if 2 * count > len(changes) > 1 else None


def _gaps(row: ItemRow) -> dict[str, object]:
    return {
        name: value for name, value in (row.last_values or {}).items() if name in row.item.fields
    }
