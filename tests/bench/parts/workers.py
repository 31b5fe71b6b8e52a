"""What a second worker gains, and what a look costs when a worker takes it."""

import itertools
import time
from statistics import median

from tests.bench.machine import rss_mb, tree_usage
from tests.bench.report import at_least, figure, interleaved, ratio, require, section, table
from tests.support.http import LoopbackServer, Response
from tests.support.machines import Network, why_not

_SLOW_SECONDS = 2
_LINES = 2000


def measure(plan, lineup):
    if reason := why_not():
        return f"## Workers\n\nSkipped: it {reason}."
    with Network(lineup.folder, "a", "b") as network:
        versions, answered = itertools.count(), []

        def page(request):
            if request.path.startswith("/slow"):
                time.sleep(_SLOW_SECONDS)
                answered.append(time.perf_counter())
                return Response(200, "slow")
            version = next(versions) if request.path == "/changed" else 0
            rows = (f"Row {n} of the page has the value {n * 7919:08}\n" for n in range(_LINES))
            return Response(200, f"Version {version}\n{''.join(rows)}")

        port = 0
        for machine in network.machines:
            site = LoopbackServer(page)
            site.port = port
            port = network.serve(machine, site).port
        places = (("alone", "a", "one"), ("left", "a", "two"), ("right", "b", "two"))
        workers = [network.worker(*place).launch() for place in places]
        gateway = network.gateway.start()
        for worker in workers:
            worker.wait()
        processes = [each.process.pid for each in (gateway, workers[0], network.server)]
        costs = _costs(plan, gateway, site.url, processes)
        return f"{_scaling(plan, gateway, site.url, answered)}\n\n{costs}"


def _create(gateway, name, url, pool, **more):
    fields = {"name": name, "schedule": "manual", "monitor_url": url, "run_on": pool}
    gateway.post("/api/crons/create", **fields, **more)


def _start(gateway, name):
    return gateway.post("/api/crons/run", job_id=name)["run"]


def _finish(gateway, run):
    while not run["outcome"]:
        run = gateway.get("/api/crons/wait", run_id=run["id"])["run"]
    require(run["outcome"] in ("ok", "no_change"), f"A look ended as {run['error']}.")
    return run


def _scaling(plan, gateway, url, answered):
    names = [f"slow {number}" for number in range(plan.slow_pages)]
    for pool, name in itertools.product(("one", "two"), names):
        _create(gateway, f"{pool} {name}", f"{url}/{name.replace(' ', '/')}", pool)

    def burst(pool):
        answered.clear()
        began, edge = time.perf_counter(), len(names) // 5
        for run in [_start(gateway, f"{pool} {name}") for name in names]:
            _finish(gateway, run)
        require(len(answered) == len(names), "A page was fetched twice, or not at all.")
        sustained = (len(names) - 2 * edge) / (answered[-edge] - answered[edge])
        return sustained, len(names) / (time.perf_counter() - began)

    rates = interleaved({"One": lambda: burst("one"), "Two": lambda: burst("two")}, plan.repeat)
    one, two = (list(zip(*rounds, strict=True)) for rounds in rates.values())
    return section(
        "Workers",
        f"{len(names)} pages of one host, each {_SLOW_SECONDS} s in answering, start at once. "
        "All settings are the defaults, so a worker has six requests open to that host. The "
        "sustained rate leaves out the first and the last fifth of the answers.",
        table(
            ["Looks", "One worker", "Two", "Gain"],
            [
                [name, figure(a, "a second"), figure(b, "a second"), f"{ratio(b, a):.2f}×"]
                for name, a, b in zip(("Sustained", "The whole burst"), one, two, strict=True)
            ],
        ),
        [at_least("Two workers against one, sustained", ratio(two[0], one[0]), 1.8, "×")],
    )


def _costs(plan, gateway, url, processes):
    def looks(name, outcome):
        before, times = [tree_usage(pid)[0] for pid in processes], []
        for _ in range(plan.looks):
            began = time.perf_counter()
            run = _finish(gateway, _start(gateway, name))
            times.append(time.perf_counter() - began)
            require(run["outcome"] == outcome, f"{name} ended as {run['outcome']}.")
        used = [tree_usage(pid)[0] - was for pid, was in zip(processes, before, strict=True)]
        return [1000 * median(times), *(1000 * each / plan.looks for each in used)]

    contenders = {}
    for (path, outcome), pool in itertools.product(
        (("same", "no_change"), ("changed", "ok")), (None, "one")
    ):
        name = f"{path.capitalize()}, {'on a worker' if pool else 'here'}"
        _create(gateway, name, f"{url}/{path}", pool)
        for _ in range(3):
            _finish(gateway, _start(gateway, name))
        contenders[name] = lambda name=name, outcome=outcome: looks(name, outcome)
    rows = [
        [name, *(figure(column, "ms") for column in zip(*rounds, strict=True))]
        for name, rounds in interleaved(contenders, plan.repeat).items()
    ]
    memory = ", ".join(f"{rss_mb(pid):.0f}" for pid in processes)
    return section(
        "A look on a worker",
        f"{plan.looks} looks in a row at a text of 85 KB. CPU includes what each uses when idle. "
        f"The gateway, the worker and the server then had {memory} MB.",
        table(["The page", "Time", "Gateway's CPU", "Worker's", "Server's"], rows),
        [],
    )
