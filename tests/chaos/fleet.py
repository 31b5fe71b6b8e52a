"""Many watches, some on hosts that hang, through a network outage and a model outage."""

import random
import re
import sqlite3
import time
from contextlib import ExitStack, closing

from tests.chaos.crowd import MOST_MEGABYTES, Peak
from tests.chaos.report import Report
from tests.chaos.rig import Rig, within
from tests.support.channels import WebhookServer
from tests.support.http import LoopbackServer, Response
from tests.support.model import ModelServer, failure
from tests.support.world import model_config

_HOSTS, _HANGING_HOSTS = 10, 6
_PATIENCE, _LATEST = 300, 5
# For each watch, and for the database's log, which has a fixed limit.
_KILOBYTES_EACH, _LOG_MEGABYTES = 150, 25
_CHANCE = random.Random(1)
_TEXT = "".join(f"<p>{_CHANCE.randbytes(40).hex()}" for _ in range(250))
# What the alert and the recovery of each cause say.
_CAUSES = {"Hanging hosts": "no answer", "Network": "could not be fetched", "Model": "HTTP 503"}


def _echo(request):
    return " ".join(re.findall(r"tag-\w+", request.body.decode())) or "[SILENT]"


class _Fleet:
    def __init__(self, rig, stack, watches, period):
        self.rig, self.period, self.tags = rig, period, set()
        self.news = {f"w{number}": "" for number in range(watches - watches // 28)}
        self.hosts = [stack.enter_context(LoopbackServer(self._page)) for _ in range(_HOSTS)]
        hanging = [stack.enter_context(LoopbackServer()) for _ in range(_HANGING_HOSTS)]
        for host in hanging:
            host.respond = lambda request, host=host: host.hang
        self.model = stack.enter_context(ModelServer(_echo))
        self.hook = stack.enter_context(WebhookServer())
        retries = {"retry_source": ["1s"], "retry_after": [f"{period}s"] * 50}
        rig.configure(
            model_config(self.model),
            channels={"hook": self.hook.table},
            cron={"deliver": "hook", **retries},
            budget={"daily_calls": 100_000},
        )
        rig.start()
        for number, name in enumerate(self.news):
            self._watch(name, self.hosts[number % _HOSTS])
        for number in range(watches // 28):
            self._watch(f"hung{number}", hanging[number % _HANGING_HOSTS])
        script = rig.script("quiet.sh", "")
        rig.create(name="wscript", schedule=f"every {period}s", script=script, no_agent=True)

    def _watch(self, name, host):
        timing = {"schedule": f"every {self.period}s", "jitter": f"{self.period - 1}s"}
        source = {"monitor_url": f"{host.url}/{name}", "monitor_text": True}
        self.rig.create(name=name, prompt="Report.", **timing, **source)

    def _page(self, request):
        return Response(200, _TEXT + self.news[request.path[1:]], {"Content-Type": "text/html"})

    def change(self, phase):
        """Adds a line to one page in ten. Returns how many those are."""
        changed = random.Random(phase).sample(list(self.news), len(self.news) // 10)
        for name in changed:
            self.news[name] += f"<p>tag-{phase}_{name}"
            self.tags.add(f"tag-{phase}_{name}")
        return len(changed)

    def rows(self, query):
        with closing(sqlite3.connect(self.rig.home.database)) as db:
            return db.execute(query).fetchall()

    def wait_for(self, condition):
        return within(_PATIENCE, lambda: time.sleep(0.3) or condition())

    def failing(self, names="w%"):
        query = "SELECT count(DISTINCT job_id) FROM incidents JOIN jobs ON jobs.id = job_id"
        return self.rows(f"{query} WHERE is_open AND name_key LIKE '{names}'")[0][0]

    def said(self, kind, words=""):
        return [
            e["message"] for e in self.hook.events if e["kind"] == kind and words in e["message"]
        ]

    def untold(self):
        return self.tags - set(" ".join(self.said("report")).split())

    def settle(self, cause=None):
        def is_well():
            has_recovered = cause is None or self.said("recovery", _CAUSES[cause])
            return has_recovered and not (self.untold() or self.failing())

        self.wait_for(is_well)

    def live(self):
        """Goes through the outages. Returns the time by which every first look was over."""
        looked = "SELECT count(DISTINCT job_id) FROM runs WHERE outcome = 'no_change'"
        self.wait_for(lambda: self.rows(looked)[0][0] == len(self.news))
        began = time.time()
        self.change("calm")
        self.settle()

        for host in self.hosts:
            host.stop()
        self.change("network")
        self.wait_for(lambda: self.failing() == len(self.news) and self.said("alert", "fetched"))
        for host in self.hosts:
            host.start()
        self.settle("Network")

        self.model.answer = failure(503)
        changed = self.change("model")
        self.wait_for(lambda: self.failing() == changed and self.said("alert", "HTTP 503"))
        self.model.answer = _echo
        self.settle("Model")
        return began


def fleet(folder, watches=1000, period=60, *, speed=1):
    """On a faster clock, it neither judges lateness nor waits for hanging hosts to time out."""
    is_timed = speed == 1
    with ExitStack() as stack:
        rig = stack.enter_context(Rig(folder, speed=speed))
        world = _Fleet(rig, stack, watches, period)
        (peak := Peak(rig.process.pid)).start()
        stack.callback(peak.stop)
        began = world.live()
        if is_timed:
            world.wait_for(lambda: world.said("alert", _CAUSES["Hanging hosts"]))
        disk = sum(rig.status(60)["disk"].values()) / 1e6
        return _report(world, watches, _lateness(world, began), peak.megabytes, disk, is_timed)


def _lateness(world, began):
    """Of each quiet tick of a job on a healthy host: the seconds from its due time to its end."""
    ticks = world.rows(
        "SELECT json_extract(runs.record, '$.finished_at') - slot FROM runs"
        " JOIN jobs ON jobs.id = job_id WHERE name_key LIKE 'w%'"
        f" AND slot > {began} AND outcome IN ('no_change', 'silent')"
    )
    return sorted(seconds for (seconds,) in ticks)


def _report(world, watches, late, megabytes, disk, is_timed):
    report = Report("A fleet", table=[("Cause", "Alerts", "Recoveries")])
    report.lead = (
        f"{watches:,} watches of 20 KB pages every {world.period} s, {watches // 28} of them on "
        f"hosts that hang, and {len(world.tags):,} changes. {len(late):,} quiet ticks ended "
        f"{late[len(late) // 2]:.2f} s after their time at the median, and {late[-1]:.2f} s at "
        f"most. The gateway and its workers reached {megabytes:.0f} MB, and the home {disk:.0f} MB."
    )
    miscounted = []
    for cause, words in _CAUSES.items():
        counts = tuple(len(world.said(kind, words)) for kind in ("alert", "recovery"))
        report.table.append((cause, *counts))
        is_hanging = cause == "Hanging hosts"
        if counts != (1, int(not is_hanging)) and not (is_hanging and not is_timed):
            miscounted.append(f"{cause}: {counts[0]} alerts and {counts[1]} recoveries")
    others = [
        text
        for text in world.said("alert") + world.said("recovery")
        if not any(words in text for words in _CAUSES.values())
    ]
    most_disk = watches * _KILOBYTES_EACH / 1000 + _LOG_MEGABYTES
    report.verdicts = {
        "Each cause alerts once": miscounted + others,
        "Every change is told after recovery": sorted(world.untold()),
        f"Memory stays under {MOST_MEGABYTES} MB": [f"{megabytes} MB"]
        * (megabytes > MOST_MEGABYTES),
        f"Disk stays under {most_disk:.0f} MB": [f"{disk} MB"] * (disk > most_disk),
    }
    if is_timed:
        promise = f"Healthy jobs are at most {_LATEST} s late"
        report.verdicts[promise] = [f"{each:.1f} s" for each in reversed(late) if each > _LATEST]
    return report
