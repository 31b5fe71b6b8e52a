"""How two versions of an item differ, field by field, and which of those fields are hidden."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

import msgspec

from cron.monitor.fields import as_text, flattened, is_among, is_empty, shortened
from cron.monitor.rules import Rules
from cron.records.item import FieldChange, Fields, Hidden, Item

_WORD = re.compile(r"\d+|[^\W\d]+|[^\w\s,]")


def changed_fields(rules: Rules, old: Item, new: Item) -> dict[str, FieldChange]:
    before, after = _unlike(old.fields, new.fields), _unlike(new.fields, old.fields)
    # A column that comes or goes empty changes nothing.
    empty = {n for n in before.keys() ^ after.keys() if before.get(n, after.get(n)) == ""}
    moved = {
        name: (before.get(name), after.get(name))
        for name in after | before
        if not (name in empty or _is_same(before.get(name), after.get(name)))
    }
    # Unless a field says so, perhaps as a relative link.
    is_said = any(type(now) is str and now and new.link.endswith(now) for _, now in moved.values())
    if old.link != new.link and not is_said:
        moved["link"] = old.link, new.link
    changes = {name: _field(rules, name, *values) for name, values in moved.items()}
    hidden = {name: each.hidden for name, each in changes.items() if each.hidden}
    is_card = hidden and "text" in changes.keys() - hidden and rules.spec.monitor_field
    if is_card and _only_repeats(moved["text"], [moved[name] for name in hidden]):
        old_text, new_text = map(shortened, moved["text"])
        changes["text"] = FieldChange("text", old_text, new_text, next(iter(hidden.values())))
    return changes


def _only_repeats(text: tuple[Any, Any], parts: list[tuple[Any, Any]]) -> bool:
    """Whether a card's whole text has lost and gained no word but those of these parts."""

    def words(*values: Any) -> Counter[str]:
        return Counter(_WORD.findall(" ".join(str(value or "") for value in values)))

    old, new = map(words, text)
    was, now = (words(*values) for values in zip(*parts, strict=True))
    return old - was == new - now


def all_fields(
    rules: Rules, item: Item, changed: dict[str, FieldChange], *, is_gone: bool
) -> tuple[FieldChange, ...]:
    """For an item that is new or gone. What the condition reads comes first."""
    read = rules.when.names if rules.when else ()
    values = sorted(flattened(item.fields), key=lambda field: not is_among(field[0], read))
    fields = {
        name: _field(rules, name, *((value, None) if is_gone else (None, value)))
        for name, value in values
        if not is_empty(value)
    }
    return tuple((fields | changed).values())


def entries_changed(
    field: FieldChange, pair: Callable[[FieldChange], str]
) -> Iterator[tuple[str, str]]:
    """What changed, and how. Of a list, only the entries that did. `pair` words two values."""
    gone, come = unlike_entries(field.old, field.new)
    if gone is field.old or not (gone or come):
        yield field.name, pair(field)
        return
    label = _label(field.old, field.new)
    olds = {entry[label]: entry for entry in gone} if label else {}
    for entry in come:
        if not (label and (old := olds.pop(entry[label], None))):
            yield field.name, f"added {_entry(entry)}"
            continue
        before, after = _unlike(old, entry), _unlike(entry, old)
        for name in after | before:
            inner = FieldChange(name, before.get(name), after.get(name))
            for path, how in () if _is_same(inner.old, inner.new) else entries_changed(inner, pair):
                yield f"{field.name} ({as_text(entry[label])}) {path}", how
    for entry in olds.values() if label else gone:
        yield field.name, f"removed {_entry(entry)}"


def unlike_entries(old: Any, new: Any) -> tuple[Any, Any]:
    """Two lists, less the entries that both have. Other values stay as they are."""
    if not (isinstance(old, list) and isinstance(new, list)) or _is_numbers(old or new):
        return old, new
    olds, news = set(map(_canonical, old)), set(map(_canonical, new))
    gone = [entry for entry in old if _canonical(entry) not in news]
    return gone, [entry for entry in new if _canonical(entry) not in olds]


def _entry(value: Any) -> str:
    return " ".join(as_text(value).split())


def _label(old: list[Any], new: list[Any]) -> str | None:
    """The field that tells a list's entries apart, and stays with the most of them. Words win."""
    if not (old and new and all(isinstance(entry, dict) for entry in (*old, *new))):
        return None
    kept = {}
    for name, value in new[0].items():
        olds, news = (
            {e[name] for e in each if type(e.get(name)) in (str, int)} for each in (old, new)
        )
        if (len(olds), len(news)) == (len(old), len(new)):
            kept[name] = len(olds & news), isinstance(value, str) and "/" not in value
    return max(kept, key=kept.__getitem__, default=None)


def _field(rules: Rules, name: str, old: Any, new: Any) -> FieldChange:
    is_read = rules.when is not None and is_among(name, rules.when.names)
    hidden = None if is_read and rules.is_event else rules.hides_field(name)
    if not (hidden or is_read) and isinstance(old, list) and isinstance(new, list):
        hidden = _hides_inside(rules, name, old, new)
    # A long row of numbers, such as a polygon, tells a reader nothing unless it was asked for.
    is_outline = None in (old, new) and not rules.watch and _is_numbers(old or new)
    if (hidden and not is_read) or is_outline:
        old, new = shortened(old), shortened(new)
    return FieldChange(name, old, new, hidden)


def _hides_inside(rules: Rules, name: str, old: list[Any], new: list[Any]) -> Hidden | None:
    """What hides a list's change, if it is all in fields such as `assets.downloads`."""
    reasons: list[Hidden] = []

    def watched(value: Any, path: str) -> Any:
        if isinstance(value, list):
            return [watched(each, path) for each in value]
        if not isinstance(value, dict):
            return value
        hiders = {own: rules.hides_field(f"{path}.{own}") for own in value}
        reasons.extend(filter(None, hiders.values()))
        return {own: watched(value[own], f"{path}.{own}") for own in value if not hiders[own]}

    before, after = watched(old, name), watched(new, name)
    return reasons[0] if reasons and _is_same(before, after) else None


def _unlike(fields: Fields, others: Fields) -> Fields:
    """The fields that may differ from the others, flattened. Most are plainly the same."""
    unlike = {
        name: value
        for name, value in fields.items()
        if value != (other := others.get(name)) or type(value) is not type(other)
    }
    return dict(flattened(unlike))


def _is_numbers(value: Any) -> bool:
    return isinstance(value, list) and all(
        isinstance(each, int | float) or _is_numbers(each) for each in value[:3]
    )


def _is_same(old: Any, new: Any) -> bool:
    """Order is never news, but in a row of numbers a place has a meaning."""
    if old == new:
        return type(old) is type(new) or bool not in (type(old), type(new))
    if isinstance(old, list) and isinstance(new, list) and not _is_numbers(old):
        return len(old) == len(new) and sorted(map(_canonical, old)) == sorted(map(_canonical, new))
    return old in (None, {}) and new in (None, {})


def _canonical(value: Any) -> bytes:
    return msgspec.json.encode(value, order="sorted")
