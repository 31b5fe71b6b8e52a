"""Undoing an HTTP body's Content-Encoding, within a size limit."""

import zlib

from cron.support.errors import Unreadable
from cron.support.units import KIB

_ZLIB_CODINGS = ("gzip", "x-gzip", "deflate")
# Any other word, such as "utf-8" or "none", is a server's slip, which browsers ignore too.
_OTHER_CODINGS = "br zstd compress x-compress dcb dcz aes128gcm exi pack200-gzip bzip2 xz lzma lz4"
_MOST_LAYERS = 3
GZIP_MAGIC = b"\x1f\x8b"
# zlib copies what follows a member's end, so many small members need a small step.
_STEP = 16 * KIB


class BodyTooLarge(Exception):
    pass


def layers(content_encoding: str) -> int:
    """How many times a body must be inflated. Raises Unreadable for another compression."""
    codings = [coding.strip() for coding in content_encoding.lower().split(",")]
    if other := next((name for name in codings if name in _OTHER_CODINGS.split()), None):
        raise Unreadable(f"the server sent Content-Encoding '{other}', but only gzip is read")
    if (count := sum(name in _ZLIB_CODINGS for name in codings)) > _MOST_LAYERS:
        raise Unreadable(f"the body is compressed more than {_MOST_LAYERS} times over")
    return count


def inflate(packed: bytes, limit: int) -> bytes:
    """Reads gzip of any number of members, zlib or bare deflate, as servers mix up their names.

    Raises BodyTooLarge or Unreadable.
    """
    body, at = bytearray(), 0
    while at < len(packed):
        inflater = zlib.decompressobj(_window(packed[at : at + 2]))
        while not inflater.eof:
            if not (step := packed[at : at + _STEP]):
                raise Unreadable("the compressed body ends early")
            try:
                body += inflater.decompress(step, limit + 1 - len(body))
            except zlib.error as error:
                raise Unreadable(f"the compressed body is damaged ({error})") from None
            if len(body) > limit:
                del body  # The traceback would keep it until the next collection.
                raise BodyTooLarge
            at += len(step) - len(inflater.unused_data)
        # As for gzip itself, padding may come between members, and anything after the last.
        while (step := packed[at : at + _STEP]).startswith(b"\0"):
            at += len(step) - len(step.lstrip(b"\0"))
        if not packed.startswith(GZIP_MAGIC, at):
            break
    return bytes(body)


def _window(start: bytes) -> int:
    if start == GZIP_MAGIC:
        return zlib.MAX_WBITS | 16
    is_zlib = start[0] & 0x0F == zlib.DEFLATED and int.from_bytes(start) % 31 == 0
    return zlib.MAX_WBITS if is_zlib else -zlib.MAX_WBITS
