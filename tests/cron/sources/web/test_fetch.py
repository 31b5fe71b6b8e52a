"""What a fetch makes of servers that behave badly."""

import asyncio
import os
import socket
import ssl
import struct

import pytest
import trustme

from cron.sources.web.cookies import Jar
from cron.sources.web.fetch import fetch
from cron.sources.web.request import Message
from cron.support.errors import SourceError
from cron.support.http.client import use_network
from cron.support.http.network import Network, tls_context
from cron.support.memory.spool import Spool
from cron.support.units import MIB
from tests.support.http import LoopbackServer, Response


@pytest.fixture
def get(tmp_path):
    async def get(url):
        download = await fetch(url, Message("GET", {}, None), Jar(), 9 * MIB, Spool(tmp_path))
        return await download.body.read()

    use_network(Network())
    yield get
    use_network(None)


def sending(data, *, then_reset=False):
    def send(connection):
        connection.sendall(data)
        if then_reset:
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            os.close(connection.detach())

    return LoopbackServer(lambda request: send)


@pytest.mark.parametrize(
    ("sent", "then_reset"),
    [
        (b"HTTP/1.1 200 OK\r\nContent-Length: 4\r\n\r\nrye\n", True),
        (b"HTTP/1.0 200 OK\n\nrye\n", False),
        (b"HTTP/1.1 200\r\nTransfer-Encoding: chunked\r\n\r\n4\r\nrye\n\r\n0\r\n\r\n", False),
        (b"HTTP/1.1 103 Early Hints\r\n\r\nHTTP/1.1 200 OK\r\n\r\nrye\n", False),
    ],
)
async def test_a_whole_answer_is_read_however_it_ends(get, sent, then_reset):
    with sending(sent, then_reset=then_reset) as site:
        assert await get(site.url) == b"rye\n"


@pytest.mark.parametrize(
    "sent",
    [
        b"",
        b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nrye\n",
        b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n4\r\nrye\n\r\n",
        b"HTTP/1.1 200 OK\r\nContent-Le",
    ],
    ids=["nothing", "short", "no last chunk", "half a head"],
)
async def test_part_of_an_answer_is_a_failure_and_never_a_page(get, sent):
    with sending(sent) as site, pytest.raises(SourceError) as failure:
        await get(site.url)
    assert failure.value.may_pass and "could not be fetched" in str(failure.value)


@pytest.mark.parametrize(
    "location", ["ftp://127.0.0.1/", "http://127.0.0.1:{wrapped}/", "http://[::1/", "mailto:a"]
)
async def test_a_redirect_that_cannot_be_followed_is_a_failure(get, location):
    def redirect(request):
        return Response(302, headers={"Location": location.format(wrapped=site.port + 2**16)})

    with LoopbackServer(redirect) as site, pytest.raises(SourceError, match="fetch"):
        await get(site.url)
    assert len(site.requests) == 1


async def test_a_login_in_the_url_goes_to_its_own_site_alone(get):
    with LoopbackServer() as other:
        moves = {"/": "/next", "/next": other.url}
        with LoopbackServer(lambda r: Response(302, headers={"Location": moves[r.path]})) as site:
            await get(site.url.replace("//", "//ann:p%40ss@"))
    assert [each.headers["Authorization"] for each in site.requests] == ["Basic YW5uOnBAc3M="] * 2
    assert [each.headers["Authorization"] for each in other.requests] == [None]


async def test_tls_carries_a_large_page_and_checks_the_hosts_name(get, tmp_path):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("localhost").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    use_network(Network(cert_file=str(tmp_path / "ca.pem")))
    page = os.urandom(8 * MIB)
    with LoopbackServer(lambda request: Response(200, page)) as site:
        site._server.socket = context.wrap_socket(site._server.socket, server_side=True)
        assert await get(f"https://localhost:{site.port}") == page
        with pytest.raises(SourceError, match="certificate is not valid for"):
            await get(f"https://127.0.0.1:{site.port}")


async def test_a_closed_port_says_so(get):
    with LoopbackServer() as site:
        pass
    with pytest.raises(SourceError, match=r"refused\. Check the port"):
        await get(site.url)


@pytest.mark.parametrize("first_words", [b"HTTP/1.1 200 OK\r\nContent-Length: 1\r\n\r\nx", b""])
async def test_what_comes_before_the_handshake_is_no_answer(get, first_words):
    cure = "Try http://" if first_words else r"could not be fetched: \S"

    def greet(reader, writer):
        writer.write(first_words)
        writer.close()

    async with await asyncio.start_server(greet, "127.0.0.1") as server:
        with pytest.raises(SourceError, match=cure):
            await get(f"https://127.0.0.1:{server.sockets[0].getsockname()[1]}")


@pytest.mark.parametrize(
    "head",
    [
        b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\nTransfer-Encoding: chunked",
        b"HTTP/1.1 200 OK\r\nServed By: me",
        b"HTTP/1.1 200 OK\r\nServer : me",
        b"SSH-2.0-OpenSSH",
        b"HTTP/1.1 200 OK\r\nX: " + b"x" * MIB,
    ],
    ids=["chunked twice", "space in a name", "space before a colon", "not HTTP", "endless head"],
)
async def test_a_malformed_reply_is_named_and_not_asked_for_again(get, head):
    with sending(head + b"\r\n\r\n") as site, pytest.raises(SourceError) as failure:
        await get(site.url)
    assert not failure.value.may_pass and "malformed" in str(failure.value)
    assert "--monitor-command" in str(failure.value)


@pytest.mark.parametrize("encoding", ["utf-8", "latin-1"])
async def test_a_cookie_goes_back_as_the_bytes_that_came(world, tmp_path, encoding):
    cookie = "city=Köln".encode(encoding).decode("latin-1")

    def respond(request):
        if cookie in request.headers["Cookie"]:
            return Response(200, "Welcome")
        return Response(302, headers={"Location": "/", "Set-Cookie": cookie})

    (file := tmp_path / "cookies.txt").write_text("127.0.0.1\tFALSE\t/\tFALSE\t0\ta\tb\n")
    with LoopbackServer(respond) as site:
        await world.create(monitor_url=site.url, monitor_cookies=str(file))
        assert [(await world.run())["outcome"] for _ in range(2)] == ["ok", "no_change"]
    assert len(site.requests) == 3


async def test_certificates_are_checked_alike_on_every_python(tmp_path, monkeypatch):
    def as_in_3_13(default=ssl.create_default_context, **given):
        context = default(**given)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    monkeypatch.setattr(ssl, "create_default_context", as_in_3_13)
    trustme.CA().cert_pem.write_to_path(tmp_path / "ca.pem")
    context = tls_context(str(tmp_path / "ca.pem"), None)
    assert context.verify_mode == ssl.CERT_REQUIRED
    assert not context.verify_flags & ssl.VERIFY_X509_STRICT


async def test_a_refusal_names_the_contact_setting_which_is_then_sent(world):
    def respond(request):
        return Response(200 if "@" in request.headers["User-Agent"] else 403, "A")

    with LoopbackServer(respond) as site:
        await world.create(monitor_url=site.url)
        assert "set contact under [web]" in (await world.run())["error"]
        await world.configure(web={"contact": "ann@example.org"})
        assert (await world.run())["outcome"] == "ok"
    assert site.requests[-1].headers["User-Agent"] == "wakegate (ann@example.org)"
