"""Scores the noise finder on a source whose real changes are known."""

from typing import NamedTuple

from cron.gates.diff import has_change
from cron.gates.filters import Filters, apply_filters
from cron.lab.noise import find_noise


class Score(NamedTuple):
    real: int
    missed: int
    extra: int


def wakes(bodies, content_type, filters, only=None):
    """For each body after the first, whether a monitor with these filters would wake."""
    first, *views = (apply_filters(body, content_type, filters) for body in bodies)
    seen, before = {entry.id for entry in first.entries}, first.text
    for view in views:
        ids = {entry.id for entry in view.entries}
        yield bool(ids - seen) if filters.feed else has_change(before, view.text, only)
        seen, before = seen | ids, view.text


def score(ticks, learn_from=20):
    """Learn from the first ticks alone, and replay them all under the first proposal."""
    bodies, content_type = [tick.body for tick in ticks], ticks[0].content_type
    proposals = find_noise(bodies[:learn_from], content_type, Filters())
    filters, only = (proposals[0].filters, proposals[0].only) if proposals else (Filters(), None)
    woke = wakes(bodies, content_type, filters, only)
    pairs = list(zip((tick.real_change for tick in ticks[1:]), woke, strict=True))
    return Score(
        real=sum(real for real, _ in pairs),
        missed=pairs.count((True, False)),
        extra=pairs.count((False, True)),
    )
