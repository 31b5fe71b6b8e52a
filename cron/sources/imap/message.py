"""A mail's bytes as an item's fields. A stranger wrote them, so this runs in a worker."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from email import policy
from email.headerregistry import HeaderRegistry
from email.message import Message
from email.parser import BytesParser
from email.utils import parseaddr, parsedate_to_datetime
from typing import Any

from cron.formats.charset import decode_body
from cron.formats.html import html_to_text
from cron.support.text import with_lf
from cron.support.units import KIB

# Longer ones are cut, as parsing takes quadratic time, and recurses into an address's comments.
_LONGEST_HEADER, _LONGEST_SENDER = 16 * KIB, 300
# Reading each header as free text decodes it, and cannot fail on its form.
_AS_TEXT = policy.default.clone(header_factory=HeaderRegistry(use_default_map=False))


def fields_of(raw: bytes, is_malformed: bool = False) -> dict[str, Any]:
    """`body` is all the text that a mail program shows, with that of a forwarded mail."""
    mail = BytesParser().parsebytes(raw, headersonly=is_malformed)
    headers = {name.lower(): value for name, value in reversed(list(mail.raw_items()))}
    sender, sent = headers.get("from", ""), sent_at(mail)
    if is_malformed:
        body, files = decode_body(raw, None), []
    else:
        body, files = "\n\n".join(_texts(mail)), list(filter(None, map(_file_name, mail.walk())))
    return {
        "subject": _text(headers.get("subject", "")),
        "sender": _text(sender),
        "address": _text(parseaddr(sender[:_LONGEST_SENDER])[1]).lower(),
        "to": _text(", ".join(headers[name] for name in ("to", "cc") if name in headers)),
        "date": sent.isoformat() if sent else None,
        "body": body,
        "attachments": files,
    }


def sent_at(mail: Message) -> datetime | None:
    with suppress(ValueError, OverflowError):
        sent = parsedate_to_datetime(str(mail.get("Date", "")))
        return sent if sent.tzinfo else sent.replace(tzinfo=UTC)
    return None


def _text(header: str) -> str:
    with suppress(ValueError):
        header = str(_AS_TEXT.header_fetch_parse("x", header[:_LONGEST_HEADER]))
    return " ".join(header.encode(errors="replace").decode().split())


def _file_name(part: Message) -> str:
    name = ""
    for header, value in part.raw_items():
        if header.lower() in ("content-type", "content-disposition"):
            params = policy.default.header_fetch_parse(header, value).params
            name = params.get("filename") or name or params.get("name", "")
    is_attached = part.get_content_disposition() == "attachment"
    return _text(name) or (part.get_content_type() if is_attached else "")


def _texts(part: Message) -> Iterator[str]:
    kind, inside = part.get_content_type(), part.get_payload()
    if isinstance(inside, list):
        texts = ["\n\n".join(_texts(each)) for each in inside if isinstance(each, Message)]
        # Each alternative should say the same, but the plain one is often a stub.
        yield from filter(None, [_fullest(texts)] if kind == "multipart/alternative" else texts)
    elif _is_shown(part):
        content, declared = part.get_payload(decode=True), f"charset={part.get_content_charset()}"
        assert isinstance(content, bytes)
        read = html_to_text if kind == "text/html" else decode_body
        if text := with_lf(read(content, f"{kind}; {declared}")).strip():
            yield text


def _fullest(texts: list[str]) -> str:
    return max(texts, key=lambda text: len(text.split()), default="")


def _is_shown(part: Message) -> bool:
    """A multipart whose boundary never comes has its text as one piece."""
    kind = part.get_content_type()
    is_text = kind in ("text/plain", "text/html") or kind.startswith("multipart/")
    return is_text and part.get_content_disposition() != "attachment"
