"""The entries of an RSS, Atom or JSON feed."""

import io
import re
from collections.abc import Callable, Iterator
from typing import Annotated, Any
from urllib.parse import urljoin

from msgspec import Struct
from msgspec.structs import astuple

from cron.definition.declare import Declared, Problem, option
from cron.formats import SIGNED, Clues, Document, FilterError, Format, Table, View
from cron.formats.charset import decode_body
from cron.formats.html import html_to_text
from cron.formats.json_feed import json_feed_entries
from cron.records.item import Item
from cron.support.text import one_line

SUMMARY_LENGTH = 300


class Post(Struct, frozen=True):
    """An entry as published, before anything is ignored."""

    guid: str
    link: str
    title: str
    summary: str
    published: str = ""

    def item(self, blank: Callable[[str], str]) -> Item:
        guid, link, title, summary, published = (blank(part).strip() for part in astuple(self))
        fields = {"title": title, "link": link, "summary": summary, "published": published}
        return Item(fields, key=guid or link or title or summary, title=title, link=link)


class Feed(Format):
    class Options(Declared, frozen=True, kw_only=True):
        monitor_feed: Annotated[bool, option("filter", "wake for a feed's new entries")] = False

    KIND, TITLE, WHOLE = "feed", "The feed's entries", {"monitor_feed": True}
    HAS_ITEMS = MAY_BE_EMPTY = True
    LONG_FIELDS = ("summary", "content")
    WAKES_ON = ("added",)

    @classmethod
    def fit(cls, clues: Clues) -> float:
        if clues.text.startswith("{"):
            return SIGNED * bool(re.search(r'"version"\s*:\s*"[^"]*jsonfeed\.org', clues.text))
        start = clues.text[:4000]
        return SIGNED * bool(
            start[:1] == "<" and re.search(r"<(?:rss|feed|rdf:rdf)[\s>]", start, re.I)
        )

    def problems(self) -> Iterator[Problem]:
        if self.given and self.spec.monitor_only == "removed":
            yield "monitor_only", "--monitor-feed wakes only for added entries."

    def text(self, document: Document) -> View:
        texts = [
            "\n".join(filter(None, (item.title, item.link, item.fields["summary"]))) or item.key
            for item in self.table(document).items
        ]
        return View("\n\n".join(sorted(texts) if self.filters.sort else texts))

    def table(self, document: Document) -> Table:
        posts = read_feed(document.raw, document.content_type, document.url)
        # An entry that a feed lists twice is one entry.
        return Table([post.item(self.filters.blank) for post in dict.fromkeys(posts)])


def read_feed(raw: bytes, content_type: str | None, url: str | None = None) -> list[Post]:
    """Links are resolved against `url`, the feed's own address."""
    source = decode_body(raw, content_type).lstrip()
    entries = json_feed_entries(source) if source.startswith("{") else _xml_entries(source)
    if entries is None:
        raise FilterError(
            f"--monitor-feed needs RSS or Atom, or a JSON Feed, but the body starts "
            f"{one_line(source, 60)!r}. Point the monitor at the feed itself."
        )
    return [
        Post(
            guid=entry.get("id") or "",
            link=_link(entry, url),
            title=_readable(entry, "title"),
            summary=_readable(entry, "summary"),
            published=one_line(str(entry.get("published") or entry.get("updated") or "")),
        )
        for entry in entries
    ]


def _xml_entries(source: str) -> list[Any] | None:
    from xml.sax import SAXException

    import feedparser

    try:
        feed = feedparser.parse(
            io.BytesIO(source.encode()),  # bare bytes would be tried as a file name
            response_headers={"content-type": "text/xml; charset=utf-8"},
            sanitize_html=False,  # only text is kept
            resolve_relative_uris=False,
        )
    except Exception as error:  # on broken input it raises whatever its internals meet
        raise FilterError(f"The feed cannot be read: {one_line(str(error))}") from None
    if not feed.get("version"):
        return None
    if not feed.entries and isinstance(feed.get("bozo_exception"), SAXException):
        raise FilterError(f"The feed is broken XML with no entries: {feed.bozo_exception}")
    return list(feed.entries)


def _link(entry: Any, base: str | None) -> str:
    link = one_line(entry.get("link") or "", 2000)
    # With no <link>, the guid stands in for one. It need not be an address at all.
    if not link or (entry.get("guidislink") and link == entry.get("id") and "/" not in link):
        return link
    try:
        return urljoin(base or "", link)
    except ValueError:
        return link


def _readable(entry: Any, field: str) -> str:
    text = entry.get(field) or ""
    plain = entry.get(f"{field}_detail", {}).get("type") == "text/plain"
    if not plain and ("<" in text or "&" in text):
        text = html_to_text(text[:20_000].encode(), "text/html; charset=utf-8")
    return one_line(text, SUMMARY_LENGTH)
