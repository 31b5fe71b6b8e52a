"""A wake is never lost: retries, releases, and holds that the user asked for."""

import asyncio
import json

import pytest

from tests.support.model import HANG, call, failure
from tests.support.world import status, until

QUIET = '{"wakeAgent": false}'


def gate(text, **line):
    return f"{text}\n{json.dumps({'wakeAgent': True} | line)}"


async def test_a_script_that_reports_only_once_is_heard_when_the_model_is_back(world, model):
    once = f"echo ran >> runs; [ -e seen ] && echo '{QUIET}' || {{ touch seen; echo the news; }}"
    await world.create(script=world.script("s.sh", once), schedule="1d")
    model.answer = failure(500)
    assert "the news" in (await world.run())["message"]
    model.answer = "Reported."
    assert (await world.next(60))["message"] == "Reported."
    assert "the news" in model.prompts[-1]
    assert (world.home.scripts / "runs").read_text() == "ran\n"


async def test_three_spaced_attempts_a_call_then_each_delay_then_later_ticks(world, model):
    await world.configure(cron={"retry_after": ["1m", "20m"]})
    model.answer = failure(503)
    await world.create(script=world.source("news"), schedule="15m")
    await world.tick(900)
    assert (await world.last())["model_calls"] == 3
    assert len(world.clock.skipped) == 2
    world.source(QUIET)
    for _ in range(60):
        await world.tick(60)
    asked = [
        (run["trigger"], run["started_at"][11:16])
        for run in await world.runs()
        if run["model_calls"]
    ]
    assert asked == [
        ("schedule", "10:15"),
        ("retry", "10:16"),
        ("retry", "10:36"),
        ("schedule", "11:00"),
    ]


@pytest.mark.parametrize(
    "answer",
    [
        failure(401, "Bad key"),
        failure(402, "No credit"),
        failure(429, "Quota", type="insufficient_quota"),
    ],
)
async def test_an_error_that_cannot_pass_waits_for_the_last_delay_or_a_reload(world, model, answer):
    model.queue(answer)
    await world.create(script=world.source("news"), schedule="1d")
    assert str(answer.status) in (await world.run())["message"]
    await world.tick(3599)
    assert len(model.requests) == 1
    await world.configure()
    assert status(await world.next(0)) == "ok"


async def test_findings_accumulate_during_a_delay_and_a_closed_gate_releases_them(world, model):
    model.queue(failure(401))
    await world.create(script=world.source("first"))
    await world.next()
    for text in ("second", "second"):
        world.source(text)
        assert status(await world.next()) == ("held", "backoff")
    world.source(QUIET)
    assert status(await world.next()) == ("silent", "wake_gate")
    assert (await world.job())["held"] == 2
    assert status(await world.run()) == "ok"
    assert model.prompts[1].count("second") == 1
    assert "first" in model.prompts[1]
    assert "Seen 2 times" in model.prompts[1]


async def test_a_one_shot_is_completed_only_when_no_retry_is_left(world, model, hook):
    await world.configure(cron={"retry_after": ["1m"]})
    model.answer = failure(500)
    await world.create(schedule="in 5m", prompt="Take the bread out.")
    assert "Take the bread out." in (await world.next())["message"]
    assert (await world.job())["state"] == "scheduled"
    await world.tick(60)
    assert (await world.job())["state"] == "completed"
    assert ["No retry is left" in message for message in hook.messages] == [False, True]


async def test_findings_dropped_during_their_wake_leave_no_hold(world, model):
    def drop_meanwhile(request):
        asyncio.run_coroutine_threadsafe(world.post("drop", job_id="job"), loop).result()
        return call("notepad", action="list")

    loop, model.answer = asyncio.get_running_loop(), drop_meanwhile
    await world.create(schedule="manual", tools=["notepad"], daily_calls=1)
    assert status(await world.run()) == "cancelled"
    await world.tick(86400)
    assert status(await world.last()) == ("cancelled", "dropped")
    assert (await world.job())["held_reason"] is None


async def test_a_silent_first_run_does_not_swallow_a_context(world):
    await world.create(script=world.source("news"), first_run="record")
    assert "the event" in (await world.run(context="the event"))["message"]


async def test_a_job_with_no_gate_holds_one_finding(world, model):
    model.queue(failure(401))
    await world.create()
    for _ in range(3):
        await world.next()
    assert (await world.job())["held"] == 1


async def test_a_catch_up_and_a_due_retry_are_one_run(world, model):
    model.queue(*[failure(500)] * 3)
    await world.create(script=world.source("news"))
    await world.next()
    await world.restart(downtime=400)
    assert [run["trigger"] for run in await world.runs()] == ["schedule", "catch_up"]


async def test_pause_suspends_retries_and_resume_releases_once(world, model):
    model.queue(failure(401))
    await world.create(script=world.source("news"), schedule="1d")
    await world.run()
    await world.post("pause", job_id="job")
    await world.tick(7200)
    await world.edit(prompt="Edited.")
    assert len(model.requests) == 1
    await world.post("resume", job_id="job")
    await world.tick()
    await world.tick(7200)
    assert ["news" in prompt and "Edited." in prompt for prompt in model.prompts] == [False, True]


async def test_a_finding_too_large_for_the_model_is_released_by_its_alert(world, model, hook):
    model.queue(failure(400, "Too long", code="context_length_exceeded"))
    await world.create(script=world.source("big news"), alert_after=5)
    await world.run()
    assert "big news" in hook.messages[0]
    assert (await world.job())["held"] == 0


@pytest.mark.parametrize(("answer", "state"), [("", "paused"), (failure(500), "scheduled")])
async def test_ten_wakes_that_may_have_cost_and_gave_no_reply_pause_the_job(
    world, model, hook, answer, state
):
    model.answer = answer
    await world.create()
    for _ in range(9):
        await world.run()
    assert (await world.job())["state"] == "scheduled"
    await world.run()
    assert (await world.job())["state"] == state
    assert ("now paused" in hook.messages[-1]) == (state == "paused")


@pytest.mark.parametrize("ending", ["fails", "is killed"])
async def test_a_wake_that_used_the_shell_is_carried_on(world, model, tmp_path, ending):
    model.queue(call("shell", command="echo x >> ran"), failure(400) if ending == "fails" else HANG)
    await world.create(
        script=world.source("news"), schedule="1d", tools=["shell"], workdir=str(tmp_path)
    )
    await world.tick(86400, wait=ending == "fails")
    await until(lambda: len(model.requests) == 2)
    await world.restart()
    await world.tick(7200)
    assert (len(model.requests), (tmp_path / "ran").read_text()) == (3, "x\n")
    assert status(await world.last()) == "ok"


async def test_a_command_provider_that_failed_waits_for_the_next_tick(world, tmp_path):
    command = ["sh", "-c", "echo x >> ran; exit 1"]
    await world.configure(providers={"own": {"command": command}})
    await world.create(schedule="1d", provider="own", workdir=str(tmp_path))
    await world.tick(86400)
    await world.tick(7200)
    assert (tmp_path / "ran").read_text() == "x\n"


@pytest.mark.parametrize("ending", ["fails", "is cancelled", "is interrupted", "is killed"])
async def test_a_context_is_kept_when_its_gate_gives_no_verdict(world, model, ending):
    text = "exit 1" if ending == "fails" else "touch started; sleep 30"
    await world.create(script=world.script("s.sh", text), schedule="1d", on_error="alert")
    await world.post("run", job_id="job", context="the event")
    await until(lambda: ending == "fails" or (world.home.scripts / "started").exists())
    if ending == "is cancelled":
        await world.post("cancel", job_id="job")
    elif ending == "is interrupted":
        world.service.runner.interrupt_all()
    await (world.restart() if ending == "is killed" else world.tick())
    assert ending == "is cancelled" or "the event" in (await world.last())["message"]
    world.script("s.sh", f"echo '{QUIET}'")
    await world.tick(86400)
    assert ["the event" in prompt for prompt in model.prompts] == [True]


async def test_a_cooldown_gathers_findings_into_one_later_wake(world):
    await world.create(script=world.source("one"), no_agent=True, cooldown="12m")
    assert (await world.next())["message"] == "one"
    for text in ("two", "three"):
        world.source(text)
        assert status(await world.next()) == ("held", "cooldown")
    run = await world.next(120)
    assert (run["trigger"], run["message"]) == ("retry", "two\n\nthree")


async def test_active_hours_are_in_the_jobs_zone_and_urgent_passes_them(world):
    script = world.source("can wait")
    await world.create(
        schedule="1d", script=script, no_agent=True, tz="Asia/Tokyo", active_hours="22:00-06:00"
    )
    assert status(await world.run()) == ("held", "outside_hours")
    assert (await world.job())["held_until"] == "2027-01-08T22:00:00+09:00"
    assert (await world.next(3 * 3600))["message"] == "can wait"
    await world.tick(9 * 3600)
    world.source(gate("fire", urgent=True))
    assert (await world.run())["message"] == "fire"


async def test_lifting_a_hold_releases_it(world):
    await world.create(
        script=world.source("news"), no_agent=True, active_hours="01:00-02:00", schedule="1d"
    )
    await world.run()
    await world.edit(active_hours="")
    assert (await world.next(0))["message"] == "news"


async def test_a_lasting_condition_is_one_message_reminders_and_one_all_clear(world, model, hook):
    await world.create(schedule="30m", script=world.source(gate("disk at 95%", key="disk")))
    outcomes = [status(await world.next(1800)) for _ in range(48)]
    assert outcomes == ["ok", *[("silent", "same_key")] * 47]
    world.source(gate("raid degraded", key="raid"))
    assert status(await world.next(1800)) == "ok"
    world.source(QUIET)
    for _ in range(2):
        await world.next(1800)
    assert [event["kind"] for event in hook.events] == [
        "report",
        "alert",
        "alert",
        "report",
        "recovery",
    ]
    assert len(model.requests) == 2


async def test_a_job_with_nothing_to_report_for_too_long_alerts_once(world, hook):
    await world.create(schedule="7d", script=world.source(""), no_agent=True, expect_every="2d")
    for _ in range(5):
        await world.tick(86400)
    assert len(hook.messages) == 1
    assert "nothing to report for 2d" in hook.messages[0]
    world.source("news")
    await world.run()
    assert not (await world.job())["needs_attention"]
    world.source("")
    await world.tick(2 * 86400)
    assert [event["kind"] for event in hook.events] == ["alert", "recovery", "report", "alert"]


async def test_the_recovery_from_a_long_silence_goes_once_to_where_the_alert_went(world, hook):
    quiet = {"script": world.source(""), "no_agent": True, "expect_every": "2d"}
    await world.create(schedule="7d", deliver="local", alert_to="hook", **quiet)
    await world.tick(3 * 86400)
    world.source("news")
    await world.run(), await world.run()
    assert [event["kind"] for event in hook.events] == ["alert", "recovery"]
    assert hook.messages[1].startswith("Job 'job' has recovered: it is reporting again")


async def test_the_all_clear_quotes_the_report_and_waits_out_one_with_no_key(world, hook):
    await world.create("disk", script=world.source(gate("/ is 100% full", key="k1")), no_agent=True)
    await world.next(job="disk")
    world.source("disk is 99% now")
    await world.next(job="disk")
    assert hook.messages == ["/ is 100% full", "disk is 99% now"]
    world.source(QUIET)
    await world.next(job="disk"), await world.next(job="disk")
    assert hook.messages[2:] == [
        "Job 'disk' is all clear. It no longer finds what it reported 10m ago: / is 100% full"
    ]
