"""Decoding a body in the charset that it declares. Each label means what it does to a browser."""

import codecs
import functools
from collections.abc import Iterator

from cron.support.units import KIB

# An error handler. A byte that cannot be decoded keeps its value, so that it hides no change.
KEEP_BYTES = "wakegate-keep-bytes"

# A page should name its charset in the first of these, but browsers look further.
_HEADS = (KIB, 64 * KIB)


def _keep_bytes(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return f"\ufffd{error.object[error.start : error.end].hex()}", error.end


codecs.register_error(KEEP_BYTES, _keep_bytes)


@functools.lru_cache(100)
def declared_charset(content_type: str | None) -> str | None:
    """None if the header names none that a browser knows."""
    if "charset" not in (value := (content_type or "").lower()):
        return None
    from email.message import Message

    header = Message()
    # Browsers forgive a missing semicolon, and a header that was sent twice.
    header["Content-Type"] = value.replace("charset", ";charset").replace(",", ";")
    return _encoding(header.get_content_charset())


def decode_body(raw: bytes, content_type: str | None, *, is_html: bool = False) -> str:
    """By its BOM, else its header, else its XML declaration or `<meta>` tag, else as UTF-8."""
    import webencodings

    charset = declared_charset(content_type) or _own_charset(raw, is_html) or "utf-8"
    text: str = webencodings.decode(raw, charset, KEEP_BYTES)[0]
    return text


def _own_charset(raw: bytes, is_html: bool) -> str | None:
    charset = next(filter(None, _declarations(raw, is_html)), None)
    # A declaration that could be read as ASCII is not in UTF-16, whatever it says.
    return None if charset and charset.startswith("utf-16") else charset


def _declarations(raw: bytes, is_html: bool) -> Iterator[str | None]:
    if (start := raw[:KIB].lstrip()).startswith(b"<?xml"):  # Its form is that of a tag.
        for tag in _meta_tags(b"<meta" + start[5:].partition(b"?>")[0] + b">"):
            yield _encoding(tag.get("encoding"))
    for size in _HEADS if is_html else ():
        for tag in _meta_tags(raw[:size]) if b"charset" in raw[:size].lower() else ():
            yield _encoding(tag.get("charset")) or declared_charset(tag.get("content"))


def _meta_tags(markup: bytes) -> list[dict[str, str | None]]:
    from selectolax.lexbor import LexborHTMLParser

    return [tag.attributes for tag in LexborHTMLParser(markup.decode("latin-1")).css("meta")]


def _encoding(label: str | None) -> str | None:
    import webencodings

    name: str | None = webencodings.LABELS.get((label or "").strip(" '/").lower())
    # The standard reads GBK as GB18030. Its "replacement" would make all bodies read the same.
    return {"gbk": "gb18030", "replacement": None}.get(name or "", name)
