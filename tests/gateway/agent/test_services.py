"""What particular services demand, charge for, and mean by their answers."""

import anyio
import pytest

from cron.records.conversation import AgentError
from cron.support.errors import Refusal
from gateway.agent.providers import request
from gateway.agent.providers.apis import APIS
from gateway.agent.providers.base import Target
from gateway.agent.tools.schemas import as_one_object
from gateway.config.providers import PRESETS
from tests.support.agent import PROMPT
from tests.support.http import Response
from tests.support.model import failure

USAGE = {"input_tokens": 100, "output_tokens": 10}


async def error_of(rig, **options):
    with pytest.raises(AgentError) as caught:
        await rig.answer(**options)
    return caught.value


async def test_a_key_for_several_workspaces_names_one(rig, model):
    def respond(asked, serve=model.respond):
        if asked.headers["anthropic-workspace-id"] == "wrkspc_01A":
            return serve(asked)
        return failure(400, "anthropic-workspace-id is required when authenticating with a key")

    rig.main["api"], model.respond = "anthropic", respond
    error, [remark] = await error_of(rig), await rig.agent.check_models([rig.spec()])
    assert error.permanent and "Set workspace_id under [providers.main]" in str(error)
    assert remark.level == "problem" and "Set workspace_id" in remark.text
    rig.main["workspace_id"] = " wrkspc_01A "
    assert (await rig.answer()).text == "Noted."
    rig.main["workspace_id"] = "Default"
    with pytest.raises(Refusal, match="wrkspc_"):
        await rig.answer()


async def test_ollamas_full_context_is_not_taken_for_the_output_limit(rig, model):
    message = {"role": "assistant", "content": "", "thinking": "Hm"}
    counts = {"prompt_eval_count": 3000, "eval_count": 990}
    model.answer = Response(200, {"message": message, "done_reason": "length", **counts})
    rig.main["api"] = "ollama"
    error = await error_of(rig)
    assert error.overflow and "providers.main.context_tokens" in str(error)
    assert len(model.requests) == 1


@pytest.mark.parametrize(
    ("effort", "fallback", "minutes"), [(None, (), 3), ("high", (), 10), ("high", ("relay",), 9)]
)
async def test_the_time_limit_follows_the_output_limit(rig, monkeypatch, effort, fallback, minutes):
    limits, fail_after = [], anyio.fail_after
    rig.main |= {"api": "anthropic", "fallback": fallback}
    with fail_after(600):
        monkeypatch.setattr(
            request.anyio, "fail_after", lambda s: limits.append(s) or fail_after(s)
        )
        await rig.answer(reasoning_effort=effort)
    assert limits[0] == minutes * 60


@pytest.mark.parametrize("api", ["responses", "chat"])
@pytest.mark.parametrize(
    ("provider", "name", "opts_out"),
    [
        ("openai", "gpt-6-luna", True),
        ("openai", "gpt-5.6", True),
        ("openai", "gpt-5.5", False),
        ("openai", "gpt-4o", False),
        ("openrouter", "gpt-6-luna", False),
    ],
)
def test_openai_is_not_paid_to_cache_a_single_turn(api, provider, name, opts_out):
    conversation = APIS[api](Target(provider, PRESETS[provider], name), PROMPT, (), None)
    sent = conversation.request().get("prompt_cache_options")
    assert sent == ({"mode": "explicit"} if opts_out else None)


async def test_anthropic_caches_a_tool_loop_unless_a_proxy_objects(rig, model):
    rig.main["api"] = "anthropic"
    await rig.answer()
    model.queue(failure(400, "cache_control: Extra inputs are not permitted"))
    await rig.answer(tools=("notepad",))
    sent = [each.json.get("cache_control") for each in model.requests]
    assert sent == [None, {"type": "ephemeral"}, None]


async def test_thinking_that_is_bound_to_other_tools_is_dropped(rig, model):
    thinking = {"type": "thinking", "thinking": "Hm", "signature": "c2ln"}
    use = {"type": "tool_use", "id": "t1", "name": "notepad_get", "input": {"key": "a"}}
    bound = failure(
        400,
        "Invalid `signature` in `thinking` block. The block is bound to a different conversation.",
    )
    model.queue(Response(200, {"content": [thinking, use], "usage": USAGE}))
    model.answer = lambda asked: bound if b"c2ln" in asked.body else "Done."
    rig.main["api"] = "anthropic"
    assert (await rig.answer(tools=("notepad",), reasoning_effort="low")).text == "Done."
    last = model.requests[-1].json
    assert last["messages"][1]["content"] == [use] and last["thinking"] == {"type": "adaptive"}


async def test_anthropics_reason_for_a_refusal_is_passed_on(rig, model):
    why = {"type": "refusal", "category": "cyber", "explanation": "It looks like malware."}
    reply = {"content": [], "stop_reason": "refusal", "stop_details": why, "usage": USAGE}
    rig.main["api"], model.answer = "anthropic", Response(200, reply)
    assert "category 'cyber'. It looks like malware." in str(await error_of(rig))


def test_a_choice_at_the_top_of_a_tools_schema_becomes_one_object():
    page = {"properties": {"kind": {"const": "page"}, "id": {}}, "required": ["kind", "id"]}
    user = {"properties": {"kind": {"const": "user"}}, "required": ["kind"], "$ref": "#/$defs/u"}
    flat = as_one_object(
        {
            "oneOf": [page, {"$ref": "#/$defs/u"}],
            "allOf": [{"properties": {"n": {"type": "integer"}}, "required": ["n"]}, True],
            "$defs": {"u": user},
        }
    )
    kinds = {"anyOf": [{"const": "page"}, {"const": "user"}]}
    assert flat == {
        "type": "object",
        "properties": {"n": {"type": "integer"}, "kind": kinds, "id": {}},
        "required": ["kind", "n"],
        "$defs": {"u": user},
    }
