import pytest

from tests.support.http import Response
from tests.support.model import HANG, failure
from tests.support.world import Refused, until


async def why(world, at=""):
    answer = await world.get("why", job_id="job", at=at)
    return answer["summary"], "\n".join(answer["details"])


async def see(world, text):
    world.source(text)
    return await world.next()


async def test_a_monitors_ticks_are_explained_with_their_input(world, model):
    await world.create(monitor_script=world.source(""), monitor_ignore=[r"\d+"])
    assert "has not run yet" in (await why(world))[0]
    await see(world, "open 1")
    changed = await see(world, "shut 2")
    await see(world, "shut 3")
    summary, details = await why(world)
    assert "did not wake at 2027-01-08 10:15:00 UTC" in summary
    assert summary.endswith("the bytes changed, but not what the filters keep.")
    assert "present filters:\nshut" in details and "next slot is 2027-01-08 10:20" in details
    summary, details = await why(world, "10:10")
    assert "woke" in summary and "the monitor saw a change" in summary and "+shut" in details
    assert (await world.get("why", job_id="job", at=changed["started_at"]))["run"] == changed


@pytest.mark.parametrize(
    ("printed", "fields", "expected"),
    [
        ('all fine\n{"wakeAgent": false}', {}, "the script closed the gate"),
        ("", {"on_empty": "skip"}, "printed nothing"),
        ("news", {"first_run": "record"}, "first look"),
        ("news", {"no_agent": True}, "needs none"),
        ("news", {"provider": "relay"}, "built-in relay"),
        ("news", {"active_hours": "12:00-13:00"}, "until 2027-01-08 12:00:00 UTC"),
        ("news", {"daily_calls": 0}, "budget"),
    ],
)
async def test_each_way_of_not_waking(world, model, printed, fields, expected):
    await world.create(script=world.source(printed), **fields)
    await world.next()
    summary, details = await why(world)
    assert expected in summary and printed in details and not model.requests


async def test_a_silent_reply_is_quoted(world, model):
    model.answer = "[SILENT]"
    await world.create()
    await world.next()
    summary, details = await why(world)
    assert "silence marker" in summary and "no gate" in summary and "[SILENT]" in details


async def test_a_hold_says_when_it_ends_and_later_when_it_did(world, model):
    await world.create(monitor_script=world.source(""), cooldown="12m")
    await see(world, "a")
    await see(world, "b")
    assert "holds 1 finding until 2027-01-08 10:17:00 UTC" in (await why(world))[0]
    await world.tick(300)
    await world.tick(120)
    assert "held earlier was released" in (await why(world))[0]
    summary, _ = await why(world, "10:10")
    assert "cooldown" in summary and "next wake was at 2027-01-08 10:17" in summary


async def test_a_quiet_tick_during_a_hold_leads_with_the_hold_and_then_with_its_drop(world):
    await world.create(monitor_script=world.source(""), cooldown="1h")
    for text in "abb":
        await see(world, text)
    for at in ("10:15", "10:15:30"):
        world.clock.advance(30)
        summary, details = await why(world, at)
        assert summary.startswith("A finding was being held then, because the cooldown")
        assert "until 2027-01-08 11:05" in summary and "the same bytes as before." in details
    await world.post("drop", job_id="job")
    await world.next()
    for at in ("10:10", "10:15"):
        assert "10:16:00 UTC, 1 finding dropped" in (await why(world, at))[0]
    assert "1 finding dropped" in (await why(world))[1]


async def test_a_minute_with_several_runs_leads_with_its_wake(world, model):
    await world.create(schedule="manual", script=world.source(""), on_empty="skip")
    for text in ("", "news", ""):
        world.source(text)
        await world.run()
        world.clock.advance(10)
    summary, details = await why(world, "10:00")
    assert "woke at 2027-01-08 10:00:10" in summary and "one of 3 runs" in summary
    assert details.count("did not wake") == 2


async def test_settling(world):
    await world.create(monitor_script=world.source(""), settle=2)
    for text in "abb":
        await see(world, text)
    assert "still for 1 of 2 ticks" in (await why(world))[0]


async def test_a_failed_wake_names_its_error_and_its_retry(world, model):
    model.answer = failure(401, "Bad key")
    await world.create(script=world.source("news"))
    await world.next()
    summary, details = await why(world)
    assert "waiting for its retry" in summary and "Bad key" in details


async def test_a_pause_now_and_in_the_past(world):
    await world.create(script=world.source("news"))
    await world.post("pause", job_ids=["job"], reason="outage")
    await world.tick(3600)
    for at in ("", "10:30"):
        assert "paused since 2027-01-08 10:00:00 UTC (outage)" in (await why(world, at))[0]
    await world.post("resume", job_ids=["job"])
    assert "to 2027-01-08 11:00:00 UTC (outage)" in (await why(world, "30m ago"))[0]


@pytest.mark.parametrize(("catch_up", "missed"), [("once", 11), ("skip", 12)])
async def test_downtime_and_its_missed_slots(world, catch_up, missed):
    await world.create(script=world.source("news"), catch_up=catch_up)
    await world.next()
    await world.restart(downtime=3630)
    summary, details = await why(world, "10:30")
    assert "the gateway was not running" in summary and f"{missed} missed slots" in details


async def test_a_live_run_and_the_slot_that_it_overlaps(world, model):
    model.answer = HANG
    await world.create(timeout="1h")
    await world.tick(300, wait=False)
    await until(lambda: model.requests)
    await world.tick(300, wait=False)
    summary, details = await why(world)
    assert "has been going since 2027-01-08 10:05" in summary and "overlap" in details
    assert "still going" in (await why(world, "10:10"))[0]


async def test_before_a_job_and_after_it(world):
    await world.create(script=world.source("news"), repeat=1)
    await world.next()
    world.clock.advance(3600)
    assert "did not exist yet" in (await why(world, "yesterday 9am"))[0]
    assert "has completed, after 1 run" in (await why(world))[0]
    assert "had completed by then" in (await why(world, "10:30"))[0]
    for at, complaint in (("2028-01-01", "in the future"), ("teatime", "not a time")):
        with pytest.raises(Refused, match=complaint):
            await why(world, at)


async def test_between_ticks_and_in_a_folded_span(world):
    await world.configure(cron={"keep_quiet_runs": 2})
    await world.create(schedule="every 10s", monitor_script=world.source("a"))
    for _ in range(7):
        await world.tick(10)
    assert "nothing to report in 4 runs" in (await why(world, "10:00:30"))[0]
    assert "10:01:00 UTC: the monitor had nothing to report" in (await why(world, "10:01:05"))[0]
    assert "had not run yet" in (await why(world, "10:00:05"))[0]


async def test_expect_every_before_and_after_its_alert(world):
    await world.create(script=world.source(""), expect_every="7m")
    await world.next()
    assert "no report by 2027-01-08 10:07" in (await why(world))[1]
    await world.next()
    assert "longer than --expect-every 7m" in (await why(world))[1]


async def test_stuck_mail(world, model, hook):
    hook.respond = lambda request: Response(503)
    await world.create()
    await world.next()
    summary, details = await why(world)
    assert "has not reached hook" in summary and "stuck in the outbox" in details


async def test_the_first_sentence_names_what_hid_a_change_of_items(world):
    items = {"monitor_json": "@", "monitor_items": True, "monitor_on": "added"}
    await world.create(monitor_script=world.source(""), **items)
    for votes in (1, 2):
        await see(world, f'[{{"id": 1, "votes": {votes}}}]')
    assert (await why(world))[0].endswith("the filters hid 1 change of votes, by --monitor-on.")


@pytest.mark.parametrize("ticks", [0, 1])
@pytest.mark.parametrize(("action", "fields"), [("drop", {}), ("mute", {"mute": ["item:9"]})])
async def test_an_action_does_not_hide_the_outage_before_it(world, model, action, fields, ticks):
    await world.configure(cron={"retry_after": ["1h"]})
    await world.create(monitor_script=world.source(""), monitor_json="@", monitor_items=True)
    await see(world, '[{"id": 1}]')
    model.answer = failure(401, "Bad key")
    for _ in range(1 + ticks):
        await see(world, '[{"id": 1}, {"id": 2}]')
    world.clock.advance(60)
    await world.post(action, job_id="job", **fields)
    world.clock.advance(120)
    summary, details = await why(world, "1m ago")
    assert "Bad key" in summary and ("held" in summary or "holds 1 finding" in summary)
    assert {"drop": "1 finding dropped", "mute": "muted item:9"}[action] in summary + details


async def test_a_cancelled_wake_is_no_failure_and_says_when_it_goes_on(world, model):
    model.answer = HANG
    await world.create(script=world.source("news"), timeout="1h")
    await world.tick(300, wait=False)
    await until(lambda: model.requests)
    await world.post("cancel", job_id="job")
    await until(lambda: not world.service.runner.live)
    summary, _ = await why(world)
    assert "at 2027-01-08 10:10:00 UTC, because the run that had it was cancelled" in summary


async def test_a_time_is_read_as_it_was_shown(world):
    await world.create(monitor_script=world.source(""), tz="Europe/Berlin")
    for text in "ab":
        await see(world, text)
    for shown in ("2027-01-08 11:05:00 CET", "Fri 8 Jan, 11:05 Europe/Berlin"):
        summary, _ = await why(world, shown)
        assert "at 2027-01-08 11:05:00 CET" in summary and "took its first look" in summary
