"""Findings as a person reads them: relayed, in a --message template, or raw in an alert."""

from collections.abc import Iterable
from datetime import tzinfo

from cron.definition.spec import JobSpec
from cron.definition.template import PLACEHOLDER
from cron.records.memory import Finding, Memory
from cron.support.text import fenced, local_time
from cron.support.units import counted


def raw(findings: Iterable[Finding]) -> str:
    return "\n\n".join(filter(None, map(_plain, findings)))


def _plain(finding: Finding) -> str:
    text = finding.text
    if finding.kind == "change":
        lead = "This changed, and has since been reverted:\n" if finding.reverted else ""
        text = lead + fenced(text, "diff")
    elif finding.kind in ("baseline", "current"):
        text = text.strip() or "(the source is empty)"
    return f"{text}\n(seen {finding.times} times)" if text and finding.times > 1 else text


def free_message(spec: JobSpec, memory: Memory, now: float, zone: tzinfo) -> str:
    """The message of a wake that calls no model."""
    finding = raw(memory.findings)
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


def what_was_cut(memory: Memory, folder: str) -> str:
    """A closing note that says where the rest is, if the findings were shown only in part."""
    files = list(dict.fromkeys(f"{folder}/{f.file}" for f in memory.findings if f.cut and f.file))
    notes = (
        [f"Only part of the finding was shown. The rest is in {', '.join(files)}"] if files else []
    )
    if skipped := sum(finding.replaces for finding in memory.findings):
        notes.append(f"While held, it went through {counted(skipped, 'other state')}. See {folder}")
    if memory.overflow:
        notes.append(f"{counted(memory.overflow, 'earlier finding')} did not fit. See {folder}")
    return "".join(f"\n\n[{note}]" for note in notes)
