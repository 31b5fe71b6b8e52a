"""Retention: which of a job's old runs go, and which a digest still needs."""

from functools import partial

from msgspec.structs import replace

from cron.ledger.incidents import alert_once, open_incident
from cron.records.incident import Incident
from cron.records.job import Job
from cron.records.run import Run
from cron.render.alerts import digest_behind, unread_deleted
from cron.setup import Setup
from cron.store import Tx
from cron.support.files import remove_file
from cron.support.units import DAY, MIB

# How many runs a job keeps beyond `keep_runs`, for a digest that has not read them.
MAX_SPARED = 10_000
# A lowered limit is reached over several runs, so that no commit is long.
_PRUNED_AT_ONCE = 50
# The rest of a large change may be only in its run's file. So this many runs stay at any size,
# and this many that left a part unread stay at any age.
ALWAYS_KEPT = 20
_LOST = "unread parts deleted"


def pruned(tx: Tx, setup: Setup, job: Job, latest: Run, size: int) -> Job:
    """Removes the job's rows and files that are past the limits. The caller saves the job."""
    settings, history, gone = setup.settings, job.history, []
    keep_quiet, keep = settings.keep_quiet_runs, settings.keep_runs
    room = settings.keep_megabytes * MIB // (4 if latest.is_quiet else 1)
    if size and (fit := tx.runs.count_within(job.id, room, quiet=latest.is_quiet)) is not None:
        if latest.is_quiet:
            keep_quiet = min(keep_quiet, max(fit, ALWAYS_KEPT))
        else:
            keep = min(keep, max(fit, ALWAYS_KEPT))
    if (excess := history.quiet_rows - keep_quiet) > 0:
        gone = tx.runs.fold_oldest_quiet(job.id, min(excess, _PRUNED_AT_ONCE))
        history = replace(history, quiet_rows=history.quiet_rows - len(gone))
    if (excess := history.kept_rows - keep) > 0 and not latest.is_quiet:
        oldest_kept = history.stretch - keep + 1
        count, collected = min(excess, _PRUNED_AT_ONCE), _collected(tx, setup, job, latest, excess)
        deleted = tx.runs.delete_oldest_kept(job.id, count, oldest_kept, collected, ALWAYS_KEPT)
        history = replace(history, kept_rows=history.kept_rows - len(deleted))
        for run in deleted:
            tx.outbox.forget_run(run.id)
        if lost := [run for run in deleted if run.unread]:
            job = _tell_lost(tx, setup, job, latest, lost)
        gone += deleted
    for path in filter(None, map(setup.output_file, gone)):
        tx.after_commit.append(partial(remove_file, path))
    return replace(job, history=history)


def _tell_lost(tx: Tx, setup: Setup, job: Job, latest: Run, lost: list[Run]) -> Job:
    """One incident, for as long as the job finds more than it may read."""
    now = latest.finished_at or latest.started_at
    told = (each for each in tx.incidents.of_job(job.id) if each.cause == _LOST)
    if any(now - (each.closed_at or now) < DAY for each in told):
        return job
    text = unread_deleted(job, max(run.started_at for run in lost), ALWAYS_KEPT, setup)
    return open_incident(tx, setup, job, Incident(job.id, "unread", _LOST, text, now, now))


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
