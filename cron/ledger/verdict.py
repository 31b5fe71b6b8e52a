"""Record what the gates decided. A quiet tick ends here; a wake's findings are now held."""

from msgspec.structs import replace

from cron.attempt import Attempt
from cron.gates.decide import Decision, Look, Tick, decide
from cron.gates.monitor import source_of
from cron.ledger.finish import finish, finish_attempt
from cron.records.job import Job
from cron.records.result import RunResult
from cron.records.run import Run
from cron.steps.monitor import Reading
from cron.store import Tx
from cron.store.snapshots import Observation


def tick_of(attempt: Attempt, job: Job) -> Tick:
    run, setup = attempt.run, attempt.setup
    return Tick(
        attempt.engine.clock.now(),
        job.zone(setup.zone),
        run.trigger,
        bool(job.spec.script) and setup.empty_wakes(job.spec),
        run.force,
        run.context,
        run.file,
    )


def with_verdict(run: Run, decision: Decision) -> Run:
    gates, warnings = run.gates + decision.steps, run.warnings + decision.warnings
    return replace(run, gates=gates, warnings=warnings, woke=decision.outcome is None)


def record_verdict(
    tx: Tx, attempt: Attempt, look: Look, reading: Reading | None
) -> tuple[Job, Run]:
    # The job is read again, because it may have been edited while its sources ran.
    job, claimed = tx.jobs.get(attempt.job.id), attempt.job
    if job is None or job.live_run != attempt.run.id:
        return claimed, finish_attempt(tx, attempt, RunResult("cancelled"))
    if reading and source_of(job.spec) != source_of(claimed.spec):
        return job, finish_attempt(tx, attempt, RunResult("silent", "source_edited"))
    if look.script and job.memory.state != claimed.memory.state:
        look = replace(look, script=replace(look.script, state=None))  # `cron state set` wins.

    tick = tick_of(attempt, job)
    decision = decide(job.spec, job.memory, look, tick)
    job, run = replace(job, memory=decision.memory), with_verdict(attempt.run, decision)
    if look.script and look.script.urgent:
        run = replace(run, urgent=True)
    if reading:
        seen = Observation(tick.now, reading.snapshot)
        tx.snapshots.observe(job.id, seen, reading.deflated, job.memory.snapshots)
    if decision.outcome:
        result = RunResult(decision.outcome, decision.reason)
        return job, finish(tx, attempt.setup, job, run, attempt.detail, result, tick.now)
    tx.jobs.save(job)
    tx.runs.checkpoint(run, attempt.detail)
    return job, run
