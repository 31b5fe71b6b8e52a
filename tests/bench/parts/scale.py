"""What ten times the jobs, and ten times the ledger, do to everyday work."""

import time
from contextlib import ExitStack, closing
from functools import partial

from tests.bench import seed
from tests.bench.panel import FIRST_PAGE, Browser
from tests.bench.report import at_most, figure, interleaved, progress, ratio, section, table

# A request takes a few milliseconds, so its median needs more samples than a command's.
_REQUESTS_PER_CALL = 4


def measure(plan, lineup):
    jobs, rows = plan.stored_jobs, plan.ledger_rows
    sizes = [(jobs // 10, rows // 10), (jobs, rows // 10), (jobs, rows)]
    calls = plan.repeat * plan.calls_per_repeat
    requests = calls * _REQUESTS_PER_CALL
    works = {
        "Time per run": (lambda gateway: 1 / gateway.run(jobs // 10).rate, plan.repeat),
        "`cron status`": (lambda gateway: gateway.command("cron", "status"), calls),
        "`cron runs`": (lambda gateway: gateway.command("cron", "runs"), calls),
        "Status, the request alone": (partial(_timed, ["/api/gateway/status"]), requests),
        "Runs, the request alone": (partial(_timed, ["/api/crons/runs"]), requests),
        "The panel's first page": (partial(_timed, FIRST_PAGE), requests),
    }
    with ExitStack() as stack:
        gateways = [stack.enter_context(_grown(lineup, *size)) for size in sizes]
        times = {name: _compare(gateways, *work) for name, work in works.items()}
    header = ["Work", *(f"{jobs:,} jobs, {rows:,} rows" for jobs, rows in sizes)]
    targets = []
    for name, (small, many_jobs, many_rows) in times.items():
        targets.append(at_most(f"{name}: 10× the jobs", ratio(many_jobs, small), 1.5, "×"))
        targets.append(at_most(f"{name}: 10× the rows", ratio(many_rows, many_jobs), 1.5, "×"))
    return section(
        "Scale",
        f"Time per run comes from a burst of {jobs // 10:,}. The ledger's rows are copies of a "
        "real one, without files. Python's start-up is most of a command's time, so its request is "
        "also timed alone. The panel's first page is its API requests, one after the other.",
        table(header, [[name, *(figure(each, "ms") for each in times[name])] for name in times]),
        targets,
    )


def _grown(lineup, jobs, rows):
    progress(f"seeding {jobs:,} jobs and {rows:,} rows")
    with lineup.wakegate(jobs) as gateway:
        gateway.run(1)
    seed.grow_ledger(gateway.home, rows // jobs)
    return gateway


def _compare(gateways, work, repeat):
    """Each gateway's milliseconds, after one turn to warm its caches."""
    results = interleaved({gateway: partial(work, gateway) for gateway in gateways}, repeat + 1)
    return [[seconds * 1000 for seconds in results[gateway][1:]] for gateway in gateways]


def _timed(targets, gateway):
    with closing(Browser(gateway)) as browser:
        began = time.perf_counter()
        browser.load(targets)
        return time.perf_counter() - began
