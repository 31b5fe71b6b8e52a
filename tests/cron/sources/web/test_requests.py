"""What a monitor sends beyond a plain GET, and how it treats the host."""

import gzip
import threading
from contextlib import ExitStack
from email.utils import formatdate
from urllib.parse import parse_qs

import pytest

from tests.support.http import LoopbackServer, Response
from tests.support.world import Refused, status, until

SECRET = 'a "very" private&value'


@pytest.fixture
def site():
    with LoopbackServer(lambda request: server.pages.pop(0)) as server:
        server.pages = []
        yield server


@pytest.mark.parametrize(
    ("body", "kind", "read"),
    [
        ('{"key": "${SITE}"}', "application/json", lambda request: request.json["key"]),
        ("a=1&key=${SITE}", "urlencoded", lambda r: parse_qs(r.body.decode())["key"][0]),
    ],
)
async def test_a_body_is_posted_with_its_variables_quoted(world, site, body, kind, read):
    world.environ["SITE"] = SECRET
    await world.configure()
    site.pages = [Response(200, f"echo {SECRET}", {"ETag": '"1"'})] * 2
    await world.create(monitor_url=site.url, monitor_body=body)
    assert (await world.run())["message"] == "echo [redacted:SITE]"
    await world.run()
    sent = site.requests[1]
    assert (sent.method, read(sent), sent.headers["If-None-Match"]) == ("POST", SECRET, None)
    assert kind in sent.headers["Content-Type"]


@pytest.mark.parametrize("query", ["{ ovens { heat } }", 'query Q($n: Int = 1) { oven(id: "a") }'])
async def test_a_bare_graphql_query_is_wrapped(world, site, query):
    site.pages = [Response(200, {"data": 1})]
    await world.create(monitor_url=site.url, monitor_method="post", monitor_body=query)
    await world.run()
    assert site.requests[0].json == {"query": query}


async def test_a_body_follows_a_redirect_only_within_its_site(world, site):
    with LoopbackServer() as other:
        site.pages = [Response(307, headers={"Location": to}) for to in ("/own", other.url)]
        await world.create(monitor_url=site.url, monitor_body="a=1")
        assert f"redirected to {other.url}" in (await world.run())["error"]
    assert ([r.body for r in site.requests], other.requests) == ([b"a=1"] * 2, [])


async def test_an_error_after_a_redirect_says_where_to(world, site):
    site.pages = [Response(302, headers={"Location": "/signin?token=abc"}), Response(403)]
    await world.create(monitor_url=site.url)
    assert f"redirected to {site.url}/signin. " in (await world.run())["error"]


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        ({"monitor_method": "DELETE"}, "one of GET"),
        ({"monitor_cookies": "cookies.txt"}, "absolute"),
        ({"monitor_cookies": "/nowhere/cookies.txt"}, "cannot be read"),
        ({"monitor_render": True, "monitor_json": "@"}, "cannot go with"),
        ({"monitor_wait": "a[["}, "--monitor-wait"),
        ({"monitor_url": "", "monitor_command": "ls", "monitor_body": "a"}, "needs --monitor-url"),
    ],
)
async def test_a_request_that_cannot_work_is_refused(world, fields, said):
    with pytest.raises(Refused, match=said):
        await world.create(**{"monitor_url": "http://127.0.0.1/"} | fields)


@pytest.mark.parametrize("as_date", [False, True])
async def test_retry_after_holds_across_ticks_and_jobs(world, site, hook, as_date):
    def busy(connection):
        wait = formatdate(1000 + 800, usegmt=True) if as_date else 800
        head = f"HTTP/1.0 429 Slow\r\nDate: {formatdate(1000)}\r\nRetry-After: {wait}\r\n\r\n"
        connection.sendall(head.encode())

    site.pages = [Response(200, "A"), busy, Response(200, "A")]
    await world.create(monitor_url=site.url, first_run="record", retry_source="none")
    await world.create("other", "manual", monitor_url=f"{site.url}/other", deliver="local")
    runs = [await world.next() for _ in range(4)]
    assert all("HTTP 429" in run["error"] for run in (*runs[1:], await world.run("other")))
    assert (len(site.requests), len(hook.events)) == (2, 1)
    assert status(await world.next()) == "no_change"


@pytest.mark.parametrize(("code", "neighbour"), [(503, "ok"), (429, "failed")])
async def test_a_wait_is_for_the_url_or_the_host_and_outlasts_a_restart(world, code, neighbour):
    pages = {"/down?key=hush-hush": Response(code, headers={"Retry-After": 3600})}
    with LoopbackServer(lambda request: pages.get(request.path, Response(200, "A"))) as site:
        await world.create(schedule="manual", monitor_url=f"{site.url}/down?key=hush-hush")
        await world.create("other", "manual", monitor_url=f"{site.url}/up")
        await world.run()
        await world.restart(600)
        assert "again for 50 min" in (await world.run())["error"] and len(site.requests) == 1
        assert (await world.run("other"))["outcome"] == neighbour
        assert "hush" not in (world.home.root / "cron/retry-after.json").read_text()
        pages.clear()
        await world.restart(3000)
        assert status(await world.run()) == "ok"


async def test_hosts_that_hang_take_nothing_from_a_script_or_another_host(world):
    with ExitStack() as stack:
        hanging = [stack.enter_context(LoopbackServer()) for _ in range(12)]
        quick = stack.enter_context(LoopbackServer(lambda request: Response(200, "B")))
        for host in hanging:
            host.respond = lambda request, host=host: host.hang
            for n in range(6):
                url = f"{host.url}/{n}"
                await world.create(url, monitor_url=url, retry_source="none")
        await world.create("echo", "manual", script=world.source("A"))
        await world.create("quick", "manual", monitor_url=quick.url)
        await world.tick(300, wait=False)
        await until(lambda: sum(len(host.requests) for host in hanging) == 72)
        assert [status(await world.run(name)) for name in ("echo", "quick")] == ["ok", "ok"]
        assert len(world.service.runner.live) == 72


async def test_a_slow_host_gets_few_requests_and_holds_up_no_other(world):
    release = threading.Event()
    await world.configure(cron={"max_per_host": 2, "max_scripts": 3})
    with (
        LoopbackServer(lambda request: release.wait(60) and Response(200, "A")) as slow,
        LoopbackServer(lambda request: Response(200, "B")) as quick,
    ):
        for number in range(6):
            await world.create(f"slow {number}", monitor_url=f"{slow.url}/{number}")
        await world.create(schedule="manual", monitor_url=quick.url)
        await world.tick(300, wait=False)
        await until(lambda: len(slow.requests) == 2)
        assert (status(await world.run()), len(slow.requests)) == ("ok", 2)
        release.set()
        await world.tick()
        assert len(slow.requests) == 6


async def test_a_packed_sitemap_is_read(world, site):
    sitemap = b"<?xml version='1.0'?><urlset><url><loc>/rye</loc></url></urlset>"
    site.pages = [Response(200, gzip.compress(sitemap), {"Content-Type": "application/gzip"})]
    await world.create(monitor_url=site.url, monitor_css="loc")
    assert (await world.run())["message"] == "/rye"


async def test_a_job_file_that_uses_the_short_forms_applies_twice(world):
    text = """[jobs.job]
    schedule = "1h"
    monitor_url = ["http://127.0.0.1/a?token=hush", "http://127.0.0.1/b?token=hush"]
    monitor_wait = "p"
    monitor_require = ''
    """
    await world.post("apply", toml=text)
    assert (await world.post("apply", toml=text))["unchanged"] == 1


async def test_a_command_that_finds_no_match_is_told_the_cure(world):
    await world.create(monitor_command="echo rye | grep oat")
    assert "|| true" in (await world.run())["error"]
