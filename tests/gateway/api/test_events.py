import asyncio
import json
from contextlib import AsyncExitStack

import anyio
import pytest
from msgspec.structs import replace

from cron.records.run import new_run
from cron.store.changes import Changes, Event
from gateway.api import events as module
from tests.support.world import until


@pytest.fixture(autouse=True)
def quick_pace(monkeypatch):
    monkeypatch.setattr(module, "PACE", 0.01)


def announce(world, *events):
    return world.service.write(lambda tx: tx.changes.events.extend(events))


async def stored_job(world, name):
    await world.create(name)
    return await world.service.read(lambda tx: tx.jobs.find(name))


async def test_every_run_is_announced_once_its_output_can_be_read(api, world):
    job_id = (await world.create(script=world.source("news"), no_agent=True))["id"]
    versions = []
    async with api.events() as events:
        for script, outcome in (("echo news", "ok"), ("exit 3", "failed"), ("true", "silent")):
            world.script("source.sh", script)
            for start in (
                lambda: world.tick(300, wait=False),
                lambda: api.post("/run", job_id=job_id),
            ):
                await start()
                event = await events.next("cron_complete")
                assert (event["job_id"], event["outcome"]) == (job_id, outcome)
                outputs = (await api.get("/output", job_id=job_id, limit=9))["outputs"]
                assert any(event["run_id"] in output["content"] for output in outputs)
                versions.append(event["version"])
    assert versions == sorted(set(versions))


async def test_starts_and_job_changes_have_reasons_of_their_own(api, world, waiting_script):
    async with api.events() as events:
        job_id = (await world.create(script="wait.sh", no_agent=True))["id"]
        created = {"type": "sessions_changed", "version": 1, "reason": "job_created"}
        assert await events.next() == created | {"job_id": job_id}
        for action in ("pause", "resume"):
            await api.post(f"/{action}", job_id=job_id)
            assert (await events.next())["reason"] == "job_updated"
        run = (await api.post("/run", job_id=job_id))["run"]
        started = await events.next()
        assert (started["reason"], started["run_id"]) == ("cron_start", run["id"])
        assert "outcome" not in started
        await waiting_script()
        await events.next("cron_complete")
        await api.post("/delete", job_id=job_id)
        assert (await events.next("job_removed"))["job_id"] == job_id


async def test_merged_events_keep_a_completion_and_only_the_keys_that_they_share(api, world):
    a, b = await stored_job(world, "a"), await stored_job(world, "b")
    run = new_run(a.id, "manual", 1)
    done = Event("cron_complete", a, replace(run, outcome="ok"))
    whole = {"job_id": a.id, "run_id": run.id, "outcome": "ok"}
    async with api.events() as events:
        for batch, keys in (
            ([Event("cron_start", a, run), done, Event("delivery_updated", a)], whole),
            ([done, Event("cron_start", a, new_run(a.id, "manual", 2)), done], {"job_id": a.id}),
            ([done, Event("job_updated", b), Event("job_updated", a)], {}),
            ([done, Event("incident_updated")], {}),
        ):
            await announce(world, *batch)
            event = await events.next()
            del event["version"]
            assert event == {"type": "sessions_changed", "reason": "cron_complete"} | keys


async def test_a_burst_is_one_frame_and_stopping_sends_it(api, world, monkeypatch):
    monkeypatch.setattr(module, "PACE", 600)
    async with api.events() as events:
        for _ in range(50):
            await announce(world, Event("job_updated"))
        assert (await events.next())["version"] == 1
        world.service.stopping.set()
        assert (await events.next())["version"] == 50
        assert [await events.frame(), await events.frame()] == [[": unhealthy"], []]


async def test_an_idle_stream_sends_keepalives_and_no_greeting(api, monkeypatch):
    monkeypatch.setattr(module, "KEEPALIVE", 0.02)
    async with api.events() as events:
        headers = events.response.headers
        assert headers["content-type"] == "text/event-stream; charset=utf-8"
        assert (headers["cache-control"], headers["x-accel-buffering"]) == ("no-cache", "no")
        assert [await events.frame(), await events.frame()] == [[": keepalive"]] * 2


async def test_a_stream_says_when_the_ticker_stalls_and_recovers(api, world, monkeypatch):
    monkeypatch.setattr(module, "KEEPALIVE", 0.02)

    async def comment():
        while (frame := await events.frame()) == [": keepalive"]:
            pass
        return frame

    async with api.events() as events, asyncio.timeout(20):
        await events.frame()
        world.clock.advance(16)
        assert await comment() == [": unhealthy"]
        await world.tick()
        assert await comment() == [": healthy"]


async def test_streams_are_bounded_and_a_closed_one_frees_its_place(api, world, monkeypatch):
    monkeypatch.setattr(module, "MAX_STREAMS", 3)
    (stream,) = [
        listener.__self__
        for listener in world.service.store.listeners
        if isinstance(getattr(listener, "__self__", None), module.EventStream)
    ]
    async with AsyncExitStack() as stack:
        opened = [await stack.enter_async_context(api.events()) for _ in range(4)]
        assert [events.response.status_code for events in opened] == [200, 200, 200, 503]
    await until(lambda: not stream.subscribers)
    assert (await api.owner.head("/api/sessions/events")).status_code == 200


async def test_a_client_that_cannot_be_written_to_holds_one_event_and_delays_nobody():
    # A socket's buffers would take hours of frames to fill, so this blocks the write itself.
    stream, sent, is_free = (
        module.EventStream(anyio.Event(), lambda: True),
        {"slow": [], "quick": []},
        anyio.Event(),
    )

    async def client(name):
        async def send(message):
            if body := message.get("body"):
                sent[name].append(json.loads(body.partition(b"data: ")[2]))
                if name == "slow":
                    await is_free.wait()

        await stream({"type": "http", "method": "GET"}, asyncio.Event().wait, send)

    async with anyio.create_task_group() as tasks:
        for name in sent:
            tasks.start_soon(client, name)
        await until(lambda: len(stream.subscribers) == 2)
        for count, reason in enumerate(["cron_start", "cron_complete", *["job_updated"] * 3], 1):
            stream.hear(Changes([Event(reason)]))
            await until(lambda count=count: len(sent["quick"]) == count)
        is_free.set()
        await until(lambda: len(sent["slow"]) == 2)
        tasks.cancel_scope.cancel()
    heard = [(event["reason"], event["version"]) for event in sent["slow"]]
    assert heard == [("cron_start", 1), ("cron_complete", 5)]
