"""Costs and budgets."""

import pytest

from tests.support.model import HANG, failure
from tests.support.world import status, until

TO_MIDNIGHT = 14 * 3600


async def test_silent_replies_are_counted_and_the_gates_savings_estimated(world, model):
    model.answer, model.usage = "[SILENT]", (900, 100)
    await world.create(script=world.source("news"))
    for _ in range(10):
        assert (await world.next())["cost_usd"] == pytest.approx(0.0011)
    world.source('{"wakeAgent": false}')
    for _ in range(5):
        await world.next()
    costs = await world.get("costs")
    expected = {
        "ticks": 15,
        "wakes": 10,
        "model_calls": 10,
        "input_tokens": 9000,
        "output_tokens": 1000,
    }
    assert costs["total"].items() >= (expected | {"cost_usd": 0.011, "saved_usd": 0.0055}).items()
    assert costs["jobs"][0].items() >= costs["total"].items()
    world.clock.advance(40 * 86400)
    assert (await world.get("costs"))["total"]["ticks"] == 0


async def test_an_unknown_price_is_never_shown_as_zero(world, model):
    await world.configure(providers={"odd": {"base_url": model.base_url, "model": "unheard-of"}})
    made = await world.post("create", name="job", schedule="1h", prompt="Write.", provider="odd")
    assert any("daily_calls" in warning for warning in made["warnings"])
    assert any("720 model calls a month, at an unknown price" in w for w in made["warnings"])
    assert (await world.run())["cost_usd"] is None
    assert (await world.get("costs"))["total"]["cost_usd"] is None


async def test_twenty_jobs_at_once_under_five_calls_make_five_and_lose_nothing(world, model, hook):
    await world.configure(budget={"daily_calls": 5}, cron={"max_wakes": 20})
    script = world.script("s.sh", 'echo "found by $WAKEGATE_JOB_NAME."')
    for number in range(20):
        await world.create(f"j{number}", "in 5m", script=script)
    await world.tick(300)
    await world.restart()
    assert len(model.requests) == 5
    alerts = [event for event in hook.events if event["kind"] == "alert"]
    assert [alert["message"].count("found by j") for alert in alerts] == [15]
    await world.configure(budget={"daily_calls": 100})
    await world.tick()
    assert sorted(prompt.split("found by ")[1].split(".")[0] for prompt in model.prompts) == sorted(
        f"j{n}" for n in range(20)
    )


async def test_at_a_cap_gates_keep_running_and_the_window_turns(world, model, hook):
    await world.create(script=world.source("one"), schedule="5h", daily_calls=1)
    await world.run()
    world.source("two")
    assert status(await world.run(force=True)) == ("held", "budget")
    world.source("three")
    assert status(await world.next(5 * 3600)) == ("held", "budget")
    world.source('{"wakeAgent": false}')
    await world.tick(5 * 3600)
    assert (await world.next(TO_MIDNIGHT - 10 * 3600))["started_at"] == "2027-01-09T00:00:00+00:00"
    assert "two" in model.prompts[1]
    assert "three" in model.prompts[1]
    assert [event["kind"] for event in hook.events] == ["report", "alert", "report"]


async def test_concurrent_wakes_cannot_overshoot_a_dollar_cap(world, model):
    # A call may cost about $0.009, and does cost $0.008.
    model.usage = (10, 4000)
    await world.configure(budget={"daily_usd": 0.03}, cron={"max_wakes": 10})
    for number in range(10):
        await world.create(f"j{number}")
    await world.tick(300)
    assert len(model.requests) == 3
    assert (await world.get("costs"))["total"]["cost_usd"] <= 0.03


async def test_reservations_that_shrink_make_room_for_waiting_wakes(world, model):
    await world.configure(budget={"daily_usd": 0.012}, cron={"max_wakes": 10})
    for number in range(10):
        await world.create(f"j{number}")
    await world.tick(300)
    assert len(model.requests) == 10


async def test_a_call_with_unknown_usage_keeps_its_reservation_across_a_crash(world, model):
    model.queue(HANG)
    await world.create(daily_usd=0.012, schedule="1d")
    await world.post("run", job_id="job")
    await until(lambda: model.requests)
    await world.restart()
    assert status(await world.run()) == ("held", "budget")
    await world.edit(daily_usd=1)
    assert status(await world.next(0)) == "ok"


async def test_a_refused_call_costs_no_dollars(world, model):
    model.queue(failure(401))
    await world.create(daily_usd=0.012)
    assert (await world.run())["cost_usd"] == 0
    assert status(await world.run()) == "ok"


async def test_a_monthly_cap_holds_until_the_next_month(world, model):
    await world.configure(budget={"monthly_usd": 0.001})
    await world.create()
    assert "monthly_usd" in (await world.run())["message"]
    assert (await world.job())["held_until"] == "2027-02-01T00:00:00+00:00"


async def test_the_run_says_who_answered(world, model):
    backup = {"base_url": model.base_url, "model": "spare"}
    await world.configure(providers={"main": {"fallback": ["backup", "relay"]}, "backup": backup})
    await world.create(script=world.source("news"))
    model.queue(failure(401))
    run = await world.run()
    assert (run["provider"], run["model"], run["message"]) == ("backup", "spare", "Noted.")
    model.answer = failure(401)
    run = await world.run()
    assert (run["provider"], run["model"], run["message"]) == ("relay", None, "news")
    assert "401" in (await world.get("doctor"))["problems"][0]["message"]


async def test_a_pinned_job_stays_when_the_default_moves(world, model):
    await world.create(model="pinned")
    await world.create("free")
    await world.configure(
        cron={"provider": "new"}, providers={"new": {"base_url": model.base_url, "model": "newer"}}
    )
    runs = [await world.run(), await world.run("free")]
    assert [(run["provider"], run["model"]) for run in runs] == [
        ("main", "pinned"),
        ("new", "newer"),
    ]
