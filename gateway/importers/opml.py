"""Reading an OPML list of feeds."""

import re
from html import escape
from html.entities import html5
from pathlib import Path
from xml.etree import ElementTree

from cron.formats.charset import decode_body
from cron.support.errors import Refusal
from cron.support.units import MIB
from gateway.importers.watch import Found, Watch

MAX_BYTES = 8 * MIB
_MOST_TAGS = 100_000
_DEEPEST = 20
# Many readers write a URL's & as it is, and HTML's names for letters.
_BARE_AMPERSAND = re.compile(r"&(?!(?:amp|lt|gt|quot|apos|#\d+|#x[\da-fA-F]+);)(\w{1,32};)?")
_DESCRIPTIVE = {
    "text",
    "title",
    "type",
    "xmlurl",
    "htmlurl",
    "description",
    "version",
    "language",
    "category",
}


def read(path: Path) -> Found:
    found, root = Found(), _parse(path)
    folders: dict[ElementTree.Element, tuple[str, ...]] = {root: ()}
    by_url: dict[str, Watch] = {}
    for element in root.iter():
        given = {name.rpartition("}")[2]: value.strip() for name, value in element.items()}
        outline = {name.lower(): value for name, value in given.items()}
        title = outline.get("title") or outline.get("text") or ""
        is_outline, around = _tag(element) == "outline", folders.pop(element)
        is_folder = is_outline and not outline.get("xmlurl")
        folders |= dict.fromkeys(element, (*around, title)[:_DEEPEST] if is_folder else around)
        if not is_outline:
            continue
        if url := outline.get("xmlurl"):
            url = re.sub(r"(?i)^feed:(?=https?:)", "", re.sub(r"(?i)^feed://", "http://", url))
            watch = Watch(url, title, {"monitor_url": url, "monitor_feed": True})
            for name in (
                n for n, value in given.items() if value and n.lower() not in _DESCRIPTIVE
            ):
                watch.drops(f"The attribute {name}")
            # A feed in two folders is listed twice. The first counts, and gets both tags.
            first = by_url.setdefault(url, watch)
            categories = re.split("[,/]", outline.get("category", ""))
            first.group([*first.fields.get("tags", ()), *around, *categories])
            found.add(watch)
        elif not len(element):
            found.skip(title, "It has no xmlUrl, which is a feed's address.")
    return found


def _parse(path: Path) -> ElementTree.Element:
    with path.open("rb") as file:
        raw = file.read(MAX_BYTES + 1)
    if len(raw) > MAX_BYTES:
        raise Refusal(f"{path} is larger than the limit of {MAX_BYTES // MIB} MiB.")
    text, fix = decode_body(raw, None), "Export it from your feed reader again."
    if "<!ENTITY" in text:
        raise Refusal(f"{path} declares XML entities, which no feed list needs. {fix}")
    if text.count("<") > _MOST_TAGS:
        raise Refusal(f"{path} has more than {_MOST_TAGS:,} tags. Split it up.")
    try:
        root = ElementTree.fromstring(_BARE_AMPERSAND.sub(_as_xml, text.strip()))
    except ElementTree.ParseError as error:
        cure = 'Correct that line, as by writing a " or < inside a value as &quot; or &lt;.'
        raise Refusal(f"{path} is not valid XML: {error}. {cure}") from None
    if _tag(root) != "opml":
        raise Refusal(f"{path} is not an OPML list: it does not start with <opml>. {fix}")
    return root


def _as_xml(ampersand: re.Match[str]) -> str:
    return escape(html5.get(ampersand[1] or "", ampersand[0]))


def _tag(element: ElementTree.Element) -> str:
    return element.tag.rpartition("}")[2].lower()
