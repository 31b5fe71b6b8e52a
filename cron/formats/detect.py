"""What a page says of itself, for a job that is being set up."""

from cron.formats import Document
from cron.formats.html import parse_page
from cron.support.text import one_line
from cron.support.urls import absolute_link

_FEED_TYPES = ("application/rss+xml", "application/atom+xml", "application/feed+json")
_MAX_FEEDS = 5


def title_and_feeds(document: Document) -> tuple[str, dict[str, str]]:
    """A page's title, and the feeds that it advertises, each with its own title."""
    page = parse_page(document.raw, document.content_type)
    feeds = {}
    for link in page.css("link[rel~=alternate i][href][type]"):
        url = absolute_link(link.attrs.get("href"), document.url)
        if url and (link.attrs.get("type") or "").lower().strip() in _FEED_TYPES:
            feeds[url] = one_line(link.attrs.get("title") or "", 80)
    title = page.css_first("title")
    return one_line(title.text(), 80) if title else "", dict(list(feeds.items())[:_MAX_FEEDS])
