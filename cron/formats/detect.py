"""Detecting a body's format, and a page's title and feeds, for a job that names no format."""

import json
import re
from typing import Literal
from urllib.parse import urlsplit

from cron.formats import Document
from cron.formats.charset import decode_body
from cron.formats.html import parse_page
from cron.support.text import one_line
from cron.support.urls import absolute_link

Kind = Literal["json", "feed", "html", "xml", "csv", "pdf", "text"]

_HTML = re.compile(r"<(?:!doctype html|html|head|body|div|table|p|ul|h1)[\s>]", re.I)
_FEED_TYPES = ("application/rss+xml", "application/atom+xml", "application/feed+json")
_MAX_FEEDS = 5
_START = 4000  # characters


def kind_of(document: Document) -> Kind:
    """By its content first, since servers label bodies carelessly."""
    label = (document.content_type or "").lower()
    if document.raw.lstrip()[:5] == b"%PDF-":
        return "pdf"
    text = decode_body(document.raw, document.content_type).lstrip()
    start = text[:_START]
    if start.startswith(("{", "[")) and _is_json(text):
        return "feed" if re.search(r'"version"\s*:\s*"[^"]*jsonfeed\.org', text) else "json"
    if start.startswith("<") and re.search(r"<(?:rss|feed|rdf:rdf)[\s>]", start, re.I):
        return "feed"
    if ("html" in label and "<" in start) or (start.startswith("<") and _HTML.search(start)):
        return "html"
    if start.startswith("<") and (start.startswith("<?xml") or "xml" in label or "xmlns" in start):
        return "xml"
    is_named = urlsplit(document.url or "").path.lower().endswith((".csv", ".tsv"))
    is_labelled = "csv" in label or "tab-separated" in label
    return "csv" if is_named or is_labelled or _is_table(start) else "text"


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True


def _is_table(start: str) -> bool:
    """Lines with the same number of one separator, below a header that has no values in it."""
    whole = start.splitlines()[: -1 if len(start) == _START else None]
    lines = [re.sub(r'"[^"]*"', "x", line) for line in whole if line.strip()]
    for separator in ",;\t" if len(lines) > 2 and not start.startswith("{") else "":
        width, names = lines[0].count(separator), lines[0].split(separator)
        is_header = all(re.match(r"\s*(?:[^\W\d]|$)", name) and len(name) < 60 for name in names)
        alike = sum(line.count(separator) == width for line in lines)
        if width and is_header and alike >= 0.9 * len(lines):
            return True
    return False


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
