"""What a list did over a job's history: how often each kind of change came, with examples."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from msgspec import Struct

from cron.definition.spec import JobSpec
from cron.formats import Document, FilterError
from cron.monitor.fields import as_text
from cron.monitor.offline import OfflineMonitor
from cron.records.item import ItemChange, is_content_key
from cron.support.text import one_line

_VALUES_KEPT = 60


class Kind(Struct):
    """New items, removed items, or the changes of one field. `values` are some that it took."""

    count: int = 0
    ticks: set[int] = set()
    example: str = ""
    values: list[Any] = []


class Activity(Struct):
    """`kinds` are by `added`, `removed` and `field:NAME`. `arrivals` are by tick.

    An arrival is what would tell a reader of it: its title and the values of its key.
    """

    ticks: int
    kinds: dict[str, Kind] = {}
    arrivals: dict[int, list[tuple[str, ...]]] = {}
    returns: int = 0

    @property
    def fields(self) -> dict[str, Kind]:
        pairs = ((name.partition(":")[2], kind) for name, kind in self.kinds.items())
        return {field: kind for field, kind in pairs if field}

    @property
    def takes_turns(self) -> bool:
        """Its items are a few that keep coming back, as adverts and recommendations do."""
        added = self.kinds.get("added", Kind())
        return 2 * len(added.ticks) > self.ticks and 3 * self.returns > added.count


def activity_of(spec: JobSpec, looks: Sequence[list[Document]]) -> Activity:
    """Only what is news under the job's options is counted."""
    table, activity = OfflineMonitor(spec), Activity(len(looks) - 1)
    came: Counter[int] = Counter()
    for tick, look in enumerate(looks):
        try:
            news = [c for c in table.look(look, tick).comparison.changes if not c.hidden]
        except FilterError:
            continue
        if not tick:
            came.update(table.rows.keys())
        for change in news if tick else ():
            _count(activity, change, tick)
            if change.kind == "added":
                activity.returns += change.number in came
                came[change.number] += 1
                key = () if is_content_key(change.key) else change.key.split(", ")
                marks = tuple(filter(None, (change.title.removesuffix("…"), *key)))
                activity.arrivals.setdefault(tick, []).append(marks)
    return activity


def _count(activity: Activity, change: ItemChange, tick: int) -> None:
    def note(name: str) -> Kind:
        kind = activity.kinds.setdefault(name, Kind())
        kind.count += 1
        kind.ticks.add(tick)
        return kind

    if change.kind != "changed":
        note(change.kind).example = one_line(change.title or change.key, 60)
        return
    for field in (field for field in change.fields if not field.hidden):
        kind = note(f"field:{field.name}")
        kind.example = " → ".join(one_line(as_text(v), 30) for v in (field.old, field.new))
        kind.values = [*kind.values[-_VALUES_KEPT:], field.old, field.new]
