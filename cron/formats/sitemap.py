"""Sitemaps, which a job that follows links reads with no selector."""

import re

from cron.formats import Document
from cron.formats.html import parse_page
from cron.support.urls import absolute_link

_ROOT = re.compile(rb"<(?:\w+:)?(urlset|sitemapindex)[\s/>]")


def sitemap_root(raw: bytes) -> bytes:
    """`urlset` or `sitemapindex`, or nothing for any other body."""
    found = _ROOT.search(raw, 0, 4000)
    return found[1] if found else b""


def sitemaps_in(index: Document) -> list[str]:
    nodes = parse_page(index.raw, index.content_type).css("sitemap > loc")
    return list(dict.fromkeys(filter(None, (absolute_link(n.text(), index.url) for n in nodes))))
