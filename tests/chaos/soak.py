"""Many ticks on one gateway, whose clock runs fast. Nothing that it holds may keep growing."""

import os
import sqlite3
import time
from collections import deque
from contextlib import closing, suppress

from tests.chaos.report import Report
from tests.chaos.rig import PATIENCE, Rig, within
from tests.support.http import LoopbackServer, Response
from tests.support.model import ModelServer
from tests.support.world import model_config

_SPEED, _SAMPLES = 10, 10
# Retention must have reached its limits by this sample. The later ones are compared with it.
_WARM = 5
# SQLite's log fills to its checkpoint size and is then reused, so only more than that is growth.
_LOG_SIZE = 16 * 2**20
_COUNT = 'printf . >> "$1"; n=${WAKEGATE_STATE:-0}\n'
_SCRIPTS = {
    "quiet.sh": 'echo "{\\"wakeAgent\\": false, \\"state\\": $((n + 1))}"',
    "news.sh": 'echo "news $n"; echo "{\\"wakeAgent\\": true, \\"state\\": $((n + 1))}"',
    "flaky.sh": 'echo "$RANDOM" >&2; exit $((RANDOM % 2))',
    "same.sh": "echo same",
    "moving.sh": 'echo "$WAKEGATE_RUN_ID"',
}
GATES = [
    *[{"script": "quiet.sh", "prompt": "Report."}] * 34,
    {"script": "news.sh", "prompt": "Report."},
    {"script": "news.sh", "no_agent": True},
    {"script": "flaky.sh", "no_agent": True},
]
# A monitor keeps its last 500 looks, so only a long soak sees these level off.
MONITORS = [
    *[{"monitor_script": "same.sh", "prompt": "Report."}] * 2,
    {"monitor_script": "moving.sh", "message": "{finding}"},
]
# What each may gain after the warm-up (a share of itself, plus an amount), and what a skipped row
# counts as. Such a row takes a run's place in retention but has no file, and a busy machine skips
# more slots, so the bare count of files would follow the machine's load.
_NOISE = {
    "Memory (MB)": (0, 3, 0),
    "Descriptors": (0, 20, 0),
    "Rows": (0.03, 40, 0),
    "Files": (0.02, 20, 1),
    "Disk (MB)": (0.05, 1, 4096 / 2**20),
}


def soak(folder, ticks, jobs=GATES + MONITORS, keep=100, sabotage=()):
    counter, began = folder / "ticks", time.monotonic()
    counter.touch()
    rig, samples = Rig(folder, sabotage=["keep_little_news", *sabotage], speed=_SPEED), []
    with rig, ModelServer() as model, LoopbackServer(lambda request: Response()) as channel:
        model.requests = channel.requests = deque(maxlen=1)
        rig.configure(
            model_config(model),
            cron={"deliver": "hook", "keep_runs": keep, "keep_quiet_runs": keep},
            budget={"daily_calls": 10**6, "daily_usd": 10**6},
            channels={"hook": {"kind": "webhook", "url": channel.url}},
        )
        for name, text in _SCRIPTS.items():
            rig.script(name, _COUNT + text)
        rig.start()
        for number, fields in enumerate(jobs):
            rig.create(name=f"job-{number}", schedule="every 1s", arg=[str(counter)], **fields)
        for _ in range(_SAMPLES):
            _wait_for_ticks(rig, counter, counter.stat().st_size + ticks // _SAMPLES)
            samples.append({"Ticks": counter.stat().st_size} | _measure(rig))
    lead = (
        f"{len(jobs)} jobs, most of them quiet, with reports, model calls and failures among them. "
        f"The gateway's clock ran {_SPEED} times as fast, each job kept {keep} quiet and {keep} "
        f"other runs, the news kept 100 messages, and "
        f"it took {time.monotonic() - began:.0f} s. A tick is a script that ran. "
        "A skipped slot has a row and no file, so the checks of files and disk count it as one."
    )
    table = [tuple(samples[0]), *(tuple(sample.values()) for sample in samples)]
    return Report("Soak", lead, table, {f"{m}: flat": _growth(m, samples) for m in _NOISE})


def _wait_for_ticks(rig, counter, wanted):
    while (count := counter.stat().st_size) < wanted:
        moved = within(PATIENCE, lambda: counter.stat().st_size > count)
        assert moved, f"The ticks stopped at {count}:\n{rig.log[-3000:]}"


def _growth(measure, samples):
    share, amount, per_skip = _NOISE[measure]
    values = [sample[measure] + per_skip * sample["Skipped rows"] for sample in samples]
    warm, last = max(values[:_WARM]), min(values[-2:])
    return [f"{warm:,.1f} grew to {last:,.1f}"] if last > warm * (1 + share) + amount else []


def _measure(rig):
    descriptors = min(_descriptors(rig) for _ in range(30))
    with closing(sqlite3.connect(rig.home.database, timeout=PATIENCE)) as db:
        db.execute("BEGIN IMMEDIATE")  # So that rows and files are of the same moment.
        return {"Memory (MB)": rig.megabytes(), "Descriptors": descriptors} | _stored(rig)


def _stored(rig):
    sizes = []
    for folder, _, names in os.walk(rig.home.root):
        for name in names:
            with suppress(FileNotFoundError):
                size = os.stat(f"{folder}/{name}").st_blocks * 512
                sizes.append(max(size, _LOG_SIZE) if name.endswith("-wal") else size)
    with closing(sqlite3.connect(rig.home.database)) as db:
        tables = db.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        rows = sum(db.execute(f"SELECT count(*) FROM {name}").fetchone()[0] for (name,) in tables)
        # A job's first skipped slot adds a total and a span, whenever the machine's load causes it.
        for name in ("totals", "spans"):
            query = f"SELECT count(DISTINCT job_id) FROM {name} WHERE outcome = 'skipped'"
            rows -= db.execute(query).fetchone()[0]
        (skipped,) = db.execute("SELECT count(*) FROM runs WHERE outcome = 'skipped'").fetchone()
    return {
        "Rows": rows,
        "Skipped rows": skipped,
        "Files": len(sizes),
        "Disk (MB)": sum(sizes) / 2**20,
    }


def _descriptors(rig):
    """Live scripts hold some, so the least of several counts is what stays open."""
    time.sleep(0.003)
    return len(os.listdir(f"/proc/{rig.process.pid}/fd"))
