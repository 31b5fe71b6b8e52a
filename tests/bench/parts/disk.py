"""What a watch adds to a home in a year, with the default retention."""

import asyncio
import random
import tempfile
from pathlib import Path

from cron.store.tidy import tidy
from gateway.service.disk import DiskMeter
from tests.bench.report import number, progress, require, section, table
from tests.support.http import LoopbackServer, Response
from tests.support.model import ModelServer
from tests.support.world import World, model_config

_ROWS = 600
_TEXT, _ITEMS = {"monitor_text": True}, {"monitor_css": "tr", "monitor_items": True}
# The hours between looks, the looks between changes, and the job's options.
WATCHES = {
    "A text that never changes, looked at hourly": (1, 10**6, _TEXT),
    "A text with a new line each day, looked at hourly": (1, 24, _TEXT),
    "A text with a new line at each of 4 looks a day": (6, 1, _TEXT),
    "A list with a new item at each of 4 looks a day": (6, 1, _ITEMS),
}


def measure(plan, lineup):
    rows = []
    for name, watch in WATCHES.items():
        progress(name)
        rows.append([name, *map(number, asyncio.run(added(plan.disk_hours, *watch)))])
    return section(
        f"Disk, after {plan.disk_hours:,} hours",
        "A page of 90 KB, with a report of 300 characters for each change. Files count in blocks.",
        table(["Watch", "Database (MB)", "Output files (MB)"], rows),
        [],
    )


def _row(serial):
    chance = random.Random(serial)
    name, code = chance.randbytes(24).hex(), chance.randbytes(20).hex()
    return f'<tr><td><a href="/items/{code}">Item {serial}, {name}</a><td>{serial % 97} EUR\n'


async def added(hours, gap, looks_per_change, options):
    rows, html = list(map(_row, range(_ROWS))), {"Content-Type": "text/html"}
    with (
        tempfile.TemporaryDirectory() as folder,
        LoopbackServer(lambda _: Response(200, f"<table>{''.join(rows)}</table>", html)) as site,
        ModelServer("A report. " * 30) as model,
    ):
        world = World(Path(folder, "home"))
        world.config |= model_config(model)
        await world.start()
        await world.stop()
        before = DiskMeter(world.home).use(0)
        await world.start()
        await world.create(schedule=f"every {gap}h", monitor_url=site.url, **options)
        for look in range(1, hours // gap + 1):
            if look % looks_per_change == 0:
                rows = [_row(_ROWS + look), *rows[:-1]]
            await world.tick(gap * 3600)
            await tidy(world.service.store)
            site.requests.clear(), model.requests.clear()
        require((await world.last())["error"] is None, "The last look failed.")
        await world.stop()
        after = DiskMeter(world.home).use(0)
    return [(after[part] - before[part]) / 1e6 for part in ("database", "output")]
