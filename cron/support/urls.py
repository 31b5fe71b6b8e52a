"""Web addresses that a user typed."""

import re
from contextlib import suppress
from functools import lru_cache
from urllib.parse import parse_qsl, quote, unquote, urlencode, urljoin, urlsplit

from cron.support.credentials import credentials, without_credentials

# Not `ref`, `source` or `id`, which some sites need to find the page.
_TRACKING = re.compile(
    r"(?:utm|mtm|pk|at|mc|ns)_\w+|[a-z]{1,3}cl(?:k?id)|[gw]braid|igshid|mkt_tok|_hs\w+|_ga|xtor"
    r"|ocid|cmpid|smid|ref_src",
    re.IGNORECASE,
)
_PLAIN_PATH = re.compile(r"(?:/[\w%~-][\w%~.-]*)+/?", re.ASCII)
_PLAIN_LINK = re.compile(r"https?://[a-z0-9.-]+(:[1-9][0-9]{0,3}|:[1-5][0-9]{4})?(/[!-~]*)?")


def is_web_url(url: str) -> bool:
    """Whether it is a whole http:// or https:// URL, with a host and a usable port."""
    if _PLAIN_LINK.fullmatch(url):
        return True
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


def is_same_site(first: str, url: str) -> bool:
    """Whether what is meant for `first` may go to `url`, which may be its https:// form."""
    one, other = urlsplit(first), urlsplit(url)
    is_upgrade = other.scheme == "https" and other.port is None and one.port is None
    return other.hostname == one.hostname and (
        is_upgrade or (other.scheme, other.port) == (one.scheme, one.port)
    )


def site_of(origin: str) -> str:
    """How a person would name one of a job's URLs. One site may have several."""
    return re.sub(r"^\w+://(?:www\.)?|/$", "", origin)


def has_variable_host(url: str) -> bool:
    return "${" in url and "${" in re.split("[/?#]", url.split("//", 1)[-1])[0].rpartition("@")[2]


def without_variables(link: str) -> str:
    """A job's URL has each ${VAR} filled in, so a stranger's link must never hold one."""
    return link.replace("${", "$%7B")


def without_login(url: str) -> str:
    return urlsplit(url)._replace(netloc=host_of(url)).geturl()


def in_url(value: str, safe: str = "") -> str:
    """As one value in a URL. A token that was copied out of one is escaped already."""
    is_escaped = "%" in value and not re.search(r"%(?![0-9A-Fa-f]{2})", value)
    return quote(value, safe=safe + "%" * is_escaped, errors="replace")


def absolute_link(link: str | None, base: str | None) -> str:
    """A link on the page at `base`, as an address that can be opened. Empty if it is none."""
    if not (link := without_variables((link or "").strip())):
        return ""
    if _PLAIN_LINK.fullmatch(link):  # Most are, and a list may have 100,000.
        return link
    if _PLAIN_PATH.fullmatch(link) and (site := _site_of(base)):
        return site + link
    try:
        whole = urljoin(base or "", link).replace(" ", "%20")
    except ValueError:
        return ""
    return whole if is_endpoint(whole) else ""


@lru_cache(maxsize=16)
def _site_of(base: str | None) -> str:
    return absolute_link("/.", base).removesuffix("/")


def item_link(link: str | None, base: str | None) -> str:
    """As `absolute_link`. One such as `?row=2` must not bring out a secret in the page's path."""
    whole = absolute_link(link, base)
    if base and credentials(base) and whole.partition("?")[0] == base.partition("?")[0]:
        for each in reversed(credentials(base.partition("?")[0])):
            whole = f"{whole[: each.start]}[redacted:url.{each.name}]{whole[each.end :]}"
    return whole


def page_of(link: str) -> str:
    """A link, less what does not change where it leads."""
    try:
        parts = urlsplit(link)
    except ValueError:
        return link
    query = sorted(p for p in parse_qsl(parts.query, True) if not _TRACKING.fullmatch(p[0]))
    place = "" if _TRACKING.fullmatch(parts.fragment.partition("=")[0]) else parts.fragment
    page = parts.netloc.lower().removeprefix("www.") + unquote(parts.path).rstrip("/")
    return page + f"/?{urlencode(query)}" * bool(query) + f"/#{place}" * bool(place)


def redirect_note(asked: str | None, answered: str | None) -> str:
    """A sentence to append to an error, if another page answered. A query may hold a token."""
    old, new = (_page_of(url or "") for url in (asked, answered))
    if not (asked and answered) or old.lower().rstrip("/") == new.lower().rstrip("/"):
        return ""
    target = without_credentials(f"{urlsplit(answered).scheme}://{new}")
    return f" The URL was redirected to {target[:300]}."


def _page_of(url: str) -> str:
    host = host_of(url).removesuffix(":443").removesuffix(":80")
    with suppress(UnicodeError):
        host = host.encode("idna").decode()
    return host + quote(unquote(urlsplit(url).path))
