"""An item monitor's history through the real comparison, with its rows in memory."""

from collections.abc import Callable

from msgspec.structs import replace

from cron.definition.spec import JobSpec
from cron.gates import backlog
from cron.gates.blindness import LONG_LINES, doubt, has_emptied, has_nothing, needs_second_look
from cron.gates.items.changes import Outcome
from cron.gates.items.compare import Body, ItemComparison, ItemTick, as_filtered, conclude
from cron.gates.items.table import ItemTable
from cron.gates.items.verdict import judge_items
from cron.gates.items.wording import finding_of, is_plain_feed
from cron.lab.backtest.coverage import Change, marks_of
from cron.lab.recording import LONGEST_SAMPLE, Recording
from cron.records.finding import Finding, Findings
from cron.records.look import MonitorVerdict
from cron.records.memory import Snapshot, Watch
from cron.store.tables.snapshots import Observation
from cron.support.text import clip


class ItemReplay:
    def __init__(self, spec: JobSpec, recording: Recording) -> None:
        self._spec, self._bodies, self._table = spec, recording.deflated, ItemTable(spec)

    def observe(
        self,
        number: int,
        seen: Observation,
        before: Watch,
        held: Findings,
        slot_after: Callable[[int], float],
    ) -> tuple[MonitorVerdict, Change | None]:
        """The gate's verdict, and this tick's own news. Raises FilterError."""
        spec, snapshot, change = self._spec, seen.snapshot, None
        waiting = tuple(each for finding in backlog.unsettled(held) for each in finding.changes)
        if before.seen and before.seen.digest == snapshot.digest:
            found = (finding_of(spec, waiting, seen.at),) if waiting else ()
            comparison = ItemComparison(before, replace(before, doubted=False), found)
        else:
            table = self._table.copy()
            outcome = table.look(self._body(snapshot).documents(), seen.at)
            if needs_second_look(spec, before) and self._has_emptied(before, snapshot, outcome):
                return doubt(before), None
            self._table = table
            comparison = conclude(ItemTick(spec, before, snapshot, seen.at, waiting), outcome)
            if outcome.news:
                news = finding_of(spec, outcome.news, seen.at)
                change = Change(
                    number, seen.at, clip(news.text, LONGEST_SAMPLE), marks=marks_of(news)
                )
        verdict = judge_items(spec, comparison, False, seen.at, slot_after)
        if verdict.status == "recorded" and is_plain_feed(spec):
            first = Finding.of("baseline", "", seen.at)
            verdict = replace(verdict, status="changed", found=(first,))
        return verdict, change

    def _has_emptied(self, before: Watch, snapshot: Snapshot, outcome: Outcome) -> bool:
        if self._spec.has_items:
            return self._table.memory.count >= LONG_LINES and not outcome.memory.count
        if not (before.seen and has_nothing(now := as_filtered(self._spec, self._body(snapshot)))):
            return False
        return has_emptied(as_filtered(self._spec, self._body(before.seen)), now)

    def _body(self, snapshot: Snapshot) -> Body:
        return Body(snapshot, self._bodies[snapshot.digest])
