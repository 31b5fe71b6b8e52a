"""The gates said wake: turn one part of the findings into a message, with a model or without."""

from msgspec.structs import replace

from cron.gates.reply import Reading
from cron.ports import Ledger
from cron.records.call import Role
from cron.records.conversation import Prompt, Reply
from cron.records.finding import Part
from cron.records.reasons import Reason, Verdict
from cron.records.result import RunResult, failed
from cron.records.run import Detail, Step, Trace
from cron.render.message import free_message, raw, shows_findings, with_part_notes
from cron.render.prompt import finding_sections, recalled_sections
from cron.steps import model
from cron.steps.context import Context
from cron.support.notice import Notice
from cron.support.processes.workers import in_thread

_WHOLE = ("baseline", "current")
NOTHING_TO_RELAY = Notice(
    "This job has no gate, so the built-in relay has nothing to pass on. Set up a model with "
    "`wakegate init --provider openai --model NAME`, or give the job a {--message}."
)


async def wake(context: Context, ledger: Ledger, part: Part) -> RunResult:
    """Raises Stopped."""
    spec, paused = ledger.job.spec, ledger.paused_wake
    is_free = not context.setup.calls_model(spec)
    if is_free and not (context.is_dry and spec.needs_agent):
        return await _relay(context, ledger, part)
    try:
        prompt = paused.prompt if paused else await _prompt(context, ledger, part)
        if is_free:  # A test shows what a model would be sent, were one set up.
            result = await _relay(context, ledger, part)
            shown = Detail(prompt=context.setup.secrets_in(spec).mask(prompt.text))
            return replace(result, trace=result.trace + Trace(detail=shown))
        found = raw(part.shown) if paused else ""
        reply, conversation = await model.converse(
            context, ledger, Role.WAKE, prompt, paused, found
        )
    except model.NO_REPLY as error:
        return model.without_reply(context, spec, error)
    if reply.relayed:
        result = await _relay(context, ledger, part)
        if result.outcome != "ok":  # With no finding to pass on, the prompt is what they asked for.
            return model.model_failed(Reason.MODEL_ERROR, "\n".join(ledger.run.warnings))
        return result
    response, reading = await model.read(context, reply, spec.silence)
    result = _from_reply(context, ledger, part, reply, reading)
    warnings = (reading.warning,) if reading.warning else ()
    trace = result.trace + Trace((), warnings, Detail(response=response))
    return replace(result, conversation=conversation, trace=trace)


async def _prompt(context: Context, ledger: Ledger, part: Part) -> Prompt:
    """Raises AgentError if a skill cannot be read."""
    job, zone = ledger.job, ledger.job.zone(context.setup.zone)
    briefing = await context.setup.agent.briefing(job.spec)
    recalled = recalled_sections(
        job.name, await ledger.notepad.all(), await ledger.last_reports(), zone
    )
    prompt = model.compose(context, ledger, [*briefing, *recalled, *finding_sections(part, zone)])
    return replace(prompt, pictures=await ledger.pictures(part.shown))


async def _relay(context: Context, ledger: Ledger, part: Part) -> RunResult:
    """The findings are the message."""
    spec, zone = ledger.job.spec, ledger.job.zone(context.setup.zone)
    given = (spec, part.shown, context.clock.now(), zone, context.setup.output_file(ledger.run))
    is_work = any(f.changes or f.kind in ("change", "interim", *_WHOLE) for f in part.shown)
    message = await in_thread(free_message, *given) if is_work else free_message(*given)
    if not message and spec.needs_agent and not spec.has_gate:
        result = failed("model", Reason.BLOCKED_CONFIG, NOTHING_TO_RELAY)
        return replace(result, permanent=True, relayed=True)
    silent = RunResult("silent", Reason.EMPTY_OUTPUT, replied=True)
    result = _report(context, ledger, part, message) if message else silent
    # A change that this run found itself is in its record already.
    is_new = any(f.file != ledger.run.file or f.kind in _WHOLE for f in part.shown)
    if is_work and is_new and shows_findings(spec) and (full := raw(part.shown)) not in message:
        result = replace(result, trace=Trace(detail=Detail(findings=full)))
    if not spec.needs_agent:
        return result
    how = "relay: no model answers, so the finding is the message"
    return model.with_step(replace(result, relayed=True), "model", Verdict.OPEN, how)


def _from_reply(
    context: Context, ledger: Ledger, part: Part, reply: Reply, reading: Reading
) -> RunResult:
    if reading.meaning == "empty":
        cause = " It used up max_output_tokens first: raise that." if reply.cut_off else ""
        result = model.model_failed(Reason.EMPTY_RESPONSE, f"The model's reply was empty.{cause}")
        return replace(result, permanent=reply.cut_off)
    if reading.meaning == "failure":
        error = reading.text or "The model says that it could not do the task."
        result = replace(failed("task", Reason.FAILURE_MARKER, error), replied=True)
        step = Step("reply", Verdict.ERROR, "it starts with [CRON_FAILURE]")
    elif reading.meaning == "silent":
        result = RunResult("silent", Reason.SILENT_MARKER, replied=True)
        step = Step("reply", Verdict.CLOSED, "it is a silence marker")
    else:
        result = _report(context, ledger, part, reading.text)
        step = Step("reply", Verdict.OPEN, "there is a report")
    spend = ledger.run.spend
    who = f"{spend.model or 'it'} answered, through {spend.provider}"
    return replace(result, trace=Trace((Step("model", Verdict.OPEN, who), step)))


def _report(context: Context, ledger: Ledger, part: Part, text: str) -> RunResult:
    message = context.secrets.mask(text)
    if shows_findings(ledger.job.spec):
        message = with_part_notes(message, part, context.setup.output_file(ledger.run))
    return RunResult("ok", message=message, replied=True)
