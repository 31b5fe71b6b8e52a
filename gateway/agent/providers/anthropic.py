"""Anthropic's Messages API."""

from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec import Struct

from cron.definition.spec import Effort
from cron.records.conversation import Prompt
from gateway.agent.providers.base import Call, Json, Result, Target, TokenCount, Tokens, Turn
from gateway.agent.tools.base import Tool

_FIRST_VERSION = "2023-06-01"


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


class _Message(Struct, frozen=True):
    content: list[_Block]
    stop_reason: str | None = None


class Messages:
    def __init__(
        self, target: Target, prompt: Prompt, tools: Sequence[Tool], effort: Effort | None
    ) -> None:
        self.target = target
        # Anthropic's own clients take a base without /v1, so both spellings are about.
        self.url = target.url("/messages")
        if "/v1/messages" not in self.url:
            self.url = target.url("/v1/messages")
        self._messages: list[Json] = [{"role": "user", "content": prompt.user}]
        self.body: Json = {
            "model": target.model,
            "max_tokens": target.settings.max_output_tokens,
            "system": prompt.system,
            "messages": self._messages,
        }
        if effort == "none":
            self.body["thinking"] = {"type": "disabled"}
        elif effort:
            self.body["thinking"] = {"type": "adaptive"}
            self.body["output_config"] = {"effort": "low" if effort == "minimal" else effort}
        if tools:
            self.body["tools"] = [
                {"name": tool.name, "description": tool.description, "input_schema": tool.schema}
                for tool in tools
            ]

    def headers(self, key: str | None) -> dict[str, str]:
        version = self.target.settings.anthropic_version
        headers = {"anthropic-version": version}
        if key:
            headers["x-api-key"] = key
            if version != _FIRST_VERSION:
                headers["Authorization"] = f"Bearer {key}"
        return headers

    def read_usage(self, usage: object) -> Tokens:
        used = msgspec.convert(usage, _Usage)
        read, written = used.cache_read_input_tokens or 0, used.cache_creation_input_tokens or 0
        return Tokens(used.input_tokens + read + written, used.output_tokens, read, written)

    def read_turn(self, document: Json) -> Turn:
        message = msgspec.convert(document, _Message)
        text = "".join(block.text for block in message.content if block.type == "text")
        match message.stop_reason:
            case "refusal":
                raise self.target.error("declined to answer.", permanent=True)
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
        self._messages.append({"role": "assistant", "content": blocks})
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
        self._messages.append({"role": "user", "content": blocks})
