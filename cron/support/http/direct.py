"""An httpx transport for one request on a connection of its own, with no proxy.

A page check needs no pool, and httpx's own streams would be half of its CPU time. So httpcore
speaks HTTP here over a connection of the event loop, which also does TLS without Python.
"""

import asyncio
import socket
import ssl
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager, suppress

import httpcore
import httpx
from aiohappyeyeballs import start_connection

from cron.support.units import KIB

# Seconds before a host's next address is tried too, as RFC 8305 advises.
_NEXT_ADDRESS_AFTER = 0.25
_MOST_UNREAD = 256 * KIB


class DirectTransport(httpx.AsyncBaseTransport):
    """It has no timeouts of its own: callers bound the whole exchange with a deadline."""

    def __init__(self, tls: ssl.SSLContext | None) -> None:
        self._tls = tls

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        url = request.url
        sent = httpcore.Request(
            request.method,
            httpcore.URL(
                scheme=url.raw_scheme, host=url.raw_host, port=url.port, target=url.raw_path
            ),
            headers=request.headers.raw,
            content=await request.aread() or None,
        )
        origin, host = sent.url.origin, url.raw_host.decode()
        with _as_httpx_errors():
            stream = await _connect(host, origin.port)
            try:
                if self._tls:
                    await stream.secure(self._tls, host)
                connection = httpcore.AsyncHTTP11Connection(origin, stream)
                answer = await connection.handle_async_request(sent)
            except BaseException:
                await stream.aclose()
                raise
        return httpx.Response(
            answer.status,
            headers=answer.headers,
            stream=_Body(answer, stream),
            extensions=answer.extensions,
        )


async def _connect(host: str, port: int) -> "_Stream":
    loop = asyncio.get_running_loop()
    addresses = await loop.getaddrinfo(host, port, type=socket.SOCK_STREAM)
    connected = await start_connection(addresses, happy_eyeballs_delay=_NEXT_ADDRESS_AFTER)
    return (await loop.create_connection(_Stream, sock=connected))[1]


class _Stream(asyncio.Protocol, httpcore.AsyncNetworkStream):
    """Unlike asyncio's StreamReader, it still gives what came before a reset."""

    _transport: asyncio.Transport
    # Reading is paused below TLS: if paused above it, uvloop drops what it holds at a close.
    _tcp: asyncio.Transport

    def __init__(self) -> None:
        self._chunks, self._unread = list[bytes](), 0
        self._arrived = asyncio.Event()
        self._is_over = False
        self._error: Exception | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        self._transport = self._tcp = transport

    async def secure(self, tls: ssl.SSLContext, host: str) -> None:
        # What came before the handshake could be anyone's, and must never pass for the answer.
        if self._chunks:
            raise ConnectionError("the server does not speak TLS. Try http://")
        loop, secured = asyncio.get_running_loop(), None
        if not (self._is_over or self._tcp.is_closing()):
            with suppress(ConnectionResetError):
                secured = await loop.start_tls(self._tcp, self, tls, server_hostname=host)
        if not secured:
            raise ConnectionError("the server hung up before TLS was set up")
        self._transport = secured

    def data_received(self, data: bytes) -> None:
        self._chunks.append(data)
        self._unread += len(data)
        if self._unread > _MOST_UNREAD:
            self._tcp.pause_reading()
        self._arrived.set()

    def connection_lost(self, exc: Exception | None) -> None:
        self._is_over, self._error = True, exc
        self._arrived.set()

    async def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        if not (self._chunks or self._is_over):
            self._tcp.resume_reading()
            self._arrived.clear()
            await self._arrived.wait()
        if not self._chunks and self._error:
            raise self._error
        data, self._unread = b"".join(self._chunks), 0
        self._chunks.clear()
        return data

    async def write(self, buffer: bytes, timeout: float | None = None) -> None:
        if buffer and not self._transport.is_closing():
            self._transport.write(buffer)

    async def aclose(self) -> None:
        self._tcp.abort()


class _Body(httpx.AsyncByteStream):
    def __init__(self, answer: httpcore.Response, stream: _Stream) -> None:
        self._answer, self._stream = answer, stream

    async def __aiter__(self) -> AsyncIterator[bytes]:
        with _as_httpx_errors():
            async for chunk in self._answer.aiter_stream():
                yield chunk

    async def aclose(self) -> None:
        await self._stream.aclose()


@contextmanager
def _as_httpx_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise httpx.NetworkError(str(error)) from None
    except httpcore.ProtocolError as error:
        raise httpx.ProtocolError(str(error)) from None
