"""Which of a replay's changes a wake tells of, so that a backtest can list those that are lost."""

from collections.abc import Sequence

from msgspec import Struct

from cron.monitor.stories import one_by_one
from cron.monitor.text.diff import HEADER
from cron.records.finding import Finding
from cron.support.text import split_lines


class Change(Struct, frozen=True):
    """What differed from the tick before. `tick` is its place in the history.

    A source that has a state went from the view `before` to `after`. One that lists events
    (a script, items, --monitor-only) has `marks` instead, by which a wake can be seen to carry it.
    """

    tick: int
    at: float
    diff: str
    before: str = ""
    after: str = ""
    marks: frozenset[int] = frozenset()


def changed_lines(diff: str) -> list[str]:
    return [line for line in split_lines(diff) if line[:1] in ("+", "-") and line not in HEADER]


def marks_of(finding: Finding) -> frozenset[int]:
    if finding.kind == "change":
        return frozenset(map(hash, changed_lines(finding.text)))
    if finding.changes:
        return frozenset(
            hash((change.kind, change.number)) for change in one_by_one(finding.changes)
        )
    return frozenset([hash(finding.text)])


def changes_covered(
    changes: Sequence[Change], findings: Sequence[Finding], *, was_settling: bool
) -> list[Change]:
    if any(change.marks for change in changes):
        carried = frozenset().union(*map(marks_of, findings))
        return [c for c in changes if not c.marks or c.marks & carried]
    # A hold loses no state. Only what came and went while the source was settling is passed over.
    return _lasting(changes) if was_settling else list(changes)


def _lasting(changes: Sequence[Change]) -> list[Change]:
    """Those that a net diff sums up: all but the detours, which came back to where they began."""
    route: list[Change] = []
    for change in changes:
        route.append(change)
        start = next((n for n, step in enumerate(route) if step.before == change.after), None)
        if start is not None:
            del route[start:]
    reached = {step.after for step in route}
    return [change for change in changes if change.after in reached]
