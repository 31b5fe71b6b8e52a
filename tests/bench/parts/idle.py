"""Memory and processor time with many jobs stored and none due."""

import time
from contextlib import ExitStack

from tests.bench.contenders import hermes
from tests.bench.machine import CPU_TICK, cpu_seconds, rss_mb
from tests.bench.report import at_most, number, require, section, table

_SETTLE = 3


def measure(plan, lineup):
    stored = plan.stored_jobs
    with ExitStack() as stack:
        fresh, used = (stack.enter_context(lineup.wakegate(stored)) for _ in range(2))
        used.run(plan.burst_jobs)
        daemons = [
            ("wakegate", stored, fresh.process),
            (f"wakegate, after a burst of {plan.burst_jobs:,}", stored, used.process),
            ("APScheduler", stored, stack.enter_context(lineup.apscheduler(stored)).process),
        ]
        if peer := lineup.hermes(plan.hermes_jobs):
            daemons.append(("Hermes", peer.stored, stack.enter_context(peer.gateway())))
        usage = usage_of([process for *_, process in daemons], plan.idle_seconds)
        status = fresh.get("/api/gateway/status")
        is_working = status["healthy"] and status["jobs"]["scheduled"] == stored
        require(is_working, f"The idle gateway was not minding its jobs: {status}")
    rows = [
        [name, f"{jobs:,}", f"{number(memory)} MB", f"{cpu:.3f}%"]
        for (name, jobs, _), (memory, cpu) in zip(daemons, usage, strict=True)
    ]
    rows += [] if peer else [["Hermes", "", hermes.SKIPPED, ""]]
    memory, cpu = usage[0]
    return section(
        f"Idle, with {stored:,} jobs",
        f"Each daemon starts on stored jobs. All are read from /proc over the same "
        f"{plan.idle_seconds} s, which resolves {CPU_TICK / plan.idle_seconds:.3%} of a core. "
        "Memory is the resident set at the end, in millions of bytes.",
        table(["Contender", "Jobs", "Memory", "Share of a core"], rows),
        [at_most("Memory", memory, 55, " MB"), at_most("Share of a core", cpu, 0.1, "%")],
    )


def usage_of(processes, seconds):
    """Each one's megabytes, and percentage of a core."""
    time.sleep(_SETTLE)
    before = {process.pid: cpu_seconds(process.pid) for process in processes}
    time.sleep(seconds)
    require(all(process.poll() is None for process in processes), "A daemon exited while idle.")
    return [(rss_mb(pid), (cpu_seconds(pid) - cpu) / seconds * 100) for pid, cpu in before.items()]
