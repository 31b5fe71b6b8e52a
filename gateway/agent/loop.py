"""The tool loop: ask the model, run what it calls, and ask again until it answers."""

from dataclasses import dataclass

from cron.gates.reply import without_reasoning
from cron.ports import Wake
from cron.records.conversation import AgentError, OverBudget, Reply
from cron.support.units import counted
from gateway.agent.providers.apis import APIS, better_api
from gateway.agent.providers.base import Target, Turn
from gateway.agent.providers.failures import ErrorReply
from gateway.agent.providers.request import Caller
from gateway.agent.tools.toolbox import Toolbox


@dataclass
class Turns:
    """A wake's allowance of replies, which a fallback shares."""

    left: int


class Loop:
    """One wake's conversation with one provider."""

    def __init__(self, target: Target, wake: Wake, toolbox: Toolbox, caller: Caller) -> None:
        self._target, self._wake, self._toolbox, self._caller = target, wake, toolbox, caller
        self._start(target.api)

    async def run(self, turns: Turns) -> Reply:
        """Raises AgentError or OverBudget."""
        said = ""
        while turns.left:
            turn = await self._next_turn()
            if not said and _is_used_up(turn):
                turn = await self._again_with_more_room()
            turns.left -= 1
            said = "" if turn.calls else said + turn.text
            if not turn.calls and not turn.paused:
                return Reply(said, cut_off=turn.cut_off)
            # After the last turn no model would read the results.
            if turn.calls and turns.left:
                self.conversation.add_results(await self._toolbox.run(turn.calls))
        # Permanent, because a quick retry would pay for the same loop again.
        limit = counted(self._wake.spec.max_turns, "turn")
        raise self._target.error(
            f"was still calling tools at the turn limit ({limit}). "
            "Narrow the prompt, or raise --max-turns.",
            permanent=True,
        )

    def _start(self, api: str) -> None:
        prompt, effort = self._wake.prompt, self._wake.spec.reasoning_effort
        self.conversation = APIS[api](self._target, prompt, self._toolbox.tools, effort)

    async def _next_turn(self) -> Turn:
        """A request that is turned down for its form is changed. Each change is made only once."""
        while True:
            try:
                return await self._caller.call(self.conversation)
            except OverBudget:
                if not self.conversation.limit.lower():
                    raise
            except ErrorReply as error:
                if api := better_api(self.conversation, error):
                    self._start(api)
                    self._wake.meter.warn(
                        f"Provider '{self._target.name}' needs another API, at a wasted request "
                        f'a wake. Set api = "{api}" under [providers.{self._target.name}].'
                    )
                elif not self.conversation.adapt(error):
                    raise

    async def _again_with_more_room(self) -> Turn:
        """A reply that is all reasoning would be the same again, so it is never bought twice."""
        limit, obstacle = self.conversation.limit, ""
        spent = limit.tokens
        try:
            if limit.widen():
                turn, spent = await self._next_turn(), limit.tokens
                if not _is_used_up(turn):
                    return turn
        except (OverBudget, ErrorReply) as error:
            if isinstance(error, ErrorReply) and error.is_transient:
                raise
            obstacle = f" A higher limit was not possible: {error}"
        raise AgentError(
            f"Provider '{self._target.name}' used all {spent:,} output tokens before it answered, "
            f"as reasoning can.{obstacle} Raise providers.{self._target.name}.max_output_tokens, "
            "or lower --reasoning-effort.",
            permanent=True,
            refused=True,
        )


def _is_used_up(turn: Turn) -> bool:
    return turn.cut_off and not without_reasoning(turn.text).strip()
