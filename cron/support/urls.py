"""Web addresses that a user typed."""

import re
from contextlib import suppress
from urllib.parse import quote, unquote, urljoin, urlsplit

_PLAIN_LINK = re.compile(r"https?://[a-z0-9.-]+(/[!-~]*)?")


def is_web_url(url: str) -> bool:
    """Whether it is a whole http:// or https:// URL, with a host and a usable port."""
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False


def is_endpoint(url: str) -> bool:
    """A service's URL, where a space or a control character is a slip in pasting it."""
    return is_web_url(url) and " " not in url and url.isprintable()


def host_of(url: str) -> str:
    """The part of a checked URL that is safe to show: its host and port, and no credentials."""
    return urlsplit(url).netloc.rpartition("@")[2]


def absolute_link(link: str | None, base: str | None) -> str:
    """A link on the page at `base`, as an address that can be opened. Empty if it is none."""
    if not (link := (link or "").strip()):
        return ""
    if _PLAIN_LINK.fullmatch(link):  # Most are, and a list may have 100,000.
        return link
    try:
        whole = urljoin(base or "", link).replace(" ", "%20")
    except ValueError:
        return ""
    return whole if is_endpoint(whole) else ""


def redirect_note(asked: str | None, answered: str | None) -> str:
    """A sentence to append to an error, if another page answered. A query may hold a token."""
    old, new = (_page_of(url or "") for url in (asked, answered))
    if not (asked and answered) or old.lower().rstrip("/") == new.lower().rstrip("/"):
        return ""
    return f" The URL was redirected to {urlsplit(answered).scheme}://{new[:300]}."


def _page_of(url: str) -> str:
    host = host_of(url).removesuffix(":443").removesuffix(":80")
    with suppress(UnicodeError):
        host = host.encode("idna").decode()
    return host + quote(unquote(urlsplit(url).path))
