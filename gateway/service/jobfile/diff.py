"""A plan, as the lines of the file that it changes."""

from collections.abc import Iterator
from difflib import unified_diff
from typing import Literal

from msgspec import Struct

from cron.setup import Setup
from gateway.jobfile.shown import shown_fields
from gateway.jobfile.tables import Fields, lines
from gateway.service.jobfile.plan import Change, Plan

# Matching lines up takes quadratic time at worst, so a longer text is shown whole.
_MOST_LINES_MATCHED = 1000


class JobDiff(Struct, frozen=True):
    name: str
    id: str
    action: Literal["create", "update", "remove"]
    diff: list[str]


def describe(plan: Plan, setup: Setup) -> list[JobDiff]:
    mask = setup.secrets.mask  # The file may spell out a secret in a name.
    diffs = [
        JobDiff(mask(c.name), c.job_id, "update" if c.old else "create", [*_lines(c, plan, setup)])
        for c in plan.changes
    ]
    return diffs + [JobDiff(plan.names[job.id], job.id, "remove", []) for job in plan.removals]


def _lines(change: Change, plan: Plan, setup: Setup) -> Iterator[str]:
    if change.new and not change.old:
        whole = lines(shown_fields(change.new.definition.spec, setup, plan.names))
        yield from (f"+ {line}" for line in whole.splitlines())
    elif change.new and change.old:
        old, new = change.old.spec, change.new.definition.spec
        before, after = (shown_fields(spec, setup, plan.names) for spec in (old, new))
        if old.name != new.name:
            yield f"~ name = {setup.secrets.mask(change.name)}"
        for key in before | after:
            if before.get(key) != after.get(key):
                yield from _compared(_text(before, key), _text(after, key))
            elif getattr(old, key) != getattr(new, key):
                yield f"~ {key}: a hidden value changes"
    if change.pause is not None:
        yield f"+ paused = {str(change.pause).lower()}"


def _text(fields: Fields, key: str) -> list[str]:
    return lines({key: fields[key]}).splitlines() if key in fields else []


def _compared(before: list[str], after: list[str]) -> list[str]:
    if not before or max(len(before), len(after)) > _MOST_LINES_MATCHED:
        return [*(f"- {line}" for line in before), *(f"+ {line}" for line in after)]
    _, _, place, *rest = unified_diff(before, after, n=2, lineterm="")
    # A change deep in a long text still starts with its key.
    key = [] if place.startswith(("@@ -1,", "@@ -1 ")) else [f"  {before[0]}", "  …"]
    return key + ["  …" if line[0] == "@" else f"{line[0]} {line[1:]}" for line in rest]
