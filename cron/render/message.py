"""Findings as a person reads them: relayed, in a --message template, or in an alert."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import tzinfo
from itertools import groupby

from msgspec.structs import replace

from cron.definition.spec import JobSpec
from cron.definition.template import PLACEHOLDER, field_named, fields_in
from cron.monitor.fields import MISSING, value_at
from cron.monitor.wording import verb_of, without
from cron.records.finding import Finding, Findings, Part
from cron.records.item import ItemChange
from cron.render.brief import MOST_LINES, Brief, first_lines, once_each, short_diff
from cron.support.text import fenced, local_time, one_line, unlinked
from cron.support.units import counted

INTERIM = "While this was held, these lines changed, and then changed again:"
# A code block's fences, and a diff's headers.
_SCAFFOLDING = re.compile(r"^(?:`{3,}\w*|--- previous|\+\+\+ current|@@ .* @@)$", re.M)
# What a chat would take for a style, a heading, a table or code.
_MARKUP = re.compile(r"""`|^#+ |^~~~|^\||(?:^|[ (|\["':-]|[^\0-~])(\*|_|~~)\S.*\1""")


def raw(findings: Iterable[Finding]) -> str:
    """In full."""
    return "\n\n".join(filter(None, map(_plain, findings)))


def _plain(finding: Finding) -> str:
    text = finding.text
    if finding.kind == "change":
        lead = "This changed, and has since been reverted:\n" if finding.reverted else ""
        text = lead + fenced(text, "diff")
    elif finding.kind == "interim":
        text = f"{INTERIM}\n{fenced(text, 'diff')}"
    elif finding.kind in ("baseline", "current"):
        text = unlinked(text.strip()) or "(the source is empty)"
    elif finding.kind in ("items", "lines"):
        text = unlinked(text)
    return f"{text}\n(seen {finding.times} times)" if text and finding.times > 1 else text


def in_brief(brief: Brief, findings: Sequence[Finding], rest: str | None) -> str:
    """`rest` says where to find what a message has no room for."""
    told = []
    for has_changes, group in groupby(findings, lambda finding: bool(finding.changes)):
        if has_changes:
            changes, notes = _changes_of(group)
            text, more = brief.items(changes)
            told += [unlinked(text) + _and_more(more, "item", rest), *notes]
        else:
            told += [_shortened(finding, rest) for finding in group]
    return "\n\n".join(filter(None, told))


def _changes_of(findings: Iterable[Finding]) -> tuple[list[ItemChange], list[str]]:
    """With the notes of what changed alike in many items."""
    changes, notes = [], []
    for finding in findings:
        own = [without(change, finding.alike) for change in finding.changes]
        changes += [change for change in own if change] * min(finding.times, MOST_LINES)
        # A share of the text may end before the note does.
        if finding.alike and len(blocks := finding.text.split("\n\n")) > sum(map(bool, own)):
            notes.append(unlinked("\n".join(map(one_line, blocks[-1].split("\n")))))
    return changes, notes


def _shortened(finding: Finding, rest: str | None) -> str:
    if finding.kind in ("change", "interim"):
        text, more = short_diff(finding.text)
    elif finding.kind in ("baseline", "current"):
        text, more = first_lines(finding.text)
    else:
        return _plain(finding)
    return _plain(replace(finding, text=text)) + _and_more(more, "line", rest)


def _and_more(count: int, noun: str, rest: str | None) -> str:
    return f"\n… and {counted(count, f'more {noun}')}, in {rest or 'the run'}" * bool(count)


def first_words(message: str, length: int = 200) -> str:
    """A message's first words, for a list."""
    return one_line(_SCAFFOLDING.sub("", message[: 10 * length]), length)


def shows_findings(spec: JobSpec) -> bool:
    """A --message with no {finding} and no field says only that something happened."""
    return not _names(spec).isdisjoint(("finding", "full")) or _takes_fields(spec)


def _names(spec: JobSpec) -> set[str]:
    return {name.lower() for name in PLACEHOLDER.findall(spec.message or "{finding}")}


def _takes_fields(spec: JobSpec) -> bool:
    return bool(fields_in(spec.message)) and spec.tells_of_items


def free_message(
    spec: JobSpec, findings: Findings, now: float, zone: tzinfo, rest: str | None = None
) -> str:
    """The message of a wake that calls no model. `rest` is the run's output file."""
    brief = Brief(spec, now, zone)
    values = {"name": spec.name, "url": spec.shown_url or "", "time": local_time(now, zone)}
    if "full" in _names(spec):
        values["full"] = _apart(raw(findings))
    if not _takes_fields(spec):
        finding = in_brief(brief, findings, rest) if "finding" in _names(spec) else ""
        if spec.message is None:
            return finding
        return _filled(spec.message, values | {"finding": _apart(finding)})
    changes, notes = _changes_of(findings)
    each = once_each([*_for_each(spec, brief, changes[:MOST_LINES], values)])
    text = ("\n\n" if any("\n" in one for one in each) else "\n").join(each)
    text += _and_more(len(changes[MOST_LINES:]), "item", rest)
    others = in_brief(brief, [finding for finding in findings if not finding.changes], rest)
    return "\n\n".join(filter(None, (text, *notes, others)))


def _apart(text: str) -> str:
    """A fence counts only on a line of its own."""
    return f"\n{text}\n" if text.startswith("```") else text


def _filled(template: str, values: dict[str, str]) -> str:
    return PLACEHOLDER.sub(
        lambda match: values.get(match[1].lower(), match[0]) if match[1] else match[0][0], template
    ).strip()


def _for_each(
    spec: JobSpec, brief: Brief, changes: Iterable[ItemChange], values: dict[str, str]
) -> Iterator[str]:
    """A copy of a story that says something else, as a second shop's price does, has its own."""
    template = spec.message or ""
    names = [name for name in PLACEHOLDER.findall(template) if name]
    for change in (c for one in changes for c in (one, *one.also) if c is one or c.differs):
        own = {name.lower(): _as_text(_field(brief, change, name)) for name in names}
        text = _filled(template, own | values | {"finding": unlinked(brief.card(change))})
        # The owner's words are for what is so, and would mislead of what no longer is.
        is_over = change.kind == "removed" and spec.monitor_on != ("removed",)
        yield f"{verb_of(spec, change)}: {text}" if is_over else text


def _field(brief: Brief, change: ItemChange, placeholder: str) -> str:
    name, is_old = field_named(placeholder)
    value = value_at({f.name: f.old for f in change.fields if f.old is not None}, name)
    if is_old and value is MISSING and change.since is None:
        value = None  # It is new.
    elif not is_old or value is MISSING:
        # An edit of --message may have come while the change was held.
        now = {f.name: f.old if change.is_gone else f.new for f in (*change.fields, *change.about)}
        value = value_at({"title": change.title, "link": change.link} | now, name)
    return brief.value(name, None if value is MISSING else value)


def _as_text(value: str) -> str:
    """Chats have no escapes in common, but each leaves code as it is."""
    if not _MARKUP.search(value):
        return unlinked(value)
    fence = "`" * (max(map(len, re.findall("`+", value)), default=0) + 1)
    return f"{fence} {value} {fence}" if "`" in value else f"`{value}`"


def with_part_notes(message: str, part: Part, output_file: str | None) -> str:
    """A report says which part it is of, and where to find what was not read."""
    notes = [f"Part {part.number} of {part.total}"] if part.total > 1 else []
    if part.unread:
        notes.append(
            f"{part.unread_size:,} more characters were not read. They are in {output_file}"
        )
    notes += cut_notes(part.shown, os.path.dirname(output_file or ""))
    return message + "".join(f"\n\n[{note}]" for note in notes)


def cut_notes(findings: Iterable[Finding], folder: str) -> list[str]:
    files = dict.fromkeys(f"{folder}/{f.file or ''}" for f in findings if f.cut)
    return [f"Only part of the finding was shown. The rest is in {', '.join(files)}"] * bool(files)
