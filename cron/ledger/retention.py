"""Retention: which of a job's old runs go, and which a digest still needs."""

from functools import partial

from msgspec.structs import replace

from cron.ledger.incidents import alert_once
from cron.records.job import History, Job
from cron.records.reasons import Reason, Verdict
from cron.records.run import Run
from cron.render.alerts import digest_behind
from cron.setup import Setup
from cron.store import Tx
from cron.support.files import remove_file
from cron.support.units import MIB

# How many runs a job keeps beyond `keep_runs`, for a digest that has not read them.
MAX_SPARED = 10_000
# A lowered limit is reached over several runs, so that no commit is long.
_PRUNED_AT_ONCE = 50
# A report may say that the rest of a large change is in its run's file.
_KEPT_AT_ANY_SIZE = 20


def pruned(tx: Tx, setup: Setup, job: Job, latest: Run, size: int, history: History) -> History:
    """Removes the job's rows and files that are past the limits, and returns the new counts."""
    settings, job_id, gone = setup.settings, latest.job_id, []
    keep_quiet, keep = settings.keep_quiet_runs, settings.keep_runs
    room = settings.keep_megabytes * MIB // (4 if latest.is_quiet else 1)
    if size and (fit := tx.runs.count_within(job_id, room, quiet=latest.is_quiet)) is not None:
        if latest.is_quiet:
            keep_quiet = min(keep_quiet, max(fit, _KEPT_AT_ANY_SIZE))
        else:
            keep = min(keep, max(fit, _KEPT_AT_ANY_SIZE))
    if (excess := history.quiet_rows - keep_quiet) > 0:
        gone = tx.runs.fold_oldest_quiet(job_id, min(excess, _PRUNED_AT_ONCE))
        history = replace(history, quiet_rows=history.quiet_rows - len(gone))
    if (excess := history.kept_rows - keep) > 0 and not latest.is_quiet:
        oldest_kept = history.stretch - keep + 1
        count, collected = min(excess, _PRUNED_AT_ONCE), _collected(tx, setup, job, latest, excess)
        deleted = tx.runs.delete_oldest_kept(job_id, count, oldest_kept, collected)
        history = replace(history, kept_rows=history.kept_rows - len(deleted))
        for run in deleted:
            tx.outbox.forget_run(run.id)
        gone += deleted
    for path in filter(None, map(setup.output_file, gone)):
        tx.after_commit.append(partial(remove_file, path))
    return history


def keep_version(tx: Tx, job: Job, run: Run) -> None:
    """Call before the run is filed. A change that never held still is reported by a retry."""
    if not job.spec.keeps_versions:
        return
    if verdicts := [step.verdict for step in run.gates if step.gate == "monitor"]:
        tx.versions.keep(job.id, run.id, is_reported=Verdict.OPEN in verdicts)
    elif run.trigger == "retry" and (last := tx.runs.latest_finished(job.id)):
        tx.versions.keep(job.id, run.id, is_reported=last.reason is Reason.SETTLING)


def _collected(tx: Tx, setup: Setup, job: Job, latest: Run, excess: int) -> int | None:
    """The cursor of the digest that is furthest behind, or None if no report need be spared."""
    digests = [d for d in tx.jobs.collecting_from(job) if d.state != "completed"]
    cursor = min((digest.memory.cursors.get(job.id, 0) for digest in digests), default=None)
    if cursor is None or excess <= MAX_SPARED:
        return cursor
    if tx.runs.count_news_after(job.id, cursor) <= MAX_SPARED:  # As after a lowered `keep_runs`.
        return cursor
    for digest in digests:
        if digest.memory.cursors.get(job.id, 0) == cursor:
            text, now = digest_behind(digest, job), latest.finished_at or latest.started_at
            tx.jobs.save(alert_once(tx, setup, digest, "queue", text, now))
    return None
