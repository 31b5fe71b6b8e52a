import pytest

from tests.support.http import LoopbackServer, Response
from tests.support.world import Refused, status


@pytest.fixture
def site():
    with LoopbackServer(lambda request: server.pages[request.path[1]]) as server:
        server.pages = {name: Response(200, [{"id": 1, "name": name}]) for name in "abc"}
        server.urls = [f"{server.url}/{name}" for name in "abc"]
        yield server


@pytest.mark.parametrize("broken", [Response(500), Response(200, ""), Response(200, "<p>Oops")])
async def test_one_that_fails_hides_no_other_and_removes_nothing(world, site, hook, broken):
    job = await world.create(monitor_url=site.urls, monitor_json="@")
    assert job["monitor_url"] == site.urls
    await world.run()
    working, site.pages["a"] = site.pages["a"], broken
    site.pages["b"] = Response(200, [{"id": 1, "name": "b"}, {"id": 2, "name": "Oat"}])
    run = await world.run()
    assert "Oat" in run["message"] and "emoved" not in run["message"]
    assert site.urls[0] in str(run["warnings"])
    assert [status(await world.run()) for _ in range(3)] == ["no_change"] * 3
    site.pages["a"] = working
    assert status(await world.run()) == "no_change"
    assert [event["kind"] for event in hook.events] == ["report", "alert", "recovery"]


async def test_when_all_fail_the_run_does(world, site):
    site.pages = dict.fromkeys("abc", Response(404))
    await world.create(monitor_url=site.urls, monitor_json="@")
    error = (await world.run())["error"]
    assert all(url in error for url in site.urls)


async def test_adding_or_dropping_a_url_wakes_nobody_and_hides_nothing(world, site):
    await world.create(monitor_url=site.urls[:2], monitor_json="@")
    await world.run()
    await world.edit(monitor_url=site.urls[1:])
    site.pages["b"] = Response(200, [{"id": 1, "name": "b"}, {"id": 2, "name": "Oat"}])
    message = (await world.run())["message"]
    assert "Oat" in message and site.urls[0] not in message and site.urls[2] not in message


async def test_their_tokens_are_masked_and_survive_an_edit(world, site):
    job = await world.create(monitor_url=[f"{url}?token=hush" for url in site.urls[:2]])
    assert "hush" not in str(job)
    await world.edit(monitor_url=[*job["monitor_url"], site.urls[2]])
    assert "hush" not in str(await world.run(force=True))
    assert sorted(r.path for r in site.requests) == ["/a?token=hush", "/b?token=hush", "/c"]


async def test_a_list_of_one_url_is_that_url(world, site):
    job = await world.create(monitor_url=[site.urls[0], f" {site.urls[0]}", ""])
    assert job["monitor_url"] == site.urls[0]
    with pytest.raises(Refused, match="Each --monitor-url must be a whole"):
        await world.edit(monitor_url=[site.urls[0], "nowhere"])
    with pytest.raises(Refused, match="--monitor-url takes at most 200"):
        await world.edit(monitor_url=[f"{site.urls[0]}/{n}" for n in range(201)])
