"""What a watch adds to a home in a year of hourly looks, with the default retention."""

import asyncio
import random
import tempfile
from pathlib import Path

from cron.store.tidy import tidy
from gateway.service.admin.disk import disk_use
from tests.bench.report import number, progress, require, section, table
from tests.support.http import LoopbackServer, Response
from tests.support.model import ModelServer
from tests.support.world import World, model_config

_ROWS = 600
_TEXT, _ITEMS = {"monitor_text": True}, {"monitor_css": "tr", "monitor_items": True}
# The hours between changes, and the job's options.
WATCHES = {
    "A text that never changes": (10**6, _TEXT),
    "A text with a new line each day": (24, _TEXT),
    "A text with a new line each hour": (1, _TEXT),
    "A list with a new item each hour": (1, _ITEMS),
}


def measure(plan, lineup):
    rows = []
    for name, (hours, options) in WATCHES.items():
        progress(name)
        rows.append([name, *map(number, asyncio.run(added(plan.disk_hours, hours, options)))])
    return section(
        f"Disk, after {plan.disk_hours:,} hourly looks",
        "A page of 90 KB, with a report of 300 characters for each change. Files count in blocks.",
        table(["Watch", "Database (MB)", "Output files (MB)"], rows),
        [],
    )


def _row(serial):
    chance = random.Random(serial)
    name, code = chance.randbytes(24).hex(), chance.randbytes(20).hex()
    return f'<tr><td><a href="/items/{code}">Item {serial}, {name}</a><td>{serial % 97} EUR\n'


async def added(looks, hours, options):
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
        before = disk_use(world.home)
        await world.start()
        await world.create(schedule="every 1h", monitor_url=site.url, **options)
        for hour in range(1, looks + 1):
            if hour % hours == 0:
                rows = [_row(_ROWS + hour), *rows[:-1]]
            await world.tick(3600)
            await tidy(world.service.store)
            site.requests.clear(), model.requests.clear()
        require((await world.last())["error"] is None, "The last look failed.")
        await world.stop()
        after = disk_use(world.home)
    return [(after[part] - before[part]) / 1e6 for part in ("database", "output")]
