"""Many monitors of large pages, all due at once, with a model that keeps their wakes waiting."""

import gzip
import random
import sys
import threading
import time

from tests.bench.machine import tree_memory
from tests.chaos.rig import within
from tests.support.http import LoopbackServer, Response
from tests.support.model import ModelServer
from tests.support.world import model_config

MOST_MEGABYTES = 300
_PATIENCE = 600


def large_page(version, size):
    """A table of about `size` bytes. Each version changes one row in fifty."""
    chance, rows = random.Random(1), []
    for number in range(size // 150):
        price = chance.randrange(10_000) + (version if number % 50 == 0 else 0)
        name, code = chance.randbytes(16).hex(), chance.randbytes(12).hex()
        rows.append(
            f'<tr class="row"><td><a href="/items/{code}">Item {number}, {name}</a></td>'
            f"<td>{price} EUR in stock</td></tr>\n"
        )
    return f"<!doctype html><title>Stock</title><table>{''.join(rows)}</table>".encode()


class Peak(threading.Thread):
    """The most that a process tree has held, sampled every 50 ms."""

    def __init__(self, pid):
        super().__init__(daemon=True)
        self._pid, self._done, self.megabytes = pid, threading.Event(), 0.0

    def run(self):
        while not self._done.wait(0.05):
            self.megabytes = max(self.megabytes, tree_memory(self._pid))

    def stop(self):
        self._done.set()

    def breaches(self, case, most):
        print(f"{case}: the peak was {self.megabytes:.0f} MB", file=sys.stderr)
        if self.megabytes > most:
            yield f"the gateway and its children reached {self.megabytes:.0f} MB"


def crowd(rig, monitors=120, size=5_000_000, most=MOST_MEGABYTES):
    """First looks, and then a change. No wake is answered until all have been committed."""
    served, answering = {}, threading.Event()
    with LoopbackServer(lambda request: served[request.path[1:5]]) as site, ModelServer() as model:
        respond = model.respond
        model.respond = lambda request: answering.wait(_PATIENCE) and respond(request)
        rig.configure(model_config(model, timeout="15m"), budget={"daily_usd": 1000})
        names = _create(rig.start(), site, monitors)
        (peak := Peak(rig.process.pid)).start()
        try:
            for version in range(2):
                _publish(rig, served, large_page(version, size))
                answering.clear()
                yield from _round(rig, names, answering)
        finally:
            answering.set()
            peak.stop()
    yield from peak.breaches("crowd", most)


def tables(rig, monitors=10, rows=100_000, most=MOST_MEGABYTES):
    """CSVs cost far more for their size than pages. Half are under a megabyte."""
    names = [f"table-{number}" for number in range(monitors)]
    rig.start()
    for name in names:
        fields = {"schedule": "manual", "message": "{full}", "monitor_csv": True}
        rig.create(name=name, monitor_command=f"cat {rig.folder}/{name}.csv", **fields)
    (peak := Peak(rig.process.pid)).start()
    try:
        for version in range(2):
            for number, name in enumerate(names):
                more = ",Somewhere far away,2027-01-01" * (number % 2)
                lines = (f"{n},{version * (n % 500 == 0)}{more}\n" for n in range(rows))
                header = "id,stock" + ",town,since" * (number % 2)
                (rig.folder / f"{name}.csv").write_text(f"{header}\n{''.join(lines)}")
            for name in names:
                rig.post("/api/crons/run", job_id=name)
            if not within(_PATIENCE, lambda: _have_ended(rig)):
                yield "some looks never ended"
    finally:
        peak.stop()
    runs = rig.get("/api/crons/runs", limit=10 * monitors)["runs"]
    yield from (f"a run failed: {run['error']}" for run in runs if run["error"])
    if (told := sum(run["outcome"] == "ok" for run in runs)) < monitors:
        yield f"only {told} changes were told"
    yield from peak.breaches("tables", most)


def _have_ended(rig):
    time.sleep(0.5)
    return all(run["outcome"] for run in rig.get("/api/crons/runs", limit=100)["runs"])


def _create(rig, site, count):
    cat = rig.script("page.sh", 'cat "$WAKEGATE_HOME/page.html"')
    agree = rig.script("agree.sh", 'wc -c < "$WAKEGATE_INPUT"')
    for number in range(count):
        source = [
            {"monitor_url": f"{site.url}/page/{number}"},
            {"monitor_script": cat},
            {"monitor_url": f"{site.url}/gzip/{number}"},
            {"monitor_url": f"{site.url}/page/{number}", "script": agree},
            {"monitor_command": "cat ../page.html"},
        ][number % 5]
        filters = [{}, {"monitor_text": True}, {"monitor_ignore": ["in stock"]}][number % 3]
        fields = {"schedule": "manual", "prompt": "Report.", "timeout": "15m", "max_parts": 1}
        rig.create(name=f"large-{number}", **fields, **source, **filters)
    small = {"schedule": "manual", "message": "{full}", "monitor_text": True}
    rig.create(name="small", monitor_url=f"{site.url}/tiny", **small)
    return [f"large-{number}" for number in range(count)]


def _publish(rig, served, page):
    html = {"Content-Type": "text/html"}
    (rig.home.root / "page.html").write_bytes(page)
    served["page"] = Response(200, page, html)
    served["gzip"] = Response(200, gzip.compress(page, 1), html | {"Content-Encoding": "gzip"})
    served["tiny"] = Response(200, f"<p>{time.time()}", html)


def _round(rig, names, answering):
    def states():
        time.sleep(0.5)
        return [run["state"] for run in rig.get("/api/crons/runs", limit=len(names) + 1)["runs"]]

    runs = [rig.post("/api/crons/run", job_id=name)["run"] for name in names]
    small = ended(rig, rig.post("/api/crons/run", job_id="small")["run"])
    if small["outcome"] != "ok" or states().count("checking") < len(names) // 4:
        yield f"a small page waited behind the large ones, and was {small['outcome']}"
    if not within(_PATIENCE, lambda: "checking" not in states()):
        yield "some looks never ended"
    answering.set()
    for run in (ended(rig, run) for run in runs):
        if run["outcome"] not in ("ok", "silent"):
            yield f"a run was {run['outcome']}: {run['error']}"


def ended(rig, run):
    while not run["outcome"]:
        run = rig.get("/api/crons/wait", run_id=run["id"])["run"]
    return run
