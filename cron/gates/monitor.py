"""The monitor gate: has the source changed since it was last seen, and has it held still?"""

from collections.abc import Callable

from msgspec import Struct
from msgspec.structs import replace

from cron.definition.spec import JobSpec
from cron.formats.reader import Reader
from cron.records.finding import Finding, Findings
from cron.records.look import MonitorVerdict
from cron.records.memory import Settling, Watch
from cron.support.text import clip

_LONGEST_SAMPLE = 8000


class Comparison(Struct, frozen=True):
    """The watch before and after this look, what is new, and both texts if they were needed.

    While the source is settling, `before` stays as it was when the change began.
    """

    before: Watch
    after: Watch
    found: Findings = ()
    supersedes: bool = False
    previous: str | None = None
    current: str | None = None
    # For the next look's `Baseline.view`.
    view: bytes | None = None


def sample(text: str, spec: JobSpec) -> str:
    """As much of a source's whole text as is worth showing when the news is something else."""
    return clip(text, min(_LONGEST_SAMPLE, spec.max_input))


def as_it_stands(spec: JobSpec, comparison: Comparison, now: float) -> Finding:
    """What a forced run shows when nothing has changed."""
    return Finding.of("current", sample(comparison.current or "", spec), now)


def view_of(spec: JobSpec) -> tuple[object, ...]:
    """What decides which of a source's changes are news. A diff holds for one view alone."""
    return (Reader(spec).key, spec.monitor_only, spec.tracks_items)


def accumulates(spec: JobSpec) -> bool:
    """Whether the news is what arrives, which stays news even if it leaves again."""
    return spec.monitor_tail or spec.monitor_only == "added"


def judge(
    spec: JobSpec,
    comparison: Comparison,
    unsettled: int,
    now: float,
    slot_after: Callable[[int], float],
) -> MonitorVerdict:
    """`unsettled` findings are waiting. `slot_after(n)` is the time of the nth slot from now."""
    before, after, found = comparison.before, comparison.after, comparison.found
    has_moved, has_news = after.view != before.view, bool(found or unsettled * accumulates(spec))
    if spec.settle and before.seen and (has_moved or before.settling):
        is_moving = not before.settling or before.settling.candidate.view != after.view
        settling, is_overdue = next_settling(spec.settle, before, after, is_moving, now, slot_after)
        if (still := settling.still) < spec.settle and not (is_overdue and (has_moved or has_news)):
            watch = replace(before if has_moved else after, settling=settling)
            if has_news:
                detail = f"changed, and has held still for {still} of {spec.settle} ticks"
                return MonitorVerdict("settling", watch, detail, found)
            back = "back as it was, before the change had settled"
            return MonitorVerdict("same", watch, _why_same(spec, comparison) if has_moved else back)
    if has_news:
        detail = f"changed from {before.view[:12]}" if before.seen else "first look"
        detail += f", now {after.view[:12]}"
        return MonitorVerdict("changed", after, detail, found, comparison.supersedes)
    return MonitorVerdict("same", after, _why_same(spec, comparison))


def next_settling(
    settle: int,
    before: Watch,
    after: Watch,
    is_moving: bool,
    now: float,
    slot_after: Callable[[int], float],
) -> tuple[Settling, bool]:
    """One more tick of waiting for the source to hold still, and whether that is too many."""
    patience = max(10, 5 * settle)
    so_far = before.settling or Settling(Watch(), 0, 0, slot_after(patience + 1))
    still = 0 if is_moving else so_far.still + 1
    settling = Settling(after, still, so_far.ticks + 1, so_far.deadline)
    return settling, settling.ticks > patience or now >= settling.deadline


def _why_same(spec: JobSpec, comparison: Comparison) -> str:
    before, after = comparison.before, comparison.after
    if before.seen and after.seen and before.seen.digest == after.seen.digest:
        return f"the same bytes as before (SHA-256 {before.seen.digest[:12]})"
    if before.view == after.view:
        return "the bytes changed, but not what the filters keep"
    return f"no lines were {spec.monitor_only}"
