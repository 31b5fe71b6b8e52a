"""The entries of an RSS, Atom or JSON feed."""

import re
from collections.abc import Iterator
from typing import Annotated
from urllib.parse import urljoin

from cron.definition.declare import Declared, Problem, fault, option
from cron.formats import SIGNED, Clues, Document, FilterError, Format, Table, View
from cron.formats.charset import decode_body
from cron.formats.feed_entry import Entries, Entry
from cron.formats.json_feed import json_feed_entries
from cron.records.item import Item
from cron.support.text import one_line

_LONGEST_KEY = 300
_AS_TEXT = ("title", "link", "summary", "content")


class Feed(Format):
    class Options(Declared, frozen=True, kw_only=True):
        monitor_feed: Annotated[bool, option("filter", "wake for a feed's new entries")] = False

    KIND, TITLE, WHOLE = "feed", "The feed's entries", {"monitor_feed": True}
    HAS_ITEMS = MAY_BE_EMPTY = True
    FOR_LESS = "Watch a shorter feed, or this one without {--monitor-feed}"
    WAKES_ON = ("added",)
    LONG_FIELDS, HAS_ARTICLES = ("summary", "content"), True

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
            yield fault("monitor_only", "{--monitor-feed} wakes only for added entries.")

    def text(self, document: Document) -> View:
        texts = [
            "\n".join(filter(None, map(item.fields.get, _AS_TEXT))) or item.key
            for item in self.table(document).items
        ]
        return View("\n\n".join(sorted(texts) if self.filters.sort else texts))

    def table(self, document: Document) -> Table:
        entries, language = read_feed(document)
        # An entry that a feed lists twice is one entry.
        items = [self._item(entry, document.url) for entry in dict.fromkeys(entries)]
        return Table(items, language=language.strip())

    def _item(self, entry: Entry, url: str | None) -> Item:
        summary = entry.summary or entry.content
        more = {
            "content": entry.content if entry.content != summary else "",
            "author": entry.author,
            "categories": entry.categories,
        }
        fields = self.filters.blank_values(
            {"title": entry.title, "link": _link(entry, url), "summary": summary}
            | {"published": entry.published}
            | {name: text for name, text in more.items() if text}
        )
        title, link = fields["title"], fields["link"]
        key = self.filters.blank(entry.guid).strip() or link
        key = key or one_line(title or fields["summary"], _LONGEST_KEY)
        return Item(fields, key=key, title=one_line(title, _LONGEST_KEY), link=link)


def read_feed(document: Document) -> Entries:
    from cron.formats.xml_feed import xml_feed_entries  # It loads an XML parser.

    source = decode_body(document.raw, document.content_type).lstrip()
    found = json_feed_entries(source) if source.startswith("{") else xml_feed_entries(source)
    if found is None:
        raise FilterError.of(
            "{--monitor-feed} needs RSS or Atom, or a JSON Feed, but the body starts {!r}. Point "
            "the monitor at the feed itself.",
            one_line(source, 60),
        )
    return found


def _link(entry: Entry, base: str | None) -> str:
    link = one_line(entry.link, 2000)
    # With no <link>, the guid stands in for one. It need not be an address at all.
    if (
        not link
        or (link == entry.guid and "/" not in link)
        or link.startswith(("http://", "https://"))
    ):
        return link
    try:
        return urljoin(base or "", link)
    except ValueError:
        return link
