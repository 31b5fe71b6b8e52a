"""A budget, a pause or a removal binds a wake at the moment of its call, and `cron test` agrees."""

import threading

import pytest

from tests.cron.ledger.test_holds import gate
from tests.support.model import HANG, ModelServer, call, failure
from tests.support.world import status, until


@pytest.fixture
async def queue(world, model):
    """Five wakes behind one place. Calling it lets the model answer, and sees them all through."""
    answering = threading.Event()
    model.answer = lambda request: answering.wait(30) and "Noted."
    await world.configure(cron={"max_wakes": 1})
    for number in range(5):
        await world.create(f"job{number}", script=world.source("news"))
    await world.tick(300, wait=False)
    limiter = world.service.engine.places.wake("main")
    await until(lambda: model.requests and limiter.statistics().tasks_waiting == 4)

    async def drain():
        answering.set()
        await world.tick()
        return sorted(map(str, map(status, (await world.get("runs"))["runs"])))

    return drain


async def test_a_lowered_budget_binds_queued_wakes(world, model, queue):
    await world.configure(budget={"daily_calls": 2})
    assert await queue() == ["('held', 'budget')"] * 3 + ["ok"] * 2


async def test_a_jobs_own_lowered_cap_binds_its_queued_wake(world, model, queue):
    for number in range(5):
        await world.edit(f"job{number}", daily_calls=0)
    assert await queue() == ["('held', 'budget')"] * 4 + ["ok"]


async def test_a_pause_holds_queued_wakes_until_the_resume(world, model, queue):
    await world.post("pause", all=True)
    assert await queue() == ["('held', 'paused')"] * 4 + ["ok"]
    await world.post("resume", all=True)
    await world.tick()
    assert len(model.requests) == 5


async def test_a_removal_ends_queued_wakes(world, model, queue):
    await world.post("apply", toml="", prune=True, force=True)
    await queue()
    assert len(model.requests) == 1


async def test_a_hung_provider_takes_only_its_own_places(world, model):
    model.answer = HANG
    with ModelServer() as other:
        await world.configure(providers={"other": {"base_url": other.base_url, "model": "m"}})
        for number in range(5):
            await world.create(f"job{number}")
        await world.tick(300, wait=False)
        await until(lambda: len(model.requests) == 4)
        await world.create("healthy", provider="other")
        assert status(await world.run("healthy")) == "ok"


async def test_an_urgent_finding_is_told_raw_when_the_budget_is_used_up(world, model, hook):
    await world.create(script=world.source("routine"), daily_calls=0)
    await world.next()
    world.source(gate("Replica lost", urgent=True))
    for _ in range(2):
        await world.next()
    assert ["Replica lost" in message for message in hook.messages] == [False, True]
    assert not model.requests


async def test_a_providers_long_retry_after_is_carried_into_the_hold(world, model):
    model.queue(failure(429, headers={"Retry-After": "7200"}))
    await world.create(schedule="manual", script=world.source("news"))
    await world.run()
    await world.tick(7100)
    assert len(await world.runs()) == 1
    assert status(await world.next(100)) == "ok"


@pytest.mark.parametrize(
    ("fields", "provider"),
    [
        ({"daily_calls": 0}, {}),
        ({}, {"api_key_env": "NOT_SET"}),
        ({"active_hours": "01:00-02:00"}, {}),
        ({"script": "fails.sh"}, {}),
        ({"script": "fails.sh", "on_error": "alert"}, {}),
        ({"provider": "relay"}, {}),
    ],
)
async def test_a_test_foretells_the_run_and_stores_nothing(world, model, fields, provider):
    world.script("fails.sh", "exit 3")
    await world.configure(providers={"main": provider})
    before = await world.create(**{"script": world.source("news")} | fields)
    test = await world.post("test", job_id="job")
    assert (await world.job(), await world.runs(), model.requests) == (before, [], [])
    run = await world.run()
    assert status(test) == status(run)
    assert test["would_wake"] == bool(run["model_calls"] or run["provider"] == "relay")


async def test_a_test_shows_what_a_new_filter_keeps(world):
    await world.create(monitor_script=world.source("<p>Rye</p><p class=price>3.20</p>"))
    await world.run()
    test = await world.post("test", job_id="job", monitor_css=".price")
    assert (test["outcome"], test["monitor_output"]) == ("no_change", "3.20")


async def test_each_model_call_is_a_row_with_its_role(world, model):
    model.queue(call("notepad", action="list"))
    await world.create(tools=["notepad"])
    await world.create("broken", script=world.script("fails.sh", "exit 3"))
    for job, roles in (("job", ["wake", "wake"]), ("broken", ["explain"])):
        run = await world.run(job)
        calls = (await world.get("detail", job_id=job, run_id=run["id"]))["calls"]
        assert [(each["role"], each["state"]) for each in calls] == [(r, "settled") for r in roles]
        assert sum(each["cost_usd"] for each in calls) == pytest.approx(run["cost_usd"])
