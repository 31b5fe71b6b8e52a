"""What every outgoing request shares. httpx loads on first use, off the event loop."""

import functools
import zlib
from typing import TYPE_CHECKING

import anyio.to_thread

if TYPE_CHECKING:
    import ssl

    import httpx


class BodyTooLarge(Exception):
    pass


@functools.cache
def _tls_context() -> "ssl.SSLContext":
    import logging

    import httpcore  # noqa: F401  (httpx would import it later, on the loop)
    import httpx

    # At INFO httpx logs whole URLs, and some of ours hold tokens.
    for name in ("httpx", "httpcore"):
        logging.getLogger(name).setLevel(logging.WARNING)
    return httpx.create_ssl_context()


async def new_client(*, trust_env: bool = True) -> "httpx.AsyncClient":
    """A client with no timeout of its own: callers bound the whole exchange with a deadline."""
    is_loaded = _tls_context.cache_info().currsize
    tls = _tls_context() if is_loaded else await anyio.to_thread.run_sync(_tls_context)
    import httpx

    headers = {"User-Agent": "wakegate", "Accept-Encoding": "gzip"}
    return httpx.AsyncClient(verify=tls, timeout=None, headers=headers, trust_env=trust_env)


async def read_body(response: "httpx.Response", limit: int) -> bytes:
    """A streamed response's body, decompressed. Raises BodyTooLarge or httpx.HTTPError.

    httpx inflates a whole chunk at once, so a small hostile reply could fill memory.
    """
    import httpx

    encoding = response.headers.get("content-encoding", "").strip().lower()
    packed = encoding in ("gzip", "x-gzip", "deflate")
    inflater = zlib.decompressobj(zlib.MAX_WBITS | 32) if packed else None
    body = bytearray()
    try:
        async for chunk in response.aiter_raw():
            body += inflater.decompress(chunk, limit + 1 - len(body)) if inflater else chunk
            if len(body) > limit or (inflater and len(inflater.unused_data) > limit):
                raise BodyTooLarge
    except zlib.error as error:
        raise httpx.DecodingError(f"the compressed body is damaged ({error})") from error
    if inflater and body and not inflater.eof:
        raise httpx.DecodingError("the compressed body ends early")
    return bytes(body)


def retry_after(headers: "httpx.Headers", now: float) -> float | None:
    """The seconds that a Retry-After header, as a number or a date, asks for."""
    from email.utils import parsedate_to_datetime

    value = headers.get("retry-after", "").strip()
    try:
        is_number = value.replace(".", "", 1).isdecimal()
        return float(value) if is_number else max(parsedate_to_datetime(value).timestamp() - now, 0)
    except (ValueError, OverflowError):
        return None
