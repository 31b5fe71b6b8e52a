"""Recognising a login form or a bot challenge that stands where a page was."""

import re
from typing import NamedTuple
from urllib.parse import urlsplit

from cron.formats import Document, FilterError
from cron.formats.html import html_to_text, parse_page
from cron.support.units import KIB, MIB

LOGIN, CHALLENGE = "a login form", "a bot challenge"
# A wall says little. A page with more text merely has a form, or writes about one, unless its
# title agrees: challenges hide a lot of decoy text.
_LONGEST_WALL = 2000
_LONGEST_TITLE = 50
_MOST_ELEMENTS = 1500
_LARGEST_WALL = 2 * MIB

# Plain lower-case text, which is far quicker to look for than a pattern.
_CHALLENGE_TITLES = (
    *("just a moment", "attention required", "access denied", "pardon our interruption"),
    *("robot check", "ddos-guard", "security checkpoint", "not a bot", "human verification"),
)
_CHALLENGE_SIGNS = (
    *("you are human", "you are a human", "not a robot", "checking your browser"),
    *("unusual traffic", "enable javascript and cookies", "cf-turnstile", "h-captcha"),
    *("g-recaptcha", "px-captcha", "captcha-delivery.com", "complete the captcha"),
    *("_cf_chl_opt", "challenge-form", "anubis_challenge", "gokuprops", "incapsula incident"),
)
_ANY_SIGN = tuple(sign.encode() for sign in ("password", *_CHALLENGE_SIGNS))
_TITLE = re.compile(rb"<title[^<>]*>([^<]*)")
_MARKUP = re.compile(rb"(?:\xef\xbb\xbf)?\s*<")
# A feed may well have entries about captchas.
_NO_PAGE = re.compile(rb"<(?:rss|feed|rdf:rdf|urlset)[\s>]", re.I)
_LOGIN_TITLE = re.compile(r"\b(?:log ?[io]n|sign[ -]?[io]n|anmeld|connexion|iniciar sesi)")
_LOGIN_PATH = re.compile(
    r"\b(?:log[-_]?[io]n|sign[-_]?[io]n|sso|saml2?|oauth2?|authorize|auth|sessions?/new)\b", re.I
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
    raw = document.raw
    if len(raw) > _LARGEST_WALL or not _MARKUP.match(raw) or _NO_PAGE.search(raw, 0, 2000):
        return False
    if any(raw.count(b"</", 0, end) > _MOST_ELEMENTS for end in (100 * KIB, None)):
        return False
    source = raw.lower()
    titles = b" ".join(_TITLE.findall(source)).decode(errors="replace")
    return any(words in titles for words in _CHALLENGE_TITLES) or any(
        sign in source for sign in _ANY_SIGN
    )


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
    if not may_be_wall(document, asked):
        return None
    try:
        page = parse_page(document.raw, document.content_type)
    except FilterError:
        return None
    title = " ".join(node.text() for node in page.css("title")[:1]).strip().lower()
    if len(title) < _LONGEST_TITLE and any(words in title for words in _CHALLENGE_TITLES):
        return Wall(CHALLENGE, True)
    has_password = bool(page.css_first('input[type="password" i]'))
    if has_password and _LOGIN_TITLE.search(title):
        return Wall(LOGIN, True)
    if sum(map(len, lines := _lines(document))) > _LONGEST_WALL:
        return None
    if has_password:
        return Wall(LOGIN, False, lines)
    source = document.raw.lower()
    is_challenge = any(sign.encode() in source for sign in _CHALLENGE_SIGNS)
    return Wall(CHALLENGE, False, lines) if is_challenge else None


def _was_sent_to_login(document: Document, asked: str) -> bool:
    """Many ask for the name first, and have no password field."""

    def is_login(url: str) -> bool:
        parts = urlsplit(url)
        return bool(_LOGIN_PATH.search(f"{(parts.hostname or '').partition('.')[0]} {parts.path}"))

    return bool(asked and document.url and is_login(document.url) and not is_login(asked))


def _lines(document: Document) -> frozenset[str]:
    try:
        return frozenset(html_to_text(document.raw, document.content_type).splitlines())
    except FilterError:
        return frozenset()
