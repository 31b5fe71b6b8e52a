"""The same history under a job's options and under others. Runs in a worker."""

import re
from collections import defaultdict
from itertools import zip_longest
from zoneinfo import ZoneInfo

from msgspec import Struct
from msgspec.structs import replace

from cron.backtest.coverage import Change, changed_lines
from cron.backtest.recording import PastRun, Recording
from cron.backtest.replay import Replay, replay_monitors, replay_runs
from cron.definition.spec import JobSpec
from cron.records.job import Job
from cron.support.units import MIB

MAX_DROPPED = 100
# A history is bounded only while it is compressed. This bounds the time that a replay takes.
MAX_REPLAYED_BYTES = 64 * MIB


class Dropped(Struct, frozen=True):
    """`alike` counts the dropped changes that differ from this one in the same numbers alone."""

    at: float
    diff: str
    alike: int


class Load(Struct, frozen=True):
    """What a history's changes came to: wakes, their findings' characters, and failed ticks.

    `context` is the characters of the source's own text that went with the findings.
    """

    wakes: int
    characters: int
    context: int
    errors: int


class Trial(Struct, frozen=True):
    """`observations` were replayed, of `stored`. `dropped` is the head of `dropped_count`."""

    observations: int
    stored: int
    wakes_before: int
    wakes_after: int
    dropped: list[Dropped]
    dropped_count: int
    held_until: float | None
    errors: int
    first_error: str | None
    before: Load
    after: Load


def backtest(
    job: Job, zone: ZoneInfo, history: Recording | list[PastRun], specs: list[JobSpec]
) -> list[Trial]:
    """A trial for each of `specs`, against the job's own."""
    if isinstance(history, Recording):
        affordable = MAX_REPLAYED_BYTES // max(map(_slowness, [job.spec, *specs]))
        affordable //= max(len(specs) // 2, 1)
        stored, history = len(history.observations), history.newest(affordable, at_least=2)
        count = len(history.observations)
    else:
        stored = count = len(history)

    jobs = [replace(job, spec=spec) for spec in dict.fromkeys([job.spec, *specs])]
    if isinstance(history, Recording):
        replays = replay_monitors(jobs, zone, history)
    else:
        replays = [replay_runs(each, zone, history) for each in jobs]
    results = {each.spec: replay for each, replay in zip(jobs, replays, strict=True)}
    return [_trial(count, stored, results[job.spec], results[spec]) for spec in specs]


def _slowness(spec: JobSpec) -> int:
    """Roughly how much longer the format takes to read than text or HTML."""
    return 8 if spec.monitor_feed else 4 if spec.monitor_json else 1


def _trial(count: int, stored: int, before: Replay, after: Replay) -> Trial:
    still_heard = {change.tick for change in after.heard}
    lost = [change for change in before.heard if change.tick not in still_heard]
    return Trial(
        count,
        stored,
        before.wakes,
        after.wakes,
        _unusual_first(lost)[:MAX_DROPPED],
        len(lost),
        after.held_until,
        after.errors,
        after.first_error,
        *(
            Load(each.wakes - each.opening_wakes, each.characters, each.context, each.errors)
            for each in (before, after)
        ),
    )


def _unusual_first(changes: list[Change]) -> list[Dropped]:
    """One of each kind in turn, rarest first, so that 400 clock ticks cannot bury a real loss."""
    kinds: dict[frozenset[str], list[Change]] = defaultdict(list)
    for change in changes:
        lines = changed_lines(change.diff) or [change.diff]
        shapes = {re.sub(r"\w+", _blank_number, line) for line in lines}
        kinds[frozenset(shapes | _labels_of_changed_numbers(lines))].append(change)
    groups = (
        [Dropped(change.at, change.diff, len(kind)) for change in kind]
        for kind in sorted(kinds.values(), key=len)
    )
    return [dropped for turn in zip_longest(*groups) for dropped in turn if dropped]


def _labels_of_changed_numbers(lines: list[str]) -> set[str]:
    """The word before each, which tells a price that moved from the clock on the same line."""
    sides: dict[str, set[tuple[str, str]]] = {"-": set(), "+": set()}
    for line in lines:
        label = ""
        for word in re.findall(r"\w+", line):
            if word.isalpha():
                label = word
            else:
                sides.get(line[:1], set()).add((label, word))
    return {label for label, _ in sides["-"] ^ sides["+"]}


def _blank_number(word: re.Match[str]) -> str:
    return word[0] if word[0].isalpha() else "0"
