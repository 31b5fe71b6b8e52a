"""Which of a job's wakes were wanted, as its model, its judge and its owner have said."""

from itertools import islice
from typing import NamedTuple

from cron.backtest.recording import runs_newest_first
from cron.records.reasons import Reason
from cron.records.run import Run
from cron.store import Tx

RECENT, FEWEST = 20, 10
_RUNS_READ = 1000


class Label(NamedTuple):
    """For the changes up to this time that no earlier wake had."""

    until: float
    is_wanted: bool


def is_unwanted(run: Run) -> bool:
    """One part of a large change says nothing of the others."""
    is_silent = run.woke and run.outcome == "silent"
    return run.parts == 1 and (is_silent or run.reason is Reason.SCREENED_OUT or run.is_unwanted)


def labels_of(tx: Tx, job_id: str) -> list[Label]:
    """Oldest first. There are none unless most of the recent wakes were unwanted."""
    runs = [run for run in islice(runs_newest_first(tx, job_id), _RUNS_READ) if run.outcome]
    wakes = [
        r
        for r in runs
        if r.trigger != "reply" and (is_unwanted(r) or r.outcome == "ok" or r.parts > 1)
    ]
    labels = [Label(run.finished_at or run.started_at, not is_unwanted(run)) for run in wakes]
    recent = [label.is_wanted for label in labels[:RECENT]]
    if len(recent) < FEWEST or 2 * sum(recent) >= len(recent):
        return []
    # What came before the oldest run that is kept may have been wanted.
    return [Label(runs[-1].started_at - 0.001, True), *reversed(labels)]
