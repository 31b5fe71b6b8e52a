"""One file a format: each turns a body into the text worth comparing. Pure.

A format loads its library on first use. `filters.FORMATS` lists them.
"""

from typing import Protocol

from msgspec import Struct

from cron.formats.options import Filters
from cron.records.item import Item
from cron.support.errors import WakegateError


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


class Format(Protocol):
    """A module with these four names."""

    # The fields of `Filters` that choose this format.
    OPTIONS: tuple[str, ...]

    def check(self, filters: Filters) -> None:
        """Raises Refusal for options that no body could fit."""

    def read(self, document: Document, filters: Filters) -> View:
        """The same for the same bytes, with --monitor-ignore and --monitor-sort applied.

        Raises FilterError, and nothing else, for a body that does not fit.
        """

    def items(self, document: Document, filters: Filters) -> list[Item]:
        """The body as a list, with --monitor-ignore applied. Raises FilterError, as `read` does."""
