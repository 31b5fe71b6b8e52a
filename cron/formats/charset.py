"""Decoding a body in the charset that it declares. Each label means what it does to a browser."""

import codecs
import re

from cron.support.units import KIB

# An error handler. A byte that cannot be decoded keeps its value, so that it hides no change.
KEEP_BYTES = "wakegate-keep-bytes"

_HEADER = re.compile(r"""charset\s*=\s*["']?\s*([\w.:-]+)""", re.I | re.A)
_XML = re.compile(rb"""\s*<\?xml\s[^>]{0,200}?encoding\s*=\s*["']([\w.:-]+)""")
_META = re.compile(
    rb"<!--.*?(?:-->|\Z)|<script[\s>].*?(?:</script|\Z)"
    rb"""|<meta\s[^<>]{0,500}?charset\s*=\s*["']?\s*([\w.:-]+)""",
    re.I | re.S,
)
_HEAD = 64 * KIB


def _keep_bytes(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return f"\ufffd{error.object[error.start : error.end].hex()}", error.end


codecs.register_error(KEEP_BYTES, _keep_bytes)


def declared_charset(content_type: str | None) -> str | None:
    """None if the header names none that a browser knows."""
    found = _HEADER.search(content_type or "")
    return _encoding(found[1]) if found else None


def decode_body(raw: bytes, content_type: str | None, *, is_html: bool = False) -> str:
    """By its BOM, else its header, else its XML declaration or `<meta>` tag, else as UTF-8."""
    import webencodings

    charset = declared_charset(content_type) or _own_charset(raw, is_html) or "utf-8"
    text: str = webencodings.decode(raw, charset, KEEP_BYTES)[0]
    return text


def _own_charset(raw: bytes, is_html: bool) -> str | None:
    xml = _XML.match(raw)
    labels = [xml[1]] if xml else _META.findall(raw[:_HEAD]) if is_html else []
    charset = next(filter(None, (_encoding(label.decode()) for label in labels if label)), None)
    # A declaration that could be read as ASCII is not in UTF-16, whatever it says.
    return None if charset and charset.startswith("utf-16") else charset


def _encoding(label: str) -> str | None:
    import webencodings

    name: str | None = webencodings.LABELS.get(label.lower())
    # The standard reads GBK as GB18030. Its "replacement" would make all bodies read the same.
    return {"gbk": "gb18030", "replacement": None}.get(name or "", name)
