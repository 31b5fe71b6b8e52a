"""What a run's steps read from the store."""

from collections.abc import Callable
from dataclasses import dataclass

from cron.gates import backlog
from cron.ledger.findings import held_by
from cron.records.approval import Thread
from cron.records.item import ItemQuery
from cron.records.job import Job
from cron.records.look import Past, Report
from cron.records.run import Run
from cron.store import Store, Tx
from cron.support.units import MIB

# Of each source, in one digest. The rest waits for the next tick.
MAX_REPORTS = 10_000
MAX_REPORTED_CHARACTERS = 2 * MIB
# Of all its sources together, since a tag may have thousands.
MAX_DIGEST_CHARACTERS = 32 * MIB


def past(tx: Tx, job: Job, with_bodies: bool) -> Past:
    findings, state = held_by(tx, job), job.memory.monitor
    settling = tuple(map(tx.findings.with_changes, backlog.unsettled(findings)))
    held = next((f.net for f in backlog.ready(findings) if f.net), None)
    ends = (held.start, held.end) if held else ()
    digests = {each.digest for each in (*state.snapshots, *ends)} if with_bodies else set()
    bodies = {digest: body for digest in digests if (body := tx.snapshots.deflated(job.id, digest))}
    is_whole = state.seen and all(each.digest in bodies for each in ends)
    return Past(bodies, settling, held if is_whole else None)


def item_rows(tx: Tx, job: Job, query: ItemQuery | None) -> list[bytes]:
    return tx.items.find(job.id, query) if query else tx.items.all(job.id)


def new_reports(tx: Tx, job: Job) -> tuple[list[Report], dict[str, int]]:
    reports, cursors, left = [], {}, MAX_DIGEST_CHARACTERS
    for source in tx.jobs.collected_by(job):
        cursors[source.id], room = job.memory.cursors.get(source.id, 0), MAX_REPORTED_CHARACTERS
        if left <= 0:
            continue
        for cursor, run in tx.runs.news_after(source.id, cursors[source.id], MAX_REPORTS):
            reports.append(report := _report(source, run))
            cursors[source.id], room = cursor, room - len(report.text)
            if room <= 0:
                break
        left -= MAX_REPORTED_CHARACTERS - room
    return reports, cursors


def last_reports(tx: Tx, job: Job) -> list[Report]:
    job_ids = dict.fromkeys([job.id] * job.spec.continuity + list(job.spec.context_from))
    found = ((tx.jobs.get(job_id), tx.runs.last_report(job_id)) for job_id in job_ids)
    return [_report(source, run) for source, run in found if source and run]


def thread(tx: Tx, run: Run) -> tuple[Thread, int | None] | None:
    """What the run's follow-up replies to, and the approval at which its answer paused."""
    if not (follow_up := tx.follow_ups.get(run.follow_up)):
        return None
    report, detail = tx.runs.get(follow_up.run_id), tx.runs.detail(follow_up.run_id)
    said, saved = report.message if report else None, tx.conversations.get(follow_up.run_id)
    return Thread(follow_up.by, detail.prompt or "", said or "", saved), follow_up.approval


def _report(source: Job, run: Run) -> Report:
    is_failure = run.outcome != "ok"
    return Report(
        source.name, run.started_at, is_failure, (run.error if is_failure else run.message) or ""
    )


@dataclass(frozen=True)
class JobNotepad:
    store: Store
    job_id: str
    mask: Callable[[str], str]

    async def all(self) -> dict[str, str]:
        return await self.store.read(lambda tx: tx.notes.all(self.job_id))

    async def set(self, key: str, value: str) -> None:
        await self.store.write(lambda tx: tx.notes.set(self.job_id, key, self.mask(value)))

    async def delete(self, key: str) -> bool:
        return await self.store.write(lambda tx: tx.notes.delete(self.job_id, key))
