"""Edits that would make a job wake less: its lists first, and then the noise in its text."""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from cron.backtest.recording import Recording
from cron.backtest.trial import Load, Trial
from cron.definition.declare import flag
from cron.definition.spec import JobSpec

# With as many wakes as before, an edit saves something if it sends the model less than this
# share of the characters, and this many fewer a wake.
_SHORTER, _SHORTER_BY = 0.75, 300
_NARROW_WAKES = 0.6


class Suggestion(Struct, frozen=True):
    """One that `is_safe` hides no new item or row, and nothing that looks like what is watched."""

    name: str
    fields: dict[str, Any]
    why: str
    hides: list[str]
    is_safe: bool
    # It watches one list and nothing around it, which only a large saving is worth.
    is_narrow: bool = False
    # A record says what it is about, so the text around a diff is a pure saving.
    needs_no_context: bool = False


class Change(Struct, frozen=True):
    """One kind of change in a list: how often it came, and on how many ticks."""

    kind: str
    field: str | None
    count: int
    ticks: int
    example: str


class ListSummary(Struct, frozen=True):
    name: str
    count: int
    key: list[str]
    changes: list[Change]


class Advice(Struct, frozen=True):
    """`suggestions` are safest first. `note` says why a value that keeps changing is left in."""

    lists: list[ListSummary] = []
    suggestions: list[Suggestion] = []
    note: str = ""


def suggest(spec: JobSpec, recording: Recording) -> Advice:
    """Runs in a worker, so the gateway never loads the finder."""
    from cron.propose.advice.advise import advise

    return advise(spec, recording)


def _is_quieter(suggestion: Suggestion, load: Load, other: Load) -> bool:
    size = other.characters + other.context * suggestion.needs_no_context
    is_shorter = load.characters < min(_SHORTER * size, size - _SHORTER_BY * load.wakes)
    return load.wakes < other.wakes or (load.wakes == other.wakes and is_shorter)


def shortlist(
    tried: list[tuple[Suggestion, Trial]],
) -> tuple[list[tuple[Suggestion, Trial]], Suggestion | None]:
    """Those that improve on every safer one, and the quietest of them that is safe."""
    kept: list[tuple[Suggestion, Trial]] = []
    best, fewest = None, tried[0][1].before.wakes if tried else 0
    loads = [
        (trial.after.wakes, n)
        for n, (s, trial) in enumerate(tried)
        if list(s.fields.get("monitor_on") or ()) == ["added"]
    ]
    new_only = tried[min(loads)[1]][0] if loads else None
    for suggestion, trial in sorted(tried, key=lambda pair: not pair[0].is_safe):
        # A failed tick wakes nobody, which is no saving.
        if trial.after.errors > trial.before.errors + trial.observations // 5:
            continue
        to_beat = (trial.before, *(safer.after for _, safer in kept))
        gains = all(_is_quieter(suggestion, trial.after, load) for load in to_beat)
        if gains or (suggestion is new_only and trial.before.wakes):
            kept.append((suggestion, trial))
        is_worth = not suggestion.is_narrow or trial.after.wakes <= _NARROW_WAKES * fewest
        if gains and suggestion.is_safe and is_worth:
            best, fewest = suggestion, trial.after.wakes
    return kept, best


def as_flags(fields: dict[str, Any]) -> list[str]:
    """The words that make `cron edit` set these fields."""
    return [word for name, value in fields.items() for word in _words(name, value)]


def _words(name: str, value: Any) -> Iterator[str]:
    if isinstance(value, bool):
        yield flag(name if value else f"no_{name}")
        return
    values = [str(each) for each in value] if isinstance(value, list) else [str(value or "")]
    if name in ("monitor_id", "monitor_on", "monitor_watch"):
        values = [",".join(values)]
    for item in values or [""]:
        # On its own, a value that starts with a dash would be read as a flag.
        yield from [f"{flag(name)}={item}"] if item.startswith("-") else [flag(name), item]
