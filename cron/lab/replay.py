"""A history through the real gates, as if every wake had been answered at once."""

import math
from functools import partial
from zoneinfo import ZoneInfo

from msgspec import Struct
from msgspec.structs import replace

from cron.definition.spec import JobSpec
from cron.formats.filters import FilterError
from cron.gates import holds
from cron.gates.compare import compare
from cron.gates.decide import Look, Tick, decide, give_up_settling
from cron.gates.diff import unified_diff
from cron.gates.monitor import Comparison, judge
from cron.gates.wake_line import WakeLine
from cron.lab.coverage import Change, marks_of, told
from cron.lab.recording import LONGEST_SAMPLE, PastRun, Recording
from cron.records.job import Job
from cron.records.memory import Finding, Memory
from cron.store.snapshots import Observation
from cron.support.text import clip


class Replay(Struct):
    """`wakes` includes the one that `held_until` says was still to come when the history ended."""

    wakes: int = 0
    heard: list[Change] = []
    held_until: float | None = None
    errors: int = 0
    first_error: str | None = None


class _Gates:
    """Stands in for the ticker and the ledger: it keeps the memory, and starts timed releases."""

    def __init__(self, spec: JobSpec, zone: ZoneInfo, memory: Memory) -> None:
        self.spec, self.zone, self.memory = spec, zone, memory
        self.untold: list[Change] = []
        self.result = Replay()

    def tick(self, look: Look, now: float, *, force: bool = False) -> None:
        self._decide(look, Tick(now, self.zone, "schedule", empty_wakes=True, force=force))

    def release_before(self, time: float) -> float | None:
        """Returns the time of the last release."""
        last = None
        while (due := self.memory.release_at) is not None and due < time:
            self.memory, last = give_up_settling(self.memory, self.spec, due), due
            self._decide(Look(), Tick(due, self.zone, "retry", empty_wakes=True))
        return last

    def finish(self) -> Replay:
        self.result.held_until = self.release_before(math.inf)
        return self.result

    def _decide(self, look: Look, tick: Tick) -> None:
        decision = decide(self.spec, self.memory, look, tick)
        self.memory = decision.memory
        if decision.outcome is None:
            findings = self.memory.findings
            # A later change that is still settling is no part of this wake.
            newest = max(finding.at for finding in findings)
            self.result.heard += told([c for c in self.untold if c.at <= newest], findings)
            self.untold = [change for change in self.untold if change.at > newest]
            self.result.wakes += 1
            self.memory = holds.after_reply(self.memory, tick.now)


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
            gates.result.errors += 1
            gates.result.first_error = gates.result.first_error or str(error)
            return
        if found.after.view != self.view:
            # With no text of its own, a source that was settling has gone back to how it was.
            text = self.settled if found.current is None else found.current
            if found.before.seen:
                self._note_change(tick, seen.at, found, text)
            self.view, self.text, self.settled = found.after.view, text, found.previous or ""
        slot_after = partial(self.job.slot_after, default_zone=gates.zone, now=seen.at)
        gates.tick(Look(monitor=judge(gates.spec, found, seen.at, slot_after)), seen.at)

    def _compare(self, seen: Observation) -> Comparison:
        memory, body = self.gates.memory, self.recording.body
        watch = memory.watch
        if watch.seen and watch.seen.digest == seen.snapshot.digest:
            return Comparison(watch, replace(watch, settling=None))
        last, reported = (body(s) if s else None for s in (watch.seen, memory.reported))
        return compare(self.job.spec, memory, seen.at, False, body(seen.snapshot), last, reported)

    def _note_change(self, tick: int, at: float, found: Comparison, text: str) -> None:
        spec, finding, untold = self.job.spec, found.finding, self.gates.untold
        if spec.monitor_feed or spec.monitor_only:
            if finding:
                earlier, self.marks = self.marks if untold else frozenset(), marks_of(finding)
                diff = clip(finding.text, LONGEST_SAMPLE)
                untold.append(Change(tick, at, diff, marks=self.marks - earlier or self.marks))
            return
        if finding and not untold:
            diff = clip(finding.text, LONGEST_SAMPLE)
        else:  # While something is held, a finding spans several ticks.
            diff = unified_diff(self.text, text, limit=LONGEST_SAMPLE).text
        untold.append(Change(tick, at, diff, self.view, found.after.view))


def replay_monitor(job: Job, zone: ZoneInfo, recording: Recording) -> Replay:
    """The oldest observation is taken for the job's first run."""
    monitor = _Monitor(job, zone, recording)
    for tick, seen in enumerate(recording.observations):
        monitor.observe(tick, seen)
    return monitor.gates.finish()


def replay_runs(job: Job, zone: ZoneInfo, runs: list[PastRun]) -> Replay:
    """The gates' recorded verdicts, through the job's holds."""
    gates = _Gates(job.spec, zone, Memory(has_looked=True))
    for tick, run in enumerate(runs):
        gates.release_before(run.at)
        # Its true length decides how many findings fit in a hold.
        room = holds.room_for(job.spec)
        text = clip(run.sample, room).ljust(min(run.size, room))
        if run.is_open:
            marks = marks_of(Finding("script", text, run.at))
            gates.untold.append(Change(tick, run.at, run.sample, marks=marks))
        gates.tick(Look(script=WakeLine(text, closed=not run.is_open)), run.at, force=run.force)
    return gates.finish()
