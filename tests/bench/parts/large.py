"""The CPU that large inputs take through a real gateway, beside an earlier release."""

import random
import resource
import threading
import tomllib
from contextlib import contextmanager

import tomli_w

from tests.bench import page_samples
from tests.bench.machine import CPU_TICK, tree_usage
from tests.bench.report import (
    at_least,
    at_most,
    figure,
    interleaved,
    progress,
    ratio,
    require,
    section,
    table,
)
from tests.support.http import LoopbackServer, Response
from tests.support.pdf import pdf

_CSV = "A CSV of 100,000 rows, after an edit"


class Trial:
    """A gateway with one job, the site that it watches, and what the measured work took."""

    def __init__(self, gateway, site):
        self.gateway, self.site = gateway, site

    def watch(self, **fields):
        job = {"name": "job", "schedule": "manual", "message": "{finding}", "first_run": "record"}
        self.gateway.post("/api/crons/create", monitor_url=self.site.url, **job, **fields)

    def look(self, body, kind, outcome=None):
        self.site.page = Response(200, body, {"Content-Type": kind})
        run = self.gateway.post("/api/crons/run", job_id="job")["run"]
        while not run["outcome"]:
            run = self.gateway.get("/api/crons/wait", run_id=run["id"])["run"]
        is_right = run["outcome"] == outcome if outcome else run["outcome"] != "failed"
        require(is_right, f"A look ended as {run['outcome']}: {run['error']}")

    @contextmanager
    def measured(self):
        """The gateway's whole tree, and any command that is run."""
        pid, done, peaks = self.gateway.process.pid, threading.Event(), [0.0]

        def cpu():
            return tree_usage(pid)[0] + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

        def sample():
            while not done.wait(0.05):
                peaks.append(tree_usage(pid)[1])

        before = cpu()
        (sampler := threading.Thread(target=sample)).start()
        try:
            yield
        finally:
            done.set()
            sampler.join()
        # Work that takes less than the kernel can count is rounded up, as gains divide by it.
        self.seconds, self.megabytes = max(cpu() - before, CPU_TICK), max(peaks)


def _text(seed, count):
    return page_samples.words(random.Random(seed), count)


def feed(trial, scale):
    entry = (
        "<item><title>{1}</title><guid>{0}</guid><description><![CDATA[{2}]]></description></item>"
    )
    entries = [
        entry.format(n, _text(n, 6), f"<p>{_text(-n, 40)} <a href='/{n}'>More</a></p>")
        for n in range(5001 // scale)
    ]
    old, new = (
        f"<rss version='2.0'><channel>{''.join(entries[n:])}</channel></rss>" for n in (1, 0)
    )
    trial.watch(monitor_feed=True)
    trial.look(old, "application/rss+xml")
    with trial.measured():
        trial.look(new, "application/rss+xml", "ok")


def backtest(trial, scale):
    trial.watch(monitor_css="tbody tr", monitor_items=True)
    for version in range(500 // scale):
        trial.look(page_samples.table(version), "text/html")
    with trial.measured():
        answer = trial.gateway.json("cron", "backtest", "job", "--monitor-on", "added")
    # A release may replay only the newest of them.
    trial.seconds *= 500 // scale / answer["observations"]


def set_up(trial, scale):
    card = "<div class=card><h3><a href='/p/{}'>{}</a></h3><p>{}</p><b class=price>${}</b></div>"
    cards = (card.format(n, _text(n, 5), _text(-n, 60), n % 400) for n in range(3800 // scale))
    trial.site.page = Response(200, f"<main>{''.join(cards)}</main>", {"Content-Type": "text/html"})
    flags = ("--no-model", "--no-monitor-render", "--dry-run")
    with trial.measured():
        trial.gateway.cli("watch", trial.site.url, "Tell me about each new product", *flags)


def document(trial, scale):
    pages = [_text(number, 400) for number in range(500 // scale)]
    trial.watch(monitor_pdf=True)
    trial.look(pdf(*pages), "application/pdf")
    changed = pdf("Amended", *pages[1:])
    with trial.measured():
        trial.look(changed, "application/pdf", "ok")


def rows(trial, scale):
    lines = (f"{n},{_text(n, 3)},{n % 9973}.50,North,2027-01-02\n" for n in range(100_000 // scale))
    body = f"id,name,price,area,date\n{''.join(lines)}"
    trial.watch(monitor_csv=True, when="price < 1")
    trial.look(body, "text/csv")
    with trial.measured():
        trial.gateway.post("/api/crons/update", job_id="job", when="price < 2")
        trial.look(body.replace(",7.50,", ",0.75,", 1), "text/csv", "ok")


def job_file(trial, scale):
    job = {"schedule": "every 1d", "message": "{finding}", "monitor_text": True}
    jobs = {f"w{n}": job | {"monitor_url": f"{trial.site.url}/{n}"} for n in range(5000 // scale)}
    (file := trial.gateway.home.root / "jobs.toml").write_text(tomli_w.dumps({"jobs": jobs}))
    with trial.measured():
        trial.gateway.cli("cron", "apply", file, "--paused")
    stored = tomllib.loads(trial.gateway.cli("cron", "export").stdout)["jobs"]
    require(len(stored) == len(jobs), f"{len(stored)} jobs were stored of {len(jobs)}")


# Each piece of work, and how many times less CPU it is to take than in the release.
WORK = {
    "One new entry in a feed of 5,000": (feed, 10),
    "A backtest over 500 looks of a 200 KB table": (backtest, 5),
    "`watch` on a 2 MB page": (set_up, 3),
    "A changed PDF of 500 pages": (document, 3),
    _CSV: (rows, 3),
    "Applying 5,000 jobs": (job_file, 3),
}


def tried(work, gateway, scale):
    with LoopbackServer(lambda request: site.page) as site, gateway:
        work(trial := Trial(gateway, site), scale)
    return trial


def measure(plan, lineup):
    lines, targets = [], []
    for name, (work, gain) in WORK.items():
        progress(name)
        contenders = {
            make: lambda make=make, work=work: tried(work, make(), plan.scale_down)
            for make in (lambda: lineup.wakegate(0), lineup.release)
        }
        ours, theirs = interleaved(contenders, plan.repeat).values()
        now, then = ([trial.seconds for trial in trials] for trials in (ours, theirs))
        lines.append([name, figure(now, "s"), figure(then, "s")])
        targets.append(at_least(name, ratio(then, now), gain, "×"))
        if name == _CSV:
            targets.append(at_most("Its memory", max(t.megabytes for t in ours), 300, " MB"))
    method = "The CPU time of the gateway's process tree and of the command, on generated inputs."
    return section("Large inputs", method, table(["Work", "Now", "The release"], lines), targets)
