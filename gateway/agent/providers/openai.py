"""Chat completions, as OpenAI and compatible servers speak it."""

from collections.abc import Sequence
from typing import Annotated, Any
from uuid import uuid4

import msgspec
from msgspec import Meta, Struct

from cron.definition.spec import Effort
from cron.records.conversation import Prompt
from cron.support.text import one_line
from gateway.agent.providers.base import Call, Json, Result, Target, TokenCount, Tokens, Turn
from gateway.agent.tools.base import Tool

# Servers that think between tool calls want these back.
_REPLAYED = ("reasoning_content", "reasoning", "reasoning_details")


class _Cached(Struct, frozen=True):
    cached_tokens: TokenCount | None = None
    cache_write_tokens: TokenCount | None = None


class _Usage(Struct, frozen=True):
    prompt_tokens: TokenCount
    completion_tokens: TokenCount
    total_tokens: TokenCount | None = None
    prompt_tokens_details: _Cached | None = None
    cost: Any = None


class _Function(Struct, frozen=True):
    name: str
    arguments: str | Json | None = None


class _ToolCall(Struct, frozen=True):
    function: _Function
    id: str | None = None


class _Part(Struct, frozen=True):
    type: str = "text"
    text: str = ""


class _Message(Struct, frozen=True):
    content: str | list[_Part] | None = None
    refusal: str | None = None
    tool_calls: list[_ToolCall] | None = None


class _Choice(Struct, frozen=True):
    message: _Message
    finish_reason: str | None = None


class _Completion(Struct, frozen=True):
    choices: Annotated[list[_Choice], Meta(min_length=1)]


class ChatCompletions:
    def __init__(
        self, target: Target, prompt: Prompt, tools: Sequence[Tool], effort: Effort | None
    ) -> None:
        self.target, self.url = target, target.url("/chat/completions")
        self._messages: list[Json] = [
            {"role": "system", "content": prompt.system},
            {"role": "user", "content": prompt.user},
        ]
        self.body: Json = {
            "model": target.model,
            "messages": self._messages,
            _token_limit_field(target): target.settings.max_output_tokens,
        }
        if effort:
            self.body["reasoning_effort"] = effort
        if tools:
            self.body["tools"] = [_declared(tool) for tool in tools]

    def headers(self, key: str | None) -> dict[str, str]:
        return {"Authorization": f"Bearer {key}"} if key else {}

    def read_usage(self, usage: object) -> Tokens:
        used = msgspec.convert(usage, _Usage)
        cached = used.prompt_tokens_details or _Cached()
        read = min(cached.cached_tokens or 0, used.prompt_tokens)
        written = min(cached.cache_write_tokens or 0, used.prompt_tokens - read)
        billed = used.cost if isinstance(used.cost, int | float) and 0 <= used.cost < 1e6 else None
        # Where the total is more than its parts, the rest is reasoning, and is paid for.
        output = max(used.completion_tokens, (used.total_tokens or 0) - used.prompt_tokens)
        return Tokens(used.prompt_tokens, output, read, written, billed)

    def read_turn(self, document: Json) -> Turn:
        choice = msgspec.convert(document, _Completion).choices[0]
        text = choice.message.content or ""
        if isinstance(text, list):
            text = "".join(part.text for part in text if part.type == "text")
        if choice.message.refusal or choice.finish_reason == "content_filter":
            why = one_line(choice.message.refusal or "its content filter stopped the reply")
            raise self.target.error(f"declined to answer: {why}", permanent=True)
        if choice.finish_reason == "error":
            raise self.target.error("failed while it wrote the reply, and gave no cause.")
        if choice.finish_reason in ("length", "model_length"):
            return Turn(text, cut_off=True)
        calls = tuple(map(_call, choice.message.tool_calls or ()))
        if calls:
            self._remember(document["choices"][0]["message"], calls)
        return Turn(text, calls)

    def add_results(self, results: Sequence[Result]) -> None:
        for result in results:
            content = f"Error: {result.text}" if result.is_error else result.text
            self._messages.append(
                {"role": "tool", "tool_call_id": result.call.id, "content": content}
            )

    def _remember(self, message: Json, calls: Sequence[Call]) -> None:
        tool_calls = [
            {
                **{key: value for key, value in sent.items() if key != "index"},
                "id": call.id,
                "type": "function",
                "function": {"name": call.name, "arguments": _replayable(call.arguments)},
            }
            for sent, call in zip(message["tool_calls"], calls, strict=True)
        ]
        thoughts = {key: message[key] for key in _REPLAYED if message.get(key)}
        self._messages.append(
            {"role": "assistant", "content": message.get("content"), "tool_calls": tool_calls}
            | thoughts
        )


def _token_limit_field(target: Target) -> str:
    """OpenAI's reasoning models refuse `max_tokens`; Ollama ignores the other name."""
    is_openai = target.host.endswith(("api.openai.com", ".openai.azure.com"))
    default = "max_completion_tokens" if is_openai else "max_tokens"
    return target.settings.token_limit_field or default


def _declared(tool: Tool) -> Json:
    function = {"name": tool.name, "description": tool.description, "parameters": tool.schema}
    return {"type": "function", "function": function}


def _call(call: _ToolCall) -> Call:
    arguments = call.function.arguments or "{}"
    text = arguments if isinstance(arguments, str) else msgspec.json.encode(arguments).decode()
    return Call(call.id or uuid4().hex[:9], call.function.name, text)


def _replayable(arguments: str) -> str:
    """Servers that render the history through a template refuse arguments they cannot parse."""
    try:
        msgspec.json.decode(arguments, type=Json)
    except (msgspec.DecodeError, RecursionError):
        return "{}"
    return arguments
