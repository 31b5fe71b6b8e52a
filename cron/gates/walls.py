"""Recognising a login form or a bot challenge that stands where a page was."""

import re
from typing import NamedTuple
from urllib.parse import urlsplit

from cron.formats import Document, FilterError
from cron.formats.html import html_to_text, parse_page
from cron.support.units import MIB

LOGIN, CHALLENGE = "a login form", "a bot challenge"
# A wall says little. A page with more text than this merely has a form, or writes about one.
_LONGEST_WALL = 2000
_LARGEST_WALL = 2 * MIB

_CHALLENGE_TITLE = (
    r"just a moment|attention required|access denied|pardon our interruption|robot check|ddos-guard"
    r"|security checkpoint|are you a (?:ro)?bot|re not a (?:ro)?bot|human verification"
)
_CHALLENGE_WORDS = (
    r"verify(?:ing)? (?:that )?you(?: are|.{1,6}re) (?:a )?human|checking your browser"
    r"|unusual traffic|enable javascript and cookies|re not a (?:ro)?bot|press .{1,5} hold"
)
_CHALLENGE_CODE = (
    r"_cf_chl_opt|captcha-delivery\.com|px-captcha|anubis_challenge|gokuprops|incapsula incident"
    r"|g-recaptcha|h-captcha|cf-turnstile|challenge-form"
)
_PASSWORD = r"""type\s*=\s*["']?password"""
_LOGIN_TITLE = re.compile(r"\b(?:log ?[io]n|sign[ -]?[io]n|anmeld|connexion|iniciar sesi)", re.I)
_LOGIN_PATH = re.compile(
    r"\b(?:log[-_]?[io]n|sign[-_]?[io]n|sso|saml2?|oauth2?|authorize|auth|sessions?/new)\b", re.I
)
_ANY_SIGN = re.compile(
    "|".join((_CHALLENGE_TITLE, _CHALLENGE_WORDS, _CHALLENGE_CODE, _PASSWORD)).encode()
)
# Far quicker to look for than the signs themselves, of which each has one of these.
_HINTS = (
    *(b"password", b"captcha", b"challenge", b"moment", b"attention req", b"denied", b"pardon"),
    *(b"bot", b"ddos", b"checkpoint", b"human", b"your browser", b"traffic", b"and cookies"),
    *(b" hold", b"_cf_chl", b"gokuprops", b"incapsula", b"turnstile"),
)


class Wall(NamedTuple):
    """One that is not `certain` could also be a small page with a form on it."""

    kind: str
    certain: bool
    lines: frozenset[str] = frozenset()


def may_be_wall(document: Document, asked: str) -> bool:
    """A test without parsing, which most pages do not pass."""
    if _was_sent_to_login(document, asked):
        return True
    if len(document.raw) > _LARGEST_WALL or not document.raw[:1000].lstrip(
        b"\xef\xbb\xbf \t\r\n"
    ).startswith(b"<"):
        return False
    lower = document.raw.lower()
    return any(hint in lower for hint in _HINTS) and bool(_ANY_SIGN.search(lower))


def new_wall(document: Document, before: Document | None, asked: str) -> Wall | None:
    """The wall that `document` is, unless the page `before` was one as well. Runs in a worker."""
    if not (wall := _wall(document, asked)) or before is None:
        return wall
    was = _wall(before, asked)
    if was and was.kind == wall.kind and was.certain >= wall.certain:
        return None
    if wall.certain:
        return wall
    old = _lines(before)
    lost = sum(map(len, old - wall.lines))
    return wall if lost * 4 > sum(map(len, old)) else None


def _wall(document: Document, asked: str) -> Wall | None:
    if _was_sent_to_login(document, asked):
        return Wall(LOGIN, True)
    if not may_be_wall(document, asked) or not _is_html(document):
        return None
    lines = _lines(document)
    if sum(map(len, lines)) > _LONGEST_WALL:
        return None
    try:
        page = parse_page(document.raw, document.content_type)
    except FilterError:
        return None
    title = " ".join(node.text() for node in page.css("title")[:1]).strip()
    if re.search(_CHALLENGE_TITLE, title, re.I) and len(title) < 60:
        return Wall(CHALLENGE, True, lines)
    if page.css_first('input[type="password" i]'):
        return Wall(LOGIN, bool(_LOGIN_TITLE.search(title)), lines)
    has_words = re.search(_CHALLENGE_WORDS, " ".join(lines), re.I)
    if has_words or re.search(_CHALLENGE_CODE.encode(), document.raw, re.I):
        return Wall(CHALLENGE, False, lines)
    return None


def _was_sent_to_login(document: Document, asked: str) -> bool:
    """Many ask for the name first, and have no password field."""

    def is_login(url: str) -> bool:
        parts = urlsplit(url)
        return bool(_LOGIN_PATH.search(f"{(parts.hostname or '').partition('.')[0]} {parts.path}"))

    return bool(asked and document.url and is_login(document.url) and not is_login(asked))


def _is_html(document: Document) -> bool:
    """A feed may well have entries about captchas."""
    return not re.search(rb"<(?:rss|feed|rdf:rdf|urlset)[\s>]", document.raw[:2000], re.I)


def _lines(document: Document) -> frozenset[str]:
    try:
        return frozenset(html_to_text(document.raw, document.content_type).splitlines())
    except FilterError:
        return frozenset()
