"""A script's first error may be worth one model call, to say what went wrong."""

from msgspec.structs import replace

from cron.ports import Ledger
from cron.records.call import Role
from cron.records.conversation import AgentError, OverBudget
from cron.records.result import RunResult
from cron.records.run import Detail, Trace
from cron.render.prompt import error_sections
from cron.steps import model
from cron.steps.context import Context
from cron.support.cancel import Paused, Stopped
from cron.support.units import HOUR


async def explained(context: Context, ledger: Ledger, failure: RunResult) -> RunResult:
    """The failure, with the model's view of it if it was asked."""
    if failure.stage != "script" or not _is_worth_a_call(context, ledger):
        return failure
    toolless = replace(ledger.job.spec, tools=(), max_turns=1)
    prompt = model.compose(context, ledger, error_sections(failure.error or ""))
    try:
        reply = await model.ask(context, ledger, toolless, Role.EXPLAIN, prompt)
    except (Paused, Stopped):
        return failure
    except (AgentError, OverBudget, TimeoutError) as error:
        cause = context.secrets.mask(str(error)) or "it timed out."
        trace = Trace(warnings=(f"The model could not be asked about the error: {cause}",))
        return replace(failure, explanation="", trace=failure.trace + trace)
    response, reading = await model.read(context, reply, "exact")
    trace = Trace(detail=Detail(response=response))
    return replace(failure, explanation=reading.text, trace=failure.trace + trace)


def _is_worth_a_call(context: Context, ledger: Ledger) -> bool:
    spec, memory, setup = ledger.job.spec, ledger.job.memory, context.setup
    is_alerted_first = memory.script_errors + 1 == (spec.alert_after or setup.settings.alert_after)
    is_recent = context.clock.now() - (memory.error_explained_at or 0) < HOUR
    return (
        spec.on_error == "wake" and setup.calls_model(spec) and is_alerted_first and not is_recent
    )
