"""Messages as an Atom document."""

import re
import uuid
from xml.etree.ElementTree import Element, SubElement, tostring

from cron.render.message import first_words
from gateway.panel.reply_html import reply_html
from gateway.service.operation import Json

_NOT_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def atom(digest: str, updated: str, messages: list[Json]) -> bytes:
    """Links are relative, so a reader resolves them against the address by which it came."""
    feed = Element("feed", xmlns="http://www.w3.org/2005/Atom")
    _add(feed, "id", _urn(digest))
    _add(feed, "title", "wakegate")
    _add(feed, "updated", updated)
    _add(feed, "link", href="./#/news")
    for message in messages:
        _add_entry(feed, message)
    return bytes(tostring(feed, "utf-8", xml_declaration=True))


def _add_entry(feed: Element, message: Json) -> None:
    job, run, text = message["job_id"], message["run_id"], message["reply"]
    view = f"jobs/{job}/runs/{run}" if job and run else f"jobs/{job}" if job else "news"
    markup = reply_html(text) if message["by_model"] else None
    entry = SubElement(feed, "entry")
    _add(entry, "id", _urn(f"{message['id']} {job} {run}"))
    _add(entry, "title", f"{message['job_name']}: {first_words(text, 100)}")
    _add(entry, "updated", message["at"])
    _add(SubElement(entry, "author"), "name", message["job_name"])
    _add(entry, "category", term=message["kind"])
    _add(entry, "link", href=f"./#/{view}")
    # As text, a reader would run a diff's lines together.
    _add(entry, "content", markup or _preformatted(text), type="html")


def _preformatted(text: str) -> str:
    block = Element("pre")
    block.text = text
    return tostring(block, "unicode", method="html")


def _add(parent: Element, name: str, text: str = "", **attributes: str) -> None:
    SubElement(parent, name, attributes).text = _NOT_XML.sub("\ufffd", text)


def _urn(name: str) -> str:
    return uuid.uuid5(uuid.NAMESPACE_URL, f"wakegate:{name}").urn
