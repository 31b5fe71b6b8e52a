import gzip
import socket
import ssl
import sys
import threading
import zlib

import httpx
import pytest
import trustme

from cron.support.errors import Refusal
from cron.support.http.client import BodyTooLarge, new_client, read_body
from cron.support.http.network import Network
from tests.support.http import LoopbackServer, Response

TEXT = b"Loaves\n12\n"


def bare_deflate(data):
    return zlib.compress(data, wbits=-15)


async def fetch(body, encoding, limit=1000):
    with LoopbackServer(lambda request: Response(200, body, {"Content-Encoding": encoding})) as s:
        async with await new_client(trust_env=False) as client, client.stream("GET", s.url) as got:
            return await read_body(got, limit)


@pytest.mark.parametrize(
    ("encoding", "body"),
    [
        ("gzip", gzip.compress(b"Loaves\n") + gzip.compress(b"12\n")),
        ("gzip", gzip.compress(b"Loaves\n") + bytes(9) + gzip.compress(b"12\n") + b"\r\n"),
        ("X-GZIP", gzip.compress(TEXT)),
        ("deflate", zlib.compress(TEXT)),
        ("deflate", bare_deflate(TEXT)),
        ("deflate", gzip.compress(TEXT)),
        ("deflate, gzip", gzip.compress(zlib.compress(TEXT))),
        ("identity", TEXT),
        ("UTF-8", TEXT),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
async def test_every_form_of_gzip_and_deflate_gives_the_whole_body(encoding, body):
    assert await fetch(body, encoding) == TEXT


@pytest.mark.parametrize(
    ("encoding", "body", "words"),
    [
        ("br", b"\x0b\x02\x80hello\x03", "'br'"),
        ("gzip, zstd", b"(\xb5/\xfd", "'zstd'"),
        ("gzip", gzip.compress(TEXT) + gzip.compress(TEXT)[:-4], "ends early"),
        ("gzip", gzip.compress(TEXT)[:-8] + bytes(8), "damaged"),
    ],
    ids=["br", "zstd", "cut", "checksum"],
)
async def test_a_body_that_cannot_be_unpacked_is_a_failure_that_says_why(encoding, body, words):
    with pytest.raises(httpx.DecodingError, match=words):
        await fetch(body, encoding)


async def test_the_limit_covers_all_members():
    assert len(await fetch(gzip.compress(bytes(500)) * 2, "gzip")) == 1000
    with pytest.raises(BodyTooLarge):
        await fetch(gzip.compress(bytes(500)) * 3, "gzip")


@pytest.mark.parametrize(
    ("no_proxy", "direct", "proxied"),
    [
        ("127.0.0.0/8", "127.0.0.9", "128.0.0.1"),
        ("a.test, ::1/128", "::1", "127.0.0.1"),
        ("[::1]", "::1", "::2"),
        ("[::1]:80", "::1", "::2"),
        ("Shop.test", "www.shop.test", "myshop.test"),
        ("shop.test", "shop.test.", "test"),
        (".shop.test", "www.shop.test", "shop.test"),
        ("*.shop.test", "www.shop.test", "shop.test"),
        ("a.test:80 b.test:81", "a.test", "b.test"),
        ("http://a.test,https://b.test", "a.test", "b.test"),
        ("<local>", "intranet", "a.test"),
    ],
)
def test_no_proxy_entries(no_proxy, direct, proxied):
    network = Network.of({"http_proxy": "proxy.test:3128", "NO_PROXY": no_proxy}.get)
    assert network.proxy_for("http", direct, 80) is None
    assert network.proxy_for("http", proxied, 80) == "http://proxy.test:3128"


def test_a_bad_variable_is_named_and_a_password_is_not():
    with pytest.raises(Refusal, match=r"'10\.0\.0\.0/88'"):
        Network(all_proxy="p.test", no_proxy="*,10.0.0.0/88").proxy_for("http", "a.test", 80)
    (problem,) = Network(https_proxy="ftp://me:hunter2@p.test").problems()
    assert "HTTPS_PROXY" in problem and "hunter2" not in problem


async def use_dotenv(world, text):
    world.home.dotenv.write_text(text)
    await world.configure()


async def test_proxy_variables_come_from_dotenv_and_follow_a_reload(world):
    with (
        LoopbackServer(lambda request: Response(200, "direct")) as site,
        LoopbackServer(lambda request: Response(200, "proxied")) as proxy,
    ):
        await world.create(monitor_url=site.url, retry_source="none")
        await use_dotenv(world, f"HTTP_PROXY={proxy.url}")
        assert (await world.run())["message"] == "proxied"
        await use_dotenv(world, f"HTTP_PROXY={proxy.url}\nNO_PROXY=::1/128,127.0.0.0/8")
        assert "+direct" in (await world.run())["message"]
        await use_dotenv(world, f"HTTP_PROXY={proxy.url}\nNO_PROXY=127.0.0.0/888")
        assert "'127.0.0.0/888'" in (await world.run())["error"]
        assert "NO_PROXY" in (await world.get("doctor"))["problems"][0]["message"]
    assert [request.path for request in proxy.requests] == [f"{site.url}/"]


async def test_a_socks_proxy_carries_the_request(world):
    def serve(listener):
        with listener.accept()[0] as connection:
            for reply in (b"\5\0", b"\5\0\0\1" + bytes(6), b"HTTP/1.0 200 OK\r\n\r\nby socks"):
                connection.recv(4096)
                connection.sendall(reply)

    with socket.create_server(("127.0.0.1", 0)) as listener, LoopbackServer() as site:
        threading.Thread(target=serve, args=(listener,), daemon=True).start()
        await use_dotenv(world, f"ALL_PROXY=socks5://127.0.0.1:{listener.getsockname()[1]}")
        await world.create(monitor_url=site.url)
        assert (await world.run())["message"] == "by socks"


@pytest.fixture
def private_site(tmp_path):
    """An HTTPS page, and the file of the private authority that vouches for it."""
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    with LoopbackServer(lambda request: Response(200, "inside")) as site:
        site._server.socket = context.wrap_socket(site._server.socket, server_side=True)
        yield site.url.replace("http", "https"), tmp_path / "ca.pem"


async def test_ssl_cert_file_in_dotenv_is_trusted(world, private_site):
    url, authority = private_site
    await world.create(monitor_url=url, retry_source="none")
    assert "certificate" in (await world.run())["error"]
    await use_dotenv(world, f"SSL_CERT_FILE={authority}.missing")
    assert "SSL_CERT_FILE cannot be used" in (await world.run())["error"]
    await use_dotenv(world, f"SSL_CERT_FILE={authority}")
    assert (await world.run())["message"] == "inside"


@pytest.mark.skipif(sys.platform != "linux", reason="the keychain cannot be stood in for")
async def test_the_machines_own_store_is_trusted(world, private_site, monkeypatch):
    url, authority = private_site
    # This moves OpenSSL's default store. The world's own environment does not have it.
    monkeypatch.setenv("SSL_CERT_FILE", str(authority))
    await world.configure()
    await world.create(monitor_url=url)
    assert (await world.run())["message"] == "inside"
