"""From a job's due time to its script's start, under a steady load."""

from statistics import median

from tests.bench.contenders import hermes
from tests.bench.disturbance import Disturbance
from tests.bench.machine import fsync_ms
from tests.bench.report import at_most, figure, interleaved, percentile, ratio, section, table

_HEADER = ["Contender", "Median", "p99", "Worst"]
_HERMES_JOBS = 30


def undisturbed(plan, lineup):
    with (
        lineup.wakegate(plan.stored_jobs) as gateway,
        lineup.apscheduler(plan.stored_jobs) as peer,
    ):
        _warm_up(plan, gateway, peer)
        results = interleaved(
            {
                "wakegate": lambda: _steady(plan, gateway),
                "APScheduler": lambda: _steady(plan, peer),
                "fsync": lambda: fsync_ms(lineup.folder),
            },
            plan.repeat,
        )
    fsyncs = results.pop("fsync")
    bound = 1.5 * median(_p99s(results["APScheduler"])) + median(fsyncs)
    ours = median(_p99s(results["wakegate"]))
    return section(
        f"Lateness at {plan.runs_per_second} runs a second, with {plan.stored_jobs:,} jobs stored",
        f"The script's own start stamp less its due time, over {plan.latency_seconds} s of evenly "
        f"spread runs. One fsync on the same disk took {figure(fsyncs, 'ms')}.",
        table(_HEADER, [*(_row(*each) for each in results.items()), _hermes_row(plan, lineup)]),
        [at_most("p99, against 1.5× APScheduler's plus one fsync", ours, bound, " ms")],
    )


def disturbed(plan, lineup):
    gateway, seen = lineup.wakegate(plan.stored_jobs), []

    def troubled():
        with disturbance.applied() as traffic:
            result = _steady(plan, gateway)
        seen.append(traffic)
        return result

    with Disturbance(gateway, plan) as disturbance, gateway:
        _warm_up(plan, gateway)
        results = interleaved(
            {"Undisturbed": lambda: _steady(plan, gateway), "Disturbed": troubled}, plan.repeat
        )
    events = median(sum(panel.events for panel in traffic) for traffic in seen)
    requests = median(sum(panel.requests for panel in traffic) for traffic in seen)
    slower = ratio(_p99s(results["Disturbed"]), _p99s(results["Undisturbed"]))
    return section(
        "Lateness while disturbed",
        f"The same load, while {plan.hanging_calls} model calls hang, {plan.queued_mail} messages "
        f"wait for a channel that answers 503, and {plan.panels} panels show the overview. "
        f"In a round they heard {events:,.0f} events and, at the real panel's pace, made "
        f"{requests:,.0f} requests.",
        table(["wakegate", *_HEADER[1:]], [_row(*each) for each in results.items()]),
        [at_most("p99, against the undisturbed figure", slower, 2, "×")],
    )


def _steady(plan, scheduler):
    return scheduler.run(plan.runs_per_second * plan.latency_seconds, 1 / plan.runs_per_second)


def _warm_up(plan, *schedulers):
    """A process's first run loads code, which is no part of a steady load."""
    for scheduler in schedulers:
        scheduler.run(10, 1 / plan.runs_per_second)


def _p99s(rounds):
    return [percentile(each.lateness_ms, 0.99) for each in rounds]


def _row(name, rounds):
    columns = ([percentile(each.lateness_ms, share) for each in rounds] for share in (0.5, 0.99, 1))
    return [name, *(figure(samples, "ms") for samples in columns)]


def _hermes_row(plan, lineup):
    if not plan.hermes_lateness:
        return ["Hermes", "skipped: it takes over a minute", "", ""]
    if not (peer := lineup.hermes(_HERMES_JOBS)):
        return ["Hermes", hermes.SKIPPED, "", ""]
    return _row(f"Hermes, {_HERMES_JOBS} jobs over one minute", [peer.over_one_tick()])
