"""A body that is not text, described in a few lines."""

import codecs
import re

from cron.formats.charset import declared_charset
from cron.support.text import one_line, sha256
from cron.support.units import KIB

_SAMPLE = 8 * KIB
# The bytes that no text has, as browsers tell the two apart.
_CONTROL = re.compile(rb"[\0-\x08\x0b\x0e-\x1a\x1c-\x1f]")
_SIGNATURES = {
    b"%PDF-": "application/pdf",
    b"\x89PNG\r\n": "image/png",
    b"\xff\xd8\xff": "image/jpeg",
    b"GIF87a": "image/gif",
    b"GIF89a": "image/gif",
    b"PK\x03\x04": "application/zip",
    b"\x1f\x8b\x08": "application/gzip",
}


def describe_binary(raw: bytes, content_type: str | None) -> str | None:
    """Its type, size and digest, or None for text."""
    known = next((kind for start, kind in _SIGNATURES.items() if raw.startswith(start)), None)
    if not (known or _is_binary(raw[:_SAMPLE], content_type)):
        return None
    kind = known or one_line((content_type or "").partition(";")[0], 100) or "unknown"
    hint = " (--monitor-pdf compares its text)" if known == "application/pdf" else ""
    return f"A binary file\nType: {kind}{hint}\nSize: {len(raw):,} bytes\nSHA-256: {sha256(raw)}"


def _is_binary(start: bytes, content_type: str | None) -> bool:
    """A stray control character, or NULs between names, leave a text readable."""
    controls = len(_CONTROL.findall(start))
    if controls * 100 <= len(start) or start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return False
    if (declared_charset(content_type) or "").startswith("utf-16"):
        return False
    return controls * 3 > len(start) or start.decode(errors="replace").count("\ufffd") > 1
