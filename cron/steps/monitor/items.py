"""An item monitor's tick, once it has the bytes: compare them with the job's item rows."""

from collections.abc import Callable
from typing import TypeVar, TypeVarTuple

from msgspec.structs import replace

from cron.gates.items.compare import (
    Body,
    ItemComparison,
    ItemTick,
    as_filtered,
    as_listed,
    compare_afresh,
    compare_scan,
    scan_body,
)
from cron.gates.items.rules import reading_key
from cron.gates.items.verdict import judge_items
from cron.gates.items.wording import finding_of, is_plain_feed
from cron.gates.monitor import sample
from cron.ports import Ledger
from cron.records.finding import Finding, Findings
from cron.records.look import MonitorVerdict, Sighting
from cron.records.memory import Snapshot
from cron.records.run import Detail, Trace
from cron.steps.context import Context
from cron.steps.monitor.filtering import Seen, in_worker

Args = TypeVarTuple("Args")
Result = TypeVar("Result")

_LONGEST_LISTING = 64_000


class ItemWatch:
    """One tick. Its methods raise SourceError."""

    def __init__(self, context: Context, ledger: Ledger, sighting: Sighting) -> None:
        self._context, self._ledger, self._sighting = context, ledger, sighting
        self._spec, before = ledger.job.spec, ledger.job.memory.watch
        if before.settling and not before.items and self._spec.monitor_feed:
            # A feed job from before items had made findings of all that it had seen.
            before = replace(before.settling.candidate, settling=before.settling)
        self._before = before

    async def look(self, unverified: int) -> Seen:
        context, job, now = self._context, self._ledger.job, self._context.clock.now()
        settling = await self._ledger.settling_findings() if job.memory.unsettled else ()
        waiting = tuple(change for finding in settling for change in finding.changes)
        tick = ItemTick(self._spec, self._before, self._sighting.snapshot, now, waiting)
        comparison = await self._compare(tick)
        verdict = judge_items(
            replace(self._spec, settle=None) if self._ledger.run.force else self._spec,
            replace(comparison, after=replace(comparison.after, unverified=unverified)),
            any(not (finding.changes or finding.net) for finding in settling),
            now,
            lambda count: job.slot_after(count, context.setup.zone, now),
        )
        verdict, detail = await self._with_texts(verdict, now)
        given = await self._script_input(verdict.found) if self._is_asked(verdict) else {}
        unread = comparison.after.items.unread if comparison.after.items else ()
        return Seen(verdict, self._sighting, given, Trace((), comparison.warnings + unread, detail))

    async def _compare(self, tick: ItemTick) -> ItemComparison:
        before, ledger, spec = self._before, self._ledger, self._spec
        if not (before.seen and before.items) or before.filters != reading_key(spec):
            last = await self._body(before.seen) if before.seen else None
            body, rows = await self._body(tick.current), await ledger.item_rows(None)
            return await self._work(compare_afresh, tick, last, body, rows)
        if before.seen.digest == tick.current.digest:
            found = (finding_of(spec, tick.waiting, tick.now),) if tick.waiting else ()
            return ItemComparison(before, replace(before, seen=tick.current), found)
        body, digests = await self._body(tick.current), await ledger.item_digests()
        scan, query = await self._work(scan_body, spec, body, before.items.keys, digests)
        return await self._work(compare_scan, tick, scan, await ledger.item_rows(query))

    async def _with_texts(
        self, verdict: MonitorVerdict, now: float
    ) -> tuple[MonitorVerdict, Detail]:
        """Reading the source again as text is worth it only if someone will be shown that."""
        spec, force, is_feed = self._spec, self._ledger.run.force, is_plain_feed(self._spec)
        changes = "\n\n".join(f.text for f in verdict.found if f.kind == "items") or None
        if not (force or self._context.is_dry or (is_feed and verdict.status != "same")):
            return verdict, Detail(monitor_diff=changes)
        keys = verdict.watch.items.keys if verdict.watch.items else {}
        body = await self._body(self._sighting.snapshot)
        text = await self._work(as_listed, spec, body, keys, _LONGEST_LISTING)
        if verdict.status == "recorded" and (is_feed or force):
            first = Finding.of("baseline", sample(text, spec), now)
            verdict = replace(verdict, status="changed", found=(first,))
        elif force and not verdict.found:
            verdict = replace(verdict, found=(Finding.of("current", sample(text, spec), now),))
        return verdict, Detail(monitor_output=text, monitor_diff=changes)

    def _is_asked(self, verdict: MonitorVerdict) -> bool:
        return bool(self._spec.script and (verdict.status == "changed" or self._ledger.run.force))

    async def _script_input(self, found: Findings) -> dict[str, object]:
        changes = [change.as_json() for finding in found for change in finding.changes]
        given: dict[str, object] = {"changes": changes, "previous": None}
        for name, seen in (("previous", self._before.seen), ("current", self._sighting.snapshot)):
            if seen:
                given[name] = await self._work(as_filtered, self._spec, await self._body(seen))
        return given

    async def _body(self, snapshot: Snapshot) -> Body:
        if snapshot.digest == self._sighting.snapshot.digest and self._sighting.deflated:
            return Body(snapshot, self._sighting.deflated)
        return Body(snapshot, (await self._ledger.baseline()).bodies.get(snapshot.digest))

    async def _work(self, function: Callable[[*Args], Result], *args: *Args) -> Result:
        return await in_worker(self._ledger.job, function, *args)
