"""--heartbeat, through its URL."""

import json

import pytest

from cron.gates.heartbeat import MAX_RESTARTS
from tests.support.model import failure
from tests.support.world import Refused, status


async def wait(world, seconds):
    """In steps, since the ticker takes a leap of the clock for a sleeping machine."""
    for _ in range(seconds // 10):
        await world.tick(10)


@pytest.fixture
async def ping(world, api, hook):
    await world.create("backup", "manual", "", heartbeat="5m", grace="30s")
    url = (await api.post("/heartbeat", job_id="backup"))["url"]

    async def send(ending="", method="GET", **more):
        response = await api.visitor.request(method, url + ending, **more)
        await world.tick()
        return response

    send.url = url
    return send


async def test_pings_on_time_are_free_and_a_late_one_is_told_once(world, hook, ping):
    for method in ("GET", "HEAD", "POST"):
        await wait(world, 320)
        assert (await ping("?rid=1", method, headers={"Host": "any.example"})).status_code == 200
    assert await world.runs("backup") == [] and hook.messages == []

    await wait(world, 1000)
    [late] = hook.messages
    assert late.startswith("backup did not check in.") and "The last good ping came at" in late
    assert (await world.job("backup"))["needs_attention"]
    assert "has been late since" in (await world.get("why", job_id="backup"))["summary"]

    assert (await ping()).text == "OK"
    await ping()
    assert [event["kind"] for event in hook.events] == ["report", "recovery"]
    assert hook.messages[1].startswith("backup: all clear.")
    assert not (await world.job("backup"))["needs_attention"]


async def test_a_failure_carries_the_end_of_its_log(world, hook, ping):
    log = "line\r\n" * 100_000 + f"+ curl {ping.url}\nno space left"
    await ping("/3", "POST", content=log)
    await ping("/fail")
    await ping("/log", "POST", content="nothing")

    [run] = await world.runs("backup")
    assert "exit status 3" in run["message"] and "no space left" in run["message"]
    assert "the start is cut" in run["message"] and "wgping_" not in run["message"]
    await ping("/0")
    assert hook.events[-1]["kind"] == "recovery"


async def test_work_that_starts_must_end_within_the_grace(world, hook, ping):
    await ping("/start")
    await wait(world, 20)
    await ping()
    await ping("/start/")
    await wait(world, 20)
    assert hook.messages == []
    await wait(world, 20)
    assert "did not finish within 30s" in hook.messages[0]


async def test_wrong_urls_change_nothing(world, api, ping):
    for ending in ("/256", "/done", "/²", "/-1"):
        assert (await ping(ending)).status_code == 400
    assert (await ping("0")).status_code == 404
    new = (await api.post("/heartbeat", job_id="backup", new_url=True))["url"]
    assert (await ping()).status_code == 404
    assert (await world.job("backup"))["heartbeat_status"]["state"] == "new"

    assert (await api.visitor.get(new)).status_code == 200
    await world.edit("backup", heartbeat="", message="Hello")
    assert (await api.visitor.get(new)).status_code == 404
    with pytest.raises(Refused, match="has no heartbeat"):
        await world.post("heartbeat", job_id="backup")


async def test_the_url_is_in_nothing_else(world, api, model, ping):
    key = ping.url.rpartition("/")[2]
    await world.create("cron", "manual", script=world.source(f"0 3 * * * curl {ping.url}"))
    await world.edit("cron", arg=[ping.url])
    await world.run("cron")
    copy = await world.post("duplicate", job_id="backup")
    exported = await world.get("export")

    shown = [copy, exported, await world.get("/api/crons"), await world.runs("cron"), model.prompts]
    assert key not in json.dumps(shown) and "/ping/[redacted:" in model.prompts[0]
    assert key not in (await api.post("/heartbeat", job_id=copy["job"]["id"]))["url"]
    assert (await world.post("apply", toml=exported["toml"]))["updated"] == 0


async def test_a_recovery_in_a_hold_joins_the_finding(world, hook, ping):
    await world.edit("backup", cooldown="10m")
    await ping("/fail")
    await ping()
    await world.tick(10)
    await ping("/fail", "POST", content="again")
    await ping()
    assert len(hook.messages) == 2
    for _ in range(2):
        await wait(world, 300)
        await ping()

    assert len(hook.messages) == 3
    assert hook.messages[2].index("again") < hook.messages[2].index("all clear")


async def test_a_failed_wake_tells_the_trouble_raw_and_then_the_all_clear(world, model, hook, ping):
    await world.edit("backup", prompt="Explain.")
    model.answer = failure(400)
    await ping("/fail", "POST", content="no space left")
    await ping()
    assert [event["kind"] for event in hook.events] == ["alert", "recovery"]
    assert "no space left" in hook.messages[0]


async def test_a_pause_is_never_late_and_keeps_a_failure(world, hook, ping):
    await world.post("pause", job_id="backup")
    await wait(world, 400)
    await world.post("resume", job_id="backup")
    await wait(world, 300)
    await world.post("pause", job_id="backup")
    await ping("/fail")
    assert hook.messages == []
    await world.post("resume", job_id="backup")
    await world.tick()
    assert "signalled a failure" in hook.messages[0]


async def test_a_run_by_hand_says_how_it_stands(world, hook, ping):
    assert (await world.post("test", job_id="backup"))["reason"] == "heartbeat_quiet"
    assert "The next is late at" in (await world.post("test", heartbeat="1h"))["gates"][0]["detail"]
    assert status(await world.run("backup")) == ("silent", "heartbeat_quiet")
    assert "No good ping" in (await world.run("backup", force=True))["message"]


@pytest.mark.parametrize(
    ("before", "downtime", "quiet"),
    [(60, 5000, 320), (290, 20, 320), (60, 10, 260)],
    ids=["long", "when a ping was due", "short"],
)
async def test_downtime_is_not_blamed_on_the_sender(world, hook, before, downtime, quiet):
    await world.create("backup", "manual", "", heartbeat="5m", grace="30s")
    await wait(world, before)
    await world.service.write(lambda tx: tx.uptime.mark_alive(world.clock.now()))
    await world.restart(downtime)
    await wait(world, quiet)
    assert hook.messages == []
    await wait(world, 20)
    assert "The gateway was down for" in hook.messages[0]


async def test_a_machine_that_keeps_sleeping_still_finds_a_dead_sender(world, hook):
    await world.create("backup", "manual", "", heartbeat="5m", grace="30s")
    for _ in range(MAX_RESTARTS + 2):
        assert hook.messages == []
        await wait(world, 200)
        await world.tick(100)
    assert len(hook.messages) == 1


async def test_options_that_do_not_fit_are_refused(world):
    with pytest.raises(Refused, match="--grace needs --heartbeat"):
        await world.create(grace="1h")
    with pytest.raises(Refused, match="Make them two jobs"):
        await world.create(heartbeat="1h", monitor_script=world.source("x"))


@pytest.mark.parametrize("query", ["?status=down", "?status=up&status=DOWN", "/0?status=error"])
async def test_a_failure_in_the_query_is_a_failure(world, hook, ping, query):
    await ping("?status=up&msg=OK&ping=")
    assert hook.messages == []
    await ping(f"{query}&msg=disk+full")
    assert "signalled a failure" in hook.messages[0] and "disk full" in hook.messages[0]
