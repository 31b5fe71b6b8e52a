"""The tool loop: ask the model, run what it calls, and ask again until it answers."""

from dataclasses import dataclass

from cron.ports import Clock, Wake
from cron.records.conversation import AgentError, Reply
from cron.support.http import new_client
from cron.support.units import counted
from gateway.agent.providers.anthropic import Messages
from gateway.agent.providers.base import Target
from gateway.agent.providers.openai import ChatCompletions
from gateway.agent.providers.request import Caller
from gateway.agent.tools.toolbox import Toolbox


@dataclass
class Turns:
    """A wake's allowance of replies, which a fallback shares."""

    left: int


async def converse(
    target: Target, wake: Wake, toolbox: Toolbox, turns: Turns, clock: Clock
) -> Reply:
    shape = Messages if target.settings.api == "anthropic" else ChatCompletions
    conversation = shape(target, wake.prompt, toolbox.tools, wake.spec.reasoning_effort)
    try:
        client = await new_client()
    except (OSError, ValueError, ImportError) as error:
        raise AgentError(
            f"No request can be made: {error}. Check the proxy and SSL_CERT_* variables.",
            reason="blocked_config",
        ) from None
    async with client:
        caller, said = Caller(client, conversation, wake, clock), ""
        while turns.left:
            turn = await caller.next_turn()
            turns.left -= 1
            said = "" if turn.calls else said + turn.text
            if not turn.calls and not turn.paused:
                return Reply(said, cut_off=turn.cut_off)
            # After the last turn no model would read the results.
            if turn.calls and turns.left:
                conversation.add_results(await toolbox.run(turn.calls))
    # Permanent, because a quick retry would pay for the same loop again.
    raise target.error(
        f"was still calling tools at the turn limit ({counted(wake.spec.max_turns, 'turn')}). "
        "Narrow the prompt, or raise --max-turns.",
        permanent=True,
    )
