"""OpenAI's Responses API. Nothing is stored there, so each request carries the whole history."""

from collections.abc import Sequence

import msgspec
from msgspec import Struct

from gateway.agent.providers.base import Call, Json, Result, TokenCount, Tokens, Turn
from gateway.agent.providers.billing import InputDetails, tokens_used
from gateway.agent.providers.conversation import Conversation
from gateway.agent.providers.failures import ErrorReply
from gateway.agent.providers.output_limit import PLAIN


class _Usage(Struct, frozen=True):
    input_tokens: TokenCount
    output_tokens: TokenCount
    input_tokens_details: InputDetails | None = None


class _Part(Struct, frozen=True):
    type: str
    text: str = ""
    refusal: str = ""


class _Item(Struct, frozen=True):
    type: str
    content: list[_Part] | None = None
    phase: str | None = None
    call_id: str = ""
    name: str = ""
    arguments: str = ""


class _Incomplete(Struct, frozen=True):
    reason: str | None = None


class _Response(Struct, frozen=True):
    output: list[_Item]
    status: str | None = None
    incomplete_details: _Incomplete | None = None


class Responses(Conversation):
    api, route = "responses", "/responses"
    _asks_for_reasoning = True

    def body(self) -> Json:
        body: Json = {
            "model": self.target.model,
            "instructions": self.system,
            "input": self.sent_messages,
            "max_output_tokens": self.limit.tokens,
            "store": False,
        }
        if self.effort:
            body["reasoning"] = {"effort": self.effort}
        # OpenAI sends it unasked, but Azure and older servers may not.
        if self._asks_for_reasoning and (self.tools or self.limit.tokens > PLAIN):
            body["include"] = ["reasoning.encrypted_content"]
        if self.tools:
            body["tools"] = [
                {
                    "type": "function",
                    "name": tool.name,
                    "description": tool.description,
                    "parameters": tool.schema,
                    "strict": False,
                }
                for tool in self.tools
            ]
        if self.schema:
            form = {"type": "json_schema", "name": "reply", "schema": self.schema, "strict": True}
            body["text"] = {"format": form}
        return body

    def adapt(self, error: ErrorReply) -> bool:
        if "include" in self.body() and error.objects_to(r"encrypted.content|'include'"):
            self._asks_for_reasoning = False
            return True
        return super().adapt(error)

    def with_pictures(self, text: str) -> Json:
        part = {"type": "input_image", "detail": "auto"}
        shown = (part | {"image_url": picture.data_url} for picture in self.pictures)
        return {"content": [{"type": "input_text", "text": text}, *shown]}

    def read_usage(self, document: Json) -> Tokens:
        used = msgspec.convert(document.get("usage"), _Usage)
        return tokens_used(
            document["usage"], used.input_tokens, used.output_tokens, used.input_tokens_details
        )

    def read_turn(self, document: Json) -> Turn:
        response = msgspec.convert(document, _Response)
        messages = [item for item in response.output if item.type == "message"]
        stopped_by = (response.incomplete_details or _Incomplete()).reason
        for part in (part for item in messages for part in item.content or ()):
            if part.type == "refusal":
                raise self.target.refusal(part.refusal)
        if stopped_by == "content_filter":
            raise self.target.refusal("its content filter stopped the reply")
        text = "\n\n".join(
            "".join(part.text for part in item.content or () if part.type == "output_text")
            for item in messages
            if item.phase != "commentary"
        )
        if response.status == "incomplete" or self._reached_limit(document):
            return Turn(text, cut_off=True)
        if response.status not in (None, "completed"):
            raise self.target.error(f"left its reply '{response.status}', and gave no cause.")
        # Reasoning is encrypted, and a message has its phase: all must go back unchanged.
        self.messages += document["output"]
        calls = tuple(
            Call(item.call_id, item.name, item.arguments or "{}")
            for item in response.output
            if item.type == "function_call"
        )
        only_comments = bool(messages) and all(item.phase == "commentary" for item in messages)
        return Turn(text, calls, paused=only_comments and not calls)

    def _reached_limit(self, document: Json) -> bool:
        """llama.cpp calls a reply "completed" even when the limit ended it."""
        usage = document.get("usage")
        return isinstance(usage, dict) and usage.get("output_tokens") == self.limit.tokens

    def add_results(self, results: Sequence[Result]) -> None:
        self.messages += [
            {"type": "function_call_output", "call_id": result.call.id, "output": result.labelled}
            for result in results
        ]
