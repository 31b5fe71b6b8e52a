"""The entries of an RSS or Atom feed."""

import hashlib
import io
from collections.abc import Callable
from typing import Any

from msgspec import Struct

from cron.formats import Document, Entry, FilterError, View
from cron.formats.charset import declared_charset, decode_body
from cron.formats.html import html_to_text
from cron.formats.options import Filters
from cron.support.text import one_line

OPTIONS: tuple[str, ...] = ("feed",)
SUMMARY_LENGTH = 300


class Item(Struct, frozen=True):
    """An entry as published, before anything is ignored."""

    guid: str
    link: str
    title: str
    summary: str

    def entry(self, blank: Callable[[str], str]) -> Entry:
        names = [self.guid, self.link, self.title, self.summary]
        name = next(filter(None, (blank(name).strip() for name in names)), "")
        parts = (blank(part).strip() for part in (self.title, self.link, self.summary))
        text = "\n".join(filter(None, parts)) or name
        return Entry(hashlib.sha256(name.encode()).hexdigest()[:16], text)


def check(filters: Filters) -> None:
    """Its one option is a switch."""


def read(document: Document, filters: Filters) -> View:
    entries = [item.entry(filters.blank) for item in read_feed(document.raw, document.content_type)]
    if filters.sort:
        entries.sort(key=lambda entry: entry.text)
    return View("\n\n".join(entry.text for entry in entries), tuple(entries))


def read_feed(raw: bytes, content_type: str | None) -> list[Item]:
    from xml.sax import SAXException

    import feedparser

    charset = declared_charset(content_type)
    try:
        feed = feedparser.parse(
            io.BytesIO(raw),  # bare bytes would be tried as a file name
            response_headers={"content-type": f"text/xml; charset={charset}"} if charset else None,
            sanitize_html=False,  # only text is kept
            resolve_relative_uris=False,
        )
    except Exception as error:  # on broken input it raises whatever its internals meet
        raise FilterError(f"The feed cannot be read: {one_line(str(error))}") from None
    if not feed.get("version"):
        start = one_line(decode_body(raw[:200], content_type), 60)
        raise FilterError(
            f"--monitor-feed needs RSS or Atom, but the body starts {start!r}. "
            "Point the monitor at the feed itself."
        )
    if not feed.entries and isinstance(feed.get("bozo_exception"), SAXException):
        raise FilterError(f"The feed is broken XML with no entries: {feed.bozo_exception}")
    return [
        Item(
            guid=entry.get("id") or "",
            link=one_line(entry.get("link") or "", 2000),
            title=_readable(entry, "title"),
            summary=_readable(entry, "summary"),
        )
        for entry in feed.entries
    ]


def _readable(entry: Any, field: str) -> str:
    text = entry.get(field) or ""
    plain = entry.get(f"{field}_detail", {}).get("type") == "text/plain"
    if not plain and ("<" in text or "&" in text):
        text = html_to_text(text[:20_000].encode(), "text/html; charset=utf-8")
    return one_line(text, SUMMARY_LENGTH)
