"""What a list's items did over its looks, by the real step, and which of their fields are noise."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from cron.definition.spec import JobSpec
from cron.formats import Document, FilterError
from cron.monitor.fields import as_text, flattened
from cron.monitor.offline import OfflineMonitor
from cron.propose.candidate import Candidate
from cron.propose.noise.behaviour import WHAT, Move, is_spared, noise_kind, often
from cron.propose.noise.shapes import skeleton, values_in
from cron.support.text import one_line

BUSY = 0.25  # of ticks
_KEPT, _SEVERAL = 50_000, 3


@dataclass
class Changes:
    """One kind of change: to a field, or an item's coming or going."""

    count: int = 0
    ticks: set[int] = field(default_factory=set)
    items: set[int] = field(default_factory=set)
    moves: list[Move] = field(default_factory=list)

    @property
    def example(self) -> str:
        _, old, new = self.moves[-1]
        return f"{one_line(old, 40)} → {one_line(new, 40)}" if old else one_line(new, 80)


@dataclass
class Activity:
    """`fields` are dotted, also into an item's lists. `kinds` are `added` and `removed`."""

    ticks: int
    fields: dict[str, Changes] = field(default_factory=lambda: defaultdict(Changes))
    kinds: dict[str, Changes] = field(default_factory=lambda: defaultdict(Changes))

    @property
    def busy(self) -> list[str]:
        return [n for n, each in self.fields.items() if often(len(each.ticks), self.ticks, BUSY)]


def activity_of(spec: JobSpec, looks: Sequence[list[Document]]) -> Activity:
    """The changes that were news under these options."""
    monitor, activity = OfflineMonitor(spec), Activity(len(looks) - 1)

    def note(changes: Changes, item: int, move: Move) -> None:
        changes.count += 1
        changes.ticks.add(move.tick)
        changes.items.add(item)
        if len(changes.moves) < _KEPT or changes.moves[-1].tick != move.tick:
            changes.moves.append(move)

    for tick, look in enumerate(looks):
        try:
            changes = monitor.look(look, float(tick)).comparison.changes
        except FilterError:
            continue
        for change in (each for each in changes if tick and not each.hidden):
            if change.kind != "changed":
                note(
                    activity.kinds[change.kind],
                    change.number,
                    Move(tick, "", change.title or change.key),
                )
            for moved in change.fields if change.kind == "changed" else ():
                for name, old, new in (
                    () if moved.hidden else _leaves(moved.name, moved.old, moved.new)
                ):
                    note(
                        activity.fields[name], change.number, Move(tick, as_text(old), as_text(new))
                    )
    return activity


def noisy_fields(activity: Activity, found: Candidate, wish: str) -> dict[str, str]:
    """Each with what it is. Only one that is a single value, so that no words go with it."""
    noise = {}
    for name, changes in activity.fields.items():
        shapes = {skeleton(text) for move in changes.moves[-200:] for text in move[1:]} - {"null"}
        if len(shapes) != 1 or (shape := shapes.pop()).count("\0") != 1 or len(shape) > 8:
            continue
        kinds = {value.kind for move in changes.moves[-200:] for value in values_in(move.new)}
        shape = "token" if "token" in kinds else min(kinds, default="")
        kind = noise_kind(shape, changes.moves, activity.ticks, len(changes.items))
        having = sum(name.partition(".")[0] in item.fields for item in found.rows)
        # `value` may be a load in one record, and a count of servers in the next.
        is_general = len(changes.items) >= _SEVERAL or 2 * len(changes.items) > having
        label = f"{name} {changes.moves[-1].new if kind in ('number', 'count') else ''}"
        if kind and is_general and not is_spared(kind, label, wish):
            noise[name] = WHAT[kind]
    # If nothing else is there, it is what the job is for.
    names = {name for item in found.rows[:100] for name, _ in flattened(item.fields)}
    keys = {name for key in found.keys.values() for name in key}
    return {} if names <= {*noise, *keys} else noise


def _leaves(name: str, old: Any, new: Any) -> Iterator[tuple[str, Any, Any]]:
    """In a list of records that has kept its length, the fields that differ."""
    if isinstance(old, dict) and isinstance(new, dict):
        for own in old | new:
            yield from _leaves(f"{name}.{own}", old.get(own), new.get(own))
    elif isinstance(old, list) and isinstance(new, list) and _are_paired(old, new):
        for pair in zip(old, new, strict=True):
            yield from _leaves(name, *pair)
    elif old != new:
        yield name, old, new


def _are_paired(old: list[Any], new: list[Any]) -> bool:
    return len(old) == len(new) and all(isinstance(each, dict) for each in (*old, *new))
