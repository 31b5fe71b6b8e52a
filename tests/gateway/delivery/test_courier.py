import time
from concurrent.futures import ThreadPoolExecutor

from cron.store.changes import Changes
from gateway.delivery.pinger import ping_while_healthy
from tests.support.background import Background
from tests.support.channels import NtfyServer, TelegramServer, WebhookServer
from tests.support.http import LoopbackServer, Response
from tests.support.world import until


def states(run):
    return {each["channel"]: each["state"] for each in run["deliveries"]}


async def test_one_channel_down_across_a_restart_gives_one_copy_each_and_one_model_call(
    world, model, hook
):
    with WebhookServer() as down:
        down.fail_with = Response(503)
        await world.configure(channels={"down": down.table})
        await world.create(schedule="1d", deliver="down, HOOK")
        await world.run()
        assert states(await world.last()) == {"down": "pending", "hook": "sent"}
        assert "503" in (await world.job())["last_delivery_error"]
        assert (await world.get("/api/gateway/status"))["outbox"] == {"pending": 1, "failed": 0}
        assert "not arriving" in (await world.get("doctor"))["problems"][0]["message"]
        for _ in range(30):
            await world.tick(10)
        await world.restart()
        down.fail_with = None
        await world.tick(600)
    assert (down.messages, hook.messages, len(model.requests)) == (["Noted."], ["Noted."], 1)
    assert len(down.requests) == (await world.last())["deliveries"][0]["attempts"] == 5
    assert len({request.json["id"] for request in down.requests}) == 1
    assert (await world.job())["last_delivery_error"] is None


async def test_order_is_kept_and_retry_after_is_honoured(world, hook):
    hook.fail_with = Response(429, headers={"Retry-After": "100"})
    await world.create(schedule="manual", message="{finding}")
    for text in ("one", "two"):
        await world.run(context=text)
    hook.fail_with = None
    await world.tick(99)
    assert len(hook.requests) == 1
    await world.tick(1)
    assert hook.messages == ["one", "two"]


async def test_a_permanent_refusal_stops_and_is_told_once_through_another_channel(world, hook):
    with WebhookServer() as gone:
        gone.fail_with = Response(410)
        await world.configure(channels={"gone": gone.table})
        await world.create(schedule="manual", message="News", deliver="gone")
        await world.run(), await world.run(), await world.tick(9999)
        assert (states(await world.last()), len(gone.requests)) == ({"gone": "failed"}, 2)
        assert ["could not be delivered to gone" in text for text in hook.messages] == [True]
        first, second = (await world.get("outbox"))["outbox"]
        gone.fail_with = None
        await world.post("outbox/drop", ids=[first["id"]])
        await world.post("outbox/retry", ids=[second["id"]])
        await world.tick()
    assert (gone.messages, (await world.get("outbox"))["outbox"]) == (["News"], [])


async def test_a_200_with_a_failure_body_is_not_sent_and_long_text_arrives_in_order(world):
    text = "\n".join(f"line {number} 🎉 {'x' * 30}" for number in range(200)) + "\n```\ncode\n```"
    with TelegramServer() as telegram:
        world.environ.update(telegram.env)
        await world.configure(channels={"ops": telegram.table})
        telegram.fail_with = Response(200, {"ok": False, "description": "Try later"})
        await world.create(
            schedule="manual", script=world.source(text), no_agent=True, deliver="ops"
        )
        await world.run()
        assert states(await world.last())["ops"] != "sent"
        telegram.fail_with = None
        await world.post("outbox/retry", all=True)
        await world.tick()
    assert len(telegram.messages) == 3
    assert "\n".join(telegram.messages).split() == text.replace("```", "").split()


async def test_a_failure_body_with_half_an_emoji_is_still_a_failure(world, hook):
    hook.fail_with = Response(200, r'{"error": "bad \ud800"}')
    await world.create(schedule="manual", message="News")
    await world.run()
    assert states(await world.last()) != {"hook": "sent"}


async def test_unsent_mail_outlives_retention_and_fails_after_three_days(world, hook):
    await world.configure(cron={"keep_runs": 1})
    hook.fail_with = Response(503)
    await world.create(schedule="manual", message="News")
    for _ in range(3):
        await world.run()
    for _ in range(72):
        await world.tick(3600)
    assert (await world.get("outbox"))["pending"] == 3
    for _ in range(5):
        await world.tick(3600)
    assert [states(run) for run in await world.runs()] == [{"hook": "failed"}] * 3
    await world.post("delete", job_id="job")
    hook.fail_with = None
    await world.post("outbox/retry", all=True)
    await world.tick()
    assert hook.messages == ["News"] * 3


async def test_a_hanging_channel_delays_no_other(world, hook):
    world.clock.skip_up_to = 0
    with WebhookServer() as slow:
        slow.fail_with = slow.hang
        await world.configure(channels={"slow": slow.table})
        carrying = Background(world.service.courier.run)
        await world.create(schedule="manual", message="News", deliver="slow,hook")
        for count in (1, 2):
            await world.post("run", job_id="job")
            await until(lambda count=count: len(hook.messages) == count and slow.requests)
        await carrying.stop()
    assert len(slow.requests) == 1


async def test_the_courier_stops_even_as_mail_nudges_it(world):
    world.clock.skip_up_to = 0
    async with Background(world.service.courier.run):
        await until(lambda: world.clock.sleepers)
        for listener in world.service.runner.engine.store.listeners:
            listener(Changes(has_mail=True))
    assert not world.clock.sleepers


async def test_a_job_pings_its_start_and_its_end(world):
    with LoopbackServer(lambda request: Response(200, "OK")) as checks:
        job = await world.create(
            script=world.script("s.sh", ""), no_agent=True, ping_url=f"{checks.url}/uuid"
        )
        await world.run()
        await world.service.pinger.wind_down()
        world.script("s.sh", "exit 1")
        await world.run()
        await world.service.pinger.wind_down()
    paths, run_ids = zip(*(request.path.split("?") for request in checks.requests), strict=True)
    assert paths == ("/uuid/start", "/uuid", "/uuid/start", "/uuid/fail")
    assert run_ids[0] == run_ids[1] != run_ids[2]
    assert "uuid" not in job["ping_url"]


async def test_the_gateway_pings_each_minute_only_while_it_is_healthy(world):
    with LoopbackServer(lambda request: Response(200, "OK")) as checks:
        pinging = Background(
            ping_while_healthy, world.clock, lambda: checks.url if world.ticker.is_healthy else None
        )
        for beats, pings in ((False, 1), (True, 1), (True, 2)):
            await until(lambda: world.clock.sleepers)
            assert len(checks.requests) == pings
            world.clock.advance(50)
            if beats:
                await world.tick()
            world.clock.advance(10)
            await until(lambda: all(not event.is_set() for _, event in world.clock._sleepers))
        await pinging.stop()


async def post_all(world, *texts):
    for text in texts:
        await world.run(context=text)


async def pass_time(world, seconds, step=5):
    for _ in range(seconds // step):
        await world.tick(step)


async def test_messages_that_a_receiver_keeps_refusing_step_aside(world, hook):
    accept = hook.accept
    hook.accept = lambda request: Response(500) if b"poison" in request.body else accept(request)
    await world.create(schedule="manual", message="{finding}")
    await post_all(world, "poison 1", "poison 2", "one", "two")
    await pass_time(world, 120)
    assert hook.messages == ["one", "two"]
    await post_all(world, "three")
    assert hook.messages[2:] == ["three"]
    waiting = (await world.get("outbox"))["outbox"]
    assert [(e["preview"], e["state"]) for e in waiting] == [
        ("poison 1", "pending"),
        ("poison 2", "pending"),
    ]
    hook.accept = accept
    await world.tick(3600)
    assert sorted(hook.messages[3:]) == ["poison 1", "poison 2"]


async def test_new_mail_does_not_wait_out_a_refused_messages_long_delay(world, hook):
    accept = hook.accept
    hook.accept = lambda request: Response(500) if b"poison" in request.body else accept(request)
    await world.create(schedule="manual", message="{finding}")
    await post_all(world, "poison")
    await pass_time(world, 3000, step=600)
    await post_all(world, "news")
    await world.tick(30)
    assert hook.messages == ["news"]


async def test_an_outage_keeps_the_order_and_probes_lengthen_no_delay(world, hook):
    hook.fail_with = Response(503)
    await world.create(schedule="manual", message="{finding}")
    await post_all(world, *"abcd")
    await pass_time(world, 150)
    hook.fail_with = None
    await world.tick(5)
    assert hook.messages == list("abcd")


async def test_nothing_passes_a_message_that_was_asked_to_wait(world, hook):
    hook.fail_with = Response(429, headers={"Retry-After": "1"})
    await world.create(schedule="manual", message="{finding}")
    await post_all(world, "one", "two")
    await pass_time(world, 1200, step=100)
    assert {request.json["message"] for request in hook.requests} == {"one"}


async def test_time_with_no_gateway_does_not_count_towards_giving_up(world, hook):
    hook.fail_with = Response(503)
    await world.create(schedule="manual", message="{finding}")
    await post_all(world, *"0123456789")
    await world.restart(downtime=7 * 86400)
    hook.fail_with = None
    await world.tick(30)
    assert hook.messages == list("0123456789")


def test_commands_that_run_at_once_send_each_message_once(wakegate):
    with WebhookServer() as slow:
        accept = slow.accept
        slow.accept = lambda request: time.sleep(0.5) or accept(request)
        wakegate.configure(channels={"slow": slow.table}, cron={"deliver": "slow"})
        jobs = "".join(f'[jobs.{n}]\nschedule = "manual"\nmessage = "{n}"\n' for n in "abcd")
        (file := wakegate.home.root / "jobs.toml").write_text(jobs)
        wakegate.cli("cron", "apply", file)
        with ThreadPoolExecutor() as pool:
            list(pool.map(lambda name: wakegate.cli("cron", "run", name), "abcd"))
    assert sorted(slow.messages) == list("abcd")


async def test_a_monitors_report_in_a_chat_names_its_job_and_links_to_the_page(world, hook):
    with TelegramServer() as chat, LoopbackServer(lambda request: Response(200, "10 EUR")) as site:
        world.environ.update(chat.env)
        await world.configure(channels={"chat": chat.table})
        await world.create("price", monitor_url=f"{site.url}/item", deliver="chat,hook")
        await world.create("keyed", monitor_url=f"{site.url}/?api_key=abc", deliver="chat")
        await world.create("own", monitor_url=site.url, deliver="chat", message="{finding}!")
        for job in ("price", "keyed", "own"):
            await world.run(job)
    assert chat.messages == [f"price · {site.url}/item\n\n10 EUR", "keyed\n\n10 EUR", "10 EUR!"]
    assert hook.messages == ["10 EUR"]


async def test_a_chat_names_the_job_unless_its_owner_worded_the_message(world):
    with TelegramServer() as chat:
        world.environ.update(chat.env)
        await world.configure(channels={"chat": chat.table})
        gate = {"script": world.source("Full."), "deliver": "chat"}
        jobs = {"disk": {}, "bare": {"message": "{finding}"}, "own": {"no_agent": True}}
        for name, fields in jobs.items():
            await world.create(name, **gate, **fields)
            await world.run(name)
    assert chat.messages == ["disk\n\nFull.", "bare\n\nFull.", "Full."]


async def test_a_429_with_no_wait_holds_back_later_messages_too(world, hook):
    hook.fail_with = Response(429)
    await world.create(schedule="manual", message="{finding}")
    for text in ("one", "two"):
        await world.run(context=text)
    for _ in range(30):
        await world.tick(10)
    assert [request.json["message"] for request in hook.requests] == ["one"] * 4


async def test_ntfys_daily_quota_is_waited_out_and_told_once_elsewhere(world, hook):
    quota = {"code": 42908, "http": 429, "error": "limit reached: daily message quota reached"}
    with NtfyServer() as ntfy:
        ntfy.fail_with = Response(429, quota)
        await world.configure(channels={"phone": ntfy.table})
        await world.create(schedule="manual", message="{finding}", deliver="phone")
        for text in ("one", "two", "three"):
            await world.run(context=text)
        await world.tick(3599)
        assert len(ntfy.requests) == 1
        await world.tick(1)
        [told] = hook.messages
        assert len(ntfy.requests) == 2 and "daily message quota" in told and "midnight" in told
        ntfy.fail_with = None
        await world.tick(3600)
        assert ntfy.messages == ["one", "two", "three"]
