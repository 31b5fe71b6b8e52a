"""Decoding a body in the charset that it declares. Each label means what it does to a browser."""

import codecs
import functools
import re
from collections.abc import Iterator

from cron.support.errors import Refusal
from cron.support.text import one_line
from cron.support.units import KIB

# An error handler. What is not UTF-8 is Windows-1252, as to a browser. Any other byte that cannot
# be decoded keeps its value, so that it hides no change.
KEEP_BYTES = "wakegate-keep-bytes"

# A page should name its charset in the first of these, but browsers look further.
_HEADS = (KIB, 64 * KIB)
# Bytes that are not UTF-8. Western words have few in a row, and those of other scripts have many.
_STRAY = re.compile(r"[\udc80-\udcff]")
_STRAY_RUN = re.compile(r"([\udc80-\udcff])(?!\1\1)[\udc80-\udcff]{3}")


def _keep_bytes(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    bad = error.object[error.start : error.end]
    is_utf8 = error.encoding == "utf-8"
    return bad.decode("cp1252", KEEP_BYTES) if is_utf8 else f"\ufffd{bad.hex()}", error.end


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
    if charset == "utf-8" and _has_stray_bytes(raw):
        raw = b"".join(map(_as_utf8, raw.splitlines(keepends=True)))
    text: str = webencodings.decode(raw, charset, KEEP_BYTES)[0]
    return text


def _has_stray_bytes(raw: bytes) -> bool:
    return not (is_utf8(raw) or raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)))


def _as_utf8(line: bytes) -> bytes:
    """If most of its accents are not UTF-8, the rest, as in `é »`, are so only by chance."""
    valid = line.decode(errors="ignore")
    stray = len(line) - len(valid.encode())
    accents = len(valid) - len(valid.encode("ascii", "ignore"))
    return line.decode("cp1252", KEEP_BYTES).encode() if stray and stray >= accents else line


def check_charset(label: str) -> None:
    if not _encoding(label):
        raise Refusal(
            f"'{one_line(label, 40)}' is not a known charset. Give one such as windows-1251, "
            "iso-8859-2 or shift_jis."
        )


def is_utf8(raw: bytes) -> bool:
    try:
        return raw.isascii() or bool(raw.decode())
    except UnicodeDecodeError:
        return False


def maybe_misread(raw: bytes, content_type: str | None, wanted: str) -> str:
    """A passage that was taken for Windows-1252, if it seems not to be, or `wanted` cannot be."""
    if not _has_stray_bytes(raw):
        return ""
    if (declared_charset(content_type) or _own_charset(raw, True) or "utf-8") != "utf-8":
        return ""
    text, letters = raw.decode(errors="surrogateescape"), "".join(filter(str.isalpha, wanted))
    is_western = len(letters.encode("cp1252", "ignore")) == len(letters)
    if not (found := (_STRAY_RUN if is_western else _STRAY).search(text)):
        return ""
    passage = text[max(found.start() - 20, 0) : found.end() + 20].encode(errors="surrogateescape")
    return one_line(passage.decode(errors=KEEP_BYTES))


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
