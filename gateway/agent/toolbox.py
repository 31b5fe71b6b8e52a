"""Runs a model's tool calls: recorded, masked, bounded, and with errors sent back as results."""

from collections.abc import Sequence
from typing import Any

import anyio.lowlevel
import msgspec

from cron.ports import Wake
from cron.records.conversation import ToolCall
from cron.render.approvals import show_call
from cron.support.errors import Refusal
from cron.support.text import clip, one_line
from gateway.agent.providers.base import Call, Result
from gateway.agent.tools.base import MAX_RESULT, Tool

# What its owner can be expected to read, and what fits a few chat messages.
LONGEST_SHOWN = 6000


class Toolbox:
    def __init__(self, wake: Wake) -> None:
        self.tools: Sequence[Tool] = ()
        self.had_side_effect = False
        self._meter, self._secrets = wake.meter, wake.secrets
        # With a journal, the loop stores each such call.
        self._is_side_effect_stored = wake.journal is not None

    def has_side_effects(self, call: Call) -> bool:
        return any(tool.name == call.name and tool.has_side_effects for tool in self.tools)

    def to_approve(self, call: Call) -> str | None:
        """What to show of a call that needs approval. Raises Refusal if it could not run anyway."""
        if not any(tool.name == call.name and tool.needs_approval for tool in self.tools):
            return None
        shown = show_call(call.name, _arguments(self._secrets.mask(call.arguments)))
        if len(shown) > LONGEST_SHOWN:
            raise Refusal(
                f"Not run: the user must approve this call, and reads {LONGEST_SHOWN:,} characters "
                "at most. Make it shorter."
            )
        return shown

    async def run(self, call: Call) -> Result:
        await anyio.lowlevel.checkpoint()
        text, is_error = "Interrupted before it finished.", True
        try:
            text, is_error = await self._dispatch(call), False
        except Refusal as error:
            text = str(error)
        finally:
            result = self.record(call, text, is_error=is_error)
        return result

    def record(self, call: Call, text: str, *, is_error: bool) -> Result:
        text, name = self._shown(text) or "(empty)", one_line(self._shown(call.name))
        self._meter.note_tool_call(ToolCall(name, self._shown(call.arguments), text, is_error))
        return Result(call, text, is_error)

    async def _dispatch(self, call: Call) -> str:
        tool = next((tool for tool in self.tools if tool.name == call.name), None)
        if tool is None:
            names = ", ".join(tool.name for tool in self.tools) or "none"
            raise Refusal(f"There is no tool '{one_line(call.name)}'. You have: {names}.")
        arguments = _arguments(self._secrets.with_links(call.arguments))
        if tool.has_side_effects and not self._is_side_effect_stored:
            await self._meter.note_side_effect()
            self._is_side_effect_stored = True
        self.had_side_effect |= tool.has_side_effects
        return await tool.run(arguments)

    def _shown(self, text: str) -> str:
        """Masked first, so that the cut cannot leave half a secret. File names may not be UTF-8."""
        return clip(self._secrets.mask(text), MAX_RESULT).encode(errors="replace").decode()


def _arguments(text: str) -> dict[str, Any]:
    try:
        return msgspec.json.decode(text, type=dict[str, Any])
    except (msgspec.DecodeError, RecursionError) as error:
        raise Refusal(f"The arguments must be a JSON object: {error}.") from None
