"""An item monitor's history through the real comparison, with its rows in memory."""

from collections.abc import Callable

from msgspec.structs import replace

from cron.definition.spec import JobSpec
from cron.gates import backlog
from cron.gates.items.compare import Body, ItemComparison, ItemTick, conclude
from cron.gates.items.table import ItemTable
from cron.gates.items.verdict import judge_items
from cron.gates.items.wording import finding_of, is_plain_feed
from cron.lab.coverage import Change, marks_of
from cron.lab.recording import LONGEST_SAMPLE, Recording
from cron.records.finding import Finding, Findings
from cron.records.look import MonitorVerdict
from cron.records.memory import Watch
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
            comparison = ItemComparison(before, before, found)
        else:
            documents = Body(snapshot, self._bodies[snapshot.digest]).documents()
            outcome = self._table.look(documents, seen.at)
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
