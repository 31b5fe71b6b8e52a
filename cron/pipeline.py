"""One run, top to bottom: sources, gates, agent, reply, one commit."""

import structlog
from msgspec import Struct
from msgspec.structs import replace

from cron.attempt import Attempt
from cron.gates.decide import decide
from cron.ledger.finish import finish_attempt
from cron.ledger.verdict import record_verdict, tick_of, with_verdict
from cron.records.conversation import AgentError
from cron.records.result import INTERRUPTED, RunResult, failed
from cron.records.run import Run
from cron.steps.look import GateError, look_at_sources
from cron.steps.meter import RunMeter
from cron.steps.wake import ask_model, explain_error, prompt_for, relay
from cron.support.cancel import Stopped

log = structlog.get_logger()


async def execute(attempt: Attempt) -> Run:
    """Take a claimed run to its end in the ledger, whatever happens on the way."""
    meter = RunMeter(attempt)
    try:
        try:
            look, reading = await look_at_sources(attempt)
            attempt.job, attempt.run = await attempt.commit(
                lambda tx: record_verdict(tx, attempt, look, reading)
            )
            if attempt.run.outcome:  # Quiet or held, in one commit and at no cost.
                return attempt.run
            if attempt.setup.calls_model(attempt.job.spec):
                result = await ask_model(attempt, meter)
            else:
                result = relay(attempt)
        except GateError as failure:
            result = _source_failed(failure)
            if failure.gate == "script":
                explanation = await explain_error(attempt, meter, failure.error)
                result = replace(result, explanation=explanation)
    except Stopped:
        result = INTERRUPTED if attempt.cancel.why == "interrupted" else RunResult("cancelled")
    except Exception as error:
        log.exception("run_crashed", job=attempt.job.name, run=attempt.run.id)
        result = failed("run", "internal", attempt.secrets.mask(f"{type(error).__name__}: {error}"))
    try:
        return await attempt.commit(
            lambda tx: finish_attempt(tx, attempt, result, meter.correction)
        )
    finally:
        attempt.engine.reservations.close(attempt.run.id)


class DryRun(Struct, frozen=True):
    """`result` is None when the model would be asked."""

    would_wake: bool
    result: RunResult | None


async def rehearse(attempt: Attempt) -> DryRun:
    """The same run, stopped before the model and the commit."""
    try:
        look, _ = await look_at_sources(attempt)
        decision = decide(attempt.job.spec, attempt.job.memory, look, tick_of(attempt, attempt.job))
        attempt.job = replace(attempt.job, memory=decision.memory)
        attempt.run = with_verdict(attempt.run, decision)
        if decision.outcome:
            return DryRun(False, RunResult(decision.outcome, decision.reason))
        if attempt.job.spec.needs_agent:
            await prompt_for(attempt)
    except GateError as failure:
        return DryRun(False, _source_failed(failure))
    except AgentError as error:
        return DryRun(False, failed("model", error.reason, str(error)))
    except Stopped:
        return DryRun(False, RunResult("cancelled"))
    calls_model = attempt.setup.calls_model(attempt.job.spec)
    return DryRun(attempt.job.spec.needs_agent, None if calls_model else relay(attempt))


def _source_failed(failure: GateError) -> RunResult:
    return failed(
        "script" if failure.gate == "script" else "monitor", failure.reason, failure.error
    )
