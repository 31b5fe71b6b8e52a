"""Jobs that make the same request at the same moment share one fetch, and no others do."""

import threading

import pytest

from tests.support.http import LoopbackServer, Response
from tests.support.world import status, until

RELAYED = {"prompt": "", "message": "{finding}"}


@pytest.fixture
def site():
    with LoopbackServer(lambda request: Response(200, "<p>A</p><b>B</b>")) as server:
        yield server


async def test_each_job_filters_the_one_answer_in_its_own_way(world, site):
    for name in "pb":
        await world.create(name, monitor_url=site.url, monitor_css=name, **RELAYED)
    await world.tick(300)
    assert [(await world.last(name))["message"] for name in "pb"] == ["A", "B"]
    assert len(site.requests) == 1
    site.respond = lambda request: Response(404)
    await world.tick(300)
    assert ["404" in (await world.last(name))["error"] for name in "pb"] == [True, True]
    assert len(site.requests) == 2


@pytest.mark.parametrize(
    "fields",
    [{"monitor_header": ["X-Key: 1"]}, {"monitor_body": "a=1"}, {"monitor_max_bytes": "1MiB"}],
)
async def test_requests_that_differ_are_each_sent(world, site, fields):
    await world.create("plain", monitor_url=site.url, **RELAYED)
    await world.create("other", monitor_url=site.url, **fields, **RELAYED)
    await world.tick(300)
    assert len(site.requests) == 2


async def test_a_job_with_address_rules_gets_no_other_jobs_answer(world, site):
    await world.create("plain", monitor_url=site.url, **RELAYED)
    await world.create("public", monitor_url=site.url, monitor_public=True, **RELAYED)
    await world.configure(cron={"retry_source": []})
    await world.tick(300)
    assert "loopback" in (await world.last("public"))["error"]


async def test_one_jobs_304_is_not_anothers(world, site):
    site.respond = lambda r: Response(304 if r.headers["If-None-Match"] else 200, "", {"ETag": "1"})
    await world.create("old", monitor_url=site.url, **RELAYED)
    await world.run("old")
    await world.create("new", monitor_url=site.url, **RELAYED)
    await world.tick(300)
    assert {request.headers["If-None-Match"] for request in site.requests[1:]} == {"1", None}


async def test_a_run_is_not_given_an_answer_that_was_asked_for_before_it(world, site):
    site.respond = lambda request: site.hang if len(site.requests) == 1 else Response(200, "new")
    for name in ("early", "late"):
        await world.create(name, "manual", monitor_url=site.url, **RELAYED)
    await world.post("run", job_id="early")
    await until(lambda: site.requests)
    world.clock.advance(1)
    assert (await world.run("late"))["message"] == "new"
    await world.post("cancel", job_id="early")


async def test_a_cancelled_job_does_not_take_the_others_with_it(world, site):
    asked = threading.Event()
    site.respond = lambda r: Response(200, "A") if asked.is_set() else asked.set() or site.hang
    runs = []
    for name in ("first", "second"):
        await world.create(name, "manual", monitor_url=site.url, **RELAYED)
        runs.append((await world.post("run", job_id=name))["run"]["id"])
        await until(asked.is_set)
    await world.post("cancel", job_id="first")
    assert status((await world.get("wait", run_id=runs[1]))["run"]) == "ok"
