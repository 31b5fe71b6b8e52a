"""The tool loop: ask the model, run what it calls, and ask again until it answers."""

from collections.abc import Sequence
from dataclasses import dataclass

from cron.gates.reply import without_reasoning
from cron.ports import Wake
from cron.records.conversation import (
    AgentError,
    ApprovalRequest,
    NeedsApproval,
    OverBudget,
    Reply,
    SavedConversation,
)
from cron.support.errors import Refusal
from cron.support.units import counted
from gateway.agent.providers.apis import APIS, better_api
from gateway.agent.providers.base import Call, Result, Target, Turn
from gateway.agent.providers.failures import ErrorReply
from gateway.agent.providers.request import Caller
from gateway.agent.saving import can_be_saved, can_resume, resume, saved
from gateway.agent.toolbox import Toolbox

MAX_CALLS_A_TURN = 16
_NOT_APPROVED = {
    "denied": "Not run: the user denied this call. Do not try it again.",
    "expired": "Not run: the user did not approve this call in time. Do not try it again.",
}
_UNKNOWN = "The wake was stopped as this call ran, so it may or may not have taken effect."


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
        """Raises AgentError, OverBudget or NeedsApproval."""
        if self._wake.resume and can_resume(self._wake.resume, self._target):
            await self._resume(self._wake.resume, turns)
        said = ""
        while turns.left:
            turn = await self._next_turn()
            if not said and _has_no_room_to_answer(turn):
                turn = await self._retry_with_higher_limit()
            turns.left -= 1
            said = "" if turn.calls else said + turn.text
            if not turn.calls and not turn.paused:
                # A reply that was cut off is not among the messages.
                if self._wake.journal and not turn.cut_off and can_be_saved(self.conversation):
                    self._wake.journal.note_end(saved(self.conversation, self._wake.secrets))
                return Reply(said, turn.cut_off, saw_pictures=bool(self.conversation.pictures))
            # After the last turn no model would read the results.
            if turn.calls and turns.left:
                await self._use_tools(turn.calls, [], turns)
        # Permanent, because a quick retry would pay for the same loop again.
        limit = counted(self._wake.spec.max_turns, "turn")
        raise self._target.error(
            f"was still calling tools at the turn limit ({limit}). "
            "Narrow the prompt, or raise --max-turns.",
            permanent=True,
        )

    async def _resume(self, earlier: SavedConversation, turns: Turns) -> None:
        effort, calls = self._wake.spec.reasoning_effort, earlier.calls
        self.conversation = resume(earlier, self._target, self._toolbox.tools, effort)
        if earlier.next_message:
            self.conversation.add_user_message(earlier.next_message)
            return
        if earlier.decision:  # The same wake goes on. A retry has turns of its own.
            turns.left = earlier.turns_left
        done = [Result(call, *result) for call, result in zip(calls, earlier.results, strict=False)]
        if earlier.decision == "approved":
            done.append(await self._run_once(calls, done, turns))
        elif earlier.decision:
            text = _NOT_APPROVED[earlier.decision]
            done.append(self._toolbox.record(calls[len(done)], text, is_error=True))
        await self._use_tools(calls, done, turns)

    async def _run_once(self, calls: Sequence[Call], done: list[Result], turns: Turns) -> Result:
        """Saved first with an unknown result, so that it is not run again whatever stops it."""
        call, journal, secrets = calls[len(done)], self._wake.journal, self._wake.secrets
        if not journal:
            return await self._toolbox.run(call)

        async def save(result: Result, *, is_done: bool) -> None:
            so_far = saved(self.conversation, secrets, calls, [*done, result], turns.left)
            await journal.save_progress(so_far, is_done=is_done)

        await save(Result(call, _UNKNOWN, is_error=True), is_done=False)
        result = await self._toolbox.run(call)
        await save(result, is_done=True)
        return result

    async def _use_tools(self, calls: Sequence[Call], done: list[Result], turns: Turns) -> None:
        """In order, since a later call may depend on an earlier one's effect."""
        for call in calls[len(done) : MAX_CALLS_A_TURN]:
            try:
                shown = self._toolbox.to_approve(call)
                if shown is not None and not can_be_saved(self.conversation):
                    raise Refusal("Not run: this conversation is too long to wait for approval.")
            except Refusal as refusal:
                done.append(self._toolbox.record(call, str(refusal), is_error=True))
                continue
            if shown is not None:
                paused = saved(self.conversation, self._wake.secrets, calls, done, turns.left)
                raise NeedsApproval(ApprovalRequest(call.name, shown, paused))
            if self._toolbox.has_side_effects(call):
                done.append(await self._run_once(calls, done, turns))
            else:
                done.append(await self._toolbox.run(call))
        too_many = f"Not run: a turn may make {MAX_CALLS_A_TURN} calls."
        if surplus := [Result(call, too_many, is_error=True) for call in calls[len(done) :]]:
            self._wake.meter.warn(f"The model made {len(calls)} tool calls at once. {too_many}")
        self.conversation.add_results(done + surplus)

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
                elif self.conversation.adapt(error):
                    continue
                elif self.conversation.drop_pictures(error):
                    self._wake.meter.warn(
                        f"The model was asked again without the pictures. {error}"
                    )
                else:
                    raise

    async def _retry_with_higher_limit(self) -> Turn:
        """Asks again after a reply that was all reasoning. At the same limit it would recur."""
        limit, obstacle = self.conversation.limit, ""
        spent = limit.tokens
        try:
            if limit.widen():
                turn, spent = await self._next_turn(), limit.tokens
                if not _has_no_room_to_answer(turn):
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


def _has_no_room_to_answer(turn: Turn) -> bool:
    return turn.cut_off and not without_reasoning(turn.text).strip()
