"""What is particular to each API, and how a request is changed when a server objects to it."""

import json

import msgspec
import pytest

from cron.records.conversation import AgentError, Prompt, Reply, SavedConversation
from cron.support.http.client import new_client
from cron.support.secrets import Secrets
from gateway.agent.providers.apis import APIS
from gateway.agent.providers.base import Result, Target
from gateway.agent.providers.prices import Prices
from gateway.agent.providers.request import Caller
from gateway.agent.saving import resume, saved
from gateway.config.providers import PriceListSettings, ProviderSettings
from tests.support.agent import PROMPT
from tests.support.http import Response
from tests.support.model import Say, call, failure

SCHEMA = {
    "type": "object",
    "properties": {"wake": {"type": "boolean"}},
    "required": ["wake"],
    "additionalProperties": False,
}
ASK = Prompt("Decide.", "Is it news?", SCHEMA)


def message(text, phase=None):
    content = [{"type": "output_text", "text": text}]
    return {"type": "message", "role": "assistant", "phase": phase, "content": content}


async def test_responses_stores_nothing_and_sends_every_item_back(rig, model):
    rig.main["api"] = "responses"
    model.queue(Say("Let me look.", [("notepad_get", {})]))
    assert await rig.answer(tools=("notepad",), reasoning_effort="high") == Reply("Noted.")
    body = model.requests[1].json
    assert (body["store"], body["instructions"]) == (False, PROMPT.system)
    assert all(tool["strict"] is False for tool in body["tools"])
    _, reasoning, comment, made, result = body["input"]
    assert (reasoning["encrypted_content"], comment["phase"]) == ("gAAAA", "commentary")
    assert result["call_id"] == made["call_id"] != made["id"]


async def test_commentary_is_never_the_answer(rig, model):
    rig.main["api"] = "responses"
    model.queue(
        Response(200, {"output": [message("Checking.", "commentary")]}),
        Response(200, {"output": [message("Nearly.", "commentary"), message("[SILENT]")]}),
    )
    assert await rig.answer() == Reply("[SILENT]")


async def test_a_completed_response_that_fills_the_limit_is_cut_off(rig, model):
    rig.main |= {"api": "responses", "max_output_tokens": model.usage[1]}
    assert (await rig.answer()).cut_off


async def test_a_response_that_failed_on_the_server_is_tried_again(rig, model):
    rig.main["api"] = "responses"
    error = {"code": "server_error", "message": "Oops"}
    model.queue(Response(200, {"status": "failed", "error": error, "output": []}))
    assert await rig.answer() == Reply("Noted.")


async def test_a_model_without_encrypted_reasoning_still_gets_tools(rig, model):
    rig.main["api"] = "responses"
    model.queue(failure(400, "Encrypted content is not supported with this model."))
    assert await rig.answer(tools=("notepad",)) == Reply("Noted.")
    assert ["include" in request.json for request in model.requests] == [True, False]


async def test_a_proxy_that_wants_responses_for_tools_gets_it(rig, model):
    objection = failure(400, "Function tools are not supported here. Use /v1/responses instead.")
    model.queue(objection, call("notepad_get"))
    assert await rig.answer(tools=("notepad",)) == Reply("Noted.")
    assert [r.path for r in model.requests] == ["/v1/chat/completions", *["/v1/responses"] * 2]
    assert 'api = "responses"' in rig.meter.warnings[0]
    rig.main["api"], model.answer = "chat", objection
    with pytest.raises(AgentError, match='api = "responses"'):
        await rig.answer(tools=("notepad",))


async def test_the_token_limit_is_resent_under_the_name_asked_for(rig, model):
    objection = failure(400, "'max_tokens' is not supported. Use 'max_completion_tokens' instead.")
    model.answer = lambda request: objection if "max_tokens" in request.json else "Noted."
    assert await rig.answer() == Reply("Noted.")
    assert model.requests[1].json["max_completion_tokens"] == 4096
    rig.main["token_limit_field"] = "max_tokens"
    with pytest.raises(AgentError, match="token_limit_field"):
        await rig.answer()
    assert len(model.requests) == 3


@pytest.mark.parametrize("thought", ["", "Hm.", None])
async def test_reasoning_content_goes_back_even_when_empty(rig, model, thought):
    made = {"id": "c1", "function": {"name": "notepad_get", "arguments": "{}"}}
    said = {"content": "", "reasoning_content": thought, "tool_calls": [made]}
    model.queue(Response(200, {"choices": [{"message": said}]}))
    await rig.answer(tools=("notepad",))
    assert model.requests[1].json["messages"][2]["reasoning_content"] == thought


async def test_ollama_is_told_never_to_cut_a_prompt(rig, model):
    rig.providers["ollama"] = {"base_url": model.base_url, "model": "m", "context_tokens": 8192}
    model.answer = Response(400, {"error": "the input length exceeds the context length"})
    with pytest.raises(AgentError, match=r"providers\.ollama\.context_tokens") as caught:
        await rig.answer(provider="ollama")
    [request] = model.requests
    assert caught.value.overflow and request.path == "/api/chat"
    assert request.json["truncate"] is False and request.json["shift"] is False
    assert request.json["options"] == {"num_predict": 4096, "num_ctx": 8192}


async def test_ollama_behind_a_proxy_that_passes_only_v1(rig, model):
    rig.providers["ollama"] = {"base_url": model.base_url, "model": "m"}
    model.queue(Response(404, "404 page not found"))
    assert await rig.answer(provider="ollama") == Reply("Noted.")
    assert model.requests[1].path == "/v1/chat/completions" and rig.meter.warnings
    model.answer = Response(404, {"error": "model 'm' not found"})
    with pytest.raises(AgentError, match="model's name"):
        await rig.answer(provider="ollama")
    assert len(model.requests) == 3


@pytest.mark.parametrize(
    ("name", "effort", "thinking", "level"),
    [
        ("claude-haiku-4-5", "low", {"type": "enabled", "budget_tokens": 2048}, None),
        ("claude-opus-4-20250514", "minimal", {"type": "enabled", "budget_tokens": 1024}, None),
        ("claude-3-7-sonnet-latest", "max", {"type": "enabled", "budget_tokens": 15_750}, None),
        ("claude-haiku-4-5", "none", {"type": "disabled"}, None),
        ("claude-sonnet-4-6", "high", {"type": "adaptive"}, "high"),
        ("claude-haiku-5-5", "none", {"type": "disabled"}, None),
        ("claude-opus-5-5", "none", {"type": "adaptive"}, "low"),
        ("anthropic/claude-sonnet-5.6", "none", {"type": "adaptive"}, "low"),
        ("claude-fable-5", "none", {"type": "adaptive"}, "low"),
    ],
)
async def test_each_claude_gets_a_form_of_thinking_that_it_takes(
    rig, model, name, effort, thinking, level
):
    rig.main["api"] = "anthropic"
    await rig.answer(model=name, reasoning_effort=effort)
    body = model.requests[0].json
    assert (body["thinking"], body.get("output_config", {}).get("effort")) == (thinking, level)


@pytest.mark.parametrize(
    ("effort", "forms"), [("none", ["disabled", "adaptive"]), ("low", ["adaptive", "enabled"])]
)
async def test_an_unknown_claude_gets_each_form_once(rig, model, effort, forms):
    rig.main["api"], model.answer = "anthropic", failure(400, "thinking.type is not supported")
    with pytest.raises(AgentError, match="not supported"):
        await rig.answer(reasoning_effort=effort)
    assert [request.json["thinking"]["type"] for request in model.requests] == forms


async def test_a_thinking_budget_stays_below_the_limit(rig, model):
    rig.main |= {"api": "anthropic", "model": "claude-haiku-4-5", "max_output_tokens": 1025}
    await rig.answer(reasoning_effort="high")
    assert model.requests[0].json["thinking"]["budget_tokens"] == 1024
    rig.main["max_output_tokens"] = 1024
    with pytest.raises(AgentError, match="max_output_tokens"):
        await rig.answer(reasoning_effort="high")


async def test_a_schema_is_enforced_and_stated_and_takes_no_tools(rig, model, api):
    model.answer = '{"wake": true}'
    assert await rig.answer(ASK, tools=("shell",)) == Reply('{"wake": true}')
    body = model.requests[0].json
    named = {"name": "reply", "schema": SCHEMA, "strict": True}
    field, value = {
        "openai": ("response_format", {"type": "json_schema", "json_schema": named}),
        "responses": ("text", {"format": {"type": "json_schema", **named}}),
        "anthropic": ("output_config", {"format": {"type": "json_schema", "schema": SCHEMA}}),
        "ollama": ("format", SCHEMA),
    }[api]
    assert body.pop(field) == value and "tools" not in body
    assert "additionalProperties" in str(body)


async def test_a_server_without_schemas_is_asked_in_words(rig, model, api):
    model.queue(
        failure(400, "This response_format type is unavailable now"),
        '<think>Hm.</think>Here it is:\n```json\n{"wake": true}\n```',
    )
    assert await rig.answer(ASK) == Reply('{"wake": true}')
    assert [r.body.count(b"additionalProperties") for r in model.requests] == [2, 1]


async def test_a_command_is_asked_for_the_schema_in_words(rig):
    rig.providers["main"] = {"command": ("cat",)}
    assert json.dumps(SCHEMA, separators=(",", ":")) in (await rig.answer(ASK)).text


async def test_a_conversation_is_carried_on_from_stored_json(rig, model, api):
    target = Target("main", ProviderSettings(**rig.main), "small")

    def stored(conversation):
        text = json.dumps(msgspec.to_builtins(saved(conversation, Secrets({}))))
        return resume(msgspec.json.decode(text, type=SavedConversation), target, (), None)

    model.queue(call("notepad_get"), "Rye is back.", "Since noon.")
    async with await new_client() as client:
        prices = Prices(PriceListSettings(), rig.clock)
        caller = Caller(client, target, rig.wake(), prices, rig.clock)
        conversation = APIS[target.api](target, PROMPT, (), None)
        [made] = (await caller.call(conversation)).calls
        conversation = stored(conversation)
        conversation.add_results([Result(made, "Rye: 5", is_error=False)])
        await caller.call(conversation)
        conversation = stored(conversation)
        conversation.add_user_message("Since when?")
        assert (await caller.call(conversation)).text == "Since noon."
    assert (model.tool_results, model.prompts[-1]) == (["Rye: 5"], "Since when?")
    for text in (PROMPT.system, PROMPT.user, "Rye is back."):
        assert text.encode() in model.requests[-1].body
