"""Retention: which of a job's old runs go, and which a digest still needs."""

from functools import partial

from msgspec.structs import replace

from cron.ledger.incidents import alert_once
from cron.records.job import History, Job
from cron.records.run import Run
from cron.render.alerts import digest_behind
from cron.setup import Setup
from cron.store import Tx
from cron.support.files import remove_file

# How many runs a job keeps beyond `keep_runs`, for a digest that has not read them.
MAX_SPARED = 10_000
# A lowered limit is reached over several runs, so that no commit is long.
_PRUNED_AT_ONCE = 50


def pruned(tx: Tx, setup: Setup, job: Job, latest: Run, history: History) -> History:
    """Removes the job's rows and files that are past the limits, and returns the new counts."""
    settings, job_id, gone = setup.settings, latest.job_id, []
    if (excess := history.quiet_rows - settings.keep_quiet_runs) > 0:
        gone = tx.runs.fold_oldest_quiet(job_id, min(excess, _PRUNED_AT_ONCE))
        history = replace(history, quiet_rows=history.quiet_rows - len(gone))
    if (excess := history.kept_rows - settings.keep_runs) > 0 and not latest.is_quiet:
        oldest_kept = history.stretch - settings.keep_runs + 1
        count, collected = min(excess, _PRUNED_AT_ONCE), _collected(tx, setup, job, latest, excess)
        deleted = tx.runs.delete_oldest_kept(job_id, count, oldest_kept, collected)
        history = replace(history, kept_rows=history.kept_rows - len(deleted))
        for run in deleted:
            tx.outbox.forget_run(run.id)
        gone += deleted
    for path in filter(None, map(setup.output_file, gone)):
        tx.after_commit.append(partial(remove_file, path))
    return history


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
