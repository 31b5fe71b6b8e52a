"""A body as it is, for a job that names no format."""

from cron.formats import Document, View
from cron.formats.binary import describe_binary
from cron.formats.charset import decode_body
from cron.formats.lines import line_items
from cron.formats.options import Filters
from cron.records.item import Item

OPTIONS: tuple[str, ...] = ()


def check(filters: Filters) -> None:
    """It has no options."""


def read(document: Document, filters: Filters) -> View:
    raw, kind = document.raw, document.content_type
    if binary := describe_binary(raw, kind):
        return View(binary)
    return View(filters.tidy(decode_body(raw, kind, is_html="html" in (kind or "").lower())))


def items(document: Document, filters: Filters) -> list[Item]:
    return line_items(read(document, filters).text)
