"""A repair in words: what it changes, what it rests on, and how to accept or undo it."""

import shlex
from collections.abc import Iterator

from cron.definition.declare import flag
from cron.records.job import Job
from cron.records.repair import Repair
from cron.support.text import fenced, one_line, unlinked

JOB_FILE = "A job file made this job. Change the file too, or applying it will undo this."
_LONGEST = 300


def changes(repair: Repair, between: str = "\n") -> str:
    return between.join(_changes(repair))


def _changes(repair: Repair) -> Iterator[str]:
    olds, news = repair.old, repair.new
    for name in ("monitor_css", "monitor_json"):
        if (old := getattr(olds, name)) != (new := getattr(news, name)):
            yield f"{flag(name)} {one_line(old or '', _LONGEST)} → {one_line(new or '', _LONGEST)}"
    before, after = (
        dict(rule.partition("=")[::2] for rule in s.monitor_field) for s in (olds, news)
    )
    for name in before | after:
        if before.get(name) != after.get(name):
            old, new = (one_line(each.get(name, "(none)"), _LONGEST) for each in (before, after))
            yield f"{flag('monitor_field')} {one_line(name, 60)}: {old} → {new}"


def evidence(repair: Repair) -> str:
    text = unlinked(repair.evidence + f", but {repair.flaw}" * bool(repair.flaw))
    return f"{text[:1].upper()}{text[1:]}." + " The model found it." * repair.by_model


def repaired(job: Job, repair: Repair) -> str:
    lines = (
        f"Job '{job.name}' has mended itself, after its source changed its layout.",
        fenced(changes(repair)),
        f"{evidence(repair)} To undo it: `{_command(job)} --undo`",
        JOB_FILE * job.is_from_file,
    )
    return "\n".join(filter(None, lines))


def offer(job: Job, repair: Repair) -> str:
    return (
        f"This may mend it: {unlinked(changes(repair, '; '))}\n"
        f"{evidence(repair)} To accept it: `{_command(job)} --apply`"
    )


def _command(job: Job) -> str:
    return f"wakegate cron repair {shlex.quote(job.name)}"
