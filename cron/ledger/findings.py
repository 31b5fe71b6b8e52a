"""A job's findings inside a transaction: storing them, reading a part, and dropping them."""

from collections.abc import Callable, Collection

from msgspec.structs import replace

from cron.gates import backlog, holds
from cron.gates.parts import Limits, next_part
from cron.ledger import approvals
from cron.ledger.history import record_action
from cron.records.finding import Finding, Findings, Part
from cron.records.job import Job
from cron.records.memory import Memory
from cron.records.reasons import Reason
from cron.records.run import Detail
from cron.render.message import raw, shows_findings
from cron.setup import Setup
from cron.store import Tx
from cron.support.errors import Conflict
from cron.support.text import clip, gist, one_line
from cron.support.units import counted

# With no model to pay for, a part is only as small as a message must be.
LONGEST_MESSAGE = 1_000_000
# What an alert or a list shows of findings that stay held.
LONGEST_SAMPLE = 64_000


def held_by(tx: Tx, job: Job) -> Findings:
    """Without their texts."""
    return tx.findings.of_job(job.id) if job.memory.held else ()


def bodies_in_use(job: Job, findings: Findings) -> set[str]:
    """The digests of those that the monitor's next step may need."""
    ends = (each for f in findings if f.net for each in (f.net.start, f.net.end))
    return {snapshot.digest for snapshot in (*job.memory.monitor.snapshots, *ends)}


def save_findings(
    tx: Tx, job: Job, memory: Memory, before: Findings, after: Findings
) -> tuple[Job, Findings]:
    """The caller saves the job, which has the new memory and counts."""
    saved = tx.findings.save(job.id, before, after) if before != after else before
    return replace(job, memory=backlog.summarised(memory, saved)), saved


def change_findings(tx: Tx, job: Job, change: Callable[[Findings], Findings]) -> Job:
    before = held_by(tx, job)
    return save_findings(tx, job, job.memory, before, change(before))[0]


def mark_told(tx: Tx, job: Job, carried: Findings) -> Job:
    ids = {finding.id for finding in carried}
    return change_findings(
        tx, job, lambda held: tuple(replace(f, told=True) if f.id in ids else f for f in held)
    )


def stop_settling(tx: Tx, job: Job) -> Job:
    before = held_by(tx, job)
    memory, after = backlog.stop_settling(job.memory, before)
    return save_findings(tx, job, memory, before, after)[0]


def read_part(tx: Tx, setup: Setup, job: Job, findings: Findings) -> Part:
    spec = job.spec
    room = spec.max_input if setup.calls_model(spec) else LONGEST_MESSAGE
    limits = Limits(room if shows_findings(spec) else 2 * backlog.MAX_CHARACTERS, spec.max_parts)
    part = next_part(findings, job.memory.batch, limits, tx.findings.with_text)
    if not shows_findings(spec):
        return part
    whole = {finding.id: finding for finding in findings}
    return replace(part, shown=tuple(_with_changes(tx, f, whole[f.id]) for f in part.shown))


def _with_changes(tx: Tx, share: Finding, whole: Finding) -> Finding:
    """A share of a finding's text, with the change of each of its blocks."""
    if share.kind != "items":
        return share
    before = tx.findings.with_text(whole).text.count("\n\n", 0, share.read + 1) if share.read else 0
    return tx.findings.with_changes(share, slice(before, before + share.text.count("\n\n") + 1))


def without_spare_texts(part: Part) -> Part:
    """What it does not show can be megabytes, and still has its rows."""
    rest, unread = (tuple(replace(f, text="") for f in each) for each in (part.rest, part.unread))
    return replace(part, rest=rest, unread=unread)


def sampled(tx: Tx, findings: Findings, room: int = LONGEST_SAMPLE) -> Findings:
    """The first findings with their unread text, the last perhaps cut. The rest have none."""
    shown: list[Finding] = []
    for finding in findings:
        if room > 0:
            text = tx.findings.with_text(finding).text[finding.read :]
            finding = _with_changes(tx, replace(finding, text=text), finding)
            fitted = clip(text, max(room, 1000))
            finding = replace(finding, text=fitted, cut=finding.cut or fitted != text)
            room -= len(fitted)
        shown.append(finding)
    return tuple(shown)


def drop_findings(
    tx: Tx, setup: Setup, job: Job, ids: Collection[int] | None, now: float
) -> tuple[Job, Findings]:
    """Drops those named, or with None all, and says so in the history. The caller saves the job."""
    before = held_by(tx, job)
    if missing := sorted(set(ids or ()) - {finding.id for finding in before}):
        raise Conflict(
            f"Job '{job.name}' holds no finding {missing[0]}, so nothing was dropped. It may have "
            "been reported, or replaced by a newer change: `wakegate cron held` lists them.",
            field="ids",
        )
    dropped = sampled(tx, tuple(f for f in before if ids is None or f.id in ids))
    if not dropped:
        return job, ()
    gone, memory = {finding.id for finding in dropped}, holds.recounted(job.memory)
    after = tuple(finding for finding in before if finding.id not in gone)
    if memory.unsettled and not backlog.unsettled(after):  # Or the next tick would find it again.
        memory, after = backlog.stop_settling(memory, after)
    job, _ = save_findings(tx, job, memory, before, after)
    job = approvals.after_drop(tx, job, gone, now)
    summary = one_line("; ".join(gist(finding.text) for finding in dropped if finding.text))
    what = f"{counted(len(dropped), 'finding')} dropped: {summary or '(empty)'}"
    return record_action(
        tx, setup, job, Reason.DROPPED, what, Detail(unread=raw(dropped)), now
    ), dropped
