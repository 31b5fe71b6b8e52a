"""The monitor gate for items: is there news, and has the source held still since?"""

from collections import Counter
from collections.abc import Callable

from msgspec.structs import replace

from cron.definition.spec import JobSpec
from cron.gates.items.compare import ItemComparison
from cron.gates.items.wording import counts_in_words, keys_in_words
from cron.gates.monitor import next_settling
from cron.records.item import ItemMemory
from cron.records.look import MonitorVerdict
from cron.support.units import counted

_KINDS_NAMED = 4


def judge_items(
    spec: JobSpec,
    comparison: ItemComparison,
    has_others: bool,
    now: float,
    slot_after: Callable[[int], float],
) -> MonitorVerdict:
    """`has_others`: findings that are not item changes are settling, as after an edit."""
    before, after = comparison.before, replace(comparison.after, settling=None)
    detail = _detail(spec, comparison)
    verdict = MonitorVerdict("changed", after, detail, comparison.found, items=comparison.update)
    if not (comparison.found or has_others):
        return replace(verdict, status="same" if before.seen else "recorded")
    if spec.settle and before.seen:
        settling, is_overdue = next_settling(
            spec.settle, before, after, comparison.has_moved, now, slot_after
        )
        if settling.still < spec.settle and not is_overdue:
            detail = f"changed, and has held still for {settling.still} of {spec.settle} ticks"
            watch = replace(after, settling=settling)
            return replace(verdict, status="settling", watch=watch, detail=detail)
    return verdict


def _detail(spec: JobSpec, comparison: ItemComparison) -> str:
    before, after = comparison.before, comparison.after
    kinds = Counter(change.kind for finding in comparison.found for change in finding.changes)
    news = ", ".join(f"{count:,} {kind}" for kind, count in kinds.items())
    hidden = [count for count in comparison.update.counts if count.hidden]
    more = ["and more"] if hidden[_KINDS_NAMED:] else []
    hid = "; ".join([*counts_in_words(hidden[:_KINDS_NAMED]), *more])
    memory = after.items or ItemMemory()
    if not before.seen:
        if not spec.has_items:
            return f"first look: --when {'holds' if news else 'does not hold'}"
        matching = f"; {kinds.total():,} already meet --when" * bool(kinds)
        return (
            f"first look: {counted(memory.count, 'item')}, {keys_in_words(memory.keys)}{matching}"
        )
    if news:
        return f"items: {news}" + f". Hidden: {hid}" * bool(hid)
    if comparison.has_moved:
        return "back as it was, before the change had settled"
    if after.seen and before.seen.digest == after.seen.digest:
        return f"the same bytes as before (SHA-256 {before.seen.digest[:12]})"
    if not hid:
        return "the bytes changed, but not what the filters keep"
    return f"no new entries. Hidden: {hid}" if spec.monitor_feed else f"the filters hid {hid}"
