"""Reading a look as items, and finding those that differ from the rows that a job has."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from hashlib import blake2b
from itertools import compress

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from cron.definition.spec import JobSpec
from cron.formats import Document, FilterError
from cron.formats.reader import Table
from cron.formats.totals import label_of, less_totals
from cron.monitor.columns import Columns, read_columns
from cron.monitor.fields import MISSING, as_text, field_of, require_fields
from cron.monitor.keys import Keys, choose_keys, choose_titles, keyed
from cron.monitor.operators import Scope
from cron.monitor.rules import Rules
from cron.monitor.telling import common_values
from cron.records.doubt import Doubt
from cron.records.item import MAX_ITEMS, Item, ItemMemory
from cron.support.notice import Notice
from cron.support.text import one_line
from cron.support.units import MIB

# The key of a source that is watched as a whole, by a condition with no items.
WHOLE = "source"
# How many of a paged list's last items are remembered in their order.
_LAST_ITEMS = 200
_OF_ROWS = ("ambiguous", "pages_unread", "pages_behind")
# A format may give the last look's very items again. Each is held, so that its id stays its own.
_MOST_REMEMBERED = 2 * MIB
_last_digests: tuple[list[Item], dict[int, int]] = [], {}
_encode = msgspec.json.Encoder(order="sorted").encode

Pages = list[tuple[Document, Table]]


class Scan(Struct, frozen=True):
    """How a look differs from the stored rows.

    `fresh` are the items that no row equals, each with its digest. `missing` counts the stored
    digests that were not seen. `failed` has each origin that was not read in full, and why.
    """

    fresh: list[tuple[int, Item]] = []
    missing: dict[int, int] = {}
    keys: Keys = {}
    columns: Columns = {}
    count: int = 0
    # Each origin that was read, with the address that answered.
    origins: dict[str, str | None] = {}
    failed: dict[str, str] = {}
    doubts: list[Doubt] = []
    hints: tuple[str, ...] = ()
    left_out: tuple[str, ...] = ()
    # As in ItemMemory, and the origins that have more pages than were read.
    last_items: dict[str, tuple[int, ...]] = {}
    with_more: tuple[str, ...] = ()
    # The most pages that any origin had.
    pages: int = 1
    # As ItemMemory's `fresh`.
    holds: tuple[float, float] | None = None
    # The digests of the items that an edited condition may be true of, if that was asked.
    may_match: tuple[int, ...] = ()
    # What nearly all items say, and what several do. Neither tells one from the others.
    usual: dict[str, str] = {}
    shared: set[str] = set()
    totals: tuple[str, ...] = ()


def read_items(spec: JobSpec, documents: Sequence[Document]) -> tuple[list[Item], Keys]:
    """Every item, with its key, title and link; and each list's key fields. Raises FilterError."""
    found = scan(Rules(spec), documents, ItemMemory(), ())
    return [item for _, item in found.fresh], found.keys


def scan(
    rules: Rules,
    documents: Sequence[Document],
    memory: ItemMemory,
    stored: Iterable[int],
    test_at: float | None = None,
    most: int | None = None,
) -> Scan:
    """`stored` are the digests of the items that were there last. Raises FilterError.

    A preview needs only the first `most` of a page's items as `fresh`. All are checked and counted.
    """
    try:
        pages, failed = _pages(rules, documents, memory.keys)
        # Only a first look decides, so that no known row is lost for being a sum by chance.
        labels = (label_of(item) for _, table in pages for item in table.totals)
        totals = memory.totals if memory.keys else tuple(dict.fromkeys(labels))
        pages = [
            (document, less_totals(table, totals, rules.spec.when)) for document, table in pages
        ]
        items = [item for _, table in pages for item in table.items]
        # The items that have a field may be in the list that is empty, or on the page that failed.
        is_whole = not (failed or memory.keys.keys() - {item.list for item in items})
        keys = _keys(rules, items, memory.keys, is_whole=is_whole)
        language = next((table.language for _, table in pages if table.language), "")
        parts = [each for _, table in pages for each in table.parts]
        columns, doubts = read_columns(
            rules, items, memory.columns, language, parts, is_whole=is_whole
        )
        pages = _without_overlap(pages, keys, rules)
        shown = [(d, replace(t, items=t.items[:most])) for d, t in pages] if most else pages
        fresh, missing = _differing(rules, shown, keys, stored)
    except RecursionError:
        raise FilterError("An item nests too deeply to compare. Watch a part of it.") from None
    return Scan(
        fresh,
        missing,
        keys,
        columns,
        sum(len(table.items) for _, table in pages),
        {document.origin: document.url for document, _ in reversed(pages)} or {"": None},
        failed,
        [*doubts, *(doubt for _, table in pages for doubt in table.doubts)],
        tuple(dict.fromkeys(hint for _, table in pages for hint in table.hints)),
        tuple(text for _, table in pages for text in table.left_out),
        _last_items(pages) if rules.spec.follows_pages else {},
        tuple(document.origin for document, _ in pages if document.has_more),
        max(Counter(document.origin for document, _ in pages).values(), default=1),
        _holds(rules, pages, memory.fresh if failed else None),
        () if test_at is None else tuple(_may_match(rules, items, columns, test_at)),
        *common_values(items),
        totals,
    )


def _may_match(rules: Rules, items: list[Item], columns: Columns, now: float) -> Iterator[int]:
    """Now, by another reading, or later. Most of a long list's rows then need not be read."""
    assert rules.when
    scope = Scope(Item({}), now, rules.zone, columns)
    answers: dict[str, bool] = {}
    for item in items:
        cells = repr([field_of(item, name) for name in rules.when.names])
        if (answer := answers.get(cells)) is None:
            scope.item, scope.due_at = item, math.inf
            answer = answers[cells] = any(rules.when.answer(scope)) or scope.due_at != math.inf
        if answer:
            yield digest_of(item, item.key)


def _holds(
    rules: Rules, pages: Pages, before: tuple[float, float] | None
) -> tuple[float, float] | None:
    """With `before`, a part is unread, and has yet to catch up from then."""
    times = [table.stale_at for _, table in pages if table.stale_at is not None]
    if rules.reader.now is None or not times:
        return None
    return before[0] if before else rules.reader.now, min(times)


def as_before(memory: ItemMemory, doubts: Iterable[Doubt]) -> Scan:
    """Of bytes that have not changed. The rows themselves know which of them are unclear."""
    return Scan(
        keys=memory.keys,
        columns=memory.columns,
        count=memory.count,
        origins=dict.fromkeys(memory.origins),
        doubts=[doubt for doubt in doubts if doubt.code not in _OF_ROWS],
        last_items=memory.last_items,
        holds=memory.fresh,
        totals=memory.totals,
    )


def digest_of(item: Item, key: str = "") -> int:
    """`key` is the one that its format gave, if any."""
    content = _encode((item.fields, item.list, item.origin, item.link, key))
    return int.from_bytes(blake2b(content, digest_size=8).digest(), signed=True)


def _digests(pages: Pages) -> list[int]:
    global _last_digests
    items, (_held, known) = [item for _, table in pages for item in table.items], _last_digests
    digests = [known.get(id(item)) or digest_of(item, item.key) for item in items]
    kept = items if sum(len(document.raw) for document, _ in pages) <= _MOST_REMEMBERED else []
    _last_digests = kept, dict(zip(map(id, kept), digests, strict=False))
    return digests


def _differing(
    rules: Rules, pages: Pages, keys: Keys, stored: Iterable[int]
) -> tuple[list[tuple[int, Item]], dict[int, int]]:
    """As a Scan's `fresh` and `missing`. The many items that are as they were take no Python."""
    digests, fresh, start = _digests(pages), [], 0
    before = Counter(stored)
    unseen = {digest: before[digest] for digest, _ in Counter(digests).items() ^ before.items()}
    for document, table in pages:
        own, titles = digests[start : (start := start + len(table.items))], None
        pairs = zip(own, table.items, strict=True)
        for digest, item in compress(pairs, map(unseen.__contains__, own)):
            if unseen[digest]:
                unseen[digest] -= 1
                continue
            titles = choose_titles(table.items, keys) if titles is None else titles
            fresh.append(
                (digest, keyed(item, keys, rules, document.url, titles.get(item.list, "")))
            )
    return fresh, {digest: count for digest, count in unseen.items() if count}


def _pages(rules: Rules, documents: Sequence[Document], keys: Keys) -> tuple[Pages, dict[str, str]]:
    pages: Pages = []
    failed = {document.origin: document.error for document in documents if document.error}
    for document in (each for each in documents if not each.error):
        try:
            pages.append((document, _table(rules, document, keys)))
        except FilterError as error:
            failed[document.origin] = str(error)
    if failed and not pages:
        raise FilterError(next(iter(failed.values())))
    return pages, failed


def _table(rules: Rules, document: Document, keys: Keys) -> Table:
    if rules.is_log:
        table = Table([item for _, item in rules.reader.lines(document)])
    elif rules.has_items:
        table = rules.reader.table(document)
    else:
        table = rules.reader.whole(document)
        table = replace(table, items=[replace(item, key=WHOLE) for item in table.items])
    # An API may answer 200 with an error in place of its array. That removes nothing.
    names = keys.get("", ()) if table.is_lone_value else ()
    if names and all(field_of(table.items[0], name) is MISSING for name in names):
        now = one_line(as_text(table.items[0].fields), 120)
        raise FilterError(
            f"The source gave a list, and now gives {now!r}. If it has changed for good, edit the "
            "job."
        )
    if origin := document.origin:
        return replace(table, items=[replace(item, origin=origin) for item in table.items])
    return table


def _keys(rules: Rules, items: list[Item], chosen: Keys, *, is_whole: bool) -> Keys:
    if len(items) > MAX_ITEMS:
        raise FilterError(
            f"The source has {len(items):,} items, and a job holds at most {MAX_ITEMS:,}. Select "
            "fewer, or divide them among several jobs."
        )
    require_fields(items if is_whole else (), rules.id, "monitor_id")
    # Only at first: a field that goes later must not keep the news from its owner.
    require_fields(items if is_whole and not chosen else (), rules.listed_in_message, "message")
    keys = choose_keys(items, rules, chosen)
    remembers = rules.windows or any(
        each.first_names or each.old_names for each in rules.conditions
    )
    if (remembers or rules.on == ("changed",)) and keys and not any(keys.values()):
        rule = "A {--when} on earlier values" if remembers else "{--monitor-on} changed"
        raise FilterError.of(
            "{} would never wake: the items have no key, so an edited one counts as new. Name the "
            "fields that identify an item with {--monitor-id} or, for a single value, use "
            "{--when} without {--monitor-items}.",
            Notice(rule),
        )
    return keys


def _last_items(pages: Pages) -> dict[str, tuple[int, ...]]:
    last: dict[str, list[Item]] = {}
    for document, table in pages:
        last[document.origin] = [*last.get(document.origin, ()), *table.items][-_LAST_ITEMS:]
    return {origin: tuple(digest_of(i, i.key) for i in items) for origin, items in last.items()}


def _without_overlap(pages: Pages, keys: Keys, rules: Rules) -> Pages:
    """An item that moved on while the pages were being fetched is on two of them."""
    if len(pages) == len({document.origin for document, _ in pages}):
        return pages
    seen: dict[tuple[str, str, str], str] = {}
    kept: Pages = []
    for document, table in pages:
        named = [(item, keyed(item, keys, rules)) for item in table.items]
        own = [item for item, each in named if seen.get(each.identity) != each.title]
        kept.append((document, replace(table, items=own)))
        seen |= {each.identity: each.title for _, each in named}
    return kept
