"""Items and their changes in words, for a model and for a person. One block an item.

Each value is put on one line, so that a source cannot forge a block or a heading.
"""

from collections.abc import Container, Iterable, Iterator, Sequence
from typing import Any

from msgspec.structs import replace

from cron.definition.spec import JobSpec
from cron.monitor.alike import changed_alike
from cron.monitor.fields import as_text, flattened, is_among
from cron.monitor.keys import Keys
from cron.monitor.linked import brief
from cron.monitor.rules import Rules
from cron.monitor.text.excerpt import excerpts
from cron.records.finding import Finding
from cron.records.item import (
    PAGE,
    PAGE_NOTE,
    ChangeCount,
    FieldChange,
    Item,
    ItemChange,
    is_content_key,
)
from cron.support.text import one_line
from cron.support.units import counted

_VERBS = {"added": "New", "changed": "Changed", "removed": "Removed"}
_CONDITION_VERBS = {"added": "Now matches", "changed": "Changed", "removed": "All clear"}
_HIDERS = {
    "unwatched": "--monitor-watch",
    "monitor_on": "--monitor-on",
    "mute": "a mute",
    "condition": "--when",
    "returned": "--monitor-forget",
    "pages": "--monitor-pages",
    "once": "--once",
    "same_page": "--monitor-follow, as the page reads the same",
    "series": "being told with its series",
}
_KEY_WORDS = {(): "their whole content", ("key",): "their own key"}
# Two longer values are shown only around where they differ.
_LONGEST_PAIR = 600
_LONGEST_SOURCE = 1000
_OPENING = 300
# An item that has left is told of with this many of its short fields.
_SHORT, _LAST_FIELDS = 60, 8
_LEAST_ALIKE = 5
_OTHERS_NAMED = 12


def finding_of(rules: Rules, changes: Sequence[ItemChange], count: int, at: float) -> Finding:
    """`count` is that of all the job's items."""
    edits = [[f for f in c.fields if not f.hidden] for c in changes if c.kind == "changed"]
    alike = {} if rules.is_event else changed_alike(edits, count)
    alike = {name: fields for name, fields in alike.items() if len(fields) >= _LEAST_ALIKE}
    own = (_less(change, alike) if alike else change for change in changes)
    blocks = [describe(rules, change) for change in own if change]
    text = "\n\n".join([*blocks, _alike_note(alike, count)] if alike else blocks)
    if rules.follows and not (rules.spec.settle or rules.spec.script):  # Nothing else reads them.
        changes = [replace(c, fields=_without_page(c.fields)) for c in changes]
    return Finding.of("items", text, at, changes=(*changes,), is_itemised=True)


def _without_page(fields: Iterable[FieldChange]) -> tuple[FieldChange, ...]:
    return tuple(field for field in fields if field.name not in (PAGE, PAGE_NOTE))


def _less(change: ItemChange, names: Container[str]) -> ItemChange | None:
    if change.kind != "changed":
        return change
    fields = tuple(field for field in change.fields if not (field.hidden or field.name in names))
    return replace(change, fields=fields) if fields else None


def _alike_note(alike: dict[str, list[FieldChange]], count: int) -> str:
    most = max(map(len, alike.values()))
    lines = (_moved_line(fields[0]) for fields in alike.values())
    return "\n".join([f"Changed alike in {'all ' * (most >= count)}{most:,} items, as in:", *lines])


def describe(rules: Rules, change: ItemChange) -> str:
    spec = rules.spec
    if not spec.has_items:
        return _of_source(spec, change)
    if rules.follows and (pages := [f for f in change.fields if f.name in (PAGE, PAGE_NOTE)]):
        told = [_page_line(rules, field) for field in pages if not field.hidden]
        change = replace(change, fields=_without_page(change.fields))
        return "\n".join([describe(rules, change), *told])
    title, fields = change.title, [f for f in change.fields if _is_told(change, f)]
    if change.kind != "changed" and [field.name for field in change.fields] == ["text"]:
        title = _line(change.fields[0].new or change.fields[0].old)
        fields = [FieldChange("was", None, change.fields[0].old)] if change.is_edit else []
    if change.is_gone and change.title and not is_content_key(change.key):
        fields = [field for field in fields if len(_line(field.old)) <= _SHORT][:_LAST_FIELDS]
    key = "" if is_content_key(change.key) or change.key == change.link else _line(change.key)
    notes = [f"key {key}"] * bool(title and key and key != title)
    notes += [f"in {_line(change.list)}"] * bool(change.list)
    notes += ["no longer listed"] * bool(spec.when and change.is_gone)
    verb = (_CONDITION_VERBS if spec.when else _VERBS)["changed" if change.is_edit else change.kind]
    heading = f"{verb}: {title or key or 'an item'}" + f" ({', '.join(notes)})" * bool(notes)
    lines = (_field_line(change, _briefly(rules, field)) for field in fields)
    return "\n".join(filter(None, (heading, change.link or change.origin, *lines, _rest(change))))


def _rest(change: ItemChange) -> str:
    names = change.others
    shown = (*names[:3], "…", names[-1]) if len(names) > _OTHERS_NAMED else names
    return f"- and {len(names):,} more in its series: {', '.join(shown)}" if names else ""


def _page_line(rules: Rules, field: FieldChange) -> str:
    return _moved_line(field) if field.old else f"- {field.name}: {brief(rules, field.new)}"


def describe_record(rules: Rules, item: Item) -> str:
    """One of a log's records, such as a mail. It is told only once, so nothing is shortened."""
    (_, heading), *others = ((name, item.fields.get(name)) for name in rules.fields)
    lines = (
        f"- {name}: {_line(', '.join(value) if isinstance(value, list) else value)}"
        for name, value in others
        if value
    )
    return "\n".join((f"New {rules.record}: {_line(heading)}", *lines))


def _is_told(change: ItemChange, field: FieldChange) -> bool:
    if change.kind == "changed":
        return not field.hidden
    if _has_moved(change, field):
        return True
    value = _line(field.old if change.is_gone else field.new)
    return value not in (change.title, change.link, change.key)


def _has_moved(change: ItemChange, field: FieldChange) -> bool:
    return not change.is_gone and (change.kind != "added" or field.old is not None)


def _briefly(rules: Rules, field: FieldChange) -> FieldChange:
    """The start of a long article, and where it has the words that the condition looks for."""
    if field.old is not None or field.name not in rules.reader.long_fields:
        return field
    if len(text := _line(field.new)) <= _OPENING or is_among(field.name, rules.watch):
        return field
    words = rules.when.words if rules.when else ()
    places = (text.casefold().find(word.casefold()) for word in words)
    around = (text[at - _SHORT : at + 2 * _SHORT] for at in places if at > _OPENING - _SHORT)
    return replace(field, new=" ".join([one_line(text, _OPENING), *(f"{t}…" for t in around)]))


def _field_line(change: ItemChange, field: FieldChange) -> str:
    if _has_moved(change, field):
        return _moved_line(field)
    return f"- {_line(field.name)}: {_line(field.old if change.is_gone else field.new)}"


def _moved_line(field: FieldChange) -> str:
    old, new = _line(field.old), _line(field.new)
    if old == new:  # They differ in type, or in their spaces.
        old, new = repr(field.old), repr(field.new)
    if len(old) + len(new) > _LONGEST_PAIR:
        old, new = excerpts(old, new)
    return f"- {_line(field.name)}: {old} → {new}"


def _of_source(spec: JobSpec, change: ItemChange) -> str:
    """For a condition on a source as a whole."""
    condition = _line(spec.when)
    heading = f"Now true: {condition}"
    if change.kind == "removed":
        heading = f"All clear: {condition} no longer holds"
    lines = [
        line if _has_moved(change, field) else one_line(line, _LONGEST_SOURCE)
        for field in change.fields
        if (line := _field_line(change, field))
    ]
    return "\n".join([heading, *lines])


def _line(value: Any) -> str:
    return "(none)" if value is None else " ".join(as_text(value).split()) or "(empty)"


def listing(items: Sequence[Item], keys: Keys, room: int) -> str:
    """The items as they stand, a line each, as far as there is room."""
    lines = [f"{counted(len(items), 'item')}, {keys_in_words(keys)}."]
    for item in items:
        values = flattened(item.fields)
        line = "; ".join(
            f"{name}: {one_line(as_text(v), 200)}" for name, v in values if v is not None
        )
        if (room := room - len(line) - 3) < 0 and len(lines) > 1:
            return "\n".join([*lines, f"… and {len(items) - len(lines) + 1:,} more."])
        lines.append(f"- {line}")
    return "\n".join(lines)


def keys_in_words(keys: Keys) -> str:
    choices = {name: _KEY_WORDS.get(fields, ", ".join(fields)) for name, fields in keys.items()}
    if len(set(choices.values())) > 1:
        return "keyed by " + "; ".join(
            f"{key} in {name or 'the rest'}" for name, key in choices.items()
        )
    return f"keyed by {next(iter(choices.values()))}" if choices else "with no key chosen yet"


def counts_in_words(counts: Iterable[ChangeCount]) -> Iterator[str]:
    """A phrase for each, such as `12 changes of points, by --monitor-watch`."""
    for each in counts:
        what = counted(each.count, "new item" if each.kind == "added" else "removed item")
        if each.kind == "changed":
            what = f"{counted(each.count, 'change')} of {one_line(each.field, 60)}"
        yield f"{what}, by {_HIDERS[each.hidden]}" if each.hidden else what
