"""A home and its service in the test's own process, on a clock that the test moves.

Everything else is real: SQLite, scripts, HTTP. The ticker and the courier are stepped by hand.
"""

import asyncio
import json
import os
from contextlib import suppress

import msgspec
import tomli_w

from cron.ticker import Ticker
from gateway.config.home import Home
from gateway.service.core import open_service
from gateway.service.dispatch import dispatch
from gateway.service.operation import OPERATIONS
from tests.support.clock import FakeClock


class Refused(Exception):
    def __init__(self, status, text):
        super().__init__(text)
        self.status = status


def merged(base, changes):
    both = base.keys() & changes.keys()
    tables = {k: merged(base[k], changes[k]) for k in both if isinstance(changes[k], dict)}
    return base | changes | tables


def model_config(model, **more):
    """A config whose default provider is this stand-in, at $1 and $2 a million tokens."""
    table = {"base_url": model.base_url, "model": "mock", "price": {"input": 1, "output": 2}}
    return {"cron": {"provider": "main"}, "providers": {"main": table | more}}


async def until(condition, seconds=90):
    """For things that happen on other threads or in other processes."""
    async with asyncio.timeout(seconds):
        while not condition():
            await asyncio.sleep(0.005)


class World:
    def __init__(self, root):
        # The spacing of a model call's attempts passes at once.
        self.home, self.clock = Home(root), FakeClock(skip_up_to=20)
        self.home.create()
        self.config = {"timezone": "UTC", "gateway": {"listen": ""}}
        self.environ = {"PATH": os.environ["PATH"], "HOME": str(root)}

    async def start(self):
        self.home.config.write_text(tomli_w.dumps(self.config))
        opened, self._closing = asyncio.Event(), asyncio.Event()

        async def hold_open():
            async with open_service(self.home, self.clock, self.environ) as self.service:
                self.ticker = self.service.ticker = Ticker(self.service.runner, lambda now: None)
                await self.ticker.prepare()
                opened.set()
                await self._closing.wait()

        self._task = asyncio.create_task(hold_open())
        self._task.add_done_callback(lambda task: opened.set())
        await opened.wait()
        if self._task.done():
            self._task.result()

    async def stop(self):
        """As a crash would: live runs are left in the ledger as they are."""
        self._closing.set()
        with suppress(asyncio.CancelledError):
            await self._task

    async def restart(self, downtime=0):
        await self.stop()
        self.clock.advance(downtime)
        await self.start()
        await self.tick()

    async def configure(self, *changes, **more):
        for change in (*changes, more):
            self.config = merged(self.config, change)
        self.home.config.write_text(tomli_w.dumps(self.config))
        await self.service.reload()

    def script(self, name, text):
        (self.home.scripts / name).write_text(text)
        return name

    def source(self, text, name="source"):
        """A script that prints `text`, until this is called again."""
        data = text if isinstance(text, bytes) else text.encode()
        (self.home.scripts / f"{name}.txt").write_bytes(data)
        return self.script(f"{name}.sh", f'cat "$WAKEGATE_HOME/scripts/{name}.txt"')

    async def call(self, method, path, /, **given):
        """A path without a leading slash is under /api/crons/."""
        path = path if path.startswith("/") else f"/api/crons/{path}"
        status, body = await dispatch(self.service, method, path, given)
        if status != 200:
            raise Refused(status, json.loads(body)["error"])
        msgspec.json.decode(body, type=OPERATIONS[method, path].reply_type)  # As OpenAPI says.
        return json.loads(body)

    async def get(self, path, /, **given):
        return await self.call("GET", path, **given)

    async def post(self, path, /, **given):
        return await self.call("POST", path, **given)

    async def create(self, name="job", schedule="every 5m", prompt="Report.", **fields):
        return (await self.post("create", name=name, schedule=schedule, prompt=prompt, **fields))[
            "job"
        ]

    async def edit(self, job="job", **fields):
        return (await self.post("update", job_id=job, **fields))["job"]

    async def job(self, job="job"):
        return (await self.get("show", job_id=job))["job"]

    async def runs(self, job="job"):
        """Oldest first."""
        return (await self.get("runs", job_id=job, limit=10_000))["runs"][::-1]

    async def last(self, job="job"):
        return (await self.get("runs", job_id=job, limit=1))["runs"][0]

    async def run(self, job="job", **extras):
        run = (await self.post("run", job_id=job, **extras))["run"]
        for _ in range(5):  # Each wait gives up after 20 seconds.
            if (run := (await self.get("wait", run_id=run["id"]))["run"])["outcome"]:
                break
        await self.service.courier.flush()
        return run

    async def tick(self, seconds=0, wait=True):
        """Move the clock, then claim what is due and, with `wait`, see it through."""
        self.clock.advance(seconds)
        runner = self.service.runner
        while True:
            await self.ticker.tick()
            while wait and runner.live:
                await runner.wait(next(iter(runner.live)), 30)
            due = await self.service.read(lambda tx: tx.jobs.next_due())
            if not due or due[1] > self.clock.now() or self.ticker.error:
                break
        await self.service.courier.flush()

    async def next(self, seconds=300, job="job"):
        """The job's newest run, after that long."""
        await self.tick(seconds)
        return await self.last(job)


def status(run):
    return (run["outcome"], run["reason"]) if run["reason"] else run["outcome"]
