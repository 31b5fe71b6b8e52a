"""One run, top to bottom: sources, gates, agent, reply, one commit."""

import structlog
from msgspec import Struct
from msgspec.structs import replace

from cron.agent import AgentError
from cron.attempt import Attempt
from cron.cancel import Stopped
from cron.ending import INTERRUPTED, Ending, failed
from cron.gates.decide import decide
from cron.ledger.finish import finish_attempt
from cron.ledger.verdict import record_verdict, tick_of, with_verdict
from cron.meter import RunMeter
from cron.run import Run
from cron.stages.look import GateError, look_at_sources
from cron.stages.wake import ask_model, explain_error, prompt_for, relay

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
                ending = await ask_model(attempt, meter)
            else:
                ending = relay(attempt)
        except GateError as failure:
            ending = _source_failed(failure)
            if failure.gate == "script":
                explanation = await explain_error(attempt, meter, failure.error)
                ending = replace(ending, explanation=explanation)
    except Stopped:
        ending = INTERRUPTED if attempt.cancel.why == "interrupted" else Ending("cancelled")
    except Exception as error:
        log.exception("run_crashed", job=attempt.job.name, run=attempt.run.id)
        ending = failed("run", "internal", attempt.secrets.mask(f"{type(error).__name__}: {error}"))
    try:
        return await attempt.commit(
            lambda tx: finish_attempt(tx, attempt, ending, meter.correction)
        )
    finally:
        attempt.engine.till.close(attempt.run.id)


class DryRun(Struct, frozen=True):
    """`ending` is None when the model would be asked."""

    would_wake: bool
    ending: Ending | None


async def rehearse(attempt: Attempt) -> DryRun:
    """The same run, stopped before the model and the commit."""
    try:
        look, _ = await look_at_sources(attempt)
        decision = decide(attempt.job.spec, attempt.job.memory, look, tick_of(attempt, attempt.job))
        attempt.job = replace(attempt.job, memory=decision.memory)
        attempt.run = with_verdict(attempt.run, decision)
        if decision.outcome:
            return DryRun(False, Ending(decision.outcome, decision.reason))
        if attempt.job.spec.needs_agent:
            await prompt_for(attempt)
    except GateError as failure:
        return DryRun(False, _source_failed(failure))
    except AgentError as error:
        return DryRun(False, failed("model", error.reason, str(error)))
    except Stopped:
        return DryRun(False, Ending("cancelled"))
    calls_model = attempt.setup.calls_model(attempt.job.spec)
    return DryRun(attempt.job.spec.needs_agent, None if calls_model else relay(attempt))


def _source_failed(failure: GateError) -> Ending:
    return failed(
        "script" if failure.gate == "script" else "monitor", failure.reason, failure.error
    )
