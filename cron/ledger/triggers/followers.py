"""--after and --after-failure: a run's end queues a run of each job that follows it."""

from collections import deque
from collections.abc import Callable, Iterable

from cron.definition.declare import named
from cron.definition.spec import JobSpec
from cron.ledger.triggers.queue import enqueue
from cron.records.job import Job
from cron.records.run import Run
from cron.setup import Setup
from cron.store import Event, Tx
from cron.support.errors import Refusal
from cron.support.notice import led

_FAILED = ("failed", "interrupted")
_FIX = "Remove one of its links."


def trigger_followers(tx: Tx, setup: Setup, job: Job, run: Run, now: float) -> None:
    """Called in the run's last transaction, so that a crash loses no trigger and repeats none."""
    if run.outcome != "ok" and run.outcome not in _FAILED:
        return
    for follower in filter(None, map(tx.jobs.get, tx.followers.of_job(job.id))):
        has_begun = not (follower.pause and follower.pause.at <= follower.created_at)
        if has_begun and not follower.has_reported_enough and _follows(follower.spec, run):
            follower = enqueue(tx, setup, follower, "after", _context(job, run), now)
            tx.jobs.save(follower)
            tx.announce(Event("job_updated", follower))


def latest_trigger(tx: Tx, spec: JobSpec) -> str | None:
    """The context that the job was last given, or would have been. For a run by hand."""
    runs = [*map(tx.runs.last_report, spec.after), *map(tx.runs.last_failure, spec.after_failure)]
    run = max(filter(None, runs), key=lambda run: run.started_at, default=None)
    return _context(job, run) if run and (job := tx.jobs.get(run.job_id)) else None


def _follows(spec: JobSpec, run: Run) -> bool:
    return run.job_id in (spec.after if run.outcome == "ok" else spec.after_failure)


def _context(job: Job, run: Run) -> str:
    """It has no time in it, so that a held job counts a repeated failure and stores it once."""
    if run.outcome == "ok":
        return f"{job.name} reported:\n{run.message}"
    return f"{job.name} failed:\n{run.error}"


def check_no_circle(
    job_id: str,
    spec: JobSpec,
    followers_of: Callable[[str], Iterable[str]],
    name_of: Callable[[str], str],
) -> None:
    """Raises Refusal if the job would run after one that its own runs lead to."""
    came_from, queue = {job_id: job_id}, deque([job_id] if spec.runs_after else [])
    while queue:
        if (last := queue.popleft()) in spec.runs_after:
            circle = [last]
            while circle[-1] != job_id:
                circle.append(came_from[circle[-1]])
            names = " → ".join(map(name_of, [*reversed(circle), job_id]))
            field = "after" if last in spec.after else "after_failure"
            raise Refusal(
                led(
                    named(field), f"this makes a circle, which could run for ever: {names}. {_FIX}"
                ),
                field=field,
            )
        new = [each for each in followers_of(last) if each not in came_from]
        came_from |= dict.fromkeys(new, last)
        queue.extend(new)
