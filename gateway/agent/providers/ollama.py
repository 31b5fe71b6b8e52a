"""Ollama's own chat API. Its /v1 drops the start of a long prompt in silence; this one refuses."""

from collections.abc import Sequence

import msgspec
from msgspec import Struct

from cron.gates.reply import without_reasoning
from gateway.agent.providers.base import Json, Result, TokenCount, Tokens, Turn
from gateway.agent.providers.chat import ToolCall, declared
from gateway.agent.providers.conversation import Conversation

_THINK = {"none": False, "minimal": "low", "xhigh": "high", "max": "high"}


class _Usage(Struct, frozen=True):
    prompt_eval_count: TokenCount = 0
    eval_count: TokenCount = 0


class _Message(Struct, frozen=True):
    content: str = ""
    tool_calls: list[ToolCall] | None = None


class _Reply(Struct, frozen=True):
    message: _Message
    done: bool = True
    done_reason: str | None = None


class OllamaChat(Conversation):
    api, route = "ollama", "/api/chat"

    def body(self) -> Json:
        options = {"num_predict": self.limit.tokens}
        if context := self.target.settings.context_tokens:
            options["num_ctx"] = context
        body: Json = {
            "model": self.target.model,
            "messages": [{"role": "system", "content": self.system}, *self.sent_messages],
            "stream": False,
            "truncate": False,
            "shift": False,
            "options": options,
        }
        if self.effort:
            body["think"] = _THINK.get(self.effort, self.effort)
        if self.tools:
            body["tools"] = [declared(tool) for tool in self.tools]
        if self.schema:
            body["format"] = self.schema
        return body

    def with_pictures(self, text: str) -> Json:
        return {"content": text, "images": [picture.base64 for picture in self.pictures]}

    def read_usage(self, document: Json) -> Tokens:
        used = msgspec.convert(document, _Usage)
        return Tokens(used.prompt_eval_count, used.eval_count)

    def read_turn(self, document: Json) -> Turn:
        reply = msgspec.convert(document, _Reply)
        if reply.done_reason == "length" and not without_reasoning(reply.message.content).strip():
            self._check_context(self.read_usage(document))
        if reply.done_reason == "length" or not reply.done:
            return Turn(reply.message.content, cut_off=True)
        self.messages.append(document["message"])
        calls = tuple(call.read("") for call in reply.message.tool_calls or ())
        return Turn(reply.message.content, calls)

    def _check_context(self, used: Tokens) -> None:
        """A full context also ends a reply as "length", and a higher output limit cannot help."""
        if used.input and used.output < self.limit.tokens:
            raise self.target.error(
                f"filled its context of about {used.input + used.output:,} tokens before it "
                f"answered. Raise providers.{self.target.name}.context_tokens, or lower "
                "--max-input or --reasoning-effort.",
                overflow=True,
            )

    def add_results(self, results: Sequence[Result]) -> None:
        self.messages += [
            {
                "role": "tool",
                "tool_name": result.call.name,
                "tool_call_id": result.call.id,
                "content": result.labelled,
            }
            for result in results
        ]
