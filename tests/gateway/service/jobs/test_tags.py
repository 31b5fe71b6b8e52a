import tomllib

import pytest

from tests.support.world import Refused, status


@pytest.fixture
async def shop(world):
    for name, tags in {"a": ["Shop ", "café"], "b": "shop,food", "c": []}.items():
        await world.create(name, "every 1d", "", message=f"News of {name}", tags=tags)
    return world


def names(jobs):
    return [job["name"] for job in jobs]


async def test_a_tag_chooses_its_jobs_however_it_is_typed(shop):
    listed = await shop.get("/api/crons", tag="SHOP")
    assert (names(listed["jobs"]), listed["total"]) == (["a", "b"], 2)
    assert listed["tags"] == {"café": 1, "food": 1, "shop": 2}
    assert names((await shop.post("pause", tag=["cafe\u0301", "food"]))["jobs"]) == ["a", "b"]
    assert names((await shop.post("resume", tag="food"))["jobs"]) == ["b"]
    snoozed = (await shop.post("snooze", tag="shop", duration="1h"))["jobs"]
    assert [bool(job["snoozed_until"]) for job in snoozed] == [True, True]
    assert list(tomllib.loads((await shop.get("export", tag="food"))["toml"])["jobs"]) == ["b"]


@pytest.mark.parametrize("route", ["pause", "resume", "snooze", "run", "update", "delete"])
@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"tag": ["shop", "fod"]}, "Did you mean 'food'"),
        ({"tag": " "}, "No job has the tag"),
        ({"tag": []}, "job_id is required"),
        ({"tag": "shop", "job_id": "c"}, "not both"),
    ],
)
async def test_a_slip_touches_no_job(shop, route, given, cause):
    with pytest.raises(Refused, match=cause):
        await shop.post(route, **given, count=2)


async def test_one_request_runs_a_tag_and_its_costs_are_its_own(shop):
    await shop.run("c")
    await shop.post("pause", job_id="b")
    started = await shop.post("run", tag="shop")
    assert [run["job_name"] for run in started["runs"]] == ["a"]
    assert "not run: 1 job" in started["warnings"][0]
    await shop.tick()
    await shop.run("b")
    costs = await shop.get("costs", tag="shop")
    assert (names(costs["jobs"]), costs["total"]["ticks"]) == (["a", "b"], 2)


@pytest.mark.parametrize(("route", "given"), [("delete", {}), ("update", {"cooldown": "1h"})])
async def test_nothing_is_lost_until_the_count_is_confirmed(shop, route, given):
    before = await shop.get("/api/crons")
    for count in (None, 1):
        with pytest.raises(Refused, match="2 jobs"):
            await shop.post(route, tag="shop", count=count, **given)
    assert (await shop.post(route, tag="shop", dry_run=True, **given))["count"] == 2
    assert await shop.get("/api/crons") == before
    await shop.post(route, tag="shop", count=2, **given)
    assert [j["name"] for j in (await shop.get("/api/crons"))["jobs"] if not j["cooldown"]] == ["c"]


async def test_an_edit_of_a_tag_changes_all_or_none(shop):
    with pytest.raises(Refused, match="because of 'b'"):
        await shop.post("update", tag="shop", count=2, name="same")
    await shop.post("update", tag="shop", count=2, add_tag="New", remove_tag="food")
    jobs = (await shop.get("/api/crons"))["jobs"]
    assert {job["name"]: job["tags"] for job in jobs} == {
        "a": ["shop", "café", "new"],
        "b": ["shop", "new"],
        "c": [],
    }


async def test_an_edit_says_what_changed_and_shows_no_secret(shop):
    await shop.edit("a", env=["KEY=first-secret"])
    answer = await shop.post(
        "update", job_id="a", env=["KEY=second-secret"], after="c", schedule="every 1d", tags=""
    )
    assert {each["option"]: (each["old"], each["new"]) for each in answer["changes"]} == {
        "tags": (["shop", "café"], []),
        "after": ([], ["c"]),
        "env": (["KEY=***"], ["KEY=***"]),
    }


async def test_removing_a_tag_unlinks_only_the_jobs_that_stay(shop):
    await shop.edit("b", after="a")
    await shop.edit("c", collect_from=["a", "b"])
    warnings = (await shop.post("delete", tag="shop", count=2))["warnings"]
    assert [text.split(",")[0] for text in warnings] == [
        f"Job 'c' read the reports of '{name}'" for name in "ab"
    ]
    assert (await shop.job("c"))["state"] == "paused"


async def test_a_digest_reads_whatever_has_its_tag_now(shop):
    await shop.configure(cron={"keep_runs": 1})
    for name in ("digest", "twin"):
        await shop.create(name, "manual", "", message="{finding}", collect_tag="shop", tags="shop")
    for name in "aaac":
        await shop.run(name)
    assert "News of a" in (await shop.run("twin"))["message"]
    first = (await shop.run("digest"))["message"]
    assert "a reported" in first and "2 more times" in first
    assert "c reported" not in first and "twin" not in first
    assert status(await shop.run("digest")) == ("silent", "nothing_new")
    await shop.edit("c", add_tag="shop")
    assert "News of c" in (await shop.run("digest"))["message"]


async def test_a_files_defaults_fill_what_a_job_leaves_out(world):
    toml = """
        [jobs.a]
        [jobs.b]
        cooldown = ""
        tags = ["own"]
        enabled = true
        [defaults]
        schedule = "1h"
        message = "Hello"
        cooldown = "2h"
        tags = ["all"]
        paused = true
    """
    await world.post("apply", toml=toml)
    jobs = [await world.job(name) for name in "ab"]
    assert [(job["cooldown"], job["tags"], job["paused"]) for job in jobs] == [
        ("2h", ["all"], True),
        (None, ["own"], False),
    ]
    assert (await world.post("apply", toml=toml))["unchanged"] == 2
    with pytest.raises(Refused, match=r"\[defaults\], coldown: .*'cooldown'"):
        await world.post("apply", toml=toml + "coldown = 1")
