"""From a body to its items, and to the few of them that differ from what is stored."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from hashlib import blake2b

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from cron.definition.spec import JobSpec
from cron.formats import Document, FilterError
from cron.formats.html_items import field_rule
from cron.gates.items.fields import MISSING, as_text, field_of, is_among, require_fields
from cron.gates.items.keys import Keys, choose_keys, keyed
from cron.gates.items.rules import Rules
from cron.records.item import MAX_ITEMS, Item, ItemQuery
from cron.support.text import one_line

# The key of a source that is watched as a whole, by a condition with no items.
WHOLE = "source"
# How many of a paged list's last items are remembered in their order.
_LAST_ITEMS = 200
_encode = msgspec.json.Encoder(order="sorted").encode


class Scan(Struct, frozen=True):
    """How a look differs from the stored rows.

    `fresh` are the items that no row equals, each with its digest. `missing` counts the stored
    digests that were not seen. `failed` has each origin that was not read in full, and why.
    """

    fresh: list[tuple[int, Item]]
    missing: dict[int, int]
    keys: Keys
    count: int
    origins: tuple[str, ...]
    failed: dict[str, str]
    # A feed's entry may return under a new guid, so a row that has left is found by its content.
    contents: tuple[int, ...] = ()
    warnings: tuple[str, ...] = ()
    # As in ItemMemory, and the origins that have more pages than were read.
    last_items: dict[str, tuple[int, ...]] = {}
    with_more: tuple[str, ...] = ()

    @property
    def query(self) -> ItemQuery:
        digests = {*self.missing, *self.contents, *(digest for digest, _ in self.fresh)}
        return ItemQuery(tuple(digests), tuple({item.key for _, item in self.fresh}))


def read_items(spec: JobSpec, documents: Sequence[Document]) -> tuple[list[Item], Keys]:
    """Every item, with its key, title and link; and each list's key fields. Raises FilterError."""
    found = scan(Rules(spec), documents, {}, ())
    return [item for _, item in found.fresh], found.keys


def scan(rules: Rules, documents: Sequence[Document], keys: Keys, stored: Iterable[int]) -> Scan:
    """`stored` are the digests of the items that were there last. Raises FilterError."""
    try:
        pages, failed = _pages(rules, documents, keys)
        items = [item for _, page in pages for item in page]
        _check(rules, items, keys, is_partial=bool(failed))
        keys = choose_keys(items, rules, keys)
        _check_keys(rules, keys)
        unseen, fresh, count = Counter(stored), [], 0
        pages = _without_overlap(pages, keys, rules)
        for document, page in pages:
            count += len(page)
            for item in page:
                digest = digest_of(item, item.key)
                if left := unseen.get(digest):
                    unseen[digest] = left - 1
                else:
                    fresh.append((digest, keyed(item, keys, rules, document.url)))
    except RecursionError:
        raise FilterError("An item nests too deeply to compare. Watch a part of it.") from None
    origins = tuple(dict.fromkeys(document.origin for document, _ in pages)) or ("",)
    contents = tuple(digest_of(item) for _, item in fresh) if rules.spec.monitor_feed else ()
    missing, warnings = {d: n for d, n in unseen.items() if n}, (*_blind_fields(rules, items),)
    last = _last_items(pages) if rules.spec.follows_pages else {}
    with_more = tuple(document.origin for document, _ in pages if document.has_more)
    return Scan(fresh, missing, keys, count, origins, failed, contents, warnings, last, with_more)


def digest_of(item: Item, key: str = "") -> int:
    """`key` is the one that its format gave, if any."""
    content = _encode((item.fields, item.list, item.origin, item.link, key))
    return int.from_bytes(blake2b(content, digest_size=8).digest(), signed=True)


Pages = list[tuple[Document, list[Item]]]


def _pages(rules: Rules, documents: Sequence[Document], keys: Keys) -> tuple[Pages, dict[str, str]]:
    pages: Pages = []
    failed = {document.origin: document.error for document in documents if document.error}
    for document in (each for each in documents if not each.error):
        try:
            if rules.spec.has_items:
                items = rules.filters.table(document).items
                _check_still_a_list(rules, items, keys)
            else:
                items = [replace(rules.filters.whole(document).items[0], key=WHOLE)]
        except FilterError as error:
            failed[document.origin] = str(error)
            continue
        origin = document.origin
        pages.append((document, [replace(i, origin=origin) for i in items] if origin else items))
    if failed and not pages:
        raise FilterError(next(iter(failed.values())))
    return pages, failed


def _last_items(pages: Pages) -> dict[str, tuple[int, ...]]:
    last: dict[str, list[Item]] = {}
    for document, items in pages:
        last[document.origin] = [*last.get(document.origin, ()), *items][-_LAST_ITEMS:]
    return {origin: tuple(digest_of(i, i.key) for i in items) for origin, items in last.items()}


def _check_still_a_list(rules: Rules, items: list[Item], keys: Keys) -> None:
    """An API may answer 200 with an error in place of its array. That removes nothing."""
    names = keys.get("", ())
    is_lone_value = rules.spec.monitor_json and len(items) == 1 and items[0].key == "value"
    if is_lone_value and names and all(field_of(items[0], name) is MISSING for name in names):
        raise FilterError(
            f"The source gave a list, and now gives {one_line(as_text(items[0].fields), 120)!r}. "
            "If it has changed for good, edit --monitor-json."
        )


def _blind_fields(rules: Rules, items: list[Item]) -> Iterator[str]:
    """A badge may be on no item today, so a selector that finds nothing is only a warning."""
    needed = (*rules.id, *rules.watch, *(rules.when.names if rules.when else ()))
    for name, _, _ in map(field_rule, rules.spec.monitor_field if items else ()):
        if is_among(name, needed) and all(item.fields.get(name) is None for item in items):
            yield (
                f"--monitor-field '{one_line(name, 60)}' finds nothing in any item, so the monitor "
                "may be blind. Check its selector against the page."
            )


def _check(rules: Rules, items: list[Item], keys: Keys, *, is_partial: bool) -> None:
    if len(items) > MAX_ITEMS:
        raise FilterError(
            f"The source has {len(items):,} items, and a job holds at most {MAX_ITEMS:,}. Select "
            "fewer, or divide them among several jobs."
        )
    # The items that have a field may be in the list that is empty, or on the page that failed.
    if is_partial or keys.keys() - {item.list for item in items}:
        return
    require_fields(items, rules.id, "--monitor-id")
    require_fields(items, rules.watch, "--monitor-watch")
    for flag, condition in (("--when", rules.when), ("--clear-when", rules.clear_when)):
        require_fields(items, condition.names if condition else (), flag)


def _check_keys(rules: Rules, keys: Keys) -> None:
    needs_key = rules.is_event or rules.on == ("changed",)
    if needs_key and keys and not any(keys.values()):
        flag = "A --when on `old`" if rules.is_event else "--monitor-on changed"
        raise FilterError(
            f"{flag} would never wake: the items have no key, so an edited one counts as new. Name "
            "the fields that identify an item with --monitor-id or, for a single value, use --when "
            "without --monitor-items."
        )


def _without_overlap(pages: Pages, keys: Keys, rules: Rules) -> Pages:
    """An item that moved on while the pages were being fetched is on two of them."""
    if len(pages) == len({document.origin for document, _ in pages}):
        return pages
    seen: dict[tuple[str, str, str], str] = {}
    kept: Pages = []
    for document, items in pages:
        named = [(item, keyed(item, keys, rules)) for item in items]
        kept.append((document, [i for i, k in named if seen.get(k.identity) != k.title]))
        seen |= {each.identity: each.title for _, each in named}
    return kept
