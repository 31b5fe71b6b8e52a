"""--after and --after-failure."""

import json

import pytest

from cron.ledger.triggers import queue
from tests.support.model import HANG
from tests.support.world import Refused, status, until


@pytest.fixture
async def leader(world):
    await world.create("build", "manual", "", script=world.source("v1 is out"), no_agent=True)


async def report(world, text):
    world.source(text)
    await world.run("build")


async def test_a_report_runs_the_follower_once_and_silence_does_not(world, model, leader):
    await world.create(schedule="", after="Build")
    await report(world, "")
    await world.tick()
    assert await world.runs() == []

    await report(world, "v2 is out")
    await world.restart()  # Before the ticker has seen the trigger.
    await world.tick(5)

    assert [(run["trigger"], status(run)) for run in await world.runs()] == [("after", "ok")]
    assert len(model.prompts) == 1 and "build reported:\nv2 is out" in model.prompts[0]
    why = await world.get("why", job_id="job")
    assert why["summary"].endswith("because build reported.")
    assert any("It runs when 'build' has reported" in line for line in why["details"])


async def test_a_wake_that_dies_keeps_the_report(world, model, leader):
    await world.create(schedule="manual", after=["build"])
    await world.create("medic", "manual", "", after_failure=["job"], no_agent=True)
    model.queue(HANG)
    await report(world, "v2 is out")
    await world.tick(wait=False)
    await until(lambda: model.requests)
    await world.restart()
    await world.tick(60)

    assert [run["outcome"] for run in await world.runs()] == ["interrupted", "ok"]
    assert "v2 is out" in model.prompts[-1]
    assert (await world.last("medic"))["message"].startswith("job failed:\nThe process")


async def test_repeated_failures_in_a_cooldown_are_counted(world, model, leader):
    await world.create(schedule="manual", after_failure=["build"], cooldown="1h")
    await report(world, "fine")
    world.script("source.sh", "echo 'no disk' >&2; exit 3")
    for _ in range(4):
        await world.run("build")
        await world.tick(1)
    await world.tick(3600)

    assert len(model.prompts) == 2
    assert "Seen 3 times" in model.prompts[1] and model.prompts[1].count("no disk") == 1


async def test_a_paused_follower_keeps_its_triggers(world, model, leader):
    await world.create(schedule="manual", after=["build"])
    echo = world.script("echo.sh", 'cat "$WAKEGATE_INPUT"')
    await world.create("each", "manual", "", after=["build"], script=echo, no_agent=True)
    copy = (await world.post("duplicate", job_id="job"))["job"]["id"]
    await world.tick(1)
    await world.post("pause", job_ids=["job", "each"])
    for text in ("one", "two"):
        await report(world, text)
    await world.post("resume", all=True)
    await world.tick()

    [prompt] = model.prompts
    assert "reported:\none\n\nbuild reported:\ntwo" in prompt
    contexts = [json.loads(run["message"])["context"] for run in await world.runs("each")]
    assert contexts == ["build reported:\none", "build reported:\ntwo"]
    assert await world.runs(copy) == []


async def test_waiting_triggers_can_be_dropped(world, model, leader):
    await world.create(schedule="manual", after=["build"])
    await report(world, "stale news")
    dropped = await world.post("drop", job_id="job")
    await world.tick()

    assert (dropped["dropped_triggers"], dropped["job"]["waiting_runs"]) == (1, 0)
    assert status(await world.last()) == ("cancelled", "dropped") and model.requests == []
    assert "stale news" in (await world.get("why", job_id="job"))["summary"]


async def test_a_full_queue_alerts_once(world, hook, leader, monkeypatch):
    monkeypatch.setattr(queue, "MAX_WAITING", 2)
    await world.create(schedule="manual", prompt="", after=["build"], no_agent=True)
    await world.tick(1)
    await world.post("pause", job_id="job")
    for number in range(4):
        await report(world, f"v{number}")
    assert sum("takes no more triggers" in text for text in hook.messages) == 1

    await world.post("resume", job_id="job")
    await world.tick()
    assert len(await world.runs()) == 2 and not (await world.job())["needs_attention"]


async def test_a_dry_run_uses_the_latest_report_and_triggers_nothing(world, model, leader):
    await world.create(schedule="manual", after=["build"])
    assert "--context" in (await world.post("test", job_id="job"))["warnings"][0]
    await world.post("test", job_id="build")
    assert (await world.job())["waiting_runs"] == 0

    await report(world, "v2 is out")
    assert "v2 is out" in (await world.post("test", job_id="job"))["prompt"]
    assert "v2 is out" in (await world.post("test", prompt="Go.", after="build"))["prompt"]


async def test_circles_are_refused(world, leader):
    await world.create("b", "manual", after=["build"])
    await world.create("c", "manual", after_failure=["b"])
    with pytest.raises(Refused, match=r"--after-failure: .*circle.*: build → b → c → build"):
        await world.edit("build", after_failure=["c"])
    with pytest.raises(Refused, match="b → b"):
        await world.edit("b", after=["b"])
    await world.edit("c", after=["build"])  # Two ways to one job are no circle.


async def test_removing_the_other_job_ends_the_link_and_keeps_what_waits(world, model, leader):
    await world.create(schedule="manual", after=["build"], after_failure=["build"])
    await report(world, "last words")
    removed = await world.post("delete", job_id="build")
    await world.tick()

    assert removed["warnings"] == ["Job 'job' ran after 'build', and no longer does."]
    job = await world.job()
    assert job["after"] == job["after_failure"] == []
    assert "last words" in model.prompts[0]


async def test_job_files_link_by_name_and_refuse_circles(world):
    def file(a, b):
        tables = {"a": a, "b": b}
        return "".join(
            f'[jobs.{name}]\nschedule = "manual"\nmessage = "{name}"\n{link}\n'
            for name, link in tables.items()
        )

    for dry_run in (True, False):
        with pytest.raises(Refused, match=r"Job 'a', after: .*a → b → a"):
            await world.post("apply", toml=file('after = "B"', 'after = ["a"]'), dry_run=dry_run)
    await world.post("apply", toml=file("", 'after = "a"'))
    await world.post("apply", toml=file('after = "b"', ""))  # Turned round in one step.

    exported = (await world.get("export"))["toml"]
    assert (await world.post("apply", toml=exported))["unchanged"] == 2
    assert '"b"' in exported.partition("after = ")[2]
    await world.run("b")
    await world.tick()
    assert [len(await world.runs(name)) for name in "ab"] == [1, 1]
