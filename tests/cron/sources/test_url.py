import gzip

import pytest

from cron.sources.web.cookies import Jar
from cron.sources.web.fetch import fetch
from cron.sources.web.request import Message
from cron.support.errors import SourceError
from cron.support.memory.spool import Spool
from tests.support.http import LoopbackServer, Response
from tests.support.world import status


@pytest.fixture
def site():
    with LoopbackServer(lambda request: server.pages.pop(0)) as server:
        server.pages = []
        yield server


async def test_a_429_between_two_equal_pages_is_one_failure_and_no_change(world, site):
    site.pages = [Response(200, "A"), Response(429), Response(200, "A")]
    await world.create(monitor_url=site.url, retry_source="none")
    runs = [await world.next() for _ in range(3)]
    assert [status(run) for run in runs] == ["ok", ("failed", "monitor_error"), "no_change"]
    assert "HTTP 429" in runs[1]["message"]


async def test_a_failed_url_is_tried_again_before_it_counts(world, site, hook):
    world.clock.skip_up_to = 120
    site.pages = [Response(503), Response(503), Response(200, "A"), Response(404)]
    await world.create(monitor_url=site.url, first_run="record")
    assert status(await world.next()) == ("silent", "first_run")
    assert (world.clock.skipped, hook.events) == ([30, 120], [])
    assert status(await world.next()) == ("failed", "monitor_error")
    assert world.clock.skipped == [30, 120]


@pytest.mark.parametrize("packed", [False, True])
async def test_a_large_body_is_a_failure_that_names_the_flag(world, site, packed):
    def page(size):
        body = b"x" * size
        return (
            Response(200, gzip.compress(body), {"Content-Encoding": "gzip"})
            if packed
            else Response(200, body)
        )

    site.pages = [page(8 * 2**20), page(8 * 2**20 + 1), page(8 * 2**20 + 1)]
    await world.create(monitor_url=site.url)
    assert status(await world.run()) == "ok"
    assert "--monitor-max-bytes" in (await world.run())["error"]
    await world.edit(monitor_max_bytes="9MiB")
    assert status(await world.run()) == "ok"


async def test_five_redirects_are_followed_and_six_are_not(world, site):
    hop = Response(302, headers={"Location": "/next"})
    site.pages = [*[hop] * 5, Response(200, "A"), *[hop] * 6]
    await world.create(monitor_url=site.url)
    assert (await world.run())["message"] == "A"
    assert "more than 5" in (await world.run())["error"]


async def test_a_private_header_is_never_sent_on_to_another_host(world, site):
    world.home.dotenv.write_text("SITE=very-private\n")
    await world.configure()
    with LoopbackServer(lambda request: Response(200, "echo very-private")) as other:
        site.pages = [Response(302, headers={"Location": where}) for where in ("/own", other.url)]
        await world.create(monitor_url=site.url, monitor_header=["X-Key: ${SITE}"])
        assert (await world.run())["message"] == "echo [redacted:SITE]"
    assert [r.headers["X-Key"] for r in site.requests + other.requests] == ["very-private"] * 2 + [
        None
    ]


async def test_a_304_is_no_change_and_never_hides_one_that_a_script_error_left(world, site):
    site.pages = [
        Response(200, "A", {"ETag": '"a"'}),
        Response(304),
        *[Response(200, "B", {"ETag": '"b"'})] * 2,
    ]
    await world.create(monitor_url=site.url, script=world.script("s.sh", "echo go"))
    assert [status(await world.run()) for _ in range(2)] == ["ok", "no_change"]
    world.script("s.sh", "exit 1")
    await world.run()
    world.script("s.sh", "echo go")
    assert "+B" in (await world.run())["message"]
    assert [r.headers["If-None-Match"] for r in site.requests] == [None, '"a"', '"a"', '"a"']


async def test_the_deadline_covers_the_whole_exchange(site, tmp_path):
    site.pages = [site.hang]
    with pytest.raises(SourceError, match="no answer"):
        await fetch(site.url, Message("GET", {}, None), Jar(), 100, Spool(tmp_path), deadline=0.2)


OLD, NEW = "Fri, 01 Jan 2021 00:00:00 GMT", "Sat, 01 Jan 2022 00:00:00 GMT"


class FileServer(LoopbackServer):
    """Redirects /current to `target`, and answers 304 to any validator at all."""

    target, body, headers = "/2026.csv", "A", {"ETag": '"1"', "Last-Modified": NEW}

    def respond(self, request):
        if request.path == "/current":
            return Response(302, headers={"Location": self.target})
        is_conditional = request.headers["If-None-Match"] or request.headers["If-Modified-Since"]
        return Response(*((304, b"") if is_conditional else (200, self.body)), self.headers)


@pytest.mark.parametrize(
    ("change", "force", "checks"),
    [
        ({"target": "/2027.csv"}, False, 1),
        ({"headers": {"Last-Modified": OLD}}, False, 1),
        ({}, True, 1),
        ({}, False, 18),
    ],
    ids=["another file", "a rollback", "forced", "validators that lie"],
)
async def test_validators_never_hide_a_change(world, change, force, checks):
    with FileServer() as server:
        await world.create(monitor_url=f"{server.url}/current")
        assert [status(await world.run()) for _ in range(2)] == ["ok", "no_change"]
        vars(server).update(change, body="B")
        runs = [await world.run(force=force) for _ in range(checks)]
    assert "+B" in runs[-1]["message"]
