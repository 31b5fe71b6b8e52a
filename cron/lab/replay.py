"""A history through the real gates, as if every wake had been answered at once."""

import math
from functools import partial
from zoneinfo import ZoneInfo

from msgspec import Struct
from msgspec.structs import replace

from cron.definition.spec import JobSpec
from cron.formats import FilterError
from cron.gates import backlog, holds
from cron.gates.decide import Tick, decide
from cron.gates.monitor import Comparison, judge
from cron.gates.text.compare import compare
from cron.gates.text.diff import unified_diff
from cron.lab.coverage import Change, changes_covered, marks_of
from cron.lab.recording import LONGEST_SAMPLE, PastRun, Recording
from cron.lab.replay_items import ItemReplay
from cron.records.finding import Finding, Findings, Part
from cron.records.job import Job
from cron.records.look import Baseline, Look, WakeLine
from cron.records.memory import Memory
from cron.store.tables.snapshots import Observation
from cron.support.text import clip


class Replay(Struct):
    """`wakes` includes the one that `held_until` says was still to come when the history ended."""

    wakes: int = 0
    # The wakes for the first look, which is no change, and what all later wakes were shown.
    opening_wakes: int = 0
    characters: int = 0
    heard: list[Change] = []
    held_until: float | None = None
    errors: int = 0
    first_error: str | None = None


class _Gates:
    """Stands in for the ticker and the ledger: it keeps the memory, and starts timed releases."""

    def __init__(self, spec: JobSpec, zone: ZoneInfo, memory: Memory) -> None:
        self.spec, self.zone, self.memory = spec, zone, memory
        self.findings: Findings = ()
        self.untold: list[Change] = []
        self.result = Replay()

    def tick(self, look: Look, now: float, *, force: bool = False) -> None:
        self._decide(look, Tick(now, self.zone, "schedule", empty_wakes=True, force=force))

    def release_before(self, time: float) -> float | None:
        """Returns the time of the last release."""
        last = None
        while (due := self.memory.release_at) is not None and due < time:
            if (settling := self.memory.watch.settling) and settling.deadline <= due:
                self.memory, self.findings = backlog.stop_settling(self.memory, self.findings)
            last = due
            self._decide(Look(), Tick(due, self.zone, "retry", empty_wakes=True))
        return last

    def note_error(self, error: FilterError) -> None:
        self.result.errors += 1
        self.result.first_error = self.result.first_error or str(error)

    def finish(self) -> Replay:
        self.result.held_until = self.release_before(math.inf)
        return self.result

    def _decide(self, look: Look, tick: Tick) -> None:
        decision = decide(self.spec, self.memory, self.findings, look, tick)
        self.memory, self.findings = decision.memory, decision.findings
        if decision.outcome is None:
            findings = backlog.ready(self.findings)
            # A later change that is still settling is no part of this wake.
            newest = max(finding.at for finding in findings)
            changes = [change for change in self.untold if change.at <= newest]
            self.result.heard += changes_covered(
                changes, findings, was_settling=bool(self.spec.settle)
            )
            self.untold = [change for change in self.untold if change.at > newest]
            self.result.wakes += 1
            size = sum(len(finding.text) for finding in findings)
            self.result.characters += min(size, self.spec.max_input * self.spec.max_parts)
            self.findings = backlog.unsettled(self.findings)
            memory = backlog.summarised(self.memory, self.findings)
            self.memory = holds.after_release(memory, Part(findings), tick.now, replied=True)


class _Monitor:
    def __init__(self, job: Job, zone: ZoneInfo, recording: Recording) -> None:
        # The slots that --repeat has used up by now were still ahead then.
        self.job, self.recording = replace(job, completed=0), recording
        self.gates = _Gates(job.spec, zone, Memory())
        # The last tick's view and text, and the text that the gate compared them with.
        self.view = self.text = self.settled = ""
        self.marks: frozenset[int] = frozenset()

    def observe(self, tick: int, seen: Observation) -> None:
        gates = self.gates
        gates.release_before(seen.at)
        try:
            found = self._compare(seen)
        except FilterError as error:
            gates.note_error(error)
            return
        if found.after.view != self.view:
            # With no text of its own, a source that was settling has gone back to how it was.
            text = self.settled if found.current is None else found.current
            if found.before.seen:
                self._note_change(tick, seen.at, found, text)
            self.view, self.text, self.settled = found.after.view, text, found.previous or ""
        slot_after = partial(self.job.slot_after, default_zone=gates.zone, now=seen.at)
        verdict = judge(gates.spec, found, gates.memory.unsettled, seen.at, slot_after)
        gates.tick(Look(monitor=verdict), seen.at)

    def _compare(self, seen: Observation) -> Comparison:
        watch = self.gates.memory.watch
        if watch.seen and watch.seen.digest == seen.snapshot.digest and not watch.settling:
            return Comparison(watch, watch)
        # With no held diff to extend, each change is described on its own.
        baseline = Baseline(watch, self.recording.deflated)
        return compare(self.job.spec, baseline, seen.snapshot, seen.at, wants_text=False)

    def _note_change(self, tick: int, at: float, found: Comparison, text: str) -> None:
        spec, finding, untold = self.job.spec, next(iter(found.found), None), self.gates.untold
        if spec.monitor_only:
            if finding:
                earlier, self.marks = self.marks if untold else frozenset(), marks_of(finding)
                diff = clip(finding.text, LONGEST_SAMPLE)
                untold.append(Change(tick, at, diff, marks=self.marks - earlier or self.marks))
            return
        if finding and not found.before.settling:
            diff = clip(finding.text, LONGEST_SAMPLE)
        else:  # While the source settles, a finding spans several ticks.
            diff = clip(unified_diff(self.text, text, LONGEST_SAMPLE), LONGEST_SAMPLE)
        untold.append(Change(tick, at, diff, self.view, found.after.view))


class _ItemMonitor:
    def __init__(self, job: Job, zone: ZoneInfo, recording: Recording) -> None:
        self.job, self.items = replace(job, completed=0), ItemReplay(job.spec, recording)
        self.gates = _Gates(job.spec, zone, Memory())

    def observe(self, tick: int, seen: Observation) -> None:
        gates = self.gates
        gates.release_before(seen.at)
        slot_after = partial(self.job.slot_after, default_zone=gates.zone, now=seen.at)
        try:
            verdict, change = self.items.observe(
                tick, seen, gates.memory.watch, gates.findings, slot_after
            )
        except FilterError as error:
            gates.note_error(error)
            return
        gates.untold += [change] if change else []
        gates.tick(Look(monitor=verdict), seen.at)


def replay_monitor(job: Job, zone: ZoneInfo, recording: Recording) -> Replay:
    """The oldest observation is taken for the job's first run."""
    monitor = (_ItemMonitor if job.spec.tracks_items else _Monitor)(job, zone, recording)
    for tick, seen in enumerate(recording.observations):
        monitor.observe(tick, seen)
        if not tick:
            result = monitor.gates.result
            result.opening_wakes, result.characters = result.wakes, 0
    return monitor.gates.finish()


def replay_runs(job: Job, zone: ZoneInfo, runs: list[PastRun]) -> Replay:
    """The gates' recorded verdicts, through the job's holds."""
    gates = _Gates(job.spec, zone, Memory(has_looked=True))
    for tick, run in enumerate(runs):
        gates.release_before(run.at)
        if run.is_open:
            marks = marks_of(Finding.of("script", run.sample, run.at))
            gates.untold.append(Change(tick, run.at, run.sample, marks=marks))
        gates.tick(
            Look(script=WakeLine(run.sample, closed=not run.is_open)), run.at, force=run.force
        )
    return gates.finish()
