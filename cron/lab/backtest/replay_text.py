"""A text monitor's history through the real comparison."""

from collections.abc import Callable

from msgspec.structs import replace

from cron.definition.spec import JobSpec
from cron.gates import backlog
from cron.gates.blindness import doubt, has_emptied, needs_second_look
from cron.gates.monitor import Comparison, judge
from cron.gates.text.compare import compare
from cron.gates.text.diff import unified_diff
from cron.lab.backtest.coverage import Change, marks_of
from cron.lab.recording import LONGEST_SAMPLE, Recording
from cron.records.finding import Findings
from cron.records.look import Baseline, MonitorVerdict
from cron.records.memory import Watch
from cron.store.tables.snapshots import Observation
from cron.support.text import clip


class TextReplay:
    def __init__(self, spec: JobSpec, recording: Recording) -> None:
        self._spec, self._bodies = spec, recording.deflated
        # The last tick's view and text, and the text that the gate compared them with.
        self._view = self._text = self._settled = ""
        self._marks: frozenset[int] = frozenset()
        # The last comparison. It has its view packed, which saves filtering that body again.
        self._last = Comparison(Watch(), Watch())

    def observe(
        self,
        number: int,
        seen: Observation,
        before: Watch,
        held: Findings,
        slot_after: Callable[[int], float],
    ) -> tuple[MonitorVerdict, Change | None]:
        """The gate's verdict, and this tick's own news. Raises FilterError."""
        found, change = self._compare(seen, replace(before, doubted=False)), None
        is_emptied = found.current is not None and has_emptied(found.previous or "", found.current)
        if is_emptied and needs_second_look(self._spec, before):
            return doubt(before), None
        if found.after.view != self._view:
            # With no text of its own, a source that was settling has gone back to how it was.
            text = self._settled if found.current is None else found.current
            if found.before.seen:
                change = self._change(number, seen.at, found, text, is_holding=bool(held))
            self._view, self._text, self._settled = found.after.view, text, found.previous or ""
        return judge(self._spec, found, len(backlog.unsettled(held)), seen.at, slot_after), change

    def _compare(self, seen: Observation, before: Watch) -> Comparison:
        if before.seen and before.seen.digest == seen.snapshot.digest and not before.settling:
            return Comparison(before, before)
        view = self._last.view if self._last.after.seen == before.seen else None
        # With no held diff to extend, each change is described on its own.
        baseline = Baseline(before, self._bodies, view=view)  # type: ignore[arg-type]
        self._last = compare(self._spec, baseline, seen.snapshot, seen.at, wants_text=False)
        return self._last

    def _change(
        self, number: int, at: float, found: Comparison, text: str, *, is_holding: bool
    ) -> Change | None:
        finding = next(iter(found.found), None)
        if self._spec.monitor_only:
            if not finding:
                return None
            earlier, self._marks = self._marks if is_holding else frozenset(), marks_of(finding)
            marks = self._marks - earlier or self._marks
            return Change(number, at, clip(finding.text, LONGEST_SAMPLE), marks=marks)
        if finding and not found.before.settling:
            diff = finding.text
        else:  # While the source settles, a finding spans several ticks.
            diff = unified_diff(self._text, text, LONGEST_SAMPLE)
        return Change(number, at, clip(diff, LONGEST_SAMPLE), self._view, found.after.view)
