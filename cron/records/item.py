"""An item is one element of a watched list. A job remembers its items, and how they changed."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, Literal

import msgspec
from msgspec import Struct
from msgspec.structs import asdict, force_setattr

from cron.support.memory.compression import compress, decompress
from cron.support.memory.sharing import sharer
from cron.values import Notation

MAX_ITEMS = 100_000
# An object that uses dates or ids as its names has endless fields. The rarest are counted as one.
OTHER_FIELDS = "(other fields)"
# With --monitor-follow: the text behind an item's link, why there is none, and a note that the
# item left while it waited for that.
PAGE, PAGE_NOTE, LISTED = "page", "(page)", "(listed)"

Fields = dict[str, Any]
# For each field, its earlier numbers, each after the time at which it gave way to the next.
PastValues = dict[str, list[tuple[float, float]]]
ChangeKind = Literal["added", "changed", "removed"]
# What kept a change from waking. `returned` is an item that came back after leaving unannounced,
# `pages` one that was pushed past the last page that is read, and `series` was told with another.
# `same_page` is a sitemap's new date for a page that reads as before, and `story` had already come
# from another of the job's URLs.
Hidden = Literal[
    "unwatched",
    "monitor_on",
    "mute",
    "condition",
    "returned",
    "pages",
    "once",
    "series",
    "same_page",
    "story",
]


class Item(Struct, frozen=True, omit_defaults=True, gc=False):
    """One element of a list. `fields` are JSON values; what its format leaves out is derived.

    `list` names its list, in a body that has several. `origin` names its URL, in a job that has.
    """

    fields: Fields
    list: str = ""
    key: str = ""
    title: str = ""
    link: str = ""
    origin: str = ""
    # From when and until when it is listed, if time alone brings it and takes it. That is no news.
    window: tuple[float, float] | None = None

    @property
    def identity(self) -> tuple[str, str, str]:
        return self.origin, self.list, self.key

    @property
    def words(self) -> str:
        """What a search looks in."""
        values = (str(value) for value in self.fields.values() if value is not None)
        return " ".join([self.key, self.link, *values])


def is_content_key(key: str) -> bool:
    """Whether the key is only a digest of the item, which says nothing to a reader."""
    return bool(re.fullmatch(r"#[0-9a-f]{12}", key))


class LinkedPage(Struct, frozen=True, omit_defaults=True, gc=False):
    """What an item's link led to. With an `error`, any `text` is that of an earlier version."""

    link: str
    lastmod: str = ""
    text: str = ""
    error: str = ""


class Wait(Struct, frozen=True, omit_defaults=True, gc=False):
    """What has happened to an item, and is not tracked until its page has been read."""

    since: float
    # The item before it changed or, if it `is_new`, one of which it may be an edit.
    was: Item | None = None
    # It had left then, and has come back.
    left_at: float | None = None
    is_new: bool = False
    # It was there at a first look or an edit and, if `is_quiet`, is only to be recorded.
    is_old: bool = False
    is_quiet: bool = False
    # Its failures, and the seconds from the last try to the next.
    tries: int = 0
    tried_at: float = 0
    rest: float = 0


class ItemRow(Struct, frozen=True, omit_defaults=True, gc=False):
    """An item as a job remembers it. `number` is its own for good, as keys can be shared."""

    number: int
    item: Item
    digest: int
    first_at: float
    changed_at: float
    # It meets --when, or the job has none.
    matches: bool = True
    # When it went from the source. The row stays until --monitor-forget has passed.
    left_at: float | None = None
    # When it went or, under --when, could no longer be tested, if nobody was told.
    lapsed_at: float | None = None
    # The last value of each needed field that has none just now.
    last_values: Fields | None = None
    # For `first` in a condition: the first value of each field that has changed since.
    first_values: Fields | None = None
    past_values: PastValues | None = None
    # Since when --when has held, while --for has not yet passed.
    pending_since: float | None = None
    # When to test it again, even if it has not changed.
    due_at: float | None = None
    # Its arrival or its match has been news, which is all that --once allows.
    was_told: bool = False
    # Its last match was hidden by --once, and so has no all-clear.
    is_repeat: bool = False
    page: LinkedPage | None = None
    wait: Wait | None = None
    # The other origins that have had the same story.
    also_in: tuple[str, ...] = ()

    def encoded(self) -> "EncodedRow":
        item = self.item
        indexed = (self.number, self.digest, item.key, self.left_at, item.list, self.matches)
        return *indexed, msgspec.json.encode(self).decode(), self.due_at


# The columns of the items table.
EncodedRow = tuple[int, int, str, float | None, str, bool, str, float | None]
BATCH = 1000


def pack_rows(rows: Iterable[ItemRow]) -> tuple[bytes, ...]:
    """For the way from a worker to the store, so that 100,000 cost the gateway little memory."""
    ordered = sorted(rows, key=lambda row: row.number)
    batches = (ordered[start : start + BATCH] for start in range(0, len(ordered), BATCH))
    encoded = (msgspec.msgpack.encode([row.encoded() for row in batch]) for batch in batches)
    return tuple(map(compress, encoded))


def pack_records(records: Iterable[str]) -> list[bytes]:
    """The same for the way there. Each record is an ItemRow as JSON."""
    rest = iter(records)
    batches = iter(lambda: [*islice(rest, BATCH)], [])
    return [compress(msgspec.msgpack.encode(batch)) for batch in batches]


def unpack_records(batches: Iterable[bytes]) -> Iterator[str]:
    for batch in batches:
        yield from msgspec.msgpack.decode(decompress(batch))


class PackedRows(Sequence[ItemRow]):
    """Decoded each time that they are gone through, so that an edit need not hold them all."""

    def __init__(self, batches: list[bytes]) -> None:
        self._batches = batches

    @classmethod
    def of(cls, rows: Sequence[ItemRow]) -> Sequence[ItemRow]:
        """A few are left as they are."""
        records = (msgspec.json.encode(row).decode() for row in rows)
        return cls(pack_records(records)) if len(rows) > 10 * BATCH else rows

    def __iter__(self) -> Iterator[ItemRow]:
        return map(msgspec.json.Decoder(ItemRow).decode, unpack_records(self._batches))

    def __len__(self) -> int:
        return BATCH * len(self._batches[:-1]) + len([*unpack_records(self._batches[-1:])])

    def __getitem__(self, at: Any) -> Any:
        return [*self][at]


def held(rows: Iterable[ItemRow], fresh: Sequence[tuple[int, Item]] = ()) -> list[ItemRow]:
    """All at once, in little memory. A text that many fresh items still have is held once."""
    shared, found = sharer(), list[ItemRow]()
    by_key = {item.key: item for _, item in fresh} if len(fresh) > BATCH else {}
    for row in rows:
        item, fields = row.item, row.item.fields
        if new := by_key.get(item.key):
            for name, value in new.fields.items():
                if type(value) is str and fields.get(name) == value:
                    fields[name] = value
        force_setattr(item, "fields", fields := shared(fields))
        if len(found) > BATCH:
            for name, text in (("key", item.key), ("title", item.title)):
                force_setattr(item, name, next((v for v in fields.values() if v == text), text))
        found.append(row)
    return found


def unpack_rows(batch: bytes) -> list[EncodedRow]:
    return msgspec.msgpack.decode(decompress(batch), type=list[EncodedRow])


class FieldChange(Struct, frozen=True, omit_defaults=True, gc=False):
    """`name` is dotted for a nested field. An added item has only `new`, a removed one `old`."""

    name: str
    old: Any = None
    new: Any = None
    hidden: Hidden | None = None


class ItemChange(Struct, frozen=True, omit_defaults=True, gc=False):
    """What happened to one item in one tick. It is news unless it is `hidden`."""

    kind: ChangeKind
    number: int
    key: str
    title: str = ""
    link: str = ""
    list: str = ""
    origin: str = ""
    fields: tuple[FieldChange, ...] = ()
    hidden: Hidden | None = None
    # It has left the source. A removed item may only have stopped meeting --when.
    is_gone: bool = False
    # When the item took its old values.
    since: float | None = None
    # It was added as a like one was removed, and so is worded as an edit of that one.
    is_edit: bool = False
    # The names of the others in its series to which the same happened.
    others: tuple[str, ...] = ()
    # In a finding: the present values of the fields that a person is shown.
    about: tuple[FieldChange, ...] = ()
    # The same story from the job's other URLs. Each has the fields in which it `differs`.
    also: "tuple[ItemChange, ...]" = ()
    differs: tuple[FieldChange, ...] = ()

    @property
    def topics(self) -> tuple[str, ...]:
        """The fields that it moved, or for an item that came or went, the empty name."""
        return tuple(field.name for field in self.fields) if self.kind == "changed" else ("",)

    def as_json(self) -> dict[str, Any]:
        """As scripts and the API get it."""
        return {
            "kind": self.kind,
            "item": self.number,
            "key": self.key,
            **{name: getattr(self, name) or None for name in ("title", "link", "list", "origin")},
            "fields": [asdict(field) for field in self.fields],
            "gone": self.is_gone,
            "hidden": self.hidden,
        }


class ChangeCount(Struct, frozen=True):
    """How often one kind of change came. `field` is set for `changed`."""

    kind: ChangeKind
    field: str
    hidden: Hidden | None
    count: int


class Column(Struct, frozen=True, omit_defaults=True):
    """How the values of a field that a condition names are read."""

    notation: Notation = Notation()
    is_yes_no: bool = False
    # In a log: the lines since the last one in which it could be read.
    unread: int = 0
    # Most rows have had no value while others had one, so that all may well have none.
    is_optional: bool = False
    # Some rows lacked it from the start, so one that does is no sign of a new name.
    has_gaps: bool = False
    # At the last look with no doubt, there were many rows and none lacked it.
    was_in_every_row: bool = False


class ItemMemory(Struct, frozen=True, omit_defaults=True):
    """What a job knows of its items, beside their rows."""

    # The key's fields for each list, once chosen. None of them means the whole content.
    keys: dict[str, tuple[str, ...]] = {}
    count: int = 0
    last_number: int = 0
    # The origins that have been read. The first look at any other only records.
    origins: tuple[str, ...] = ()
    # For each origin of a job that follows pages: the digests of its last items, in order.
    last_items: dict[str, tuple[int, ...]] = {}
    columns: dict[str, Column] = {}
    # The fields that have been seen to change while their item stayed.
    restless: tuple[str, ...] = ()
    # The rows that the selector left out when it was chosen.
    left_out: int = 0
    # When a condition that knows time was last tested, and since when each field's past is kept.
    tested_at: float | None = None
    kept_since: dict[str, float] = {}
    # For a format that knows time: when all was last read, and until when that holds.
    fresh: tuple[float, float] | None = None

    def is_stale(self, now: float) -> bool:
        return self.fresh is not None and not self.fresh[0] <= now < self.fresh[1]

    # The items that wait for their pages, the pages in a row that were given up on, and why.
    waiting: int = 0
    page_failures: int = 0
    page_failure: str = ""
    # The labels of the rows that are left out for as long as they add up the others.
    totals: tuple[str, ...] = ()


class ItemUpdate(Struct, frozen=True):
    """What a tick writes. `history` is a bounded sample of the changes that `counts` counts."""

    saved: tuple[bytes, ...] = ()
    deleted: tuple[int, ...] = ()
    history: tuple[ItemChange, ...] = ()
    counts: tuple[ChangeCount, ...] = ()


class ItemQuery(Struct, frozen=True):
    """The rows that a step needs: those with one of these digests or keys, and those now due."""

    digests: tuple[int, ...] = ()
    keys: tuple[str, ...] = ()
    now: float = 0
    # Also those that match, or are to be tested at any later time.
    matching: bool = False
    # Also those whose number is higher.
    above: int | None = None
