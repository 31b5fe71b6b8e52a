"""Chat completions, as OpenAI and compatible servers speak it."""

from collections.abc import Sequence
from typing import Annotated
from uuid import uuid4

import msgspec
from msgspec import Meta, Struct

from gateway.agent.providers.base import Call, Json, Result, TokenCount, Tokens, Turn
from gateway.agent.providers.billing import InputDetails, tokens_used
from gateway.agent.providers.conversation import Conversation
from gateway.agent.providers.failures import ErrorReply
from gateway.agent.tools.base import Tool

# Servers that think between tool calls want these back. DeepSeek wants even an empty one.
_REPLAYED = ("reasoning_content", "reasoning", "reasoning_details")
# Gemini adds its reason to the first, as in "content_filter: SAFETY".
_FILTERED = ("content_filter", "sensitive", "refusal")


class _Usage(Struct, frozen=True):
    prompt_tokens: TokenCount
    completion_tokens: TokenCount
    total_tokens: TokenCount | None = None
    prompt_tokens_details: InputDetails | None = None


class _Function(Struct, frozen=True):
    name: str
    arguments: str | Json | None = None


class ToolCall(Struct, frozen=True):
    function: _Function
    id: str | None = None

    def read(self, default_id: str) -> Call:
        arguments = self.function.arguments or "{}"
        text = arguments if isinstance(arguments, str) else msgspec.json.encode(arguments).decode()
        return Call(self.id or default_id, self.function.name, text)


class _Part(Struct, frozen=True):
    type: str = "text"
    text: str = ""


class _Message(Struct, frozen=True):
    content: str | list[_Part] | None = None
    refusal: str | None = None
    tool_calls: list[ToolCall] | None = None


class _Choice(Struct, frozen=True):
    message: _Message | None = None
    finish_reason: str | None = None


class _Completion(Struct, frozen=True):
    choices: Annotated[list[_Choice], Meta(min_length=1)]


class ChatCompletions(Conversation):
    api, route = "chat", "/chat/completions"
    _asked_for_field: str | None = None

    def body(self) -> Json:
        body: Json = {
            "model": self.target.model,
            "messages": [{"role": "system", "content": self.system}, *self.sent_messages],
            self._token_limit_field: self.limit.tokens,
        }
        if self.effort:
            body["reasoning_effort"] = self.effort
        if self.tools:
            body["tools"] = [declared(tool) for tool in self.tools]
        if self.schema:
            form = {"name": "reply", "schema": self.schema, "strict": True}
            body["response_format"] = {"type": "json_schema", "json_schema": form}
        return body

    @property
    def _token_limit_field(self) -> str:
        """OpenAI's reasoning models refuse `max_tokens`; Ollama ignores the other name."""
        target = self.target
        default = "max_completion_tokens" if target.is_openai or target.is_azure else "max_tokens"
        return target.settings.token_limit_field or self._asked_for_field or default

    def adapt(self, error: ErrorReply) -> bool:
        if error.objects_to("max_completion_tokens"):
            sent = self._token_limit_field
            self._asked_for_field = "max_completion_tokens"
            if self._token_limit_field != sent:
                return True
        return super().adapt(error)

    def with_pictures(self, text: str) -> Json:
        shown = ({"type": "image_url", "image_url": {"url": p.data_url}} for p in self.pictures)
        return {"content": [{"type": "text", "text": text}, *shown]}

    def read_usage(self, document: Json) -> Tokens:
        used = msgspec.convert(document.get("usage"), _Usage)
        # Where the total is more than its parts, the rest is reasoning, and is paid for.
        output = max(used.completion_tokens, (used.total_tokens or 0) - used.prompt_tokens)
        return tokens_used(
            document["usage"], used.prompt_tokens, output, used.prompt_tokens_details
        )

    def read_turn(self, document: Json) -> Turn:
        choice = msgspec.convert(document, _Completion).choices[0]
        message, ending = choice.message or _Message(), choice.finish_reason or ""
        text = message.content or ""
        if isinstance(text, list):
            text = "".join(part.text for part in text if part.type == "text")
        if message.refusal or ending.startswith(_FILTERED):
            raise self.target.refusal(message.refusal or "its content filter stopped the reply")
        if ending in ("error", "insufficient_system_resource"):
            raise self.target.error("failed while it wrote the reply, and gave no cause.")
        if ending in ("length", "model_length"):
            return Turn(text, cut_off=True)
        if choice.message is None:
            raise msgspec.ValidationError("it has no message")
        calls = tuple(call.read(uuid4().hex[:9]) for call in message.tool_calls or ())
        self._remember(document["choices"][0]["message"], calls)
        return Turn(text, calls)

    def add_results(self, results: Sequence[Result]) -> None:
        self.messages += [
            {"role": "tool", "tool_call_id": result.call.id, "content": result.labelled}
            for result in results
        ]

    def _remember(self, message: Json, calls: Sequence[Call]) -> None:
        tool_calls = [
            {
                **{key: value for key, value in sent.items() if key != "index"},
                "id": call.id,
                "type": "function",
                "function": {"name": call.name, "arguments": _replayable(call.arguments)},
            }
            for sent, call in zip(message.get("tool_calls") or (), calls, strict=True)
        ]
        thoughts = {key: message[key] for key in _REPLAYED if key in message}
        said: Json = {"content": message.get("content") or (None if calls else "")}
        if calls:
            said["tool_calls"] = tool_calls
        self.messages.append({"role": "assistant", **said, **thoughts})


def declared(tool: Tool) -> Json:
    function = {"name": tool.name, "description": tool.description, "parameters": tool.schema}
    return {"type": "function", "function": function}


def _replayable(arguments: str) -> str:
    """Servers that render the history through a template refuse arguments they cannot parse."""
    try:
        msgspec.json.decode(arguments, type=Json)
    except (msgspec.DecodeError, RecursionError):
        return "{}"
    return arguments
