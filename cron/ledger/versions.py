"""Which of a text watch's looks become its versions."""

from cron.records.job import Job
from cron.records.reasons import Reason, Verdict
from cron.records.run import Run
from cron.store import Tx


def keep_version(tx: Tx, job: Job, run: Run) -> None:
    """Call before the run is filed. A change that never held still is reported by a retry."""
    if not job.spec.keeps_versions:
        return
    if verdicts := [step.verdict for step in run.gates if step.gate == "monitor"]:
        tx.versions.keep(job.id, run.id, is_reported=Verdict.OPEN in verdicts)
    elif run.trigger == "retry" and (last := tx.runs.latest_finished(job.id)):
        tx.versions.keep(job.id, run.id, is_reported=last.reason is Reason.SETTLING)
