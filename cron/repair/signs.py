"""Signs that a look which could be read was not read as the last one was. Quick on any tick."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from cron.definition.spec import JobSpec
from cron.formats.kinds import format_of
from cron.monitor.fields import flattened, is_empty
from cron.monitor.step import Step
from cron.records.item import ItemRow
from cron.records.memory import MonitorState

_MOST = 0.8
# A table that is named by the words in its first row is not found by its place.
_BY_PLACE = re.compile(
    r":(?:nth|first|last|only)-(?!child(?: :lexbor|:has))|[+~]|^[\w\s>,]*$|^column:column ?\d+$"
)
_LOST = ("field_lost", "keeps_nothing", "no_number", "no_date")


def is_table(spec: JobSpec) -> bool:
    """A CSV or a workbook, whose columns --monitor-field can rename."""
    return "monitor_field" in format_of(spec).BORROWS


def has_selectors(spec: JobSpec) -> bool:
    return bool(spec.monitor_css or spec.monitor_json) or is_table(spec)


def can_be_repaired(spec: JobSpec) -> bool:
    return spec.repair != "off" and has_selectors(spec)


def has_lost_sight(state: MonitorState) -> bool:
    lost = _LOST if state.items and state.items.count else (*_LOST, "rows_left_out")
    return state.has_emptied or any(doubt.code in lost for doubt in state.doubts)


def is_suspect(spec: JobSpec, before: MonitorState, rows: Sequence[ItemRow], done: Step) -> bool:
    """`rows` are those that the step was given, among which are all that it changed."""
    found, fields = done.comparison, [each.partition("=")[2] for each in spec.monitor_field]
    if not can_be_repaired(spec):
        return False
    # Such a selector goes on matching after a redesign, but perhaps something else.
    is_by_place = any(_BY_PLACE.search(each) for each in (spec.monitor_css, *fields) if each)
    if not spec.has_items:
        has_moved = bool(found.saved) or found.has_moved
        return has_moved and (is_by_place or found.is_empty)
    most = _MOST * (before.items.count if before.items else 0)
    if not most or 2 * len(found.saved) < most:
        return False
    saved = {row.number: row for row in found.saved}

    def pairs() -> Iterator[tuple[ItemRow, ItemRow]]:
        return ((r, saved[r.number]) for r in rows if r.left_at is None and r.number in saved)

    if is_table(spec):  # which has no selector to go astray
        names = {name for row in found.saved if row.left_at is None for name in row.item.fields}
        has_lost = [bool(old.item.fields.keys() - names) for old, _ in pairs()]
        return bool(names) and 2 * len(has_lost) >= most and any(has_lost)
    lost: Counter[str] = Counter()
    for old, new in pairs():
        now = {} if new.left_at is not None else dict(flattened(new.item.fields))
        for name, value in flattened(old.item.fields):
            is_lost = is_empty(now.get(name)) or (is_by_place and now[name] != value)
            lost[name] += is_lost and not is_empty(value)
    return max(lost.values(), default=0) >= most
