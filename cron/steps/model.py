"""Asking the job's model: build the prompt, wait for a place, and read the reply."""

from dataclasses import dataclass

import anyio
import anyio.to_thread
from msgspec.structs import replace

from cron.definition.masks import with_link_secrets, with_written_secrets
from cron.definition.spec import JobSpec, Silence
from cron.gates.reply import Reading, read_reply, without_reasoning
from cron.ports import Journal, Ledger, Wake
from cron.records.call import Role
from cron.records.conversation import (
    AgentError,
    NeedsApproval,
    OverBudget,
    Prompt,
    Reply,
    SavedConversation,
    Section,
)
from cron.records.reasons import Reason, Verdict
from cron.records.result import RunResult, failed
from cron.records.run import Gate, Step, Trace
from cron.render.progress import with_acts
from cron.render.prompt import build_prompt
from cron.steps.context import Context
from cron.support.cancel import Paused, Stopped
from cron.support.memory import bodies
from cron.support.text import one_line

# The ways in which a call can end without a reply, other than by a cancel.
NO_REPLY = (AgentError, NeedsApproval, OverBudget, Paused, TimeoutError)


def compose(context: Context, ledger: Ledger, sections: list[Section]) -> Prompt:
    job = ledger.job
    prompt = build_prompt(job.spec, context.clock.now(), job.zone(context.setup.zone), sections)
    return replace(prompt, user=context.secrets.mask(prompt.user))


async def ask(
    context: Context,
    ledger: Ledger,
    spec: JobSpec,
    role: Role,
    prompt: Prompt,
    journal: Journal | None = None,
    resume: SavedConversation | None = None,
    found: str = "",
) -> Reply:
    """`found` is what a wake that carries on woke for. Raises Stopped, or one of NO_REPLY."""
    agent, env = context.setup.agent, context.environment(ledger.job, ledger.run)
    # It gets no token in a link, and a link that it repeats is made whole again.
    quoted = (job.spec for job in await ledger.quoted_jobs())
    secrets = with_link_secrets(context.secrets, quoted).for_others(f"{prompt.user}\n{found}")
    prompt = replace(prompt, user=secrets.mask(prompt.user))
    meter = ledger.meter(role, prompt)
    wake = Wake(spec, prompt, env, secrets, meter, ledger.notepad, journal, resume)
    bodies.release()  # No body may wait behind a model.
    with context.cancel.scope():
        async with context.places.wake(agent.identify(spec).provider):
            with anyio.fail_after(spec.timeout):
                reply = await agent.answer(wake)
                written = with_written_secrets(context.secrets, ledger.job.spec, guesses=False)
                return replace(reply, text=written.mask(secrets.with_links(reply.text)))
    raise Stopped


@dataclass
class _Journal:
    ledger: Ledger
    whole: SavedConversation | None = None

    async def save_progress(self, conversation: SavedConversation, *, is_done: bool) -> None:
        await self.ledger.save_progress(conversation, is_done=is_done)

    def note_end(self, conversation: SavedConversation) -> None:
        self.whole = conversation


async def converse(
    context: Context,
    ledger: Ledger,
    role: Role,
    prompt: Prompt,
    resume: SavedConversation | None,
    found: str = "",
) -> tuple[Reply, SavedConversation | None]:
    """As `ask`, with the job's tools and approvals. Also gives the conversation, to keep."""
    journal = _Journal(ledger)
    prompt = with_acts(prompt, ledger.acts, ledger.job.zone(context.setup.zone))
    reply = await ask(context, ledger, ledger.job.spec, role, prompt, journal, resume, found)
    return reply, journal.whole


async def read(context: Context, reply: Reply, silence: Silence) -> tuple[str, Reading]:
    """The reply as it may be stored, and what it means."""

    def work() -> tuple[str, Reading]:
        text = context.secrets.mask(without_reasoning(reply.text).strip())
        return text, read_reply(text, silence, cut_off=reply.cut_off)

    return await anyio.to_thread.run_sync(work)


def without_reply(context: Context, spec: JobSpec, error: Exception) -> RunResult:
    """The run's result, for one of NO_REPLY."""
    match error:
        case OverBudget():
            held = RunResult(
                "held", Reason.BUDGET, error=str(error), stage="budget", until=error.until
            )
            return with_step(held, "budget", Verdict.HELD, str(error))
        case Paused():
            why = "the job was paused before its model was called"
            return with_step(RunResult("held", Reason.PAUSED), "hold", Verdict.HELD, why)
        case NeedsApproval(request=request):
            written = with_written_secrets(context.secrets, spec, guesses=False)
            request = replace(request, shown=written.mask(request.shown))
            held = RunResult("held", Reason.APPROVAL, approval=request)
            why = f"it asks to use {request.tool}: {one_line(request.shown)}"
            return with_step(held, "model", Verdict.HELD, why)
        case AgentError():
            return replace(
                model_failed(Reason(error.reason), context.secrets.mask(str(error))),
                permanent=error.permanent,
                overflow=error.overflow,
                refused=error.refused,
                until=context.clock.now() + error.retry_after if error.retry_after else 0.0,
            )
    took = f"The wake took longer than {spec.timeout}. --timeout sets the limit."
    return model_failed(Reason.TIMEOUT, took)


def model_failed(reason: Reason, error: str) -> RunResult:
    return with_step(failed("model", reason, error), "model", Verdict.ERROR, one_line(error))


def with_step(result: RunResult, gate: Gate, verdict: Verdict, detail: str) -> RunResult:
    return replace(result, trace=result.trace + Trace((Step(gate, verdict, detail),)))
