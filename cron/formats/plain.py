"""A body as it is, for a job that names no format."""

from cron.formats import Document, View
from cron.formats.charset import decode_body
from cron.formats.html import html_source
from cron.formats.options import Filters

OPTIONS: tuple[str, ...] = ()


def check(filters: Filters) -> None:
    """It has no options."""


def read(document: Document, filters: Filters) -> View:
    decode = html_source if "html" in (document.content_type or "").lower() else decode_body
    return View(filters.tidy(decode(document.raw, document.content_type)))
