"""File a finished run: its row, its markdown, and its share of the totals."""

from functools import partial

from msgspec.structs import replace

from cron.ledger.retention import pruned
from cron.ledger.versions import keep_version
from cron.records.job import History, Job
from cron.records.reasons import Reason, Verdict
from cron.records.run import Detail, Run, Step, new_run
from cron.render.markdown import render
from cron.setup import Setup
from cron.store import Event, Tx
from cron.store.tables.totals import Tally
from cron.support.controls import without_controls
from cron.support.files import write_file

RECENT_TICKS = 30
_SAVES_NOTHING = (
    Reason.BACKOFF,
    Reason.BUDGET,
    Reason.PAUSED,
    Reason.BACKLOG_FULL,
    Reason.APPROVAL,
)


def file_run(tx: Tx, setup: Setup, job: Job, run: Run, detail: Detail) -> Job:
    """The caller saves the job, and has the output file written once this has committed."""
    tally(tx, setup, job, run)
    keep_version(tx, job, run)
    return _filed(tx, setup, job, run, detail)


def record_action(
    tx: Tx, setup: Setup, job: Job, reason: Reason, what: str, detail: Detail, now: float
) -> Job:
    """Puts something that the owner did in the job's history. It counts as no tick."""
    run = replace(
        new_run(job.id, "manual", now),
        finished_at=now,
        outcome="cancelled",
        reason=reason,
        gates=(Step("hold", Verdict.CLOSED, what),),
    )
    tx.runs.start(run, None)
    tx.after_commit.append(partial(write_output, setup, job, run, detail))
    return _filed(tx, setup, job, run, detail)


def write_output(setup: Setup, job: Job, run: Run, detail: Detail) -> str | None:
    """Blocks, so it is never called inside a transaction. Returns what went wrong, if anything."""
    try:
        if path := setup.output_file(run):
            write_file(path, without_controls(render(job, run, detail, job.shown_zone(setup.zone))))
    except OSError as error:
        return f"The output file could not be written: {error.strerror}."
    return None


def _filed(tx: Tx, setup: Setup, job: Job, run: Run, detail: Detail) -> Job:
    history = _counted(job.history, run)
    size = tx.runs.finish(run, detail, history.stretch)
    job = pruned(tx, setup, replace(job, history=history), run, size)
    tx.announce(Event("cron_complete", job, run))
    return job


def tally(tx: Tx, setup: Setup, job: Job, run: Run) -> None:
    spend, wake_usd, day = run.spend, job.history.wake_usd, setup.day(run.started_at)
    woke = spend.calls > 0 and spend.past_screen.calls > 0
    is_gated = run.outcome in ("silent", "no_change", "held") and not woke
    is_gated = is_gated and run.reason not in _SAVES_NOTHING and setup.calls_model(job.spec)
    amounts = Tally(
        ticks=1,
        wakes=int(woke),
        model_calls=spend.calls,
        input_tokens=spend.input_tokens,
        output_tokens=spend.output_tokens,
        cost_usd=spend.known_usd,
        unpriced_wakes=int(spend.cost_usd is None),
        gated_ticks=int(is_gated),
        saved_usd=(wake_usd or 0.0) * is_gated,
        unpriced_ticks=int(is_gated and wake_usd is None),
    )
    tx.totals.add(job.id, day, run.outcome or "", amounts)
    for role, share in spend.shares.items():
        tx.totals.add_share(job.id, day, role, share)


def _counted(history: History, run: Run) -> History:
    letter = "" if run.is_action else "k" if run.outcome == "skipped" else (run.outcome or " ")[0]
    recent, is_kept = (history.recent + letter)[-RECENT_TICKS:], not run.is_quiet
    if run.spend.calls and run.spend.cost_usd is not None and run.spend.past_screen.input_tokens:
        wakes, mean = history.priced_wakes + 1, history.wake_usd or 0.0
        cost = run.spend.past_screen.known_usd
        history = replace(history, priced_wakes=wakes, wake_usd=mean + (cost - mean) / wakes)
    return replace(
        history,
        recent=recent,
        quiet_rows=history.quiet_rows + (not is_kept),
        kept_rows=history.kept_rows + is_kept,
        stretch=history.stretch + is_kept,
    )
