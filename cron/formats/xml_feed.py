"""The entries of an RSS or Atom feed.

feedparser reads whatever is called a feed, but slowly. So it gets only those that are of an old or
odd kind, or are not XML even once the usual slips are mended.
"""

import io
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from hashlib import sha256
from html import escape, unescape
from html.entities import html5
from itertools import pairwise
from typing import Any
from urllib.parse import urljoin
from xml.etree.ElementTree import Element, ParseError, fromstring

from cron.formats import FilterError, memo
from cron.formats.feed_entry import Entries, Entry, check_count, readable
from cron.support.text import one_line

_BASE, _LANG = (f"{{http://www.w3.org/XML/1998/namespace}}{name}" for name in ("base", "lang"))
_ABOUT = "{http://www.w3.org/1999/02/22-rdf-syntax-ns#}about"
_PREFIXES = {
    "": "",
    "http://www.w3.org/2005/atom": "",
    "http://www.w3.org/1999/xhtml": "",
    "http://purl.org/rss/1.0/": "",
    "http://www.w3.org/1999/02/22-rdf-syntax-ns#": "rdf:",
    "http://purl.org/rss/1.0/modules/content/": "content:",
    "http://purl.org/dc/elements/1.1/": "dc:",
    "http://purl.org/dc/terms/": "dcterms:",
    "http://www.itunes.com/dtds/podcast-1.0.dtd": "itunes:",
    "http://search.yahoo.com/mrss/": "media:",
    "http://search.yahoo.com/mrss": "media:",
}
# The elements that each part of an entry may be in, the likeliest first.
_ROLES = {
    "guid": ("guid", "id"),
    "link": ("link",),
    "title": ("title", "dc:title", "media:title"),
    "summary": ("description", "summary", "dc:description", "itunes:summary", "media:description"),
    "content": ("content:encoded", "content", "body", "fullitem"),
    "published": (
        "pubdate",
        "published",
        "dcterms:issued",
        "updated",
        "dc:date",
        "dcterms:modified",
    ),
    "author": ("author", "dc:creator", "dc:author", "itunes:author"),
    "categories": ("category", "dc:subject", "media:category"),
}
_ROLE_OF = {name: role for role, names in _ROLES.items() for name in names}
_GROUPS = ("media:group", "media:content")
# RSS does not say whether a title is markup.
_MARKUP = re.compile(r"</\w+>|&#?\w+;")
_CONTROL = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_SLIP = re.compile(rf"<!\[CDATA\[.*?(?:\]\]>|\Z)|&(?:#?\w{{1,32}};)?|{_CONTROL.pattern}", re.S)
_ENTRY = re.compile(r"<(?:item|entry)[\s>]")
# What an entry takes from the elements around it.
_INHERITED = re.compile(r"""\bxml(?:ns|:base)[^\s=]*\s*=\s*(?:"[^"]*"|'[^']*')""")
_MARK, _MOST_REMEMBERED = "wakegate-entry", 20_000


def xml_feed_entries(source: str) -> Entries | None:
    """None if it is no feed. Raises FilterError."""
    starts = [found.start() for found in _ENTRY.finditer(source)]
    check_count(len(starts))
    with suppress(ParseError, RecursionError):
        is_safe = "<!ENTITY" not in source  # Those can be bombs.
        if is_safe and (entries := _with_memo(source, starts) or _usual(_tree(source))):
            return entries
    return _forgiving(source)


def _with_memo(source: str, starts: list[int]) -> Entries | None:
    """Parses only the entries whose text is new. None if it cannot tell them apart."""
    if not ((kept := memo.current.get()) and 0 < len(starts) <= _MOST_REMEMBERED):
        return None
    known, pieces, digests = kept.recall(dict[bytes, Entry]), [source[: starts[0]]], []
    around = " ".join(_INHERITED.findall(pieces[0]))
    for start, stop in pairwise([*starts, len(source)]):
        name = "item" if source[start + 1] == "i" else "entry"
        if (end := source.rfind(f"</{name}>", start, stop)) < 0:
            return None
        digests.append(digest := sha256((around + source[start:end]).encode()).digest()[:16])
        own = ">" if digest in known else source[start + 1 + len(name) : end]
        pieces.append(f"<{name} {_MARK}=''{own}{source[end:stop]}")
    root = _tree("".join(pieces))
    # What only looks like an entry, as in a comment, would shift the others.
    if [_MARK in each.attrib for each in _elements(root)] != [True] * len(starts):
        return None
    if found := _usual(root, [*map(known.get, digests)]):
        kept.parts.update(zip(digests, found[0], strict=True))
    return found


def _tree(source: str) -> Element:
    try:
        return fromstring(source)
    except ParseError:
        return fromstring(_SLIP.sub(_mended, source))


def _mended(slip: re.Match[str]) -> str:
    """A bare `&`, an entity that only HTML has, or a control character."""
    if (text := slip[0]).startswith("<"):
        return _CONTROL.sub("", text)
    if text[1:2] == "#" or text[1:] in html5:
        text = unescape(text)
    return escape(_CONTROL.sub("", text))


def _channel(root: Element) -> Element:
    return next((each for each in root if _name(each.tag) == "channel"), root)


def _elements(root: Element) -> list[Element]:
    children = dict.fromkeys((*_channel(root), *root))
    return [each for each in children if _name(each.tag) in ("item", "entry")]


def _usual(root: Element, known: Sequence[Entry | None] = ()) -> Entries | None:
    # Whether it is an empty feed, an unusual one or none is for feedparser to say.
    if _name(root.tag) not in ("rss", "feed", "rdf:rdf") or not (found := _elements(root)):
        return None
    channel, is_atom = _channel(root), _name(root.tag) == "feed"
    base = _join(root.get(_BASE, ""), channel.get(_BASE, "") if channel is not root else "")
    said = (each.text for each in channel if _name(each.tag) in ("language", "dc:language"))
    language = next(said, None) or channel.get(_LANG) or root.get(_LANG) or ""
    pairs = zip(known or [None] * len(found), found, strict=True)
    return [old or _entry(e, _join(base, e.get(_BASE, "")), is_atom) for old, e in pairs], language


@lru_cache(1000)
def _name(tag: str) -> str:
    space, _, name = tag.lower().lstrip("{").rpartition("}")
    return _PREFIXES.get(space, "other:") + name


def _entry(entry: Element, base: str, is_atom: bool) -> Entry:
    parts: dict[str, list[Element]] = {role: [] for role in _ROLES}
    for child in entry:
        for part in child.iter() if len(child) and _name(child.tag) in _GROUPS else (child,):
            if role := _ROLE_OF.get(_name(part.tag)):
                parts[role].append(part)

    def texts(role: str, is_html: bool | None) -> list[str]:
        if len(found := parts[role]) > 1:
            found.sort(key=lambda part: _ROLES[role].index(_name(part.tag)))
        return [text for part in found if (text := _readable(part, is_html))] or [""]

    summary, *more = texts("summary", not is_atom)
    content = texts("content", not is_atom) + more if more or parts["content"] else []
    guid, link = _identity(parts["guid"], parts["link"], base)
    return Entry(
        guid=guid or entry.get(_ABOUT, ""),
        link=link,
        title=texts("title", False if is_atom else None)[0],
        summary=summary,
        content=" ".join(dict.fromkeys(content)).strip(),
        published=texts("published", False)[0],
        author=_listed([_author(part) for part in parts["author"]]),
        categories=_listed([part.get("term") or part.text for part in parts["categories"]]),
    )


def _identity(guids: list[Element], links: list[Element], base: str) -> tuple[str, str]:
    guid = "".join(guids[-1].itertext()).strip() if guids else ""
    marks = {name.lower(): value for name, value in guids[-1].items()} if guids else {}
    is_link = marks.get("ispermalink", "true") == "true"
    guid = _join(base, guid) if is_link and guid else guid
    pages = [
        _join(_join(base, link.get(_BASE, "")), address)
        for link in links
        if link.get("rel", "alternate") == "alternate" and "html" in link.get("type", "html")
        if (address := link.get("href") or (link.text or "").strip().replace("&amp;", "&"))
    ]
    return guid, pages[-1] if pages else guid * is_link


def _join(base: str, link: str) -> str:
    try:
        return urljoin(base, link) if base else link
    except ValueError:
        return link


def _author(author: Element) -> str | None:
    parts = {_name(part.tag): part.text for part in author}
    return parts.get("name") or parts.get("email") or author.text


def _listed(names: list[str | None]) -> str:
    tidy = dict.fromkeys([" ".join(name.split()) for name in names if name]) if names else ()
    return ", ".join(filter(None, tidy))


def _readable(part: Element, is_html: bool | None) -> str:
    """`is_html` is what it is taken for if it does not say. With None, its text decides."""
    if len(part):
        return readable(_inner_markup(part), is_html=True)
    text, kind = part.text or "", part.get("type")
    if kind:
        is_html = kind.endswith("html") and "xhtml" not in kind
    return readable(text, is_html=bool(_MARKUP.search(text)) if is_html is None else is_html)


def _inner_markup(part: Element) -> str:
    pieces = [escape(part.text or "")]
    for child in part:
        tag = child.tag.rpartition("}")[2]
        marks = "".join(f' {name}="{escape(value)}"' for name, value in child.items())
        pieces += [f"<{tag}{marks}>{_inner_markup(child)}</{tag}>", escape(child.tail or "")]
    return "".join(pieces)


def _forgiving(source: str) -> Entries | None:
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
    return [_parsed(entry) for entry in feed.entries], feed.feed.get("language") or ""


def _parsed(entry: Any) -> Entry:
    def words(detail: Any) -> str:
        return readable(detail.get("value") or "", is_html=detail.get("type") != "text/plain")

    return Entry(
        guid=entry.get("id") or "",
        link=entry.get("link") or "",
        title=words(entry.get("title_detail", {})),
        summary=words(entry.get("summary_detail", {})),
        content=" ".join(dict.fromkeys(filter(None, map(words, entry.get("content", ()))))),
        published=one_line(str(entry.get("published") or entry.get("updated") or "")),
        author=_listed(
            [each.get("name") or each.get("email") for each in entry.get("authors", ())]
        ),
        categories=_listed([each.get("term") for each in entry.get("tags", ())]),
    )
