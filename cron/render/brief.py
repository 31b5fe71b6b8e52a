"""Items and diffs as a person reads them on a phone. The run has them in full."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import tzinfo
from functools import cache
from itertools import groupby, starmap, zip_longest
from operator import eq, itemgetter
from typing import Any

from msgspec.structs import replace

from cron.definition.spec import JobSpec
from cron.monitor.differences import entries_changed
from cron.monitor.fields import folded, shortened
from cron.monitor.text.align import common_ends
from cron.monitor.text.diff import HEADER
from cron.monitor.text.excerpt import changed_words
from cron.monitor.wording import has_moved, heading_of_source, line_of, rest_of_series, verb_of
from cron.records.item import FieldChange, ItemChange, is_content_key
from cron.sources.kinds import source_of
from cron.support.text import one_line, untagged
from cron.support.urls import is_web_url, page_of, site_of
from cron.values.readable import is_time, readable

# Past these, items are a line each, and then only a count.
_MOST_CARDS, MOST_LINES = 3, 50
_CARD, _LINE, _VALUE, _LEAST_VALUE = 480, 220, 240, 40
_MOST_MOVED, _MOST_STEPS = 6, 4
# Two longer texts are shown as one, with the words that changed.
_LONGEST_PAIR, _LABEL = 120, 80
_DIFF, _LONGEST_DIFF_LINE, _SHORT_RUN, _MOST_IN_A_RUN = 3000, 600, 4, 64
_RANGES, _WORD = re.compile(r"^@@ [-+\d, ]+ @@"), re.compile(r"\w+")


class Brief:
    """Words one job's changes, at one time."""

    def __init__(self, spec: JobSpec, now: float, zone: tzinfo) -> None:
        self._spec, self._now, self._zone = spec, now, zone
        self._record = source.RECORD if (source := source_of(spec)) else ""

    def items(self, changes: Sequence[ItemChange]) -> tuple[str, int]:
        """And how many were left out."""
        steps = _by_item(changes)
        if len(steps) <= _MOST_CARDS:
            return "\n\n".join(self.card(*each) for each in steps), 0
        lines = [self._line(each) for each in steps[:MOST_LINES]]
        verb, *others = verbs = Counter(self._verb(each[-1]) for each in steps)
        if others:
            kinds = ", ".join(f"{count:,} {verb.lower()}" for verb, count in verbs.items())
            count = f"{len(steps):,} items ({kinds})"
        else:
            count = f"{verb}: {len(steps):,} items"
            lines = [line.removeprefix(f"{verb}: ") for line in lines]
        return "\n- ".join([count, *once_each(lines)]), len(steps[MOST_LINES:])

    def card(self, *steps: ItemChange) -> str:
        """`steps` are one item's changes, the oldest first."""
        change, (heading, link) = steps[-1], self._names(steps[-1])
        moved = [f"- {line}" for line in self._moved(steps)]
        if more := moved[_MOST_MOVED + 1 :] and moved[_MOST_MOVED:]:
            moved[_MOST_MOVED:] = [f"- and {len(more):,} more changes"]
        lines, seen = [*filter(None, (heading, link)), *moved], [*self._seen(change)]
        for line in self._about(steps):
            room = min(_CARD - len("\n".join([*lines, *seen])) - 3, _VALUE + _LEAST_VALUE)
            lines += [f"- {one_line(line, room)}"] if room >= min(len(line), _LEAST_VALUE) else []
        return "\n".join([*lines, *seen])

    def value(self, name: str, value: Any) -> str:
        if isinstance(value, bool):
            return "yes" if value else "no"
        return readable(name, value, self._now, self._zone) or untagged(line_of(value))

    def _verb(self, change: ItemChange) -> str:
        return f"New {self._record}" if self._record else verb_of(self._spec, change)

    def _line(self, steps: Sequence[ItemChange]) -> str:
        change, (heading, link) = steps[-1], self._names(steps[-1])
        moved = [*self._moved(steps)]
        about = [line for line in self._about(steps) if not link or len(line) <= _LEAST_VALUE]
        wanted = 0 if moved else 1 if link else 2  # With no link to follow, it has to say more.
        facts = one_line("; ".join([*moved, *about[:wanted]]), _LINE)
        return " · ".join(filter(None, (heading, facts, link, *self._seen(change))))

    def _names(self, change: ItemChange) -> tuple[str, str]:
        """Its heading and its link."""
        spec, title, link = self._spec, change.title, change.link
        if spec.tracks_items and not spec.has_items:
            return heading_of_source(spec, change), ""
        if is_web_url(title) and " " not in title:
            title, link = "", link or title
        title = "" if is_time("", title) and not is_content_key(change.key) else title
        if title.endswith("…"):  # It is the start of a text that is all there is to say.
            whole = (line_of(f.new or f.old) for f in change.fields)
            title = one_line(next((t for t in whole if t.startswith(title[:-1])), title), 400)
        if was := _retitled(change):
            title = self._pair(was)
        key = "an item" if is_content_key(change.key) else one_line(change.key)
        notes = [one_line(change.list, 60), "no longer listed" * bool(spec.when and change.is_gone)]
        notes += [site_of(change.origin)] if change.origin and not (link or change.also) else []
        note = ", ".join(filter(None, notes))
        verb = self._verb(change)
        return f"{verb}: {untagged(title) or key}{f' ({note})' * bool(note)}", link

    def _moved(self, steps: Sequence[ItemChange]) -> Iterator[str]:
        was = self._spec.has_items and _retitled(steps[-1])
        for name, values in _paths(steps).items():
            if was and values == [was.old, was.new]:
                continue
            field = FieldChange(name, values[0], values[-1])
            texts = [self.value(name, value) for value in values]
            if len(values) > 2 and max(map(len, texts)) <= _LEAST_VALUE:
                shown = [texts[0], "…", *texts[1 - _MOST_STEPS :]] if texts[_MOST_STEPS:] else texts
                yield f"{one_line(name, 60)}: {' → '.join(shown)}"
                continue
            field = replace(field, old=values[-2]) if field.old == field.new else field
            for inner, how in entries_changed(field, self._pair):
                yield f"{one_line(inner, 80)}: {one_line(how, _VALUE)}"

    def _pair(self, field: FieldChange) -> str:
        old, new = (self.value(field.name, side) for side in (field.old, field.new))
        if old == new:  # They differ in what was rounded away, or in their markup.
            old, new = line_of(field.old), line_of(field.new)
        if old == new:
            old, new = repr(field.old), repr(field.new)
        is_long = len(old) + len(new) > _LONGEST_PAIR and " " in old and " " in new
        return changed_words(old, new) if is_long else f"{old} → {new}"

    def _about(self, steps: Sequence[ItemChange]) -> Iterator[str]:
        change, moved = steps[-1], {*map(folded, _paths(steps))}
        heading, link = self._names(change)
        for field in change.about:
            text = self.value(field.name, field.new)
            is_said = text in (link, change.title * self._spec.has_items) or (
                len(text) > 20 and text[:-1] in heading
            )
            if not (is_said or field.new in (None, "") or folded(field.name) in moved):
                yield f"{one_line(field.name, 60)}: {text}"

    def _seen(self, change: ItemChange) -> Iterator[str]:
        """The others that it stands for, and what each says otherwise of fields that matter."""
        if change.others:
            yield rest_of_series(change).removeprefix("- ")
        if change.also:
            sites = dict.fromkeys(site_of(c.origin) for c in (change, *change.also))
            yield f"Seen at {', '.join(sites)}"
        for copy in change.also:
            own = (f"{one_line(f.name, 60)}: {self.value(f.name, f.new)}" for f in copy.differs)
            link = copy.link * (page_of(copy.link) != page_of(change.link))
            if said := f"{one_line('; '.join(own), _LINE)} {link}".strip():
                yield f"At {site_of(copy.origin)}: {said}"


def _retitled(change: ItemChange) -> FieldChange | None:
    moved = (f for f in change.fields if f.old and not f.hidden and not change.is_gone)
    return next((field for field in moved if field.new == change.title), None)


def _by_item(changes: Sequence[ItemChange]) -> list[list[ItemChange]]:
    """An item that changed again and again while it was held is told of once."""
    found: list[list[ItemChange]] = []
    last: dict[int, list[ItemChange]] = {}
    for change in changes:
        steps = last.get(change.number)
        if steps and steps[-1].kind == change.kind == "changed":
            steps.append(change)
        else:
            found.append(steps := [change])
            last[change.number] = steps
    return found


def _paths(steps: Sequence[ItemChange]) -> dict[str, list[Any]]:
    """The values that each field has gone through. Of a match, only those that it is about."""
    paths: dict[str, list[Any]] = {}
    for change in steps:
        about, is_edit = {folded(f.name) for f in change.about}, change.is_edit
        for field in (field for field in change.fields if has_moved(change, field)):
            is_news = (change.kind == "changed" or is_edit) and not field.hidden
            if is_news or (change.kind != "changed" and folded(field.name) in about):
                paths.setdefault(field.name, [field.old]).append(field.new)
    return paths


def once_each(lines: list[str]) -> list[str]:
    """Each stands where it came last, so that the last word is still the latest."""
    counts = Counter(lines)
    kept = [*dict.fromkeys(reversed(lines))][::-1]
    return [line + f" ({counts[line]} times)" * (counts[line] > 1) for line in kept]


def short_diff(diff: str) -> tuple[str, int]:
    """The changed lines, long ones by their changed words. And how many were left out."""
    runs = [*_runs(diff.removeprefix("\n".join(HEADER) + "\n").split("\n"))]
    total = sum(map(len, runs))
    # Each run gets a share, so that a new menu at the top cannot crowd out a new clause.
    most = _MOST_IN_A_RUN
    while most > _SHORT_RUN and sum(len(x) + 1 for run in runs for x in run[:most]) > _DIFF:
        most //= 2
    kept = _within((line for run in runs for line in run[:most]), _DIFF)
    return "\n".join(kept), total - len(kept)


def first_lines(text: str) -> tuple[str, int]:
    """Enough of a source to show what is watched. And how many lines were left out."""
    lines = text.strip().split("\n")
    kept = _within((shortened(line, _CARD) for line in lines), 2 * _CARD)
    return "\n".join(kept), len(lines) - len(kept)


def _within(lines: Iterable[str], room: int) -> list[str]:
    kept = []
    for line in lines:
        if (room := room - len(line) - 1) < 0:
            break
        kept.append(line)
    return kept


def _runs(rows: list[str]) -> Iterator[list[str]]:
    """In a long diff, changes of punctuation alone come last."""
    above, slight = "", list[list[str]]()
    for is_changed, group in groupby(rows, lambda row: row[:1] in ("+", "-")):
        lines = list(group)
        if is_changed:
            sides = [[x[1:] for x in lines if x[0] == sign] for sign in "-+"]
            # The line above a short change is often its label, as "Price" is of "12".
            is_label = len(above) <= _LABEL and any(map(str.isalnum, above))
            label = [[f" {above}"]] if is_label and max(map(len, lines)) <= _LABEL else []
            if len(rows) > MOST_LINES and _have_same_words(*sides):
                slight += [*label, *_changed(*sides)]
            else:
                yield from (*label, *_changed(*sides))
            continue
        above = lines[-1][1:] if lines[-1][:1] == " " else ""
        places = (_RANGES.sub("@@", x) for x in lines if x[:1] in ("@", "\\"))
        if notes := [one_line(place) for place in places if place != "@@"]:
            yield notes
    yield from slight


def _have_same_words(removed: list[str], added: list[str]) -> bool:
    old, new = (map(itemgetter(0), _WORD.finditer(" ".join(side))) for side in (removed, added))
    return all(starmap(eq, zip_longest(old, new)))


def _changed(removed: list[str], added: list[str]) -> Iterator[list[str]]:
    edited, words_of = [], cache(lambda line: set(line.split()))
    for old in [line for line in removed if len(line) > _LONGEST_PAIR][:MOST_LINES]:
        words = words_of(old)
        shared = {new: len(words & words_of(new)) for new in added[:MOST_LINES]}
        new = max(shared, key=shared.__getitem__, default="")
        if 2 * shared.get(new, 0) > len(words) or sum(common_ends(old, new)) > _LONGEST_PAIR:
            edited.append([f"~{one_line(changed_words(old, new), 2 * _LONGEST_DIFF_LINE)}"])
            removed.remove(old)
            added.remove(new)
    for sign, lines in (("-", removed), ("+", added)):
        yield [sign + shortened(line, _LONGEST_DIFF_LINE) for line in lines]
    yield from edited
