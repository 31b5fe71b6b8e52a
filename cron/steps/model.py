"""Asking the job's model: build the prompt, wait for a place, and read the reply."""

import anyio
import anyio.to_thread
from msgspec.structs import replace

from cron.definition.spec import JobSpec, Silence
from cron.gates.reply import Reading, read_reply, without_reasoning
from cron.ports import Ledger, Wake
from cron.records.call import Role
from cron.records.conversation import Prompt, Reply, Section
from cron.render.prompt import build_prompt
from cron.steps.context import Context
from cron.support.cancel import Stopped


def compose(context: Context, ledger: Ledger, sections: list[Section]) -> Prompt:
    job = ledger.job
    prompt = build_prompt(job.spec, context.clock.now(), job.zone(context.setup.zone), sections)
    return replace(prompt, user=context.secrets.mask(prompt.user))


async def ask(context: Context, ledger: Ledger, spec: JobSpec, role: Role, prompt: Prompt) -> Reply:
    """Raises AgentError, OverBudget, TimeoutError, Paused or Stopped."""
    agent, env = context.setup.agent, context.environment(ledger.job, ledger.run)
    wake = Wake(spec, prompt, env, context.secrets, ledger.meter(role, prompt), ledger.notepad)
    with context.cancel.scope():
        async with context.places.wake(agent.identify(spec).provider):
            with anyio.fail_after(spec.timeout):
                return await agent.answer(wake)
    raise Stopped


async def read(context: Context, reply: Reply, silence: Silence) -> tuple[str, Reading]:
    """The reply as it may be stored, and what it means."""

    def work() -> tuple[str, Reading]:
        text = context.secrets.mask(without_reasoning(reply.text).strip())
        return text, read_reply(text, silence, cut_off=reply.cut_off)

    return await anyio.to_thread.run_sync(work)
