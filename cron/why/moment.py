"""What applied to a job at one moment. The most decisive fact comes first."""

import shlex
from collections.abc import Iterator
from datetime import tzinfo

from msgspec import Struct

from cron.backtest.recording import runs_newest_first
from cron.records.job import Job
from cron.records.reasons import Reason, Verdict
from cron.records.run import Run
from cron.store import Tx
from cron.store.tables.runs import Span
from cron.store.tables.uptime import GATEWAY
from cron.support.errors import NotFound
from cron.support.text import local_time
from cron.support.units import counted
from cron.why.triggers import heartbeat, waiting_for
from cron.why.verdicts import HOLDS, evidence, mail, stuck_mail, verdict

_FOLDED = {
    "no_change": "the monitor saw no change, or its filters hid it",
    "silent": "a gate was closed, or the model replied with silence",
    "held": "a change was still settling",
    "skipped": "the slot was skipped",
}


class Question(Struct, frozen=True):
    """`at` is None for now, and stands for `precision` seconds, as 14:30 does for a minute.

    `outage` says why nothing can fire at present, if that is so.
    """

    job: Job
    zone: tzinfo
    at: float | None
    precision: float
    outage: str | None

    def time(self, time: float) -> str:
        return local_time(time, self.zone)


class Explanation(Struct, frozen=True):
    summary: str
    details: list[str]
    run: Run | None


class _Around(Struct):
    """The ledger's rows about a moment."""

    previous: Run | None = None
    following: Run | None = None
    # The first wake or drop after `previous`.
    end_of_hold: Run | None = None
    # The runs that began within the moment, oldest first.
    within: list[Run] = []
    # What the owner did between `previous` and the end of the moment, newest first.
    actions: list[Run] = []


def explain(tx: Tx, asked: Question) -> Explanation:
    facts, run = _now(tx, asked) if asked.at is None else _then(tx, asked, asked.at)
    summary, *details = dict.fromkeys(facts)
    return Explanation(summary, details, run)


def explain_run(tx: Tx, asked: Question, run_id: str) -> Explanation:
    """Raises NotFound."""
    if not (run := tx.runs.get(run_id)) or run.job_id != asked.job.id:
        raise NotFound(f"Job '{asked.job.name}' no longer has that run.", field="run_id")
    summary, *details = _about(tx, asked, run)
    return Explanation(summary, details, run)


def _about(tx: Tx, asked: Question, run: Run) -> list[str]:
    entries = tx.outbox.of_run(run.id)
    facts = [verdict(run, asked.zone), *evidence(run, tx.runs.detail(run.id)), *mail(entries)]
    if blocked := next((e for e in entries if e.error and e.state in ("pending", "failed")), None):
        facts[0] += f" Its message has not reached {blocked.channel}."
    elif run.outcome == "ok" and not entries:
        facts.append("It went to no channel, so the report is only in `wakegate cron output`.")
    return facts


def _now(tx: Tx, asked: Question) -> tuple[list[str], Run | None]:
    job = asked.job
    newest = next(iter(tx.runs.newest(job.id, 1)), None)
    run = tx.runs.get(job.live_run) if job.live_run else tx.runs.latest_finished(job.id) or newest
    about = _about(tx, asked, run) if run else [f"Job '{job.name}' has not run yet."]
    facts = about[:1] if job.live_run else []
    facts += [*_obstacles(asked), *_held(asked), *heartbeat(job, asked.zone), *about]
    if newest and newest.outcome == "skipped":
        facts.append(verdict(newest, asked.zone))
    if (last_event := tx.runs.newest(job.id, 1, quiet=False)) and run and run.is_quiet:
        facts += [verdict(e, asked.zone) for e in last_event if e.reason is Reason.DROPPED]
    if entry := tx.outbox.last_stuck(job.id):
        facts.append(stuck_mail(entry))
    if run and run.outcome != "ok":
        report = tx.runs.last_report(job.id)
        last = f"Its last report was at {asked.time(report.started_at)}." if report else None
        facts.append(last or "It has never had anything to report.")
    if job.stale_at is not None:
        when = asked.time(job.stale_at)
        facts.append(f"With no report by {when}, --expect-every raises an alert.")
    elif "stale" in job.troubles:
        facts.append(f"It has been quiet for longer than --expect-every {job.spec.expect_every}.")
    facts += waiting_for(tx, job, asked.zone)
    is_idle = not (job.live_run or job.memory.held or job.heartbeat or job.spec.runs_after)
    if job.next_run_at is not None:
        facts.append(f"Its next slot is {asked.time(job.next_run_at)}.")
    elif job.state == "scheduled" and is_idle:
        facts.append("It has no schedule, and runs only when it is started.")
    return facts, run


def _obstacles(asked: Question) -> Iterator[str]:
    job = asked.job
    if job.damage:
        yield f"Job '{job.name}' cannot run. {job.damage}"
    elif pause := job.pause:
        reason = f" ({pause.reason})" if pause.reason else ""
        resume = f"`wakegate cron resume {shlex.quote(job.name)}`"
        end = resume if pause.until is None else asked.time(pause.until)
        yield f"The job has been paused since {asked.time(pause.at)}{reason}, until {end}."
    elif job.has_reported_enough:
        yield f"The job has completed, after the {counted(job.reports, 'report')} of --max-reports."
    elif job.state == "completed":
        yield f"The job has completed, after {counted(job.completed, 'run')}, and has no slot left."
    if asked.outage and job.state != "completed":
        yield asked.outage


def _held(asked: Question) -> Iterator[str]:
    job, memory = asked.job, asked.job.memory
    if (hold := memory.hold) and memory.ready:
        slot = job.next_run_at
        end = f"its next run, at {asked.time(slot)}" if slot else "it is next started"
        end = end if hold.release_at is None else asked.time(hold.release_at)
        yield (
            f"The job holds {counted(memory.ready, 'finding')} until "
            f"{'it is resumed' if job.pause else end}, because {HOLDS[hold.reason]}."
        )
    if (settling := memory.monitor.settling) and memory.unsettled:
        yield (
            f"A change is held while it is settling: it has been still for {settling.still} of "
            f"{counted(job.spec.settle or 0, 'tick')}. If it keeps changing, it is released by "
            f"{asked.time(settling.deadline)}."
        )


def _then(tx: Tx, asked: Question, at: float) -> tuple[list[str], Run | None]:
    job = asked.job
    if at + asked.precision <= job.created_at:
        return [f"The job did not exist yet: it was created at {asked.time(job.created_at)}."], None
    around = _around(tx, job.id, at, asked.precision)
    facts, run = _ticks_then(tx, asked, at, around)
    # An action explains no wake, so it follows what the ticks say.
    done = [verdict(action, asked.zone) for action in around.actions]
    return [facts[0], *(text for text in done if text not in facts[0]), *facts[1:]], run


def _ticks_then(
    tx: Tx, asked: Question, at: float, around: _Around
) -> tuple[list[str], Run | None]:
    job, run = asked.job, around.previous
    if run and (run.started_at >= at or run.finished_at is None or run.finished_at >= at):
        about = _about_past(tx, asked, run, around)
        if others := [other for other in around.within if other is not run]:
            about[0] += f" It was one of {len(around.within)} runs that began then."
            about[1:1] = [verdict(other, asked.zone) for other in others]
        return about, run
    facts = list(_gaps(tx, asked, at))
    late = around.following
    is_late = late and (late.reason is Reason.MISSED or late.trigger == "catch_up")
    if late and is_late and (late.scheduled_for or late.started_at) < at + asked.precision:
        if late.trigger == "catch_up":
            facts.append(f"The slot at {asked.time(late.scheduled_for or at)} was missed.")
        return facts + _about(tx, asked, late), late
    if spans := _folded(tx.runs.spans(job.id), at + asked.precision, run):
        return facts + [_span(asked, span) for span in spans], None
    if run is None:
        is_pruned = job.history.stretch > job.history.kept_rows
        unknown = "The ledger no longer goes back that far: see keep_runs in the config."
        return [*facts, unknown if is_pruned else "The job had not run yet."], None
    if job.state == "completed" and late is None:
        facts.append("The job had completed by then, and had no slot left.")
    lead = "Before that" if facts else "No run began then. The one before"
    return [*facts, *_about_past(tx, asked, run, around, f"{lead}: ")], run


def _around(tx: Tx, job_id: str, at: float, precision: float) -> _Around:
    """`previous` is the most telling run within the moment, or else the last one before it."""
    around, later = _Around(), []
    for run in runs_newest_first(tx, job_id):
        if run.is_action:
            around.actions += [run] if run.started_at < at + precision else []
        elif run.started_at < at:
            around.previous = run
            break
        elif run.started_at < at + precision:
            around.within.insert(0, run)
        else:
            around.following = run
        if run.woke or run.reason is Reason.DROPPED:
            later.append(run)
    around.previous = min(around.within, key=_rank, default=around.previous)
    since = around.previous.started_at if around.previous else 0
    ends = [run for run in later if run.started_at >= since and run is not around.previous]
    around.end_of_hold = ends[-1] if ends else None
    return around


def _rank(run: Run) -> tuple[bool, ...]:
    """Of the runs near a moment, a wake explains the most, and a quiet tick the least."""
    return not run.woke, run.is_quiet, run.outcome == "skipped"


def _gaps(tx: Tx, asked: Question, at: float) -> Iterator[str]:
    job = asked.job
    if job.pause and job.pause.at <= at:
        yield next(_obstacles(asked))
    elif gap := tx.uptime.gap_at(job.id, at):
        reason = f" ({gap.reason})" if gap.reason else ""
        period = f"from {asked.time(gap.began_at)} to {asked.time(gap.ended_at)}"
        yield f"The job was paused {period}{reason}."
    if asked.outage and at >= (alive := tx.uptime.last_alive() or 0):
        since = f"has been down since about {asked.time(alive)}" if alive else "has never run"
        yield f"Nothing could fire: the gateway {since}."
        yield asked.outage
    elif gap := tx.uptime.gap_at(GATEWAY, at):
        start = f"from about {asked.time(gap.began_at)} " if gap.began_at else ""
        yield f"Nothing could fire {start}until {asked.time(gap.ended_at)}: {gap.reason}."


def _folded(spans: list[Span], before: float, kept: Run | None) -> list[Span]:
    """The spans that hold a later run than the ledger does."""
    since = kept.started_at if kept else 0
    return [span for span in spans if span.first_at < before and span.last_at > since]


def _span(asked: Question, span: Span) -> str:
    return (
        f"From {asked.time(span.first_at)} to {asked.time(span.last_at)} there was nothing to "
        f"report in {counted(span.count, 'run')}: {_FOLDED.get(span.outcome, span.outcome)}. "
        "Such old, quiet runs are folded into a count, so their details are gone."
    )


def _about_past(tx: Tx, asked: Question, run: Run, around: _Around, lead: str = "") -> list[str]:
    """If a finding was held at that run, the first sentence says so, and what became of it."""
    first, *details = _about(tx, asked, run)
    step = next((s for s in run.gates if s.verdict is Verdict.HELD), None)
    if not (step or (run.woke and run.outcome == "failed")):
        return [lead + first, *details]
    if step and run.outcome != "held":
        details.insert(0, lead + first)
        why = HOLDS.get(step.reason) or f"of a hold: {step.detail}"
        lead, first = "", f"A finding was being held then, because {why}."
    if step and step.reason is Reason.BACKOFF:
        failure = tx.runs.last_failure(run.job_id, run.started_at)
        first += f" {verdict(failure, asked.zone)}" if failure else ""
    if not (end := around.end_of_hold):
        fate = next(_held(asked), "")
    elif end.woke:
        fate = f"The next wake was at {asked.time(end.started_at)}."
    else:
        fate = ("" if step else "What it had found was held. ") + verdict(end, asked.zone)
    return [f"{lead}{first.rstrip('.')}. {fate}".strip(), *details]
