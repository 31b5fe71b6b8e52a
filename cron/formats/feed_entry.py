"""An entry of a feed, in the one shape that each kind of feed is read into."""

import re
from html import unescape

from msgspec import Struct

from cron.formats import FilterError
from cron.formats.html import html_to_text
from cron.records.item import MAX_ITEMS

_C1 = re.compile("[\x80-\x9f]")


class Entry(Struct, frozen=True, array_like=True, gc=False):
    """Its texts are whole, and as a reader sees them."""

    guid: str
    link: str
    title: str
    summary: str
    content: str
    published: str
    author: str
    categories: str


# With the language that the feed declares.
Entries = tuple[list[Entry], str]


def readable(text: str, *, is_html: bool) -> str:
    if is_html and ("<" in text or "&" in text):
        text = html_to_text(text.encode(), "text/html; charset=utf-8")
    return " ".join((text if text.isascii() else _C1.sub(_as_windows, text)).split())


def _as_windows(control: re.Match[str]) -> str:
    """Feeds give Windows' quotes and dashes as the control characters that have their numbers."""
    return unescape(f"&#{ord(control[0])};")


def check_count(entries: int) -> None:
    if entries > MAX_ITEMS:
        raise FilterError(f"The feed has more than {MAX_ITEMS:,} entries. Watch a shorter one.")
