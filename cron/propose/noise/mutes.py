"""The fields that a proposal mutes from the start."""

import re
import time
from collections.abc import Iterator, Sequence
from datetime import UTC

from cron import values
from cron.definition.spec import JobSpec
from cron.formats import Document
from cron.monitor.fields import flattened
from cron.propose.candidate import Candidate
from cron.propose.words import mentions
from cron.records.item import Item
from cron.support.units import DAY

_MOMENT = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d:\d\d.*)?|[12]\d{9}(?:\d{3})?")
_SEVERAL, _JUST_NOW = 3, 120


def mutes_for(
    spec: JobSpec, found: Candidate, looks: Sequence[list[Document]], wish: str
) -> list[str]:
    """With no history, only the response's own clock can be known: it stands beside the lists."""
    if len(looks) > _SEVERAL:
        from cron.propose.noise.fields import activity_of, noisy_fields  # It loads the whole step.

        names = [*noisy_fields(activity_of(spec, looks), found, wish)]
    else:
        names = [name for name in _own_clocks(found.rows) if not mentions(wish, name)]
    return [f"field:{name}" for name in names if name.strip()]


def _own_clocks(items: list[Item]) -> Iterator[str]:
    """The times beside the lists that are the present, or the latest that the body has."""

    def times(item: Item) -> Iterator[tuple[str, float]]:
        for name, value in flattened(item.fields):
            if _MOMENT.fullmatch(str(value)[:40]):
                dates = values.dates(value, values.Notation(), UTC)
                yield from ((name, each.start) for each in dates if each.start < now + _JUST_NOW)

    now, beside = time.time(), [item for item in items if item.key == "value" and not item.list]
    if beside and len(items) > 1:
        latest = max(
            (at for item in items[:500] if item.list for _, at in times(item)), default=now
        )
        yield from (
            name for name, at in times(beside[0]) if at % DAY and at >= min(latest, now - _JUST_NOW)
        )
