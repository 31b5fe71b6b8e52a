"""Runs a model's tool calls: recorded, masked, bounded, and with errors sent back as results."""

from collections.abc import Sequence
from typing import Any

import anyio.lowlevel
import msgspec

from cron.ports import Wake
from cron.records.conversation import ToolCall
from cron.support.errors import Refusal
from cron.support.text import clip, one_line
from gateway.agent.providers.base import Call, Result
from gateway.agent.tools.base import MAX_RESULT, Tool

MAX_CALLS_A_TURN = 16


class Toolbox:
    def __init__(self, wake: Wake) -> None:
        self.tools: Sequence[Tool] = ()
        self.had_side_effect = False
        self._meter, self._secrets = wake.meter, wake.secrets

    async def run(self, calls: Sequence[Call]) -> list[Result]:
        """In order, since a later call may depend on an earlier one's effect."""
        results = [await self._run(call) for call in calls[:MAX_CALLS_A_TURN]]
        refusal = f"Not run: a turn may make {MAX_CALLS_A_TURN} calls."
        if surplus := calls[MAX_CALLS_A_TURN:]:
            self._meter.warn(f"The model made {len(calls)} tool calls at once. {refusal}")
        return results + [Result(call, refusal, is_error=True) for call in surplus]

    async def _run(self, call: Call) -> Result:
        await anyio.lowlevel.checkpoint()
        text, is_error = "Interrupted before it finished.", True
        try:
            text, is_error = await self._dispatch(call), False
        except Refusal as error:
            text = str(error)
        finally:
            text = self._shown(text) or "(empty)"
            name = one_line(self._shown(call.name))
            self._meter.note_tool_call(ToolCall(name, self._shown(call.arguments), text, is_error))
        return Result(call, text, is_error)

    async def _dispatch(self, call: Call) -> str:
        tool = next((tool for tool in self.tools if tool.name == call.name), None)
        if tool is None:
            names = ", ".join(tool.name for tool in self.tools) or "none"
            raise Refusal(f"There is no tool '{one_line(call.name)}'. You have: {names}.")
        try:
            arguments = msgspec.json.decode(call.arguments, type=dict[str, Any])
        except (msgspec.DecodeError, RecursionError) as error:
            raise Refusal(f"The arguments must be a JSON object: {error}.") from None
        if tool.has_side_effects and not self.had_side_effect:
            await self._meter.note_side_effect()
            self.had_side_effect = True
        return await tool.run(arguments)

    def _shown(self, text: str) -> str:
        """Masked first, so that the cut cannot leave half a secret. File names may not be UTF-8."""
        return clip(self._secrets.mask(text), MAX_RESULT).encode(errors="replace").decode()
