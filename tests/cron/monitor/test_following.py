"""Whatever comes, goes, fails or is edited, each item that should be told is told once."""

import json
import random
from collections import Counter

import pytest
from msgspec.structs import replace

from cron.definition.define import with_fields
from cron.definition.spec import JobSpec
from cron.monitor.comparison import Visit
from cron.monitor.offline import OfflineMonitor
from cron.monitor.step import step
from cron.records.look import Followed, Links, Past
from cron.records.memory import Snapshot
from cron.support.memory.compression import compress
from cron.support.text import sha256

WHEN = "price < 50 and 'dogs' in page"


@pytest.mark.parametrize("when", [None, WHEN])
@pytest.mark.parametrize("seed", range(25))
def test_nothing_is_lost_or_told_twice(seed, when):
    chance = random.Random(seed)
    fields = {"monitor_url": "http://localhost/", "monitor_json": "@", "monitor_follow": True}
    fields |= {"monitor_follow_max": 2, "monitor_on": "added", "monitor_forget": "1h", "when": when}
    monitor = OfflineMonitor(with_fields(JobSpec(), fields))
    listed, every, told, read = [], {}, Counter(), Counter()

    def follow(link):
        if chance.random() < 0.25:
            return Followed(error="HTTP 503")
        read[link] += 1
        return Followed("dogs" if int(link.rpartition("/")[2]) % 3 else "cats")

    for tick in range(90):
        if 0 < tick < 20:
            for _ in range(chance.randrange(5)):
                price, name = chance.randrange(100), len(every)
                every[name] = {"id": name, "price": price, "url": f"/{name}", "views": 0}
                listed.append(every[name])
            listed = [each for each in listed if chance.random() < 0.7]
            for each in listed:
                each["views"] += chance.randrange(2)
                each["was_seen"] = True
            if chance.random() < 0.2:
                watch = chance.choice(["", "price", "!views"])
                monitor.spec = with_fields(monitor.spec, {"monitor_watch": watch})
        raw = json.dumps([*listed, {"id": -3, "price": 99, "url": "/-3"}]).encode()
        snapshot = Snapshot(sha256(raw), size=len(raw), url="http://localhost/")
        monitor.bodies = {**monitor.bodies, snapshot.digest: compress(raw)}
        visit, rows = Visit(snapshot, 600.0 * tick), [*monitor.rows.values()]
        asking = step(monitor.spec, monitor.state, visit, Past(monitor.bodies), rows).comparison
        assert len(asking.wanted) <= 2
        links = Links({link: follow(link) for link in asking.wanted})
        found = monitor.visit(replace(visit, links=links)).verdict.found
        told.update(int(change.key) for finding in found for change in finding.changes)

    def is_news(name, item):
        was_read = f"http://localhost/{name}" in read
        return not when or (item["price"] < 50 and (name % 3 or not was_read))

    assert told == {n: 1 for n, item in every.items() if "was_seen" in item and is_news(n, item)}
    assert set(read.values()) == {1} and not monitor.state.items.waiting
    assert not when or all(every[int(link.rpartition("/")[2])]["price"] < 50 for link in read)
