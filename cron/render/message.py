"""Findings as a person reads them: relayed, in a --message template, or raw in an alert."""

import os
import re
from collections.abc import Iterable
from datetime import tzinfo

from cron.definition.spec import JobSpec
from cron.definition.template import PLACEHOLDER
from cron.records.finding import Finding, Findings, Part
from cron.support.text import fenced, local_time, one_line, unlinked

INTERIM = "While this was held, these lines changed, and then changed again:"
# A code block's fences, and a diff's headers.
_SCAFFOLDING = re.compile(r"^(?:`{3,}\w*|--- previous|\+\+\+ current|@@ .* @@)$", re.M)


def raw(findings: Iterable[Finding]) -> str:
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


def first_words(message: str, length: int = 200) -> str:
    """A message's first words, for a list."""
    return one_line(_SCAFFOLDING.sub("", message[: 10 * length]), length)


def shows_findings(spec: JobSpec) -> bool:
    """A --message with no {finding} says only that something happened."""
    names = (match[1] or "" for match in PLACEHOLDER.finditer(spec.message or "{finding}"))
    return any(name.lower() == "finding" for name in names)


def free_message(spec: JobSpec, findings: Findings, now: float, zone: tzinfo) -> str:
    """The message of a wake that calls no model."""
    finding = raw(findings)
    if spec.message is None:
        return finding
    values = {
        "name": spec.name,
        "finding": f"\n{finding}\n" if finding.startswith("```") else finding,
        "url": spec.shown_url or "",
        "time": local_time(now, zone),
    }
    return PLACEHOLDER.sub(
        lambda match: values.get(match[1].lower(), match[0]) if match[1] else match[0][0],
        spec.message,
    ).strip()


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
