from cron.lab.suggest import as_flags
from tests.support.world import status


def page(minute, state="open"):
    return f"Updated 10:{minute:02}\nThe bridge is {state}\nid {minute % 2}x\n"


async def watch(world, texts, **fields):
    await world.create(monitor_script=world.source(""), **fields)
    for text in texts:
        world.source(text)
        await world.tick(300)


async def test_a_suggestion_is_backtested_and_saved_only_when_asked(world, model):
    await watch(world, [page(n) for n in range(8)], monitor_ignore=[r"id \dx"])
    before = await world.job()
    answer = await world.post("noise", job_id="job")
    [suggestion] = answer["suggestions"]
    assert (suggestion["wakes_before"], suggestion["wakes_after"]) == (8, 1)
    assert suggestion["flags"][:2] == ["--monitor-ignore", r"id \dx"]
    assert "10:0" in suggestion["hides"][0]
    assert not answer["applied"] and await world.job() == before and len(model.requests) == 8

    assert (await world.post("noise", job_id="job", apply=True))["applied"]
    assert (await world.job())["monitor_ignore"] == suggestion["fields"]["monitor_ignore"]
    world.source(page(9))
    assert status(await world.next()) == "no_change"
    world.source(page(10, "shut"))
    assert status(await world.next()) == "ok"
    assert "No noise was found" in (await world.post("noise", job_id="job"))["note"]


async def test_the_watched_value_is_never_hidden_unasked(world):
    await watch(world, [f"Kettle\nPrice: ${20 + n * 7 % 11}.99\nIn stock\n" for n in range(12)])
    before = await world.job()
    answer = await world.post("noise", job_id="job", apply=True)
    assert not answer["applied"] and await world.job() == before
    assert "looks like what you are watching" in answer["note"]
    assert [suggestion["recommended"] for suggestion in answer["suggestions"]] == [False]


async def test_the_jobs_own_kind_of_change_is_kept(world):
    await watch(world, [page(n) for n in range(6)], monitor_only="removed")
    await world.post("noise", job_id="job", apply=True)
    job = await world.job()
    assert job["monitor_ignore"] and job["monitor_only"] == "removed"


async def test_it_says_why_it_has_nothing_to_go_on(world):
    await watch(world, [page(1), page(2)])
    await world.create("gated", script=world.source("x"))
    for job, note in (("job", "too little history: 2 observations"), ("gated", "has no monitor")):
        answer = await world.post("noise", job_id=job, apply=True)
        assert note in answer["note"] and not answer["suggestions"] and not answer["applied"]


def test_a_pattern_that_starts_with_a_dash_stays_a_value():
    fields = {"monitor_text": True, "monitor_ignore": [r"-\d+", "a b"]}
    assert as_flags(fields) == [
        "--monitor-text",
        r"--monitor-ignore=-\d+",
        "--monitor-ignore",
        "a b",
    ]
