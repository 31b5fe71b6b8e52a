import asyncio
import sqlite3
from collections import Counter
from contextlib import closing

import pytest

from cron.ticker import Ticker
from tests.support.background import Background
from tests.support.model import HANG
from tests.support.world import Refused, status, until

BLOCKS = 'touch "started-$WAKEGATE_JOB_NAME"; until [ -e go ]; do sleep 0.01; done'


async def quiet(world, name="job", schedule="every 5m", text="", **fields):
    return await world.create(
        name, schedule, script=world.script(f"{name}.sh", text), no_agent=True, **fields
    )


async def blocked(world, seconds=300, name="job"):
    await world.tick(seconds, wait=False)
    await until((world.home.scripts / f"started-{name}").exists)


async def unblock(world):
    (world.home.scripts / "go").touch()
    await world.tick()


def slots(runs):
    return [run["scheduled_for"][11:19] for run in runs]


async def test_slow_runs_for_a_day_stay_on_the_original_grid(world):
    await world.configure(cron={"keep_quiet_runs": 300})
    await quiet(world)
    await world.tick(40)
    for _ in range(288):
        await world.tick(260, wait=False)
        await world.tick(40)
    expected = [f"{(10 + n // 12) % 24:02}:{n % 12 * 5:02}:00" for n in range(1, 289)]
    assert slots(await world.runs()) == expected


async def test_the_ticker_sleeps_until_the_slot_and_a_new_job_nudges_it(world):
    world.clock.skip_up_to = 0
    beats = []
    ticking = Background(Ticker(world.service.runner, beats.append).run)
    await until(lambda: world.clock.sleepers)
    await quiet(world, schedule="2s", text="touch ran")
    world.clock.advance(2)
    await until((world.home.scripts / "ran").exists)
    await ticking.stop()
    assert beats[:2] == [0, 2]


async def test_reads_never_move_a_slot(world):
    await quiet(world)
    world.clock.advance(299)
    for _ in range(3):
        (
            await world.get("/api/crons"),
            await world.get("/api/gateway/status"),
            await world.get("doctor"),
        )
        world.clock.advance(1)
    await world.tick()
    assert slots(await world.runs()) == ["10:05:00"]


async def test_manual_runs_use_no_slot_and_no_repeat(world):
    before = await quiet(world, repeat=1)
    await world.run(), await world.run()
    assert (await world.job())["next_run_at"] == before["next_run_at"]
    await world.tick(300), await world.tick(300)
    assert [run["trigger"] for run in await world.runs()] == ["manual", "manual", "schedule"]
    job = await world.job()
    assert (job["state"], job["enabled"], job["repeat"]) == (
        "completed",
        False,
        {"times": 1, "completed": 1},
    )


async def test_after_downtime_each_job_catches_up_once_within_the_limit(world):
    await world.configure(cron={"max_scripts": 2})
    count = "mkdir -p in; touch in/$$; ls in | wc -l >> crowd; sleep 0.02; rm in/$$"
    for number in range(20):
        await quiet(world, f"j{number}", text=count)
    await quiet(world, "skipper", catch_up="skip")
    await world.restart(downtime=3610)
    for number in range(20):
        missed, caught = await world.runs(f"j{number}")
        assert (status(missed), missed["missed_slots"]) == (("skipped", "missed"), 11)
        assert (caught["trigger"], slots([caught])) == ("catch_up", ["11:00:00"])
    assert [run["missed_slots"] for run in await world.runs("skipper")] == [12]
    assert max(map(int, (world.home.scripts / "crowd").read_text().split())) <= 2
    assert (await world.job("j0"))["next_run_at"] == "2027-01-08T11:05:00+00:00"


async def test_a_long_run_overlaps_its_own_slots_and_delays_no_other_job(world):
    await quiet(world, schedule="1m", text=BLOCKS)
    await quiet(world, "other", "1m")
    await blocked(world, 60)
    for _ in range(10):
        await until(lambda: len(world.service.runner.live) == 1)
        await world.tick(60, wait=False)
    await unblock(world)
    assert Counter(map(status, await world.runs())) == {
        ("silent", "empty_output"): 1,
        ("skipped", "overlap"): 10,
    }
    others = await world.runs("other")
    assert [run["started_at"] == run["scheduled_for"] for run in others] == [True] * 11


async def test_waiting_for_a_wake_never_delays_another_jobs_gate(world, model):
    await world.configure(cron={"max_wakes": 1, "max_scripts": 1})
    model.answer = HANG
    for name in ("a", "b"):
        await world.create(name, script=world.source("news"))
    await quiet(world, schedule="6m", text="touch ran")
    await world.tick(300, wait=False)
    await until(lambda: model.requests)
    await world.tick(60, wait=False)
    await until((world.home.scripts / "ran").exists)
    assert len(model.requests) == 1


async def test_a_one_shot_waits_for_a_manual_run(world):
    await quiet(world, schedule="in 30s", text=BLOCKS)
    await world.post("run", job_id="job")
    await blocked(world, 30)
    await unblock(world)
    assert [run["trigger"] for run in await world.runs()] == ["manual", "schedule"]


async def test_a_crash_during_a_burst_leaves_a_row_for_every_slot_and_repeats_none(world, hook):
    await world.configure(cron={"deliver": "local", "max_scripts": 4})
    script = world.script("s.sh", BLOCKS)
    for number in range(200):
        await world.create(
            f"j{number}", script=script, no_agent=True, deliver="local" if number else "hook"
        )
    await blocked(world, name="j0")
    await world.restart()
    await world.restart()
    runs = (await world.get("runs", limit=1000))["runs"]
    assert Counter(run["outcome"] for run in runs) == {"interrupted": 200}
    assert len(hook.messages) == 1
    assert "interrupted" in hook.messages[0]


async def test_a_reminder_that_was_claimed_but_never_sent_is_not_lost(world, hook):
    await world.create(schedule="in 5m", prompt="", message="Pizza")
    world.service.runner.start = lambda claim: None
    await world.tick(300)
    await world.restart()
    await world.tick(60)
    assert hook.messages[-1] == "Pizza"


async def test_an_unexpected_exception_or_a_damaged_row_fails_one_job_alone(
    world, model, monkeypatch
):
    await world.create("crashes")
    await quiet(world, "damaged")
    await quiet(world)
    monkeypatch.setattr("cron.steps.model.build_prompt", lambda *args: 1 / 0)
    with closing(sqlite3.connect(world.home.database)) as db, db:
        db.execute("UPDATE jobs SET record = x'ff7b' WHERE name_key = 'damaged'")
    await world.tick(300)
    outcomes = [status(await world.last(name)) for name in ("crashes", "damaged", "job")]
    assert outcomes == [("failed", "internal"), ("failed", "internal"), ("silent", "empty_output")]
    assert {problem["job_name"] for problem in (await world.get("doctor"))["problems"]} == {
        "crashes",
        "damaged",
    }
    await world.post("delete", job_id="damaged")
    assert (await world.get("/api/crons"))["total"] == 2


async def test_a_job_whose_zone_is_gone_pauses_itself_and_can_be_mended(world):
    await quiet(world, tz="Asia/Tokyo", text=BLOCKS)
    await blocked(world)
    await world.stop()
    (world.home.scripts / "go").touch()
    with closing(sqlite3.connect(world.home.database)) as db, db:
        db.execute("UPDATE jobs SET record = replace(record, 'Asia/Tokyo', 'Asia/Gone')")
    await world.start()
    assert status(await world.next()) == ("failed", "internal")
    assert (await world.edit(tz="UTC"))["state"] == "paused"
    await world.post("resume", job_id="job")
    assert (await world.next())["outcome"] == "silent"


async def test_a_locked_database_is_unhealthy_and_then_recovers(world):
    await quiet(world, text="echo news")
    await world.service.write(lambda tx: tx.jobs._db.execute("PRAGMA busy_timeout = 10").fetchall())
    with closing(sqlite3.connect(world.home.database)) as db:
        db.execute("BEGIN IMMEDIATE")
        await world.tick(300)
        health = await world.get("/api/gateway/status")
        assert not health["healthy"]
        assert "locked" in health["error"]
    assert (await world.next(60))["message"] == "news"
    assert (await world.get("/api/gateway/status"))["healthy"]


@pytest.mark.parametrize("is_down", [False, True])
@pytest.mark.parametrize(
    ("schedule", "runs"), [("every 10m", 12), ("*/10 * * * *", 12), ("30 10 * * *", 1)]
)
async def test_a_clock_set_back_repeats_no_slot_and_stalls_no_job(world, schedule, runs, is_down):
    await quiet(world, schedule=schedule)
    for number in range(12):
        if number == 6:
            world.clock.step(-3600)
            await (world.restart() if is_down else world.tick())
        await world.tick(600)
    ran = await world.runs()
    assert len({run["scheduled_for"] for run in ran}) == len(ran) == runs


async def test_a_clock_that_was_a_month_ahead_delays_no_alert_budget_or_pause(world, model, hook):
    await quiet(world, text="exit 1")
    await world.create("capped", script=world.source("news"), daily_calls=1)
    await quiet(world, "napping")
    await world.post("pause", job_id="napping", duration="1h")
    await world.tick(300)
    world.script("job.sh", "")
    await world.tick(300)
    assert (await world.job("capped"))["held_reason"] == "budget"
    world.clock.step(-30 * 86400)
    await world.tick()
    world.script("job.sh", "exit 1")
    await world.tick(7200)
    assert [e["kind"] for e in hook.events if e["job_name"] == "job"] == [
        "alert",
        "recovery",
        "alert",
    ]
    assert (len(model.requests), (await world.job("napping"))["state"]) == (2, "scheduled")


async def test_a_new_default_zone_moves_only_the_jobs_that_follow_it(world):
    await quiet(world, schedule="0 12 * * *")
    await quiet(world, "own", "0 12 * * *", tz="utc")
    await world.configure(timezone="Europe/Berlin")
    assert (await world.job())["next_run_at"] == "2027-01-08T12:00:00+01:00"
    assert (await world.job("own"))["next_run_at"] == "2027-01-08T12:00:00+00:00"


async def test_jitter_is_one_stable_offset_per_job(world):
    jobs = [await quiet(world, f"j{number}", "0 * * * *", jitter="2m") for number in range(5)]
    assert len({job["next_run_at"] for job in jobs}) > 1
    for seconds in (3600, *[30] * 4, 3480, *[30] * 4):
        await world.tick(seconds)
    for job in jobs:
        first, second = await world.runs(job["id"])
        assert first["scheduled_for"] == job["next_run_at"] < "2027-01-08T11:02"
        assert (second["trigger"], second["scheduled_for"][13:]) == (
            "schedule",
            first["scheduled_for"][13:],
        )


async def test_a_finished_one_shot_stays_listed_and_recurs_once_edited(world):
    await quiet(world, schedule="in 15m")
    await world.tick(900)
    assert [job["state"] for job in (await world.get("/api/crons"))["jobs"]] == ["completed"]
    await world.edit(schedule="every 15m")
    await world.tick(900), await world.tick(900)
    assert len(await world.runs()) == 3


async def test_a_job_paused_while_it_runs_stays_paused(world):
    await quiet(world, text=BLOCKS)
    await blocked(world)
    paused = await world.post("pause", job_id="job", reason="outage")
    assert "live run" in paused["warnings"][0]
    await unblock(world)
    await world.tick(3000)
    job = await world.job()
    assert (job["state"], job["paused_reason"], job["next_run_at"], job["last_outcome"]) == (
        "paused",
        "outage",
        None,
        "silent",
    )
    assert (await world.post("resume", job_id="job"))["job"][
        "next_run_at"
    ] == "2027-01-08T11:00:00+00:00"


async def test_a_job_removed_while_it_runs_stays_gone(world):
    await quiet(world, text=BLOCKS)
    await blocked(world)
    await world.post("delete", job_id="job")
    await world.tick()
    assert ((await world.get("/api/crons"))["jobs"], (await world.get("runs"))["runs"]) == ([], [])
    assert not list(world.home.output.iterdir())


async def test_a_pause_for_a_while_ends_by_itself(world):
    await quiet(world)
    await world.post("pause", job_id="job", duration="2h")
    await world.tick(7200), await world.tick(300)
    assert slots(await world.runs()) == ["12:05:00"]


async def test_a_one_shot_in_the_past_cannot_be_resumed(world):
    await quiet(world, schedule="in 5m", paused=True)
    world.clock.advance(421)
    with pytest.raises(Refused, match="in the past"):
        await world.post("resume", job_id="job")


async def test_stopping_gives_live_runs_their_grace_and_then_interrupts_them(world):
    world.clock.skip_up_to = 0
    await quiet(world, text=BLOCKS)
    await blocked(world)
    draining = asyncio.create_task(world.service.runner.drain(20))
    await until(lambda: world.clock.sleepers)
    assert (await world.last())["outcome"] is None
    world.clock.advance(20)
    await draining
    assert (await world.last())["outcome"] == "interrupted"


async def test_quiet_ticks_fold_into_spans_and_never_push_out_a_report(world):
    await world.configure(cron={"keep_quiet_runs": 5, "keep_runs": 3})
    job = await quiet(world)
    for text, ticks in (("echo report", 1), ("exit 1", 6), ("", 40)):
        world.script("job.sh", text)
        for _ in range(ticks):
            await world.tick(300)
    page = await world.get("runs", job_id="job")
    assert [run["outcome"] for run in page["runs"]] == ["silent"] * 6 + ["failed"] * 2 + ["ok"]
    assert [span["count"] for span in page["spans"]] == [34]
    files = sorted(map(str, (world.home.output / job["id"]).iterdir()), reverse=True)
    assert files == [run["output_file"] for run in page["runs"]]
    assert (await world.get("costs"))["total"]["ticks"] == 47
