"""The charset that a Content-Type header declares."""

from cron.text import decode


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


def decode_body(raw: bytes, content_type: str | None) -> str:
    charset = declared_charset(content_type)
    return raw.decode(charset, "replace").removeprefix("\ufeff") if charset else decode(raw)
