"""One change to a whole series, such as a weekly meeting, is told once."""

from collections import defaultdict
from collections.abc import Hashable

from msgspec.structs import replace

from cron.monitor.rules import Rules
from cron.records.item import ItemChange


def folded(rules: Rules, changes: list[ItemChange]) -> list[ItemChange]:
    """The earliest of like changes names the others, which are then hidden."""
    alike: dict[Hashable, list[tuple[str, int]]] = defaultdict(list)
    for place, change in enumerate(changes):
        if not change.hidden and (series := rules.reader.series_of(change)):
            alike[change.kind, change.origin, series[0]].append((series[1], place))
    result = list(changes)
    for (_, first), *others in map(sorted, alike.values()):
        result[first] = replace(changes[first], others=tuple(name for name, _ in others))
        for _, place in others:
            result[place] = replace(changes[place], hidden="series")
    return result
