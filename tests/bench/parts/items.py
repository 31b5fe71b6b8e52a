"""What a tick costs a job that holds many items."""

import asyncio
import json
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from cron.records.item import MAX_ITEMS
from tests.bench.environments import ROOT
from tests.bench.report import at_most, figure, progress, ratio, require, section, table
from tests.support.formats import reading, view_of
from tests.support.http import LoopbackServer, Response
from tests.support.world import World

_ONE, _PARSE, _LOADS = "A tick with one change", "Parsing the body", "`json.loads` alone"
_ROWS = "Item rows written for one change"
_FIRST, _AGES = "The first look", "The same bytes, under a condition on each item's age"


def measure(plan, lineup):
    sizes = (plan.items // 10, plan.items)
    small, large = (_in_own_process(count, plan.repeat * 3) for count in sizes)
    rows = [
        [
            name,
            *(figure(times[name], "rows" if name == _ROWS else "ms") for times in (small, large)),
        ]
        for name in small
    ]
    return section(
        "Items",
        "A JSON list of stories, served on loopback to a gateway with no HTTP server. A tick is a "
        "whole run: fetch, compare, commit and relay. Parsing is what `--monitor-json @` does to "
        f"the body for a job with no items. {MAX_ITEMS + 1:,} items were refused in words.",
        table(["Work", *(f"{count:,} items" for count in sizes)], rows),
        [
            at_most("One change, against parsing", ratio(small[_ONE], small[_PARSE]), 3, "×"),
            at_most("One change: 10× the items", ratio(large[_ONE], small[_ONE]), 12, "×"),
            at_most("Ages, against the first look", ratio(small[_AGES], small[_FIRST]), 0.1, "×"),
            at_most(_ROWS, max(small[_ROWS] + large[_ROWS]), 5, ""),
        ],
    )


def _in_own_process(count, repeat):
    """Workers import the main module, and the benchmark's would make each too large to keep."""
    code = f"from {__name__} import print_times; print_times({count}, {repeat})"
    done = subprocess.run([sys.executable, "-c", code], cwd=ROOT, stdout=subprocess.PIPE, text=True)
    require(done.returncode == 0, f"The run with {count:,} items failed.")
    return json.loads(done.stdout.splitlines()[-1])


def print_times(count, repeat):
    print(json.dumps(asyncio.run(_measure(count, repeat))))


class _Site(LoopbackServer):
    body = b""

    def respond(self, request):
        return Response(200, self.body, {"Content-Type": "application/json"})

    def show(self, stories):
        self.body = json.dumps(stories).encode()


def _stories(count):
    chance = random.Random(count)
    return [
        {
            "id": number,
            "title": f"Story {chance.getrandbits(40):x} of the day",
            "url": f"https://example.org/{number}",
            "points": chance.randrange(500),
            "open": True,
            "posted": f"2020-03-{chance.randint(1, 28):02}T{chance.randrange(24):02}:15:00Z",
        }
        for number in range(count)
    ]


async def _measure(count, repeat):
    progress(f"{count:,} items")
    with tempfile.TemporaryDirectory() as folder, _Site() as site:
        world = World(Path(folder))
        await world.start()
        try:
            return await _Rounds(world, site, _stories(count)).take(repeat)
        finally:
            await world.stop()


class _Rounds:
    def __init__(self, world, site, stories):
        self.world, self.site, self.stories, self.times = world, site, stories, {}

    async def take(self, repeat):
        source = {"monitor_url": self.site.url, "monitor_json": "@", "monitor_max_bytes": "32MiB"}
        items = {"monitor_items": True, "monitor_watch": "!points", "message": "{finding}"}
        await self.world.create("job", "manual", **source, **items)
        await self.tick(_FIRST, "silent")
        for turn in range(repeat):
            await self.one_change(turn)
            await self.tick("A tick with the same bytes", "no_change")
            await self.timed("A page of items", self.world.get("items", job_id="job"))
            await self.timed("A search", self.world.get("items", job_id="job", q="story a1"))
            self.parse()
        for _ in range(2):
            self.stories = [story | {"points": story["points"] + 1} for story in self.stories]
            await self.tick("A tick in which every item's votes change", "no_change")
        await self.world.edit(when="age(posted) < '1h'")
        await self.tick("The tick after an edit of the condition", "no_change")
        for _ in range(repeat):
            await self.tick(_AGES, "no_change")
        self.site.show(list(range(MAX_ITEMS + 1)))
        error = (await self.run())["error"] or ""
        require(f"at most {MAX_ITEMS:,}" in error, "Too many items were not refused.")
        return self.times

    async def one_change(self, turn):
        self.stories[turn]["open"] = False
        await self.world.service.write(_count_writes)
        run = await self.tick(_ONE, "ok")
        require("open: yes → no" in run["message"], f"The change was not told: {run['message']}")
        self.times.setdefault(_ROWS, []).append(await self.world.service.write(_writes_counted))

    async def tick(self, name, outcome):
        self.site.show(self.stories)
        run = await self.timed(name, self.run())
        require(run["outcome"] == outcome, f"{name} ended as {run['outcome']}: {run['error']}")
        return run

    async def run(self):
        run = await self.world.run()
        while not run["outcome"]:
            run = (await self.world.get("wait", run_id=run["id"]))["run"]
        return run

    async def timed(self, name, work):
        began = time.perf_counter()
        result = await work
        self.note(name, began)
        return result

    def parse(self):
        began = time.perf_counter()
        view_of(self.site.body, None, reading(json="@"))
        self.note(_PARSE, began)
        began = time.perf_counter()
        json.loads(self.site.body)
        self.note(_LOADS, began)

    def note(self, name, began):
        self.times.setdefault(name, []).append((time.perf_counter() - began) * 1000)


def _count_writes(tx):
    db = tx.items._db
    db.execute("CREATE TEMP TABLE written (one)")
    for name in ("items", "item_changes", "item_counts"):
        for event in ("INSERT", "UPDATE", "DELETE"):
            db.execute(
                f"CREATE TEMP TRIGGER count_{name}_{event} AFTER {event} ON main.{name}"
                " BEGIN INSERT INTO written VALUES (1); END"
            )


def _writes_counted(tx):
    db = tx.items._db
    for (name,) in db.execute(
        "SELECT name FROM temp.sqlite_master WHERE type = 'trigger'"
    ).fetchall():
        db.execute(f"DROP TRIGGER {name}")
    [(count,)] = db.execute("SELECT count(*) FROM written").fetchall()
    db.execute("DROP TABLE written")
    return count
