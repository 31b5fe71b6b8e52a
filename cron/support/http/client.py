"""What every outgoing request shares. httpx loads on first use, off the event loop."""

import functools
import importlib
import os
import sys
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING

import anyio.to_thread

from cron.support.errors import Refusal, Unreadable
from cron.support.http.inflate import BodyTooLarge as BodyTooLarge
from cron.support.http.inflate import inflate, layers
from cron.support.http.network import NO_PROXY, Network, tls_context
from cron.support.memory.spool import Spool
from cron.support.units import KIB

if TYPE_CHECKING:
    import httpx

# Reads a streamed response's body, up to a size.
BodyReader = Callable[["httpx.Response", int], Awaitable[bytes]]

_INFLATED_IN_A_THREAD = 16 * KIB

_network: Network | None = None


def use_network(network: Network | None) -> None:
    """Sets the proxies and certificates of later clients. None is the process's environment."""
    global _network
    _network = network
    tls_context.cache_clear()


def current_network() -> Network:
    return _network or Network.of(os.environ.get)


@functools.cache
def _load_httpx() -> None:
    # Its command line would load click, rich and pygments wherever they are installed: 8 MB.
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
    importlib.import_module("cron.support.http.transport")


async def new_transport(network: Network) -> "httpx.AsyncBaseTransport":
    """It has no timeout of its own: callers bound the whole exchange with a deadline."""
    if not _load_httpx.cache_info().currsize:
        await anyio.to_thread.run_sync(_load_httpx)
    from cron.support.http.transport import Transport

    return Transport(network)


async def new_client(*, trust_env: bool = True) -> "httpx.AsyncClient":
    """A client that keeps its connections. Without `trust_env` it uses no proxy."""
    network = current_network().through(None if trust_env else NO_PROXY)
    transport = await new_transport(network)
    import httpx

    headers = network.headers
    return httpx.AsyncClient(transport=transport, timeout=None, headers=headers, trust_env=False)


async def read_body(response: "httpx.Response", limit: int) -> bytes:
    """A streamed response's body, decompressed. Raises BodyTooLarge or httpx.HTTPError.

    httpx inflates a whole chunk at once, so a small hostile reply could fill memory.
    """
    import httpx

    try:
        count = layers(response.headers.get("content-encoding", ""))
        body = await _read_raw(response, _packed_limit(limit, count))
        return await unpacked(body, count, limit)
    except Unreadable as error:
        raise httpx.DecodingError(str(error)) from None


async def spool_body(response: "httpx.Response", limit: int, into: Spool) -> int:
    """Writes the body as it was sent, and returns its layers of compression.

    Raises BodyTooLarge, Unreadable or httpx.HTTPError.
    """
    count = layers(response.headers.get("content-encoding", ""))
    async for chunk in response.aiter_raw():
        await into.write(chunk)
        if into.size > _packed_limit(limit, count):
            raise BodyTooLarge
    return count


async def unpacked(body: bytes, count: int, limit: int) -> bytes:
    """Undoes that many layers of compression. Raises BodyTooLarge or Unreadable."""
    for left in reversed(range(count)):
        if len(body) > _INFLATED_IN_A_THREAD:
            body = await anyio.to_thread.run_sync(inflate, body, _packed_limit(limit, left))
        else:
            body = inflate(body, _packed_limit(limit, left))
    return body


def _packed_limit(limit: int, count: int) -> int:
    """What cannot be compressed comes out a little larger."""
    return limit + limit // 8 + KIB if count else limit


async def _read_raw(response: "httpx.Response", limit: int) -> bytes:
    body = bytearray()
    async for chunk in response.aiter_raw():
        body += chunk
        if len(body) > limit:
            raise BodyTooLarge
    return bytes(body)


class ErrorStatus(Refusal):
    """`url` is the address that answered."""

    def __init__(self, response: "httpx.Response", url: str) -> None:
        super().__init__(f"The server answered HTTP {response.status_code}.")
        self.response, self.url = response, url


def retry_after(headers: "httpx.Headers", now: float) -> float | None:
    return retry_after_seconds(headers.get("retry-after", ""), now)


def retry_after_seconds(value: str, now: float) -> float | None:
    """The seconds that a Retry-After header, as a number or a date, asks for."""
    from email.utils import parsedate_to_datetime

    value = value.strip()
    try:
        is_number = value.replace(".", "", 1).isdecimal()
        return float(value) if is_number else max(parsedate_to_datetime(value).timestamp() - now, 0)
    except (ValueError, OverflowError):
        return None
