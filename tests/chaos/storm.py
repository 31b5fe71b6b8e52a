"""A mixed load on a real gateway, a seeded series of faults, a calm, and then the checks.

The seed fixes the faults and their order. Where each lands in a run is up to the machine.
"""

import random
import time
from collections import Counter
from operator import methodcaller as fault

from tests.chaos.checks import Evidence, verdicts
from tests.chaos.faults import Faults
from tests.chaos.load import Load
from tests.chaos.report import Report
from tests.chaos.rig import PATIENCE, Rig, within
from tests.chaos.servers import MOODS, Channels, Model


def process_faults(chance, kills):
    """Pairs of a label and a call on `Faults`."""
    plan = [("`kill -9`", fault("kill"))] * kills
    for number in range(max(kills // 20, 1)):
        plan += [
            ("SIGTERM", fault("terminate")),
            ("SIGTERM twice", fault("terminate", twice=True)),
            ("SIGSTOP", fault("freeze", 25 if number == 3 else chance.uniform(0.5, 3))),
        ]
    return plan


def outside_faults(chance, rounds):
    """The first round's are long enough to pass the gateway's own deadlines."""
    plan = []
    for number in range(rounds):
        is_long, is_odd = number == 0, bool(number % 2)
        plan += [
            ("locked database", fault("lock", 60 if is_long else chance.uniform(1, 8))),
            ("deleted database", fault("delete_database")),
            ("no file may grow", fault("fill_disk", 22 if is_long else chance.uniform(1, 4))),
        ]
        for down in (False, True):
            plan += [
                ("clock forward", fault("step_clock", 1, down)),
                ("clock back", fault("step_clock", -1, down)),
            ]
        for server in ("model", "channel"):
            for mood in MOODS:
                outlasts = is_long and server == "channel" and mood in ("stall", "drip")
                seconds = 33 if outlasts else chance.uniform(2, 6)
                plan.append((f"{server}: {mood}", fault("upset", server, mood, seconds, is_odd)))
    return plan


def disk_faults(chance, rounds):
    return [
        ("full disk" + ", then `kill -9`" * kill, fault("fill_disk", chance.uniform(1, 5), kill))
        for kill in (False, True) * rounds
    ]


def storm(
    folder, seed, plan, *, title="Storm", volume=None, sabotage=(), patience=PATIENCE, lull=1.2
):
    """`volume` is a small file system of the test's own, to hold the home and be filled.

    `lull` is the longest pause between faults, and `patience` the wait for work to drain.
    """
    chance, began, resumed = random.Random(seed), time.monotonic(), Counter()
    rig = Rig(folder, volume and volume / "home", sabotage)
    with rig, Model(seed) as model, Channels(seed) as channels:
        load, servers = Load(rig, model, channels, seed), {"model": model, "channel": channels}
        faults = Faults(rig, load, servers, chance, volume and volume / "ballast")
        rig.start()
        with load:
            for _, inflict in chance.sample(plan, len(plan)):
                time.sleep(chance.uniform(0, lull))
                inflict(faults)
                _resume_paused(rig, resumed)
            rig.wait_until_up()
            load.stop_feeding()
            surprises = faults.surprises + list(_calm(rig, load, resumed, patience))
            ledger = _ledger(rig, patience)
        if code := rig.stop():
            surprises.append(f"Its last stop gave code {code}")
    seen = Evidence(
        load.changes,
        load.recurring,
        ledger,
        load.stamps,
        channels.received,
        model.asked,
        faults.steps_back,
        resumed,
        surprises,
        rig.home.database,
    )
    lead = _describe(seen, servers, time.monotonic() - began)
    counts = sorted(Counter(label for label, _ in plan).items())
    return Report(title, lead, [("Fault", "Times"), *counts], verdicts(seen)), seen


def _resume_paused(rig, resumed):
    """Ten wakes in a row with no reply pause a job, by design. Its owner then resumes it."""
    status = rig.status()
    if status and status["jobs"].get("paused"):
        for job in rig.jobs():
            if job["paused"] and rig.post("/api/crons/resume", job_id=job["id"]):
                resumed[job["name"]] += 1


def _calm(rig, load, resumed, patience):
    """Waits until the gateway has nothing left to do. Yields what it never finished."""
    looked = {name: {run["id"] for run in rig.runs(name)} for name in load.recurring}

    def behind():
        _resume_paused(rig, resumed)
        for name, earlier in looked.items():
            later = [r for r in rig.runs(name) if r["id"] not in earlier and r["gates"]]
            if sum(run["trigger"] != "retry" for run in later) < 2:  # The first may be older.
                yield name

    def busy():
        _resume_paused(rig, resumed)
        for job in rig.jobs():
            is_waiting = job["name"].startswith("once") and job["state"] != "completed"
            if is_waiting or (job["name"] in load.recurring and job["held"]):
                yield job["name"]
        yield from _triggered_and_busy(rig)
        if any(rig.status(PATIENCE)["outbox"].values()):
            yield "the outbox"

    if not within(PATIENCE, lambda: not list(behind())):
        yield f"These jobs stopped ticking: {list(behind())}"
    # One-shots made while the clock was ahead are rightly still waiting for their time.
    rig.set_clock(rig.furthest_offset)
    if not within(patience, lambda: not list(busy())):
        yield f"These never came to rest: {list(busy())}"


def _triggered_and_busy(rig):
    """A queued hook or a retry starts within a second or so of the run before it."""

    def newest():
        pages = (rig.get("/api/crons/runs", job_id=name, limit=1) for name in ("hooked", "by-hand"))
        return [run for page in pages for run in page["runs"]]

    before = newest()
    time.sleep(1.5)
    return [run["id"] for run in newest() if run not in before or run["outcome"] is None]


def _ledger(rig, patience):
    rig.post("/api/crons/pause", all=True)
    within(patience, lambda: not rig.status(PATIENCE)["live_run_count"])
    ledger = {}
    for job in rig.jobs():
        runs = rig.get("/api/crons/runs", job_id=job["id"], limit=10_000)["runs"]
        has_script = bool(job["script"] or job["monitor_script"])
        ledger[job["name"]] = [
            run | {"has_script": has_script and run["trigger"] != "retry"} for run in reversed(runs)
        ]
    return ledger


def _describe(seen, servers, seconds):
    outcomes = Counter(run["outcome"] for _, run in seen.runs)
    kinds = Counter(change.tag.split("-")[1] for change in seen.changes)
    copies = len(seen.mail) - len({mail["id"] for mail in seen.mail})
    return (
        f"In {seconds:.0f} s: {len(seen.changes):,} tagged changes ({kinds['hooked']} hooks, "
        f"{kinds['by']} manual runs, {kinds['once']} one-shots, "
        f"{kinds['edited']} items that came to match among edits), {outcomes.total():,} runs "
        f"({outcomes['interrupted']} interrupted, {outcomes['failed']} failed), "
        f"{len(seen.asked):,} model requests ({servers['model'].suffered.total()} spoilt) and "
        f"{len(seen.mail):,} messages received ({copies} repeats under the same id, "
        f"{servers['channel'].suffered.total()} more attempts spoilt)."
    )
