"""The monitor gate: has the source changed since it was last seen, and has it held still?"""

import hashlib
from collections.abc import Callable
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from cron.definition.spec import JobSpec
from cron.formats.filters import Filters
from cron.records.memory import Finding, Settling, Watch
from cron.support.text import clip

MAX_CURRENT = 8000


class Comparison(Struct, frozen=True):
    """The watch before and after this look, what is new, and both texts if they were needed."""

    before: Watch
    after: Watch
    finding: Finding | None = None
    previous: str | None = None
    current: str | None = None

    def as_it_stands(self, now: float) -> Finding:
        """What a forced run shows when nothing has changed."""
        return Finding("current", clip(self.current or "", MAX_CURRENT), now)


class MonitorVerdict(Struct, frozen=True):
    """`watch` replaces the job's once the tick is recorded. Only `changed` opens the gate."""

    status: Literal["changed", "same", "settling"]
    watch: Watch
    detail: str
    finding: Finding | None = None


def source_of(spec: JobSpec) -> tuple[object, ...]:
    """What a baseline belongs to. Headers are left out, so a new token keeps it."""
    if spec.monitor_script:
        return (spec.monitor_script, spec.arg, spec.workdir)
    return (spec.monitor_url,)


def filters_key(filters: Filters) -> str:
    parts = (filters.css, filters.text, filters.json, filters.feed, filters.ignore, filters.sort)
    return sha256(repr(parts).encode())[:16] if filters.active else ""


def sha256(raw: bytes) -> str:
    return hashlib.sha256(raw).hexdigest()


def judge(
    spec: JobSpec, found: Comparison, now: float, slot_after: Callable[[int], float]
) -> MonitorVerdict:
    """`slot_after(n)` is the time of the job's nth slot from now."""
    before, after, finding = found.before, found.after, found.finding
    if spec.settle and before.seen and (finding or before.settling):
        patience = max(10, 5 * spec.settle)
        so_far = before.settling or Settling(Watch(), 0, 0, slot_after(patience + 1), None)
        still = so_far.still + 1 if so_far.candidate.view == after.view else 0
        settling = Settling(after, still, so_far.ticks + 1, so_far.deadline, finding)
        out_of_patience = finding and (settling.ticks > patience or now >= settling.deadline)
        if still < spec.settle and not out_of_patience:
            if finding is None:
                detail = "back as it was, before the change had settled"
                return MonitorVerdict("same", replace(after, settling=settling), detail)
            detail = f"changed, and has held still for {still} of {spec.settle} ticks"
            return MonitorVerdict("settling", replace(before, settling=settling), detail)
    if finding:
        detail = f"changed from {before.view[:12]}" if before.seen else "first look"
        return MonitorVerdict("changed", after, f"{detail}, now {after.view[:12]}", finding)
    return MonitorVerdict("same", after, _why_same(spec, before, after))


def _why_same(spec: JobSpec, before: Watch, after: Watch) -> str:
    if before.seen and after.seen and before.seen.digest == after.seen.digest:
        return f"the same bytes as before (SHA-256 {before.seen.digest[:12]})"
    if before.view == after.view:
        return "the bytes changed, but not what the filters keep"
    return "no new entries" if spec.monitor_feed else f"no lines were {spec.monitor_only}"
