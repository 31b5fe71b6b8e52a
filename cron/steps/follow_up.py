"""Someone replied to a report: carry that wake's conversation on, and answer them."""

from msgspec.structs import replace

from cron.ports import Ledger
from cron.records.call import Role
from cron.records.reasons import Reason, Verdict
from cron.records.result import RunResult, failed
from cron.records.run import Detail, Step, Trace
from cron.render.prompt import follow_up_message, recap_prompt
from cron.steps import model
from cron.steps.context import Context


async def follow_up(context: Context, ledger: Ledger) -> RunResult:
    """Raises Stopped."""
    spec, thread = ledger.job.spec, await ledger.thread()
    asked = Trace((Step("reply", Verdict.OPEN, f"{thread.by} replied to a report"),))
    message = follow_up_message(ledger.run.context or "")
    prompt = recap_prompt(thread.prompt, thread.report, message)
    saved = thread.conversation
    if saved and not saved.calls:
        saved = replace(saved, next_message=message)
    try:
        reply, conversation = await model.converse(context, ledger, Role.FOLLOW_UP, prompt, saved)
    except model.NO_REPLY as error:
        result = model.without_reply(context, spec, error)
        return replace(result, trace=asked + result.trace)
    response, reading = await model.read(context, reply, "never")
    if reply.relayed or not reading.text:
        cause = "\n".join(ledger.run.warnings) or "The model's reply was empty."
        return replace(failed("model", Reason.MODEL_ERROR, cause), trace=asked)
    trace = asked + Trace(detail=Detail(response=response))
    return RunResult("ok", message=reading.text, conversation=conversation, trace=trace)
