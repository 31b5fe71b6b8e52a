"""Learning a tighter gate from which of a job's wakes were wanted. A backtest judges each guess."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any
from zoneinfo import ZoneInfo

from msgspec.structs import replace

from cron import values
from cron.backtest.recording import Recording
from cron.backtest.replay import replay_monitors
from cron.definition.define import edits_between, with_fields
from cron.definition.spec import JobSpec
from cron.formats import FilterError
from cron.monitor.fields import as_text, flattened
from cron.monitor.keys import key_fields
from cron.monitor.offline import OfflineMonitor
from cron.monitor.rules import Rules
from cron.propose.fitting import spelled
from cron.propose.labels import Label
from cron.propose.noise.advice import advise
from cron.propose.options import Options
from cron.propose.survey import Look
from cron.propose.views import Suggestion, Tighter
from cron.propose.words import mentions
from cron.records.item import ItemChange
from cron.records.job import Job
from cron.support.text import one_line
from cron.support.units import counted

# A kind of change is learnt to be unwanted from this many ticks.
_EVIDENCE, _GUESSES, _EXAMPLES = 3, 8, 3

# One tick's news: each change, with its item's fields.
News = list[tuple[ItemChange, dict[str, Any]]]


def tighter(job: Job, zone: ZoneInfo, recording: Recording, labels: list[Label]) -> Tighter | None:
    """The quietest that still wakes for every wanted change, if it saves half of the others."""
    recording = recording.recent()
    looks, spec, ends = recording.looks(), job.spec, [label.until for label in labels]

    def is_unwanted(tick: int) -> bool:
        """A change belongs to the first wake after it. One that has had none may be wanted."""
        place = bisect_left(ends, recording.observations[tick].at)
        return place < len(labels) and not labels[place].is_wanted

    quieter = [with_fields(spec, s.fields) for s in advise(spec, looks).suggestions if s.is_safe]
    listed = next((each for each in (*reversed(quieter), spec) if each.has_items), None)
    learnt = [with_fields(listed, o) for o in _learnt(listed, looks, is_unwanted)] if listed else []
    guesses = [*quieter, *learnt][:_GUESSES]
    before, *afters = replay_monitors(
        [replace(job, spec=s) for s in (spec, *guesses)], zone, recording
    )
    heard = {change.tick: change for change in before.heard if change.tick}
    unwanted = {tick for tick in heard if is_unwanted(tick)}
    best: tuple[JobSpec, set[int]] | None = None
    for guess, after in zip(guesses, afters, strict=True):
        lost = heard.keys() - {change.tick for change in after.heard}
        is_sound = lost <= unwanted and after.errors <= before.errors and after.wakes < before.wakes
        if is_sound and 2 * len(lost) >= len(unwanted) and len(lost) > len(best[1] if best else ()):
            best = guess, lost
    if not best:
        return None
    wanted = len(heard) - len(unwanted)
    why = (
        f"It hides {len(best[1])} of the {counted(len(unwanted), 'unwanted change')} in the stored "
        f"looks, and still wakes for every wanted one ({wanted})."
    )
    hides = [one_line(heard[tick].diff, 200) for tick in sorted(best[1])[-_EXAMPLES:]]
    edit = Suggestion("Without what was unwanted", edits_between(spec, best[0]), why, hides, False)
    return Tighter(edit, len(best[1]))


def _learnt(
    spec: JobSpec, looks: Sequence[Look], is_unwanted: Callable[[int], bool]
) -> Iterator[Options]:
    monitor, good, bad = OfflineMonitor(spec), list[News](), list[News]()
    for tick, look in enumerate(looks):
        with suppress(FilterError):
            changes = monitor.look(look, float(tick)).comparison.changes
            rows = ((c, monitor.rows.get(c.number)) for c in changes if tick and not c.hidden)
            if news := [(c, dict(flattened(row.item.fields))) for c, row in rows if row]:
                (bad if is_unwanted(tick) else good).append(news)
    muting = _muting(spec, good, bad)
    yield from filter(None, [muting])
    if not spec.when and good and monitor.state.items:
        keys = key_fields(monitor.state.items.keys)
        # An item's leaving would turn into an all-clear, so the kinds are named as they were.
        kinds = {"monitor_on": list(Rules(spec).on), "monitor_only": ""}
        yield from (muting | kinds | {"when": w} for w in _conditions(spec, keys, good, bad))


def _muting(spec: JobSpec, good: list[News], bad: list[News]) -> Options:
    """The fields that moved on unwanted ticks, less any that a wanted tick may have been about."""

    def topics(news: News) -> set[str]:
        fields = (f for c, _ in news if c.kind == "changed" for f in c.fields if not f.hidden)
        kinds = {f"kind:{change.kind}" for change, _ in news if change.kind != "changed"}
        return kinds | {f"field:{field.name}" for field in fields}

    counts = Counter(topic for news in bad for topic in topics(news))
    muted = {topic for topic, count in counts.items() if count >= _EVIDENCE} - {"kind:added"}
    muted -= {topic for topic in muted if mentions(spec.prompt, topic.partition(":")[2])}
    muted -= {topic for news in good if topics(news) <= counts.keys() for topic in topics(news)}
    return {"mute": [*spec.mute, *sorted(muted)]} if muted else {}


def _conditions(spec: JobSpec, keys: list[str], good: list[News], bad: list[News]) -> Iterator[str]:
    """Each leaves out only what the unwanted items had, so that anything else still passes."""
    rows = [fields for news in (*good, *bad) for _, fields in news]
    for name in (name for name in rows[0] if name not in keys and "`" not in name):
        cells = [row.get(name) for row in rows]
        # An item with no value meets no condition.
        if all(type(cell) in (int, float) for cell in cells) and mentions(spec.prompt, name):
            yield from _limit(name, good, bad)
        elif all(type(cell) is str and cell for cell in cells) and 2 * len({*cells}) < len(cells):
            ticks: dict[str, int] = defaultdict(int)
            for value in (value for news in bad for value in {row[name] for _, row in news}):
                ticks[value] += 1
            kept = {row[name] for news in good for _, row in news}
            if out := sorted(v for v, n in ticks.items() if n >= _EVIDENCE and v not in kept):
                yield f"{spelled(name)} not in {out[:10]!r}"


def _limit(name: str, good: list[News], bad: list[News]) -> Iterator[str]:
    def amounts(news: News) -> list[float]:
        return [values.number(row[name]) or 0 for _, row in news]

    if len(unwanted := [amount for news in bad for amount in amounts(news)]) < _EVIDENCE:
        return
    if all(max(amounts(news)) > max(unwanted) for news in good):
        yield f"{spelled(name)} > {as_text(max(unwanted))}"
    elif all(min(amounts(news)) < min(unwanted) for news in good):
        yield f"{spelled(name)} < {as_text(min(unwanted))}"
