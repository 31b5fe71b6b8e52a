"""Record what the judge made of a job's findings. What it hid is released here."""

from collections.abc import Iterable

from cron.gates import backlog, holds
from cron.ledger.findings import held_by, save_findings
from cron.records.finding import Findings
from cron.records.job import Job
from cron.records.judgement import Judgement, Screening
from cron.store import Tx


def unscreened(tx: Tx, findings: Findings) -> Findings:
    waiting = (finding for finding in backlog.ready(findings) if not finding.screened)
    return tuple(
        f if f.text else tx.findings.with_changes(tx.findings.with_text(f)) for f in waiting
    )


def save_judgements(tx: Tx, job_id: str, judgements: Iterable[Judgement]) -> None:
    if tx.jobs.get(job_id):
        tx.judgements.save(job_id, judgements)


def after_screening(findings: Findings, screening: Screening) -> Findings:
    """One that was dropped while the judge read it is not among `findings`, and stays gone."""
    left = tuple(filter(None, (screening.left.get(f.id, f) for f in findings)))
    if len(left) < len(findings) and not any(f.size for f in backlog.ready(left)):
        return backlog.unsettled(left)  # A script's empty output, beside what was hidden.
    return left


def record_screening(tx: Tx, job: Job, screening: Screening) -> tuple[Job, Findings]:
    """Returns all that the job still holds. Verdicts on a question since edited hide nothing."""
    before = held_by(tx, job)
    after = (
        after_screening(before, screening) if job.spec.screen_if == screening.question else before
    )
    job, findings = save_findings(tx, job, holds.recounted(job.memory), before, after)
    tx.judgements.save(job.id, screening.reused)
    tx.judgements.prune(job.id)
    tx.jobs.save(job)
    return job, findings
