"""Items and their changes in words, for a model and for the run. One block an item.

Each value is put on one line, so that a source cannot forge a block or a heading.
"""

import re
from collections.abc import Container, Iterable, Iterator, Sequence
from typing import Any

from msgspec.structs import replace

from cron.definition.spec import JobSpec
from cron.monitor.alike import changed_alike
from cron.monitor.differences import entries_changed
from cron.monitor.fields import as_text, flattened, is_among, shortened
from cron.monitor.keys import Keys
from cron.monitor.linked import brief
from cron.monitor.rules import Rules
from cron.monitor.stories import as_stories
from cron.monitor.telling import opening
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
from cron.support.text import one_line, untagged
from cron.support.units import counted
from cron.support.urls import is_web_url, page_of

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
    "story": "being a story that another URL had",
    "series": "being told with its series",
}
_KEY_WORDS = {(): "their whole content", ("key",): "their own key"}
# Two longer values are shown only around where they differ.
_LONGEST_PAIR = 600
_LONGEST_SOURCE = 1000
# An item that has left is told of with this many of its short fields.
_SHORT, _LAST_FIELDS = 60, 8
_ADDRESSES = re.compile(r"""\b(?:href|src)=["']?([^"'\s>]+)""")
_LEAST_ALIKE = 5
_OTHERS_NAMED = 12


def finding_of(rules: Rules, changes: Sequence[ItemChange], count: int, at: float) -> Finding:
    """`count` is that of all the job's items."""
    changes = as_stories(rules, changes)
    edits = [[f for f in c.fields if not f.hidden] for c in changes if c.kind == "changed"]
    alike = {} if rules.is_event or rules.in_message else changed_alike(edits, count)
    alike = {name: fields for name, fields in alike.items() if len(fields) >= _LEAST_ALIKE}
    if alike:
        changes = sorted(changes, key=lambda change: not without(change, alike))
    own = (without(change, alike) for change in changes)
    blocks = [describe(rules, change) for change in own if change]
    text = "\n\n".join([*blocks, _alike_note(alike, count)] if alike else blocks)
    if rules.follows and not (rules.spec.settle or rules.spec.script):  # Nothing else needs all.
        changes = [replace(c, fields=(*map(_less_of_page, c.fields),)) for c in changes]
    return Finding.of("items", text, at, changes=(*changes,), alike=(*alike,), is_itemised=True)


def _less_of_page(field: FieldChange) -> FieldChange:
    if field.name != PAGE:
        return field
    if field.old and field.new:
        return FieldChange(PAGE, *excerpts(field.old, field.new), field.hidden)
    return replace(field, old=shortened(field.old), new=shortened(field.new))


def _without_page(fields: Iterable[FieldChange]) -> tuple[FieldChange, ...]:
    return tuple(field for field in fields if field.name not in (PAGE, PAGE_NOTE))


def without(change: ItemChange, names: Container[str]) -> ItemChange | None:
    """None if nothing else has changed."""
    if change.kind != "changed" or not names:
        return change
    fields = tuple(field for field in change.fields if not (field.hidden or field.name in names))
    return replace(change, fields=fields) if fields else None


def _alike_note(alike: dict[str, list[FieldChange]], count: int) -> str:
    most = max(map(len, alike.values()))
    lines = (_moved_line(fields[0]) for fields in alike.values())
    return "\n".join([f"Changed alike in {'all ' * (most >= count)}{most:,} items, as in:", *lines])


def describe(rules: Rules, change: ItemChange) -> str:
    spec = rules.spec
    if not rules.has_items:
        return _of_source(spec, change)
    if rules.follows and (pages := [f for f in change.fields if f.name in (PAGE, PAGE_NOTE)]):
        told = [_page_line(rules, field) for field in pages if not field.hidden]
        change = replace(change, fields=_without_page(change.fields))
        return "\n".join([describe(rules, change), *told])
    title, fields = change.title, [f for f in change.fields if _is_told(change, f)]
    if change.kind != "changed" and [field.name for field in change.fields] == ["text"]:
        title = line_of(change.fields[0].new or change.fields[0].old)
        fields = [FieldChange("was", None, change.fields[0].old)] if change.is_edit else []
    elif whole := next((f for f in fields if _is_cut_to(title, change, f)), None):
        title, fields = line_of(whole.new), [field for field in fields if field is not whole]
    if change.is_gone and change.title and not is_content_key(change.key):
        fields = [field for field in fields if len(line_of(field.old)) <= _SHORT][:_LAST_FIELDS]
    if rules.reader.has_articles and change.kind == "added" and not change.is_edit:
        lines = [*_of_article(rules, change, fields)]
    else:
        lines = [_field_line(change, _briefly(rules, f)) for f in _less_markup(change, fields)]
    if change.kind == "changed" and "://" in title and is_web_url(title):
        moved = [field.name for field in fields]
        about = (field for field in change.about if not is_among(field.name, moved))
        lines += [f"- {line_of(field.name)}: {line_of(field.new)}" for field in about]
    key = "" if is_content_key(change.key) else line_of(change.key)
    # A feed's own ids are of no use beside its links.
    is_said = key in (title, change.link) or bool(change.link and rules.reader.has_articles)
    is_said = is_said or rules.is_ranking or (len(rules.id) > 1 and change.kind == "added")
    notes = [f"key {key}"] * bool(title and key and not is_said)
    notes += [f"in {line_of(change.list)}"] * bool(change.list)
    notes += ["no longer listed"] * bool(spec.when and change.is_gone)
    heading = f"{verb_of(spec, change)}: {title or key or 'an item'}"
    heading += f" ({', '.join(notes)})" * bool(notes)
    lines += [rest_of_series(change), *_seen(change)]
    return "\n".join(filter(None, (heading, change.link or change.origin, *lines)))


def rest_of_series(change: ItemChange) -> str:
    names = change.others
    shown = (*names[:3], "…", names[-1]) if len(names) > _OTHERS_NAMED else names
    return f"- and {len(names):,} more in its series: {', '.join(shown)}" if names else ""


def _page_line(rules: Rules, field: FieldChange) -> str:
    return _moved_line(field) if field.old else f"- {field.name}: {brief(rules, field.new)}"


def verb_of(spec: JobSpec, change: ItemChange) -> str:
    verbs = _CONDITION_VERBS if spec.when and spec.tracks_items else _VERBS
    return verbs["changed" if change.is_edit else change.kind]


def _is_cut_to(title: str, change: ItemChange, field: FieldChange) -> bool:
    is_new = change.kind == "added" and field.old is None
    return is_new and title.endswith("…") and line_of(field.new).startswith(title[:-1])


def _seen(change: ItemChange) -> Iterator[str]:
    for copy in change.also:
        own = (f"{line_of(field.name)}: {line_of(field.new)}" for field in copy.differs)
        link = [copy.link] * (page_of(copy.link) not in ("", page_of(change.link)))
        yield "; ".join([f"Also at {copy.origin}", *link, *own])


def describe_record(rules: Rules, item: Item) -> str:
    """One of a log's records, such as a mail. It is told only once, so nothing is shortened."""
    (_, heading), *others = ((name, item.fields.get(name)) for name in rules.fields)
    lines = (
        f"- {name}: {line_of(', '.join(value) if isinstance(value, list) else value)}"
        for name, value in others
        if value
    )
    return "\n".join((f"New {rules.record}: {line_of(heading)}", *lines))


def _is_told(change: ItemChange, field: FieldChange) -> bool:
    if change.kind == "changed":
        return not field.hidden
    if has_moved(change, field):
        return True
    value = line_of(field.old if change.is_gone else field.new)
    is_its_path = value.startswith("/") and change.link.endswith(value)
    is_its_path = is_its_path or (len(value) > _SHORT // 2 and f"/{value}" in change.link)
    return not (is_its_path or value in (change.title, change.link, change.key))


def has_moved(change: ItemChange, field: FieldChange) -> bool:
    return not change.is_gone and (change.kind != "added" or field.old is not None)


def _less_markup(change: ItemChange, fields: list[FieldChange]) -> Iterator[FieldChange]:
    """Of a new value in HTML, its words, and each address in it that has not been given yet."""
    given = {change.link}
    for field in fields:
        is_new_text = field.old is None and isinstance(field.new, str)
        if is_new_text and (words := untagged(field.new)) != field.new:
            found = dict.fromkeys(_ADDRESSES.findall(field.new))
            field = replace(field, new=" ".join([words, *(a for a in found if a not in given)]))
            given.update(found)
        yield field


def _of_article(rules: Rules, change: ItemChange, fields: list[FieldChange]) -> Iterator[str]:
    """Its opening, and only such other fields as the job speaks of: feeds have many entries."""
    wish = f"{rules.spec.prompt[:4000]} {rules.spec.screen_if or ''}".casefold()
    asked = (*rules.tested, *rules.watch)
    for field in (_briefly(rules, field) for field in fields):
        if field.name == rules.reader.long_fields[0] and field.old is None:
            yield f"- {line_of(field.new)}"
        elif is_among(field.name, asked) or "text" in asked or field.name[:6] in wish:
            yield _field_line(change, field)


def _briefly(rules: Rules, field: FieldChange) -> FieldChange:
    is_article = field.old is None and field.name in rules.reader.long_fields
    if not is_article or is_among(field.name, rules.watch):
        return field
    return replace(field, new=opening(rules, field.new))


def _field_line(change: ItemChange, field: FieldChange) -> str:
    if has_moved(change, field):
        return _moved_line(field)
    return f"- {line_of(field.name)}: {line_of(field.old if change.is_gone else field.new)}"


def _moved_line(field: FieldChange) -> str:
    return "\n".join(f"- {line_of(name)}: {how}" for name, how in entries_changed(field, _pair))


def _pair(field: FieldChange) -> str:
    old, new = line_of(field.old), line_of(field.new)
    if old == new:  # They differ in type, or in their spaces.
        old, new = repr(field.old), repr(field.new)
    if len(old) + len(new) > _LONGEST_PAIR:
        old, new = excerpts(old, new)
    return f"{old} → {new}"


def heading_of_source(spec: JobSpec, change: ItemChange) -> str:
    """For a condition on a source as a whole."""
    if change.kind == "removed":
        return f"All clear: {line_of(spec.when)} no longer holds"
    return f"Now true: {line_of(spec.when)}"


def _of_source(spec: JobSpec, change: ItemChange) -> str:
    lines = [
        line if has_moved(change, field) else one_line(line, _LONGEST_SOURCE)
        for field in change.fields
        if (line := _field_line(change, field))
    ]
    return "\n".join([heading_of_source(spec, change), *lines])


def line_of(value: Any) -> str:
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
