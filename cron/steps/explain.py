"""A script's first error may be worth one model call, to say what went wrong."""

from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

import anyio
from msgspec.structs import replace

from cron.gates.causes import shared_cause
from cron.ports import Ledger
from cron.records.call import Role
from cron.records.conversation import AgentError, OverBudget
from cron.records.result import RunResult
from cron.records.run import Detail, Trace
from cron.render.prompt import error_sections
from cron.steps import model
from cron.steps.context import Context
from cron.support.cancel import Paused, Stopped
from cron.support.memory import bodies
from cron.support.places import Places
from cron.support.units import HOUR


@dataclass
class _Question:
    """The jobs that share an outage share its one alert, and so one answer."""

    asked_at: float
    turn: anyio.Lock = field(default_factory=anyio.Lock)
    answer: str | None = None


# For each gateway, the last hour's questions by their cause.
_questions: WeakKeyDictionary[Places, dict[str, _Question]] = WeakKeyDictionary()


async def explained(context: Context, ledger: Ledger, failure: RunResult) -> RunResult:
    """The failure, with the model's view of it if it was asked."""
    if failure.stage != "script" or not _is_worth_a_call(context, ledger):
        return failure
    now, cause = context.clock.now(), shared_cause(context.setup, ledger.job, "script", failure)
    asked = {} if context.is_dry else _questions.setdefault(context.places, {})
    for old in [each for each, question in asked.items() if abs(now - question.asked_at) >= HOUR]:
        del asked[old]
    question = asked.setdefault(cause, _Question(now))
    bodies.release()
    with context.cancel.scope():
        async with question.turn:  # Its holder's call has a timeout.
            if question.answer is None:
                return await _asked(context, ledger, failure, question)
            return replace(failure, explanation=question.answer)
    return failure


async def _asked(
    context: Context, ledger: Ledger, failure: RunResult, question: _Question
) -> RunResult:
    toolless = replace(ledger.job.spec, tools=(), max_turns=1)
    prompt = model.compose(context, ledger, error_sections(failure.error or ""))
    try:
        reply = await model.ask(context, ledger, toolless, Role.EXPLAIN, prompt)
    except (Paused, Stopped):
        return failure
    except (AgentError, OverBudget, TimeoutError) as error:
        question.answer = None if isinstance(error, OverBudget) else ""  # A cap may be one job's.
        cause = context.secrets.mask(str(error)) or "it timed out."
        trace = Trace(warnings=(f"The model could not be asked about the error: {cause}",))
        return replace(failure, explanation="", trace=failure.trace + trace)
    response, reading = await model.read(context, reply, "exact")
    question.answer = reading.text
    trace = Trace(detail=Detail(response=response))
    return replace(failure, explanation=reading.text, trace=failure.trace + trace)


def _is_worth_a_call(context: Context, ledger: Ledger) -> bool:
    spec, memory, setup = ledger.job.spec, ledger.job.memory, context.setup
    is_alerted_first = memory.script_errors + 1 == (spec.alert_after or setup.settings.alert_after)
    is_recent = context.clock.now() - (memory.error_explained_at or 0) < HOUR
    return (
        spec.on_error == "wake" and setup.calls_model(spec) and is_alerted_first and not is_recent
    )
