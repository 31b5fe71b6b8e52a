"""Quiet script jobs, all due at once."""

from functools import partial
from statistics import median

from tests.bench.contenders import hermes, spawning
from tests.bench.report import at_least, figure, interleaved, ratio, section, table


def measure(plan, lineup):
    count = plan.burst_jobs

    def from_a_new_home(make):
        with make(count) as scheduler:
            return scheduler.run(count)

    bare = {f"Bare spawning, {method}": method for method in spawning.METHODS}
    bursts = {
        "wakegate": partial(from_a_new_home, lineup.wakegate),
        "APScheduler": partial(from_a_new_home, lineup.apscheduler),
    } | {name: partial(lineup.bare_burst, method, count) for name, method in bare.items()}
    if hermes.can_run():
        bursts["Hermes"] = lambda: lineup.hermes(plan.hermes_jobs).burst()
    rounds = interleaved(bursts, plan.repeat)
    rates = {name: [each.rate for each in rounds[name]] for name in rounds}
    rows = [[name, f"{len(rounds[name][0].due):,}", figure(rates[name], "/s")] for name in rates]
    rows += [] if hermes.can_run() else [["Hermes", "", hermes.SKIPPED]]
    best, ours = max(bare, key=lambda name: median(rates[name])), rates["wakegate"]
    return section(
        f"Burst: {count:,} quiet script jobs due at once",
        f"A new home and process each time, and {plan.concurrency} scripts at once. wakegate's "
        "clock runs from the due time until the last row is committed, and every row and file is "
        "then checked. APScheduler's stops at the last exit; it keeps no history and does not sync "
        "each commit. Hermes's is `hermes cron tick`, less its start-up.",
        table(["Contender", "Jobs", "Runs"], rows),
        [
            at_least("Against APScheduler", ratio(ours, rates["APScheduler"]), 1.2, "×"),
            at_least(
                f"Against the best bare spawning ({bare[best]})", ratio(ours, rates[best]), 0.8, "×"
            ),
        ],
    )
