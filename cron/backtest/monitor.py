"""A monitor's stored looks, through the same step that a tick takes."""

from zoneinfo import ZoneInfo

from msgspec.structs import replace

from cron.backtest.coverage import Change, marks_of
from cron.backtest.recording import LONGEST_SAMPLE, Recording
from cron.monitor.comparison import Visit
from cron.monitor.offline import OfflineMonitor, Shared
from cron.monitor.rules import Rules
from cron.monitor.step import Step, patience
from cron.monitor.text.diff import unified_diff
from cron.monitor.wording import finding_of
from cron.records.finding import Findings
from cron.records.job import Job
from cron.records.look import Links, MonitorVerdict
from cron.records.memory import MonitorState, Observation
from cron.support.text import clip


class MonitorReplay:
    def __init__(self, job: Job, zone: ZoneInfo, recording: Recording) -> None:
        self._job, self._zone, self._rules = job, zone, Rules(job.spec)
        self._monitor = OfflineMonitor(job.spec, bodies=recording.deflated)
        # Relative links need it, and the history does not have it.
        self._url = (last := job.memory.monitor.seen) and last.url
        self._text, self._links = "", Links(recording.pages, is_offline=True)

    def observe(
        self,
        number: int,
        seen: Observation,
        state: MonitorState,
        settling: Findings,
        shared: Shared,
    ) -> tuple[MonitorVerdict, Change | None]:
        """The gate's verdict, and this tick's own news. Raises FilterError."""
        spec, self._monitor.state = self._job.spec, state
        deadline = (
            self._job.slot_after(patience(spec) + 1, self._zone, seen.at) if spec.settle else 0
        )
        snapshot = replace(seen.snapshot, url=self._url)
        visit = Visit(
            snapshot, seen.at, self._zone, deadline=deadline, links=self._links, is_backtest=True
        )
        done = self._monitor.visit(visit, settling, shared)
        change = self._change(number, seen.at, state, done)
        self._text = self._text if done.comparison.current is None else done.comparison.current
        return done.verdict, change

    def _change(self, number: int, at: float, before: MonitorState, done: Step) -> Change | None:
        comparison, after = done.comparison, done.verdict.state
        found = next(iter(comparison.found), None)
        if self._rules.is_text and not self._job.spec.monitor_only:
            if not (before.seen and comparison.has_moved):
                return None
            diff = found.text if found and not before.settling else ""
            # While the source settles, a finding spans several ticks.
            diff = diff or unified_diff(self._text, comparison.current or "", LONGEST_SAMPLE)
            return Change(number, at, clip(diff, LONGEST_SAMPLE), before.view, after.view)
        if before.settling and not self._rules.is_text:
            news = [change for change in comparison.changes if not change.hidden]
            found = finding_of(self._rules, news, len(self._monitor.rows), at) if news else None
        if not found or found.kind == "baseline":
            return None
        return Change(number, at, clip(found.text, LONGEST_SAMPLE), marks=marks_of(found))
