"""One file a format, with its options: each turns a body into a table, or a text. Pure.

`kinds.py` lists them. The job's definition imports them all, so each loads its library late.
"""

from collections.abc import Hashable, Iterator
from datetime import UTC, tzinfo
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, ClassVar, cast

from msgspec import Struct

from cron.definition.declare import Declared, Problem, defaults_of, named
from cron.formats.options import Filters
from cron.records.doubt import Doubt
from cron.records.item import ChangeKind, Fields, Item, ItemChange
from cron.records.picture import Pictures
from cron.support.errors import WakegateError
from cron.support.notice import Notice

if TYPE_CHECKING:
    from cron.definition.spec import CoreOptions

# How well a body fits a format: by its shape, by what it is called, or by a mark of the format.
SHAPED, LABELLED, SIGNED = 1, 2, 3
# Items, each with all the values that it holds, named or not.
Parts = list[tuple[Item, Fields]]


class FilterError(WakegateError):
    """The body does not fit the filter. Never to be read as "no change"."""


class Document(Struct, frozen=True):
    """`url` is where it came from, for its relative links.

    In a look at several, `origin` is the URL that it belongs to. `error` says why it is missing.
    A page that `has_more` is the last that --monitor-pages allows, and links to another.
    """

    raw: bytes
    content_type: str | None = None
    url: str | None = None
    origin: str = ""
    error: str | None = None
    has_more: bool = False


class View(Struct, frozen=True):
    """What a monitor compares. `records` divide the text, if it is that of several elements."""

    text: str
    records: tuple[str, ...] = ()


class Table(Struct, frozen=True):
    """A document's items, and what it shows of how to read them."""

    items: list[Item]
    # The language that the document declares, such as `de-AT`.
    language: str = ""
    # The texts of rows that stand among the items and look like them, but were not selected.
    left_out: tuple[str, ...] = ()
    # Those of the items whose figures add up the others'.
    totals: tuple[Item, ...] = ()
    # Where a selector found a field in only some items: a sample of those with and without it.
    parts: Parts = []
    # It is one value where a list was asked for, as an API's error is.
    is_lone_value: bool = False
    # Signs that the options do not say what was meant. Told at a first look, and after an edit.
    hints: tuple[str, ...] = ()
    # What could not be read, while the rest could.
    doubts: tuple[Doubt, ...] = ()
    # When the same bytes will give other items. See `Item.window`.
    stale_at: float | None = None


class Difference(Struct, frozen=True):
    """How a body differs from an earlier one, in words and in pictures."""

    text: str
    pictures: Pictures = ()
    is_alike: bool = False


class Clues(Struct, frozen=True):
    """What a format is recognised by. `label` is the content type, and `path` that of the file or
    the URL, both in lower case. `text` is the decoded body, less the space at its start."""

    raw: bytes
    label: str
    path: str
    text: str


class Format:
    """One job's way to read a body. Its reading methods raise FilterError, and nothing else, for
    a body that does not fit, and give the same for the same bytes."""

    class Options(Declared, frozen=True, kw_only=True):
        """Setting any of them chooses the format."""

    # What it reads, as `watch` names it. Several formats may read one kind of body.
    KIND: ClassVar[str]
    # What `watch` calls its items.
    TITLE: ClassVar[str] = "Every line of text"
    # The options that read the whole of a body.
    WHOLE: ClassVar[dict[str, Any]] = {}
    # It is a list even without --monitor-items.
    HAS_ITEMS: ClassVar[bool] = False
    # What to do about a body that takes too much memory.
    FOR_LESS: ClassVar[str] = "Watch a smaller source"
    # Having nothing is an ordinary value, and no sign of blindness.
    MAY_BE_EMPTY: ClassVar[bool] = False
    # The kinds of change that wake a job which names none, if not all.
    WAKES_ON: ClassVar[tuple[ChangeKind, ...]] = ()
    # Fields that may hold a whole article, of which a report shows only the start.
    LONG_FIELDS: ClassVar[tuple[str, ...]] = ()
    # Its items are articles, whose other fields a report has only if the job speaks of them.
    HAS_ARTICLES: ClassVar[bool] = False
    # A search of the bytes would miss its text, as when it is compressed. It then has `opened`.
    HIDES_TEXT: ClassVar[bool] = False
    # A module that the plain install lacks, and the extra that has it.
    EXTRA: ClassVar[tuple[str, str] | None] = None
    # It has `difference`, which takes the place of a diff.
    MEASURES: ClassVar[bool] = False
    # Options of another format that may go with it, and then do not choose that one.
    BORROWS: ClassVar[tuple[str, ...]] = ()
    # Its table depends on `now` and `zone`, which the reader sets, and says when it goes stale.
    KNOWS_TIME: ClassVar[bool] = False
    now: float = 0
    zone: tzinfo = UTC

    def __init__(self, spec: "CoreOptions") -> None:
        # The job has every format's options. Each format declares this as its own `Options`.
        self.options = cast(Any, spec)
        self.spec, self.filters = spec, Filters(spec.monitor_ignore, spec.monitor_sort)

    @property
    def given(self) -> dict[str, Any]:
        """Those of its options that the job sets, and with them those that it borrows."""
        usual = defaults_of(self.Options)
        own = {n: value for n in usual if (value := getattr(self.spec, n)) != usual[n]}
        return own and own | {n: value for n in self.BORROWS if (value := getattr(self.spec, n))}

    @property
    def missing_extra(self) -> str | None:
        if not self.EXTRA or find_spec(self.EXTRA[0]):
            return None
        return Notice(
            "{} needs a library that the plain install leaves out. Run `pip install "
            "'wakegate[{}]'` in wakegate's environment.",
            named(next(iter(self.given))),
            self.EXTRA[1],
        )

    @classmethod
    def fit(cls, clues: Clues) -> float:
        """From 0 to SIGNED. A job that names no format is offered the one that fits best."""
        return 0

    def problems(self) -> Iterator[Problem]:
        """Options that make no sense together. It is asked of each job that sets one of them."""
        return iter(())

    def check(self) -> None:
        """Raises Refusal for a selector or the like that no body could fit."""

    def table(self, document: Document) -> Table:
        """The body as a list, with --monitor-ignore applied."""
        raise NotImplementedError

    def text(self, document: Document) -> View:
        """With --monitor-ignore and --monitor-sort applied. By default, a line for each item."""
        rows = (item.fields.items() for item in self.table(document).items)
        lines = [" | ".join(f"{k}: {v}" for k, v in row if v not in ("", None)) for row in rows]
        return View("\n".join(sorted(lines) if self.filters.sort else lines))

    def whole(self, document: Document) -> Table:
        """One item, for a condition on a source that is no list."""
        return Table([Item({"text": self.text(document).text.strip()})])

    def difference(self, old: Document | None, new: Document) -> Difference:
        """Against the last body that was reported. With none, how the new one looks."""
        raise NotImplementedError

    def series_of(self, change: ItemChange) -> tuple[Hashable, str] | None:
        """For one of a series: what like changes have in common, and this one's name among them."""
        return None

    def opened(self, document: Document) -> Document:
        """A body in UTF-8 that this format reads as it does the original, and that hides nothing.

        It is stored in place of one that holds a secret, once that is masked.
        """
        return document
