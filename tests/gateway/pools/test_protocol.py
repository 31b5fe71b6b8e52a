"""A pool and a desk with a link that the test controls, as a faulty or hostile server could."""

import asyncio
import os
from contextlib import asynccontextmanager

import anyio
import pytest
from cryptography.exceptions import InvalidTag
from temporalio.api.common.v1 import Payload

from cron.support.clock import SystemClock
from gateway.config.home import Home
from gateway.loader import load
from gateway.pools import wire
from gateway.pools.codec import Seal
from gateway.pools.desk import Desk
from gateway.pools.faults import Silence
from gateway.pools.pool import Pool
from tests.support.http import LoopbackServer, Response
from tests.support.link import Link, opened
from tests.support.workers import KEY
from tests.support.world import status, until


@asynccontextmanager
async def pool(world, *names, patience=60, dotenv=""):
    """Its workers share the home `link.home`."""
    link = Link()
    link.home = Home(world.home.root.with_name("worker"))
    link.home.create()
    link.home.dotenv.write_text(dotenv)
    setup = load(link.home, SystemClock(), {"PATH": os.environ["PATH"]}).setup
    world.service.loaded.pools._pools["lab"] = Pool("lab", link, patience)
    async with anyio.create_task_group() as tasks:
        link.desk = lambda name: Desk(name, name, SystemClock(), tasks, lambda: setup)
        link.desks = {name: link.desk(name) for name in names}
        yield link
        tasks.cancel_scope.cancel()


async def script_job(world, link, text, name="job", **fields):
    (link.home.scripts / f"{name}.sh").write_text(f"echo $$ >> {name}.runs\n{text}")
    await world.create(name, script=f"{name}.sh", no_agent=True, run_on="lab", **fields)
    runs = link.home.scripts / f"{name}.runs"
    runs.touch()
    return lambda: [int(pid) for pid in runs.read_text().split()]


def is_alive(pid):
    return os.path.exists(f"/proc/{pid}")


async def test_no_replay_runs_a_script_again_on_any_worker(world):
    async with pool(world, "a") as link:
        runs = await script_job(world, link, "echo done")
        assert (await world.run())["message"] == "done"
        recorded = list(link.requests)
        for desk in (link.desks["a"], link.desk("a"), link.desk("b")):  # Restarted, and another.
            desk.room.total_tokens = 10
            replies = [opened(await desk.reply(each), wire.Reply) for each in recorded * 2]
            assert isinstance(replies[-1], wire.Piece if desk is link.desks["a"] else wire.Gone)
        assert len(runs()) == 1


async def test_an_old_reply_is_not_taken_for_a_new_one(world):
    async with pool(world, "a") as link:
        await script_job(world, link, "wc -l < job.runs")
        assert (await world.run())["message"] == "1"
        old = [link.replies[-1]]
        link.fault = lambda request, reply: (
            old.pop() if old and isinstance(request, wire.Exchange) else reply
        )
        assert (await world.run())["message"] == "2"
        assert not old


async def test_every_reply_may_be_lost_once(world, monkeypatch):
    monkeypatch.setattr(wire, "PIECE", 700)
    monkeypatch.setattr("gateway.pools.pool._PAUSE", 0)
    asked = set()

    def lose(request, reply):
        if isinstance(request, wire.Exchange) and request not in asked:
            asked.add(request)
            raise Silence
        return reply

    async with pool(world, "a") as link:
        runs = await script_job(world, link, 'cat "$WAKEGATE_INPUT"')
        link.fault, context = lose, " ".join(map(str, range(1000)))
        assert (await world.run(context=context))["message"] == f'{{"context": "{context}"}}'
        assert len(runs()) == 1 and len(asked) > 10


async def test_a_task_that_the_server_loses_is_sent_again_in_time(world):
    async with pool(world, "a", patience=9) as link:
        runs, call, lost = await script_job(world, link, "echo done"), link.call, []

        async def lose_one(queue, request, each, in_all):
            if isinstance(opened(request), wire.Exchange) and not lost:
                lost.append(await asyncio.sleep(in_all))
                raise Silence
            return await call(queue, request, each, in_all)

        link.call = lose_one
        assert (await world.run())["message"] == "done"
        assert lost and len(runs()) == 1


async def test_a_fetch_goes_to_another_worker(world):
    async with pool(world, "a", "b", patience=4.5) as link:

        def die(request, reply):
            if isinstance(request, wire.Offer) and len(link.desks) == 2:
                del link.desks[opened(reply, wire.Reply).queue]
            return reply

        with LoopbackServer(lambda request: Response(200, "news")) as site:
            await world.create(monitor_url=site.url, run_on="lab")
            link.fault = die
            run = await world.run()
        assert (run["message"], [run["worker"]]) == ("news", [f"lab/{n}" for n in link.desks])


async def test_a_script_that_is_cut_off_is_ended_and_not_run_again(world):
    async with pool(world, "a", "b", patience=3) as link:
        runs = await script_job(world, link, "exec sleep 100")
        running = asyncio.create_task(world.run())
        await until(runs)
        busy = next(name for name, desk in link.desks.items() if desk.room.borrowed_tokens)
        del link.desks[busy]
        run = await running
        assert (status(run), run["worker"]) == ("interrupted", f"lab/{busy}")
        assert f"Worker '{busy}' of pool 'lab'" in run["error"]
        (pid,) = runs()
        await until(lambda: not is_alive(pid))


async def test_a_new_run_ends_the_one_that_a_dead_gateway_left(world):
    async with pool(world, "a") as link:
        link.desks["a"].room.total_tokens = 2
        runs = await script_job(world, link, "[ $(wc -l < job.runs) = 2 ] || exec sleep 100")
        await world.post("run", job_id="job")
        await until(runs)
        desks, link.desks = link.desks, {}
        await world.restart(1)
        link.desks, world.service.loaded.pools._pools["lab"] = desks, Pool("lab", link, 600)
        assert status(await world.run()) == ("silent", "empty_output")
        assert not is_alive(runs()[0])


async def test_a_full_pool_is_waited_for_past_its_patience(world):
    async with pool(world, "a", patience=3) as link:
        first = await script_job(world, link, "until [ -e go ]; do sleep 0.1; done; echo 1")
        second = await script_job(world, link, "echo 2", "other")
        running = asyncio.create_task(world.run())
        await until(first)
        waiting = asyncio.create_task(world.run("other"))
        await asyncio.sleep(3.5)
        assert not second() and not waiting.done()
        (link.home.scripts / "go").touch()
        assert [(await each)["message"] for each in (running, waiting)] == ["1", "2"]


async def test_a_silent_pool_is_one_alert_and_loses_no_line(world, hook, tmp_path):
    (log := tmp_path / "app.log").write_text("old\n")
    async with pool(world, "a", patience=3) as link:
        await world.create(monitor_path=str(log), monitor_tail=True, run_on="lab")
        await script_job(world, link, "true", "script")
        await world.create("local", script=world.source("here"), no_agent=True)
        await world.run()
        log.write_text("old\nnew\n")
        desks, link.desks = link.desks, {}
        await world.tick(300)
        for name in ("job", "script"):
            assert status(await world.last(name)) == ("failed", "no_worker")
        here, alert = hook.messages
        assert "here" in here and "2 jobs failing" in alert and "Pool 'lab' has no worker" in alert
        link.desks = desks
        assert (await world.next())["message"] == "new"
        assert sum("2 jobs recovered" in message for message in hook.messages) == 1


async def test_a_worker_of_another_version_runs_nothing(world, monkeypatch):
    monkeypatch.setattr("gateway.pools.pool._PAUSE", 0)
    async with pool(world, "a") as link:
        runs = await script_job(world, link, "echo done")
        monkeypatch.setattr("gateway.pools.desk.__version__", "0.0.1")
        run = await world.run()
        assert status(run) == ("failed", "no_worker") and not runs()
        assert "Worker 'a' is wakegate 0.0.1, and the gateway is" in run["error"]


async def test_an_unchanged_body_does_not_travel(world):
    body = os.urandom(50_000).hex()
    async with pool(world, "a") as link:
        with LoopbackServer(lambda request: Response(200, body)) as site:
            await world.create(monitor_url=site.url, run_on="lab")
            await world.create("two", monitor_url=[site.url, f"{site.url}/b"], run_on="lab")
            for name in ("job", "two"):
                await world.run(name)
                assert len(link.replies[-1]) > len(body)
                assert status(await world.run(name)) == "no_change"
                assert len(link.replies[-1]) < 1000
            assert body[:100] in (await world.run(force=True))["message"]


async def test_a_file_on_a_pool_of_several_is_warned_of(world):
    async with pool(world, "a", "b"):
        made = await world.post("create", schedule="1h", monitor_path=__file__, run_on="lab")
        assert any("a pool of its own" in warning for warning in made["warnings"])


async def test_the_model_and_the_channels_texts_stay_at_home(world):
    async with pool(world, "a") as link:
        await script_job(world, link, "true", prompt="my private wish")
        link.requests.clear()
        await world.run()
        assert b"job.sh" in (sent := b"".join(link.requests)) and b"private" not in sent


async def test_a_workers_crash_is_not_left_for_temporal_to_tell(world, monkeypatch):
    async with pool(world, "a"):
        monkeypatch.setattr("gateway.pools.desk.check_here", lambda *given: 1 / 0)
        fields = {"name": "job", "schedule": "1h", "monitor_command": "id", "run_on": "lab"}
        made = await world.post("create", **fields)
        assert "Worker 'a' failed. Read its log." in made["warnings"]
        monkeypatch.setattr("gateway.pools.desk.answer_to", lambda *given: 1 / 0)
        assert "Worker 'a' failed: ZeroDivisionError" in (await world.run("job"))["error"]


async def test_only_the_other_end_of_the_same_pool_can_open_a_payload():
    plain = Payload(metadata={"encoding": b"binary/plain"}, data=b"rm -r secrets")
    gateway, worker = Seal(KEY, "lab", is_worker=False), Seal(KEY, "lab", is_worker=True)
    (sealed,) = await gateway.encode([plain])
    assert await worker.decode([sealed]) == [plain] and b"secrets" not in sealed.data
    flipped = Payload(data=sealed.data[:-1] + bytes([sealed.data[-1] ^ 1]))
    for opener, payload in (
        (worker, plain),
        (worker, flipped),
        (worker, Payload()),
        (gateway, sealed),
        (Seal(KEY, "other", is_worker=True), sealed),
        (Seal(KEY[::-1], "lab", is_worker=True), sealed),
    ):
        with pytest.raises((InvalidTag, ValueError)):
            await opener.decode([payload])


async def test_links_are_followed_where_the_source_is_read(world):
    def respond(request):
        is_list = request.path == "/"
        return Response(200, [{"id": "a", "url": "/a"}] if is_list else "dogs, on-the-worker")

    with LoopbackServer(respond) as site:
        async with pool(world, "a", dotenv="KEY=on-the-worker"):
            fields = {"monitor_json": "@", "monitor_follow": True, "when": "'dogs' in page"}
            header = ["X-Key: ${KEY}"]
            await world.create(monitor_url=site.url, monitor_header=header, run_on="lab", **fields)
            assert "page: dogs, [redacted:KEY]" in (await world.run())["message"]
    assert site.requests[-1].headers["X-Key"] == "on-the-worker"
