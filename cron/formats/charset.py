"""Decoding a body as its Content-Type header, or else its XML declaration, says."""

import re

from cron.support.text import decode


def declared_charset(content_type: str | None) -> str | None:
    """None if there is none, or if it names no text encoding."""
    if not content_type or "charset" not in content_type.lower():
        return None
    from email.message import Message

    header = Message()
    header["content-type"] = content_type
    try:
        charset = header.get_content_charset() or ""
        b"\xff".decode(charset, "replace")
    except (LookupError, ValueError):
        return None
    return charset


def is_xml(raw: bytes) -> bool:
    return raw.startswith(b"<?xml ")


def decode_body(raw: bytes, content_type: str | None) -> str:
    charset = declared_charset(content_type)
    if not charset and is_xml(raw):
        declared = re.search(rb"""encoding=["']([\w.-]+)""", raw[:100])
        charset = declared_charset(f"text/xml; charset={declared[1].decode() if declared else ''}")
    return raw.decode(charset, "replace").removeprefix("\ufeff") if charset else decode(raw)
