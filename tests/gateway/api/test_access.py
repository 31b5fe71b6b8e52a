import asyncio
import socket
from contextlib import closing

import pytest

from gateway.api import connection, signin
from gateway.service.client import Client
from gateway.service.operation import OPERATIONS
from tests.support.api import Api
from tests.support.world import World

JOB = {"prompt": "Hi.", "schedule": "5m"}


async def sign_in(api, **headers):
    return await api.visitor.get("/signin", params={"token": api.token}, headers=headers)


async def test_every_route_needs_the_token(api):
    others = [("GET", path) for path in ("/metrics", "/openapi.json", "/api/sessions/events", "/x")]
    for method, path in (*OPERATIONS, *others):
        response = await api.visitor.request(method, path)
        assert response.status_code == 401, path
        assert "wakegate panel" in response.json()["error"]


async def test_nothing_but_the_token_itself_will_do(api):
    for headers in (
        {"Authorization": "Bearer"},
        {"Authorization": f"Bearer {api.token[:-1]}"},
        {"Authorization": f"Basic {api.token}"},
        {"Authorization": "Bearer é".encode()},
        {"Cookie": "wakegate=1"},
        {"X-Forwarded-For": "127.0.0.1", "Host": "localhost"},
        {"Host": "localhost/healthz?"},
    ):
        assert (await api.visitor.get("/api/crons", headers=headers)).status_code == 401
    assert (await api.visitor.get("/api/crons", params={"token": api.token})).status_code == 401
    assert (await api.visitor.get("/assets/%2e%2e/index.html")).status_code == 404
    typed = {"Authorization": f"bearer  {api.token}"}
    assert (await api.visitor.get("/api/crons", headers=typed)).status_code == 200


async def test_the_socket_needs_no_token(api, world):
    assert (await asyncio.to_thread(Client(world.home).get, "/api/gateway/status"))["running"]


async def test_a_visitor_gets_the_sign_in_page_under_a_strict_policy(api):
    root, page = await api.visitor.get("/"), await api.visitor.get("/signin")
    assert (root.status_code, page.status_code, root.text) == (401, 200, page.text)
    assert (await api.owner.get("/")).text != page.text
    for response in (root, await api.owner.get("/api/crons")):
        policy = response.headers["content-security-policy"]
        assert "script-src 'self';" in policy
        assert "img-src 'self' data:;" in policy
        assert "unsafe" not in policy
        assert response.headers["x-content-type-options"] == "nosniff"


async def test_the_link_signs_in_until_signing_out(api):
    response = await sign_in(api)
    assert (response.status_code, response.headers["location"]) == (303, "./")
    cookie = response.headers["set-cookie"]
    assert ("HttpOnly" in cookie, "SameSite=lax" in cookie, "Secure" in cookie) == (
        True,
        True,
        False,
    )
    assert api.token not in cookie
    assert (await api.visitor.get("/api/crons")).status_code == 200
    await api.visitor.post("/signout")
    for kept in ({}, {"Cookie": cookie.partition(";")[0]}):
        assert (await api.visitor.get("/api/crons", headers=kept)).status_code == 401
    assert "Secure" in (await sign_in(api, **{"X-Forwarded-Proto": "https"})).headers["set-cookie"]


async def test_a_pasted_token_signs_in_and_a_wrong_one_does_not(api):
    assert (await api.visitor.get("/signin?token=wrong")).status_code == 401
    for token in ("wrong", "", None, 7, [api.token]):
        assert (await api.visitor.post("/signin", json={"token": token})).status_code == 401
    assert (await api.visitor.post("/signin", json={"token": "x" * 5000})).status_code == 413
    assert not api.visitor.cookies
    assert (await api.visitor.post("/signin", json={"token": f" {api.token}\n"})).status_code == 200
    assert (await api.visitor.get("/")).status_code == 200


async def test_one_browser_stays_signed_in_to_two_gateways(api, tmp_path):
    world = World(tmp_path / "other")
    await world.start()
    other = await Api(world).start()
    try:
        await sign_in(api)
        assert (await api.visitor.get(f"{other.url}/api/crons")).status_code == 401
        await api.visitor.get(f"{other.url}/signin?token={other.token}")
        for url in (api.url, other.url):
            assert (await api.visitor.get(f"{url}/api/crons")).status_code == 200
    finally:
        await other.stop()
        await world.stop()


async def test_deleting_the_token_revokes_it_and_its_cookies(api, world):
    await sign_in(api)
    world.home.token.unlink()
    assert (await api.visitor.get("/api/crons")).status_code == 401
    await api.get(status=401)
    assert world.home.token.stat().st_mode & 0o777 == 0o600


async def test_a_remembered_token_is_revoked_by_any_change_of_its_file(api, world, monkeypatch):
    monkeypatch.setattr(signin, "_SETTLED", -1)
    await api.get()
    await api.get()
    world.home.token.write_text(world.home.token.read_text()[::-1])
    await api.get(status=401)


async def test_a_token_that_was_typed_is_used_and_an_empty_one_admits_nobody(api, world):
    world.home.token.write_bytes(b"\xef\xbb\xbfmy-own-long-token\r\n")
    world.home.token.chmod(0o644)
    api.owner.headers["Authorization"] = "Bearer my-own-long-token"
    await api.get()
    assert world.home.token.stat().st_mode & 0o777 == 0o600
    world.home.token.write_text("\n")
    api.owner.headers["Authorization"] = "Bearer"
    await api.get(status=503)
    assert (await api.visitor.get("/signin?token=")).status_code == 503


async def test_only_known_hosts_are_served_and_the_list_follows_a_reload(api, world):
    async def status(host):
        return (await api.owner.get("/api/crons", headers={"Host": host})).status_code

    for host in ("localhost", "LOCALHOST:1", "[::1]:8", "127.0.0.1"):
        assert await status(host) == 200
    for host in ("cron.example", "localhost.example", "127.0.0.1.example", "a@localhost", "[", ""):
        assert await status(host) == 403
    await world.configure(gateway={"allowed_hosts": [" https://Cron.Example/ "]})
    assert (await status("cron.example"), await status("other.example")) == (200, 403)


async def test_writes_from_another_origin_are_refused(api, world):
    await sign_in(api)
    await world.configure(gateway={"allowed_hosts": ["cron.example"]})

    async def status(headers, path="/api/crons/create"):
        return (await api.visitor.post(path, json=JOB, headers=headers)).status_code

    for headers in (
        {"Origin": "https://other.example"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "https://cron.example:8443"},
        {"Origin": "https://other.example", "Referer": f"{api.url}/"},
        {"Referer": "https://other.example/page"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ):
        assert (await status(headers), await status(headers, "/signout")) == (403, 403)
    assert (await api.get())["jobs"] == []
    for headers in (
        {},
        {"Origin": api.url, "Sec-Fetch-Site": "same-origin"},
        {"Referer": f"{api.url}/#/jobs"},
        {"Origin": "https://cron.example"},
    ):
        assert await status(headers) == 200


def authorized(api, path):
    headers = f"Host: localhost\r\nAuthorization: Bearer {api.token}"
    return f"GET {path} HTTP/1.1\r\n{headers}\r\n\r\n".encode()


@pytest.fixture
def connect(api):
    writers = []

    async def connect(sent=b""):
        reader, writer = await asyncio.open_connection("127.0.0.1", api.port)
        writers.append(writer)
        writer.write(sent)
        return reader

    yield connect
    for writer in writers:
        writer.close()


async def test_idle_connections_lock_out_neither_a_user_nor_the_socket(
    api, world, connect, monkeypatch
):
    monkeypatch.setattr(connection, "MAX_CONNECTIONS", 8)
    monkeypatch.setattr(connection, "PATIENCE", 600)
    async with api.events() as events:
        readers = [await connect() for _ in range(30)]
        async with asyncio.timeout(20):
            assert [await reader.read() for reader in readers[:20]] == [b""] * 20
        await api.post("/create", **JOB)
        assert (await asyncio.to_thread(Client(world.home).get, "/api/crons"))["total"] == 1
        assert await events.next("job_created")


async def test_a_head_that_never_ends_is_dropped_but_a_stream_is_not(
    api, world, connect, monkeypatch
):
    monkeypatch.setattr(connection, "PATIENCE", 1)
    # Sent before the loop can accept it, so that no slowness makes this head late.
    client = socket.create_connection(("127.0.0.1", api.port), 20)
    client.sendall(authorized(api, "/api/sessions/events"))
    stream, writer = await asyncio.open_connection(sock=client)
    with closing(writer):
        async with asyncio.timeout(60):
            await stream.readuntil(b"\r\n\r\n")
            assert await (await connect(b"GET / HTTP/1.1\r\nHost: loc")).read() == b""
            await world.create()
            await stream.readuntil(b"job_created")


async def test_a_huge_head_is_refused(connect):
    reader = await connect(b"GET / HTTP/1.1\r\nX: " + b"x" * 66_000)
    assert b" 400 " in await reader.readline()


async def test_a_client_that_stops_reading_is_dropped(api, world, monkeypatch):
    monkeypatch.setattr(connection, "PATIENCE", 1)
    (world.home.output / "job").mkdir()
    (world.home.output / "job" / "big.md").write_text("x" * (size := 16 * 2**20))
    dropped, lose = asyncio.Event(), connection.BoundedConnection.connection_lost
    monkeypatch.setattr(
        connection.BoundedConnection, "connection_lost", lambda *args: (lose(*args), dropped.set())
    )
    with socket.create_connection(("127.0.0.1", api.port), 20) as client:
        client.sendall(authorized(api, "/api/crons/run?job_id=job&filename=big.md"))
        await asyncio.wait_for(dropped.wait(), 20)
        assert 0 < len(client.makefile("rb").read()) < size


async def test_bodies_that_never_come_do_not_lock_out_a_user(api, connect, monkeypatch):
    monkeypatch.setattr(connection, "MAX_CONNECTIONS", 4)
    monkeypatch.setattr(connection, "PATIENCE", 600)
    head = b"POST /signin HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\nExpect: 100-continue"
    async with asyncio.timeout(20):
        for _ in range(8):
            assert b" 100 " in await (await connect(head + b"\r\n\r\n")).readline()
        await api.post("/create", **JOB)
