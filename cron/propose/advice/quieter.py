"""Ways to wake less for a list, from the safest to the quietest."""

from collections.abc import Iterator

from cron.definition.spec import JobSpec
from cron.monitor.fields import MISSING, as_text, field_of
from cron.monitor.rules import Rules
from cron.propose.advice.activity import Activity, Kind
from cron.propose.advice.suggest import Suggestion
from cron.propose.lists.candidate import WHOLE_TEXT
from cron.propose.lists.find import Found
from cron.propose.lists.meaning import (
    ENVELOPE,
    GAUGE,
    STAMP,
    are_times,
    asks_only_for_new,
    beside_lists,
    mentions,
    noise_kind,
    words,
)
from cron.propose.noise.rule import often
from cron.propose.noise.verdict import WATCHED_LABEL
from cron.support.units import counted

BUSY = 0.25  # of ticks on which a field changes
_MUTED_AT_ONCE = 100
_SHARED_BY = 3  # items, from which a time that they all have is the list's


def quieter_edits(spec: JobSpec, found: Found, activity: Activity) -> Iterator[Suggestion]:
    """Edits of `spec`, which reads the list. None of them hides a new item."""
    fields = dict(list(activity.fields.items())[:_MUTED_AT_ONCE])
    has_links = any(item.link for item in found.items)
    kinds = {n: noise_kind(n, kind.values, has_links=has_links) for n, kind in fields.items()}
    kinds |= {n: STAMP for n, kind in fields.items() if _dates_the_list(spec, found, n, kind)}
    noise = {name: what for name, what in kinds.items() if what}
    noise = {n: what for n, what in noise.items() if _is_spare(spec, found, activity, n, noise)}
    if noise and WHOLE_TEXT in spec.monitor_field and _repeats_noise(fields, noise):
        noise["text"] = "the whole card, which holds those"
    why = "Wakes for each new, removed or changed item, and never for their order."
    if noise:
        why += f" Ignores {', '.join(f'{name} ({what})' for name, what in noise.items())}."
    yield _muting("Every real change", spec, list(noise), why, activity, is_safe=True)

    busy = [n for n, kind in fields.items() if often(len(kind.ticks), activity.ticks, BUSY)]
    busy = [name for name in busy if name not in noise]
    is_for_new = asks_only_for_new(spec.prompt)
    if spare := [n for n in busy if is_for_new and not _may_be_news(spec, n, fields[n])]:
        why = (
            "The job's prompt asks only for new items, so this also ignores these fields, which "
            f"change often: {', '.join(spare)}."
        )
        yield _muting("What the prompt asks for", spec, [*noise, *spare], why, activity, True)
    if busy != spare:
        why = (
            f"Also ignores the fields that change most often: {', '.join(busy)}. "
            "Careful: if one of them is what you are watching, this hides it."
        )
        yield _muting("Without the busy fields", spec, [*noise, *busy], why, activity, False)

    if Rules(spec).on != ("added",):
        others = [name for name in activity.kinds if name != "added"]
        why = "Wakes only when an item is new. No change to a known item is told, nor its leaving."
        changes = {"monitor_on": ["added"], "monitor_only": ""}
        yield Suggestion("New items only", changes, why, _hidden(others, activity), False)


def _dates_the_list(spec: JobSpec, found: Found, name: str, kind: Kind) -> bool:
    """Whether every item carries one time, and they all change it together."""
    if kind.count < _SHARED_BY * len(kind.ticks) or not are_times(kind.values):
        return False
    values = [as_text(v) for item in found.items if (v := field_of(item, name)) is not MISSING]
    is_shared = len(values) >= _SHARED_BY and len(set(values)) == 1
    return is_shared and not mentions(spec.prompt, name)


def _is_spare(
    spec: JobSpec, found: Found, activity: Activity, name: str, noise: dict[str, str]
) -> bool:
    """A time of last update is news if it is rare, or all that an item has beside its key."""
    if noise[name] != STAMP:
        is_habit = often(len(activity.fields[name].ticks), activity.ticks)
        needs_habit = noise[name] in (GAUGE, ENVELOPE)
        return (is_habit or not needs_habit) and not mentions(spec.prompt, name)
    others = {n for item in found.items[:100] for n in item.fields} - {*noise}
    others -= {field for key in found.keys.values() for field in key}
    ticks = activity.fields[name].ticks
    explained = {
        t
        for n, kind in activity.kinds.items()
        if n.removeprefix("field:") not in noise
        for t in kind.ticks
    }
    is_named = mentions(spec.prompt, name) and name not in beside_lists(found.items)
    is_habit = often(len(ticks), activity.ticks, 0.6) and not is_named
    return bool(others) and (is_habit or (len(ticks) > 2 and ticks <= explained))


def _repeats_noise(fields: dict[str, Kind], noise: dict[str, str]) -> bool:
    """Whether a card's whole text changed only when one of its fields did."""
    explained = {tick for name, kind in fields.items() if name != "text" for tick in kind.ticks}
    return "text" in fields and "text" not in noise and fields["text"].ticks <= explained


def _may_be_news(spec: JobSpec, name: str, kind: Kind) -> bool:
    """A field that holds records is a list of its own, and may gain an item."""
    holds_records = any(
        isinstance(value, list) and any(isinstance(each, dict) for each in value)
        for value in kind.values
    )
    is_telling = WATCHED_LABEL.search(" ".join(words(name))) or name in ("text", "title", "value")
    return holds_records or bool(is_telling) or mentions(spec.prompt, name)


def _muting(
    name: str, spec: JobSpec, fields: list[str], why: str, activity: Activity, is_safe: bool
) -> Suggestion:
    mutes = [f"field:{field}" for field in fields]
    changes = {"mute": [*spec.mute, *mutes]} if mutes else {}
    return Suggestion(name, changes, why, _hidden(mutes, activity), is_safe)


def _hidden(names: list[str], activity: Activity) -> list[str]:
    def line(name: str, kind: Kind) -> str:
        if field := name.partition(":")[2]:
            return f"hides {counted(kind.count, 'change')} of {field}, such as {kind.example}"
        return f"hides {counted(kind.count, 'removed item')}, such as {kind.example!r}"

    by_count = sorted(names, key=lambda name: -activity.kinds[name].count)
    return [line(name, activity.kinds[name]) for name in by_count]
