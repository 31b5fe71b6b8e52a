"""The wall time of two everyday commands."""

import itertools
from functools import partial
from statistics import median

from tests.bench.contenders import hermes
from tests.bench.probe import SCRIPT
from tests.bench.report import at_least, at_most, figure, interleaved, ratio, section, table


def measure(plan, lineup):
    names = (f"new {serial}" for serial in itertools.count())

    def status(program):
        return program.command("cron", "status") * 1000

    def create(program):
        flags = "--name", next(names), "--script", SCRIPT, "--no-agent"
        return program.command("cron", "create", "every 24h", *flags) * 1000

    commands, peer = {"status": status, "create": create}, lineup.hermes(plan.hermes_jobs)
    with lineup.wakegate(plan.hermes_jobs) as gateway:
        calls = {
            (word, program): partial(command, program)
            for word, command in commands.items()
            for program in filter(None, (gateway, peer))
        }
        interleaved(calls, 1)  # Fills the page cache.
        times = interleaved(calls, plan.repeat * plan.calls_per_repeat)
    rows, targets = [], [at_most("`cron status`", median(times["status", gateway]), 100, " ms")]
    for word in commands:
        ours, theirs = times[word, gateway], times.get((word, peer))
        rows.append(
            [f"`cron {word}`", figure(ours, "ms"), figure(theirs, "ms") if peer else hermes.SKIPPED]
        )
        if peer:
            targets.append(at_least(f"`cron {word}`, against Hermes", ratio(theirs, ours), 10, "×"))
    return section(
        "Commands",
        f"From process start to exit, with {plan.hermes_jobs:,} jobs stored. wakegate's gateway is "
        "running. Hermes's commands work on its files, and its gateway is not.",
        table(["Command", "wakegate", "Hermes"], rows),
        targets,
    )
