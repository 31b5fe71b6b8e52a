import pytest

from cron.store.tidy import tidy
from tests.support.world import Refused


async def see(world, *texts):
    for text in texts:
        world.source(text)
        run = await world.run()
        await tidy(world.service.store)
    return run


async def texts(world):
    numbers = [each["number"] for each in (await world.get("versions", job_id="job"))["versions"]]
    return [(await world.get("version", job_id="job", number=n))["text"] for n in numbers[::-1]]


async def test_versions_outlast_runs_looks_and_an_edit_of_the_source(world, monkeypatch):
    monkeypatch.setattr("cron.store.tables.snapshots.MAX_OBSERVATIONS", 2)
    await world.configure(cron={"keep_runs": 1, "keep_quiet_runs": 1})
    await world.create("job", "manual", monitor_script=world.source(""), monitor_ignore=[r"\d"])
    run = await see(world, "a1", "a2", "b2", "b3", "b4", "a5", "a6", "a7", "c7")
    detail = (await world.get("detail", job_id="job", run_id=run["id"]))["detail"]
    assert detail["monitor_output"].startswith("c")
    await world.edit(monitor_script=world.source("moved", "other"), monitor_ignore=[])
    await see(world, "")
    assert await texts(world) == ["a1", "b2", "a5", "c7", "moved"]
    assert "-a1\n+c7" in (await world.get("diff", job_id="job", old=1, new=4))["diff"]


async def test_what_has_not_settled_is_no_version_until_it_is_reported(world):
    await world.create("job", "manual", monitor_script=world.source(""), settle=2)
    await see(world, "a", "b", "c")
    assert await texts(world) == ["a"]
    await world.tick(86400)
    assert await texts(world) == ["a", "c"]


async def test_a_version_from_before_a_redesign_is_compared_whole(world):
    await world.create("job", "manual", monitor_script=world.source(""), monitor_css="#old")
    await see(world, "<p id=old>Fee: 3")
    await world.edit(monitor_css="#new")
    await see(world, "<p id=new>Fee: 4")
    compared = await world.get("diff", job_id="job")
    assert "Fee: 3" in compared["diff"] and "whole source" in compared["warnings"][0]


async def test_what_cannot_be_compared_says_why(world):
    await world.create("job", "manual", monitor_script=world.source(""))
    await world.create("plain", "manual")
    with pytest.raises(Refused, match="no version yet"):
        await world.get("diff", job_id="job")
    await see(world, "a")
    for given, why in (
        ({"job_id": "job"}, "nothing to compare"),
        ({"job_id": "job", "old": 7}, "no version 7"),
        ({"job_id": "plain"}, "watches no text"),
    ):
        with pytest.raises(Refused, match=why):
            await world.get("diff", **given)


async def test_a_text_that_goes_back_and_forth_keeps_its_first_and_newest(world, monkeypatch):
    monkeypatch.setattr("cron.store.tables.versions.MAX_VERSIONS", 2)
    await world.create("job", "manual", monitor_script=world.source(""))
    await see(world, "first", *"ababab")
    assert await texts(world) == ["first", "a", "b"]
