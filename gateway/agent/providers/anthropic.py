"""Anthropic's Messages API."""

from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec import Struct

from cron.definition.spec import Effort
from cron.records.conversation import Prompt
from cron.records.picture import MEDIA_TYPE
from gateway.agent.providers import thinking
from gateway.agent.providers.base import Call, Json, Result, Target, TokenCount, Tokens, Turn
from gateway.agent.providers.conversation import Conversation
from gateway.agent.providers.failures import ErrorReply
from gateway.agent.tools.base import Tool


class _Usage(Struct, frozen=True):
    input_tokens: TokenCount
    output_tokens: TokenCount
    cache_read_input_tokens: TokenCount | None = None
    cache_creation_input_tokens: TokenCount | None = None


class _Block(Struct, frozen=True):
    type: str
    text: str = ""
    id: str = ""
    name: str = ""
    input: Any = None


class _StopDetails(Struct, frozen=True):
    category: str | None = None
    explanation: str | None = None


class _Message(Struct, frozen=True):
    content: list[_Block]
    stop_reason: str | None = None
    stop_details: _StopDetails | None = None


class Messages(Conversation):
    api, route = "anthropic", "/messages"

    def __init__(
        self, target: Target, prompt: Prompt, tools: Sequence[Tool], effort: Effort | None
    ) -> None:
        super().__init__(target, prompt, tools, effort)
        self._thinking = thinking.forms(target.model or "", effort)

    def body(self) -> Json:
        body: Json = {
            "model": self.target.model,
            "max_tokens": self.limit.tokens,
            "system": self.system,
            "messages": self.sent_messages,
        }
        if self.effort:
            body |= thinking.fields(self.target, self._thinking[0], self.effort, self.limit.tokens)
        if self.tools:
            body["tools"] = [
                {"name": tool.name, "description": tool.description, "input_schema": tool.schema}
                for tool in self.tools
            ]
        if self.schema:
            form = {"type": "json_schema", "schema": self.schema}
            body.setdefault("output_config", {})["format"] = form
        return body

    def cache_fields(self) -> Json:
        """Anthropic caches only when asked. Each turn of a tool loop reads the earlier ones."""
        return {"cache_control": {"type": "ephemeral"}} if self.tools else {}

    def adapt(self, error: ErrorReply) -> bool:
        # A signature covers the tools and messages before it, which an edit or a mask changes.
        if error.objects_to(r"bound to a different conversation|signature\W+in\W+thinking"):
            before, self.messages = self.messages, _without_thinking(self.messages)
            return self.messages != before
        if self._thinking[1:] and error.objects_to("thinking|support the effort parameter"):
            del self._thinking[0]
            return True
        return super().adapt(error)

    def with_pictures(self, text: str) -> Json:
        source = {"type": "base64", "media_type": MEDIA_TYPE}
        shown = ({"type": "image", "source": source | {"data": p.base64}} for p in self.pictures)
        return {"content": [*shown, {"type": "text", "text": text}]}

    def read_usage(self, document: Json) -> Tokens:
        used = msgspec.convert(document.get("usage"), _Usage)
        read, written = used.cache_read_input_tokens or 0, used.cache_creation_input_tokens or 0
        return Tokens(used.input_tokens + read + written, used.output_tokens, read, written)

    def read_turn(self, document: Json) -> Turn:
        message = msgspec.convert(document, _Message)
        text = "".join(block.text for block in message.content if block.type == "text")
        match message.stop_reason:
            case "refusal":
                why = message.stop_details or _StopDetails()
                category = why.category and f"category '{why.category}'"
                raise self.target.refusal(". ".join(filter(None, (category, why.explanation))))
            case "schema_enforcement_failed":
                raise self.target.error("wrote a reply that broke a tool's schema.")
            case "model_context_window_exceeded" if not text.strip():
                raise self.target.error(
                    "had no room left to reply in the model's context. Lower --max-input.",
                    overflow=True,
                )
            case "max_tokens" | "model_context_window_exceeded":
                return Turn(text, cut_off=True)
        calls = tuple(
            Call(block.id, block.name, msgspec.json.encode(block.input or {}).decode())
            for block in message.content
            if block.type == "tool_use"
        )
        # Thinking blocks are signed and must go back unchanged; empty text blocks are refused.
        blocks = [b for b in document["content"] if b["type"] != "text" or b.get("text")]
        if blocks:
            self.messages.append({"role": "assistant", "content": blocks})
        return Turn(text, calls, paused=message.stop_reason == "pause_turn")

    def add_results(self, results: Sequence[Result]) -> None:
        blocks = [
            {
                "type": "tool_result",
                "tool_use_id": result.call.id,
                "content": result.text,
                "is_error": result.is_error,
            }
            for result in results
        ]
        self.messages.append({"role": "user", "content": blocks})


def _without_thinking(messages: list[Json]) -> list[Json]:
    kept = []
    for message in messages:
        if isinstance(content := message["content"], list):
            content = [b for b in content if b["type"] not in ("thinking", "redacted_thinking")]
        if content:
            kept.append(message | {"content": content})
    return kept
