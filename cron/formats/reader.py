"""All that the monitor knows of formats: a document as a table, or as a text. Pure."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, tzinfo
from html import unescape

from msgspec.structs import replace

from cron.definition.declare import named
from cron.definition.spec import JobSpec
from cron.formats import Difference, Document, FilterError, Format, Table, View
from cron.formats.binary import describe_binary
from cron.formats.bundle import documents
from cron.formats.charset import check_charset, decode_body, is_utf8, maybe_misread
from cron.formats.kinds import FORMATS, detect, format_of, formats_in
from cron.formats.lines import line_items
from cron.formats.options import check_pattern
from cron.records.doubt import Doubt
from cron.records.item import Item
from cron.support.errors import Refusal, about_field
from cron.support.notice import joined
from cron.support.text import sha256, split_lines

__all__ = ["Reader", "Table", "check_reading"]

_shared: dict[tuple[str, Document], Table] | None = None


@contextmanager
def sharing_tables() -> Iterator[None]:
    """Within it, readers with the same options parse a document once. For one thread."""
    global _shared
    _shared = {}
    try:
        yield
    finally:
        _shared = None


class Reader:
    """A job's format with its options. Each method raises FilterError for a body that is not it."""

    def __init__(self, spec: JobSpec, zone: tzinfo = UTC, now: float | None = None) -> None:
        self._format = format = format_of(spec)
        format.zone, format.now = zone, time.time() if now is None else now
        given, filters = format.given, format.filters
        options: tuple[object, ...] = (sorted(given.items()), filters.ignore, filters.sort)
        options += (spec.monitor_charset,) if spec.monitor_charset else ()
        # Changes whenever the same bytes would be read differently. Empty for exact bytes.
        self.key = sha256(repr(options).encode())[:16] if any(options) else ""
        # Whether reading is more work than decoding.
        self.parses = bool(given)
        self.wakes_on = format.WAKES_ON
        self.long_fields, self.has_articles = format.LONG_FIELDS, format.HAS_ARTICLES
        self.may_be_empty = format.MAY_BE_EMPTY
        self.hides_text = format.HIDES_TEXT
        # The time that it reads for, if that matters.
        self.now = format.now if format.KNOWS_TIME else None
        self.measures = format.MEASURES
        self.series_of = format.series_of

    def table(self, document: Document) -> Table:
        document = self._labelled(document)
        if _shared is None:
            return self._installed().table(document)
        if (key := (self.key, document)) not in _shared:
            _shared[key] = self._installed().table(document)
        return _shared[key]

    def whole(self, document: Document) -> Table:
        """One item, for a condition on a source that is no list."""
        return self._installed().whole(self._labelled(document))

    def text(self, document: Document) -> View:
        """Of a bundle, the text of each of its documents."""
        parts = documents(document.raw, document.content_type, document.url)
        views = [self._installed().text(self._labelled(part)) for part in parts if not part.error]
        return views[0] if len(views) == 1 else View("\n".join(view.text for view in views))

    def difference(self, old: Document | None, new: Document) -> Difference:
        return self._installed().difference(old, new)

    def lines(self, document: Document) -> list[tuple[str, Item]]:
        """Of a log: each line as it was written, and as an item."""
        log = self._labelled(Document(document.raw, "text/plain; charset=utf-8"))
        text = decode_body(log.raw, log.content_type).replace("\ufeff", "")
        lines = [line for line in split_lines(self._format.filters.blank(text)) if line.strip()]
        return list(zip(lines, line_items("\n".join(lines)), strict=True))

    def opened(self, document: Document) -> Document:
        """If it `hides_text`: a body that reads the same, and in which secrets can be masked."""
        return self._installed().opened(self._labelled(document))

    def has_text(self, document: Document, words: str) -> bool:
        """In the body or as a reader sees all of it, whatever the letter case and spacing."""

        def has(text: str) -> bool:
            return " ".join(words.casefold().split()) in " ".join(text.casefold().split())

        document = self._labelled(document)
        source = decode_body(document.raw, document.content_type, is_html=True)
        if has(source) or has(unescape(source)):
            return True
        kind = type(self._format) if self.parses else detect(document)
        # A product's data is less than its page, so the first format for that kind of body reads.
        whole = next((each.WHOLE for each in FORMATS if each.KIND == kind.KIND), {})
        with suppress(FilterError):
            return has(Reader(JobSpec(**whole)).text(document).text)
        return False

    def doubts(self, document: Document) -> list[Doubt]:
        """Of its charset."""
        spec, raw, kind = self._format.spec, document.raw, document.content_type
        if spec.monitor_charset or self.measures or describe_binary(raw, kind):
            return []
        words = (spec.when, spec.clear_when, spec.monitor_require, *spec.monitor_ignore)
        sample = maybe_misread(raw, kind, "".join(filter(None, words)))
        return [Doubt("unknown_charset", document.origin, sample)] if sample else []

    def _labelled(self, document: Document) -> Document:
        """With --monitor-charset, unless it is UTF-8, as some of a job's files or looks may be."""
        if not (charset := self._format.spec.monitor_charset) or is_utf8(document.raw):
            return document
        kind = (document.content_type or "text/plain").partition(";")[0]
        return replace(document, content_type=f"{kind}; charset={charset}")

    def _installed(self) -> Format:
        if problem := self._format.missing_extra:
            raise FilterError(problem)
        return self._format


def check_reading(spec: JobSpec) -> None:
    """Raises Refusal for options that no body could fit."""
    chosen = {next(iter(each.given)): each for each in formats_in(spec)}
    own = ([n for n in each.given if n not in format_of(spec).BORROWS] for each in chosen.values())
    if len(rivals := [names[0] for names in own if names]) > 1:
        both = joined(" and ", [*map(named, rivals)])
        raise Refusal(both + " read the body in different formats. Keep one.", field=rivals[-1])
    for name, format in chosen.items():
        with about_field(name):
            if format.missing_extra:
                raise Refusal(format.missing_extra)
            format.check()
    if spec.monitor_charset:
        with about_field("monitor_charset"):
            check_charset(spec.monitor_charset)
    with about_field("monitor_ignore"):
        for pattern in spec.monitor_ignore:
            check_pattern(pattern)
