"""Workers, their server and the gateway are killed and cut off, while sources change."""

import itertools
import random
import re
import signal
import sqlite3
import threading
import time
from collections import Counter
from contextlib import closing
from datetime import datetime

from cron.support.text import sha256
from cron.support.units import MIB
from tests.chaos.report import Report
from tests.support.channels import WebhookServer
from tests.support.http import LoopbackServer, Response
from tests.support.installed import eventually
from tests.support.machines import Network, why_not

_TITLE = "Workers on other machines"
_TAG = re.compile(r"\b(?:page|log|script|command)x\d+x")
_REMOTE = {"page": "both", "script": "both", "command": "both", "log": "one"}
# After the two outages that are timed with the default, faults come quicker with this.
_PATIENCE = 12
# Each notes that it has started, and then takes long enough to be hit.
_START = 'echo "$WAKEGATE_RUN_ID $$" >> "$1/starts"; sleep 1\n'
_SCRIPT = (
    _START
    + """seen=${WAKEGATE_STATE:-0} now=$(wc -l < "$1/script")
head -n "$now" "$1/script" | tail -n "+$((seen + 1))"
[ "$now" = "$seen" ] && wake=false || wake=true
echo "{\\"wakeAgent\\": $wake, \\"state\\": $now}"
"""
)


class Rig:
    def __init__(self, network):
        self.network, self.gateway, self.folder = network, network.gateway, network.folder
        self.made, self.done = [], threading.Event()
        self.log = network.machines["a"].outside("log")
        self.workers = {
            name: network.worker(name, machine, pool)
            for name, machine, pool in (("a", "a", "both"), ("b", "b", "both"), ("c", "a", "one"))
        }
        self.hook = network.serve("gateway", WebhookServer())
        self.site = network.serve("a", LoopbackServer(self._page))
        twin = LoopbackServer(self._page)
        twin.port = self.site.port
        network.serve("b", twin)

    def _page(self, request):
        time.sleep(0.5)
        return Response(200, [{"id": tag} for tag in ["first", *self.made] if tag[0] in "fp"])

    def start(self):
        for file in (self.log, *(self.folder / name for name in ("script", "command", "starts"))):
            file.touch()
        for worker in self.workers.values():
            worker.script("new.sh", _SCRIPT)
            worker.launch()
        self.gateway.configure(channels={"hook": self.hook.table}, cron={"deliver": "hook"})
        self.gateway.start()
        for worker in self.workers.values():
            worker.wait()
        command = f'set -- {self.folder}; {_START}echo first; cat "$1/command"'
        log = str(self.network.machines["a"].private / "log")
        jobs = {
            "page": {"monitor_url": self.site.url, "monitor_json": "@", "monitor_items": True},
            "log": {"monitor_path": log, "monitor_tail": True},
            "script": {"script": "new.sh", "arg": [str(self.folder)]},
            "command": {"monitor_command": command},
        }
        for name, fields in jobs.items():
            self.create(name, "every 2s", run_on=_REMOTE[name], **fields)
        self.create("local", "every 2s", monitor_command="true")
        self.create("page here", "manual", **jobs["page"], retry_source=[], deliver="local")
        self.create("log here", "manual", **jobs["log"], deliver="local")
        self.recover()
        threading.Thread(target=self._change, daemon=True).start()

    def create(self, name, schedule, **fields):
        self.gateway.post("/api/crons/create", name=name, schedule=schedule, **fields)

    def _change(self):
        for number in itertools.count():
            for source in _REMOTE:
                tag = f"{source}x{number}x"
                with (self.log if source == "log" else self.folder / source).open("a") as file:
                    file.write(f"{tag}\n")
                self.made.append(tag)
            if self.done.wait(1.5):
                return

    def run(self, job):
        """A file's first look starts by itself, and may be in the way."""
        return _slowly(lambda: self.gateway.json("cron", "run", job, code=None).get("run"))

    def runs(self, job, since=0.0):
        return [run for run in self.gateway.runs(job) if _at(run["started_at"]) >= since]

    def newest(self, job, since):
        runs = self.gateway.get("/api/crons/runs", job_id=job, limit=40)["runs"]
        return [run for run in runs if run["outcome"] and _at(run["started_at"]) >= since]

    def recover(self):
        since, well = time.time(), {"ok", "silent", "no_change"}
        for job in _REMOTE:
            _slowly(lambda job=job: well & {r["outcome"] for r in self.newest(job, since)})

    def starts(self):
        return [line.split() for line in (self.folder / "starts").read_text().splitlines()]

    def in_a_script(self):
        """The worker on which a script has just started."""
        known = len(self.starts())
        _, pid = eventually(lambda: self.starts()[known:], 120)[0]
        try:
            with open(f"/proc/{pid}/environ") as file:
                return self.workers[re.search(r"WAKEGATE_HOME=.*?/(\w)\0", file.read())[1]]
        except (OSError, TypeError):  # It has ended already.
            return self.in_a_script()

    def mail(self, kind):
        """By id, since a message may be sent again after a kill."""
        posts = {each.headers["webhook-id"]: each.json for each in list(self.hook.requests)}
        return [each["message"] for each in posts.values() if each["kind"] == kind]


def _at(text):
    return datetime.fromisoformat(text).timestamp()


def _slowly(condition, seconds=180):
    return eventually(lambda: condition() or time.sleep(0.5), seconds)


def _outage(rig, name, begin, end):
    """A sentence about it, and its breaches."""
    before, since = len(rig.mail("alert")), time.time()
    begin()

    def alerts(pool):
        return [text for text in rig.mail("alert")[before:] if f"Pool '{pool}'" in text]

    _slowly(lambda: all(map(alerts, _REMOTE.values())))
    told = time.time() - since
    ended = {}
    for job in _REMOTE:
        runs = _slowly(lambda job=job: [r for r in rig.runs(job, since - 5) if r["error"]])
        ended[job] = _at(runs[0]["finished_at"]) - since
    time.sleep(10)
    breaches = [f"{name}: {job} took {took:.0f} s" for job, took in ended.items() if took > 120]
    breaches += [f"{name}: the alert took {told:.0f} s"] * (told > 120)
    breaches += [f"{name}: {alerts(p)}" for p in set(_REMOTE.values()) if len(alerts(p)) != 1]
    local = [run for run in rig.runs("local", since) if run["outcome"] == "no_change"]
    if len(local) < (time.time() - since) / 4:
        breaches.append(f"{name}: the local job ran only {len(local)} times")
    end()
    rig.recover()
    text = f"jobs ended within {max(ended.values()):.0f} s, and the alerts came after {told:.0f} s"
    return f"With {name}, {text}.", breaches


def _largest_body(rig, chance):
    """Its breaches. It is noise, which no compression shrinks."""
    machine, body = rig.network.machines["a"], chance.randbytes(32 * MIB)
    machine.outside("large").write_bytes(body)
    fields = {"monitor_max_bytes": len(body), "first_run": "record", "run_on": "one"}
    rig.create("large", "manual", monitor_path=str(machine.private / "large"), **fields)
    run = rig.run("large")
    with closing(sqlite3.connect(rig.gateway.home.database)) as database:
        stored = database.execute("SELECT group_concat(record) FROM jobs").fetchone()[0]
    return [] if sha256(body) in stored else [str(run)]


def _faults(rig):
    network, gateway = rig.network, rig.gateway

    def restart(process, seconds=1):
        process.kill()
        time.sleep(seconds)
        process.start()

    def cut(machine, seconds):
        network.link(machine, "down")
        time.sleep(seconds)
        network.link(machine, "up")

    def stop(worker):
        assert worker.stop() == 0, worker.log
        worker.start()

    def freeze(worker):
        worker.process.send_signal(signal.SIGSTOP)
        time.sleep(1.5 * _PATIENCE)
        worker.process.send_signal(signal.SIGCONT)

    def forget(worker):
        network.server.kill()
        for file in rig.folder.glob("temporal.db*"):
            file.unlink()
        network.server.start()

    return {
        "`kill -9` of the script's worker": restart,
        "`kill -9` of the log's worker": lambda worker: restart(rig.workers["c"]),
        "`kill -9` of the server": lambda worker: restart(network.server),
        "`kill -9` of the server, and its database deleted": forget,
        "`kill -9` of the gateway": lambda worker: restart(gateway),
        "SIGTERM to the worker": stop,
        "SIGSTOP to the worker, past the gateway's patience": freeze,
        "The worker's link cut for 3 s": lambda worker: cut(worker.name, 3),
        "The worker's link cut, past that patience": lambda w: cut(w.name, 1.5 * _PATIENCE),
        "The gateway's link cut for 3 s": lambda worker: cut("gateway", 3),
        "The gateway's link cut, past that patience": lambda w: cut("gateway", 1.5 * _PATIENCE),
    }


def workers(folder, seed, rounds):
    if reason := why_not():
        return Report(_TITLE, f"Skipped: it {reason}.")
    with Network(folder, "a", "b") as network:
        rig = Rig(network)
        try:
            rig.start()
            return _storm(rig, random.Random(seed), rounds)
        finally:
            rig.done.set()


def _storm(rig, chance, rounds):
    gateway, server, crew = rig.gateway, rig.network.server, rig.workers.values()
    here = [rig.run(job) for job in ("page here", "log here")]
    large = _largest_body(rig, chance)
    outages = [
        _outage(
            rig, "no worker", lambda: [w.stop() for w in crew], lambda: [w.start() for w in crew]
        ),
        _outage(rig, "no server", server.kill, server.start),
    ]
    gateway.configure(workers={"patience": f"{_PATIENCE}s"})
    gateway.post("/api/gateway/reload")
    faults = _faults(rig)
    ends = {name: Counter() for name in faults}
    for name in chance.sample(list(faults) * rounds, len(faults) * rounds):
        worker, since = rig.in_a_script(), time.time() - 2
        faults[name](worker)
        rig.recover()
        ends[name].update(run["outcome"] for job in _REMOTE for run in rig.runs(job, since))
    rig.done.set()
    time.sleep(2)
    rig.recover()
    _slowly(lambda: not any(gateway.get("/api/gateway/status")["outbox"].values()))

    # A diff shows old lines around its new ones.
    news = "\n".join(rig.mail("report")).splitlines()
    told = Counter(
        t for line in news if not line.startswith(" commandx") for t in _TAG.findall(line)
    )
    starts = Counter(run for run, _ in rig.starts())
    runs = [run for job in _REMOTE for run in rig.runs(job)]
    return Report(
        _TITLE,
        f"{len(rig.made):,} changes and {len(starts):,} scripts. "
        + " ".join(text for text, _ in outages),
        [["Fault, while a script runs", "Times", "Runs interrupted", "Runs failed"]]
        + [[name, rounds, each["interrupted"], each["failed"]] for name, each in ends.items()],
        {
            "Only a worker can reach the page and the log": [
                str(run) for run in here if run["outcome"] != "failed"
            ],
            "A body of 32 MiB arrives whole": large,
            "No change is lost": [tag for tag in rig.made if not told[tag]],
            "No change is reported twice": [tag for tag in rig.made if told[tag] > 1],
            "No script runs twice": [run for run, count in starts.items() if count > 1],
            "Both workers are used": sorted({"both/a", "both/b"} - {run["worker"] for run in runs}),
            "A run fails only for want of a worker": [
                str(run)
                for run in runs
                if run["outcome"] == "failed" and run["reason"] != "no_worker"
            ],
            "An outage ends its jobs in two minutes, with one alert a pool, and spares others": [
                breach for _, breaches in outages for breach in breaches
            ],
        },
    )
