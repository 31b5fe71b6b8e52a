"""All that the monitor knows of formats: a document as a table, or as a text. Pure."""

from msgspec import Struct

from cron.definition.spec import JobSpec
from cron.formats import Document, View
from cron.formats.filters import apply_filters, as_one_item, items_in
from cron.formats.options import Filters
from cron.records.item import ChangeKind, Item


class Table(Struct, frozen=True):
    """A document's items, and what it shows of how to read them."""

    items: list[Item]
    # The language that the document declares, such as `de-AT`.
    language: str = ""
    # The texts of rows that stand among the items and look like them, but were not selected.
    left_out: tuple[str, ...] = ()
    # It is one value where a list was asked for, as an API's error is.
    is_lone_value: bool = False
    # Signs that the options do not say what was meant. Told at a first look, and after an edit.
    hints: tuple[str, ...] = ()


class Reader:
    """A job's format with its options. Each method raises FilterError for a body that is not it."""

    def __init__(self, spec: JobSpec) -> None:
        self._filters = filters = Filters.of(spec)
        # Changes whenever the same bytes would be read differently. Empty for exact bytes.
        self.key = filters.key
        # Whether reading is more work than decoding.
        self.parses = filters.parses
        # The kinds of change that wake a job which names none, if the format has its own.
        self.wakes_on: tuple[ChangeKind, ...] = ("added",) if filters.feed else ()
        # Whether the first look at its items is reported, as that at a text is.
        self.reports_first_look = filters.feed
        # Whether having nothing is an ordinary value, and no sign of blindness.
        self.may_be_empty = bool(filters.json or filters.feed or filters.csv)

    def table(self, document: Document) -> Table:
        items = items_in(document, self._filters)
        is_lone = bool(self._filters.json) and len(items) == 1 and items[0].key == "value"
        return Table(items, is_lone_value=is_lone)

    def whole(self, document: Document) -> Table:
        """One item, for a condition on a source that is no list."""
        return Table([as_one_item(document, self._filters)])

    def text(self, document: Document) -> View:
        return apply_filters(document.raw, document.content_type, self._filters, document.url)
