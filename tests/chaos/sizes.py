"""Changes from one line to megabytes, under holds, edits and kills. Every line must be heard.

The model repeats each tag that it is shown, so a tag in a channel had a recorded reply. A tag is
also heard if it is in the file of a run that left it unread, and an alert has told of that.
"""

import random
import time
from collections import Counter
from pathlib import Path

from tests.chaos.report import Report
from tests.chaos.rig import PATIENCE, Rig, within
from tests.chaos.servers import Channels, Model, news_in
from tests.support.world import model_config

LINES = (1, 1, 3, 40, 400, 1500, 30_000)
_PADDING = "." * 50
# Prints the batch that follows its cursor, so it loses nothing however it is interrupted.
_SCRIPT = """
n=$((${WAKEGATE_STATE:-0} + 1))
cat "script-$n" 2>/dev/null && echo "{\\"wakeAgent\\": true, \\"state\\": $n}" || true
"""
JOBS = {
    "page": {"monitor_script": "page.sh", "first_run": "record"},
    "log": {"monitor_script": "log.sh", "first_run": "record", "monitor_only": "added"},
    "script": {"script": "script.sh", "on_empty": "skip"},
    "context": {},
}


def sizes(folder, seed, changes, lines=LINES, sabotage=(), patience=PATIENCE):
    chance, faults, tags = random.Random(seed), Counter(), {name: [] for name in JOBS}
    with Rig(folder, sabotage=sabotage) as rig, Model(seed) as model, Channels(seed) as channels:
        _set_up(rig, model, channels)
        for number in range(changes):
            name, count = list(JOBS)[number % len(JOBS)], chance.choice(lines)
            count = min(count, 14_000) if name == "context" else count  # It takes 1 MiB.
            new = [f"tag-{name}-{len(tags[name]) + n}" for n in range(count)]
            tags[name] += new
            _show(rig, name, "".join(f"{tag} {_PADDING}\n" for tag in new), number // len(JOBS) + 1)
            time.sleep(chance.uniform(0, 0.4))
            label, inflict = chance.choice(_FAULTS)
            faults[label] += 1
            inflict(rig, model, chance.choice([name, *JOBS]), chance)
        model.mood = None
        is_calm = within(patience, lambda: _come_to_rest(rig))
        unheard, told = _unheard(rig, channels, tags)
    every = sum(map(len, tags.values()))
    lead = (
        f"{changes} changes of {min(lines)} to {max(lines):,} lines, {every:,} in all: "
        f"{every - told - len(unheard):,} were read in {len(model.asked):,} requests, and "
        f"{told:,} were past --max-parts and told of."
    )
    verdicts = {
        "Every line is read or told of": unheard,
        "Nothing is left held": [] if is_calm else [str([job["held"] for job in rig.jobs()])],
    }
    return Report("Large changes", lead, [("Fault", "Times"), *sorted(faults.items())], verdicts)


def _set_up(rig, model, channels):
    rig.configure(
        model_config(model),
        channels={"main": {"kind": "webhook", "url": f"{channels.url}/main"}},
        cron={"deliver": "main", "retry_after": ["0.5s"] * 50},
        delivery={"retry_after": ["0.5s"]},
        budget={"daily_calls": 10**6, "daily_usd": 10**6},
    )
    rig.script("script.sh", _SCRIPT)
    rig.start()
    for name, fields in JOBS.items():
        if "monitor_script" in fields:
            rig.script(f"{name}.sh", f"cat {rig.script(name, '')}")
        rig.create(name=name, schedule="manual", prompt="Report.", on_error="alert", **fields)
        if "monitor_script" in fields:
            _run(rig, name)


def _show(rig, name, text, number):
    """Returns once the gates have seen it. Its wake may well be under way."""
    if name != "context":
        rig.script(f"script-{number}" if name == "script" else name, text)
    _run(rig, name, text if name == "context" else None)


def _run(rig, name, context=None):
    def start():
        answer = rig.ask("POST", "/api/crons/run", PATIENCE, job_id=name, context=context)
        return answer and answer["ok"] and answer["run"]["id"]

    run_id = within(PATIENCE, start)
    assert run_id, f"'{name}' could not be run:\n{rig.log[-2000:]}"

    def has_verdict():
        runs = rig.get("/api/crons/runs", job_id=name, limit=200)["runs"]
        return any(run["id"] == run_id and run["state"] != "checking" for run in runs)

    assert within(PATIENCE, has_verdict)


def _kill(rig, model, name, chance):
    rig.kill()
    rig.start()


def _edit(rig, model, name, chance):
    room, parts = chance.choice([2000, 16_000, 100_000]), chance.randint(1, 8)
    rig.post("/api/crons/update", job_id=name, max_input=room, max_parts=parts)


def _hold(rig, model, name, chance):
    rig.post("/api/crons/update", job_id=name, cooldown=chance.choice(["1h", "2s"]))


def _pause(rig, model, name, chance):
    rig.post("/api/crons/pause", job_id=name, duration="2s")


def _upset(rig, model, name, chance):
    model.mood = None if model.mood else "garbage"


_FAULTS = (
    *[("`kill -9`", _kill)] * 2,
    ("an edit of `--max-input` and `--max-parts`", _edit),
    ("a cooldown", _hold),
    ("a pause", _pause),
    ("the model starts or stops failing", _upset),
)


def _come_to_rest(rig):
    for job in (jobs := rig.jobs()):
        if job["paused"] or job["cooldown"]:
            rig.post("/api/crons/update", job_id=job["id"], cooldown="", paused=False)
        elif job["held"] and not job["held_until"] and not job["live_run_id"]:
            rig.post("/api/crons/run", job_id=job["id"])  # It waits for a slot, and has none.
    is_busy = any(job["held"] or job["live_run_id"] for job in jobs)
    return not is_busy and not any(rig.status(PATIENCE)["outbox"].values())


def _unheard(rig, channels, tags):
    """The tags that nobody heard of, and how many were only told of."""
    unheard, told = [], 0
    for name, wanted in tags.items():
        mail = [each for each in channels.received if each["job_name"] == name]
        reports = (each["message"] for each in mail if each["kind"] == "report")
        missing = set(wanted).difference(*map(news_in, reports))
        not_read = len(missing)
        if any("--max-parts" in each["message"] for each in mail if each["kind"] == "alert"):
            files = (Path(run["output_file"]) for run in rig.runs(name) if run["unread"])
            sections = (file.read_text().partition("## Unread")[2] for file in files)
            missing.difference_update(*map(news_in, sections))
        unheard += sorted(missing)
        told += not_read - len(missing)
    return unheard, told
