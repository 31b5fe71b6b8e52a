"""A stand-in for a model provider, on every API shape. It refuses what the real ones refuse."""

import json
import re
from collections import deque
from dataclasses import dataclass

from tests.support.http import LoopbackServer, Response

HANG = object()
OPENAI, ANTHROPIC = "/v1/chat/completions", "/v1/messages"
RESPONSES, OLLAMA = "/v1/responses", "/api/chat"
_OPENAI_KEYS = {"model", "messages", "tools", "reasoning_effort", "response_format"}
_RESPONSES_KEYS = {"model", "instructions", "input", "max_output_tokens", "store", "tools"}
_RESPONSES_KEYS |= {"reasoning", "include", "text", "prompt_cache_options"}
_OLLAMA_KEYS = {"model", "messages", "tools", "stream", "truncate", "shift", "options"}
_OLLAMA_KEYS |= {"think", "format"}
_ANTHROPIC_KEYS = {"model", "messages", "tools", "system", "thinking", "output_config"}
_ANTHROPIC_KEYS |= {"cache_control"}


@dataclass
class Say:
    """A reply with tool calls, as (name, arguments) pairs, or one cut off at the token limit."""

    text: str = ""
    calls: tuple = ()
    cut_off: bool = False


def call(name, /, **arguments):
    return Say(calls=((name, arguments),))


def failure(status, message="It went wrong", headers=None, **fields):
    return Response(status, {"error": {"message": message, **fields}}, headers or {})


class ModelServer(LoopbackServer):
    """An answer is text, a Say, a Response, HANG, or a function of the request that gives one.

    `models` is its list of models, if it has one. Requests for it go to `lookups`, not `requests`.
    """

    def __init__(self, answer="Noted.", key=None):
        super().__init__()
        self.answer, self.key, self.usage = answer, key, (100, 10)
        self.models, self.lookups = None, []
        self._queued = deque()

    @property
    def base_url(self):
        return f"{self.url}/v1"

    def queue(self, *answers):
        self._queued.extend(answers)

    @property
    def prompts(self):
        """The text of each request's last user message that has any."""
        return [
            [_words(m) for m in _history(request) if _is_prompt(m)][-1] for request in self.requests
        ]

    @property
    def tool_results(self):
        """The text of each tool result in the newest request."""
        results = []
        for message in _history(self.requests[-1]):
            if message.get("type") == "function_call_output":
                results.append(message["output"])
            if message.get("role") == "tool":
                results.append(message["content"])
            results += [block["content"] for block in _blocks(message, "tool_result")]
        return results

    def respond(self, request):
        path = request.path.partition("?")[0]
        if request.method == "GET":
            self.requests.remove(request)
            self.lookups.append(request)
            return self._list(request, path)
        if request.method != "POST" or path not in _APIS:
            return failure(404, "Not found", type="not_found_error")
        if self.key and not self._is_authorised(request):
            return failure(401, "Incorrect API key provided", type="authentication_error")
        check, build = _APIS[path]
        try:
            check(request)
        except (ValueError, KeyError, TypeError) as error:
            return failure(400, f"Invalid request: {error!r}", type="invalid_request_error")
        try:
            answer = self._queued.popleft()
        except IndexError:
            answer = self.answer
        answer = answer(request) if callable(answer) else answer
        if answer is HANG:
            return self.hang
        if isinstance(answer, str | Say):
            say = Say(answer) if isinstance(answer, str) else answer
            usage = self.usage
            is_unanswered = not say.text or say.text.startswith("<think>")
            if (
                path == OLLAMA and say.cut_off and usage and is_unanswered
            ):  # Or its context is full.
                usage = (usage[0], request.json["options"]["num_predict"])
            return Response(200, build(say, usage, len(self.requests)))
        return answer

    def _list(self, request, path):
        if self.key and not self._is_authorised(request):
            return failure(401, "Incorrect API key provided", type="authentication_error")
        if self.models is None or path != "/v1/models":
            return failure(404, "Not found", type="not_found_error")
        entries = [{"id": each} if isinstance(each, str) else each for each in self.models]
        return Response(200, {"object": "list", "data": entries})

    def _is_authorised(self, request):
        by_header = (
            "anthropic-version" in request.headers and request.headers["x-api-key"] == self.key
        )
        return by_header or request.headers["Authorization"] == f"Bearer {self.key}"


def _completion(say, usage, serial):
    message = {"role": "assistant", "content": say.text or None, "refusal": None}
    if say.calls:
        message["tool_calls"] = [
            {
                "id": f"call_{serial}_{index}",
                "type": "function",
                "function": {
                    "name": name,
                    "arguments": given if isinstance(given, str) else json.dumps(given),
                },
            }
            for index, (name, given) in enumerate(say.calls)
        ]
    reason = "length" if say.cut_off else "tool_calls" if say.calls else "stop"
    return {
        "object": "chat.completion",
        "choices": [{"index": 0, "message": message, "finish_reason": reason}],
        "usage": usage and {"prompt_tokens": usage[0], "completion_tokens": usage[1]},
    }


def _message(say, usage, serial):
    blocks = [{"type": "text", "text": say.text}] if say.text else []
    blocks += [
        {"type": "tool_use", "id": f"toolu_{serial}_{index}", "name": name, "input": given}
        for index, (name, given) in enumerate(say.calls)
    ]
    return {
        "type": "message",
        "role": "assistant",
        "content": blocks,
        "stop_reason": "max_tokens" if say.cut_off else "tool_use" if say.calls else "end_turn",
        "usage": usage and {"input_tokens": usage[0], "output_tokens": usage[1]},
    }


def _response(say, usage, serial):
    output = [
        {"type": "reasoning", "id": f"rs_{serial}", "summary": [], "encrypted_content": "gAAAA"}
    ]
    if say.text:
        output.append(
            {
                "type": "message",
                "id": f"msg_{serial}",
                "role": "assistant",
                "status": "incomplete" if say.cut_off else "completed",
                "phase": "commentary" if say.calls else "final_answer",
                "content": [{"type": "output_text", "text": say.text, "annotations": []}],
            }
        )
    output += [
        {
            "type": "function_call",
            "id": f"fc_{serial}_{index}",
            "call_id": f"call_{serial}_{index}",
            "name": name,
            "arguments": given if isinstance(given, str) else json.dumps(given),
        }
        for index, (name, given) in enumerate(say.calls)
    ]
    return {
        "object": "response",
        "status": "incomplete" if say.cut_off else "completed",
        "incomplete_details": {"reason": "max_output_tokens"} if say.cut_off else None,
        "error": None,
        "output": output,
        "usage": usage and {"input_tokens": usage[0], "output_tokens": usage[1]},
    }


def _ollama_reply(say, usage, serial):
    message = {"role": "assistant", "content": say.text}
    if say.calls:
        message["tool_calls"] = [
            {"function": {"name": name, "arguments": given}} for name, given in say.calls
        ]
    counts = {"prompt_eval_count": usage[0], "eval_count": usage[1]} if usage else {}
    reason = "length" if say.cut_off else "stop"
    return {"message": message, "done": True, "done_reason": reason, **counts}


def _require(condition, rule):
    if not condition:
        raise ValueError(rule)


def _check_common(request, keys, tools, schema_key):
    body = request.json
    _require(request.headers["Content-Type"] == "application/json", "the body must be JSON")
    _require(body.keys() <= keys, f"unknown parameters: {body.keys() - keys}")
    _require(body["model"] and _history(request), "model and messages are required")
    _require(body.get("tools") != [], "tools must not be empty")
    _require(len({tool["name"] for tool in tools}) == len(tools), "tool names must be unique")
    for tool in tools:
        _require(re.fullmatch(r"[A-Za-z0-9_-]{1,64}", tool["name"]), "a tool's name is invalid")
        _require(tool[schema_key]["type"] == "object", "a tool's schema must be an object")
        _require(not tool[schema_key].keys() & {"anyOf", "oneOf", "allOf"}, "a choice at the top")


def _check_openai(request):
    body, limits = request.json, {"max_tokens", "max_completion_tokens"}
    tools = [tool["function"] for tool in body.get("tools", ())]
    _check_common(request, _OPENAI_KEYS | limits, tools, "parameters")
    _require(not limits <= body.keys(), "only one token limit may be set")
    unanswered = set()
    for message in body["messages"]:
        if message["role"] == "tool":
            _require(isinstance(message["content"], str), "a tool's content must be text")
            unanswered.remove(message["tool_call_id"])
            continue
        _require(message["role"] in ("system", "user", "assistant"), "unknown role")
        _require(not unanswered, "every tool call needs a tool message")
        for made in message.get("tool_calls", ()):
            json.loads(made["function"]["arguments"])
            unanswered.add(made["id"])
    _require(not unanswered, "every tool call needs a tool message")


def _check_anthropic(request):
    body = request.json
    _check_common(request, _ANTHROPIC_KEYS | {"max_tokens"}, body.get("tools", ()), "input_schema")
    _require(request.headers["anthropic-version"], "anthropic-version is required")
    _require(body["max_tokens"] >= 1, "max_tokens must be positive")
    effort = body.get("output_config", {}).get("effort", "high")
    _require(effort in ("low", "medium", "high", "xhigh", "max"), "unknown effort")
    unanswered = set()
    for message in body["messages"]:
        _require(message["role"] in ("user", "assistant"), "unknown role")
        _require(message["content"], "content must not be empty")
        _require(all(block["text"] for block in _blocks(message, "text")), "empty text block")
        answered = {block["tool_use_id"] for block in _blocks(message, "tool_result")}
        _require(answered == unanswered, "each tool_use needs a tool_result in the next message")
        unanswered = {block["id"] for block in _blocks(message, "tool_use")}
    _require(not unanswered, "each tool_use needs a tool_result in the next message")


def _check_responses(request):
    body = request.json
    _check_common(request, _RESPONSES_KEYS, body.get("tools", ()), "parameters")
    _require(all("strict" in tool for tool in body.get("tools", ())), "strict is required")
    unanswered, has_reasoning = set(), False
    for item in body["input"]:
        kind = item.get("type", "message")
        if kind == "reasoning":
            has_reasoning = body["store"] or item["encrypted_content"]
        elif kind == "function_call":
            _require(has_reasoning, "a function call needs its reasoning item")
            unanswered.add(item["call_id"])
        elif kind == "function_call_output":
            _require(isinstance(item["output"], str), "an output must be text")
            unanswered.remove(item["call_id"])
        else:
            _require(item["role"] in ("user", "assistant"), "unknown role")
    _require(not unanswered, "every function call needs an output")


def _check_ollama(request):
    body = request.json
    tools = [tool["function"] for tool in body.get("tools", ())]
    _check_common(request, _OLLAMA_KEYS, tools, "parameters")
    _require(body["stream"] is False, "this stand-in does not stream")
    _require(body.get("think", True) in (True, False, "low", "medium", "high"), "invalid think")


_APIS = {
    OPENAI: (_check_openai, _completion),
    ANTHROPIC: (_check_anthropic, _message),
    RESPONSES: (_check_responses, _response),
    OLLAMA: (_check_ollama, _ollama_reply),
}


def _history(request):
    body = request.json
    return body["input"] if "input" in body else body["messages"]


def _blocks(message, kind):
    content = message.get("content")
    return [b for b in content if b["type"] == kind] if isinstance(content, list) else []


def _is_prompt(message):
    return message.get("role") == "user" and _words(message) is not None


def _words(message):
    """Beside pictures, the text is one part among several."""
    texts = (part["text"] for kind in ("text", "input_text") for part in _blocks(message, kind))
    return message["content"] if isinstance(message["content"], str) else next(texts, None)
