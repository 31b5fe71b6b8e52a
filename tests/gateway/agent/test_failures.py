"""Refused content, waits that outlast a call, and replies that were all reasoning."""

import pytest

from cron.records.conversation import AgentError, OverBudget, Reply
from gateway.config.providers import Price
from tests.support.http import Response
from tests.support.model import Say, failure

FILTERED = failure(400, "The response was filtered", code="content_filter")
DECLINED = {"type": "message", "content": [{"type": "refusal", "refusal": "No."}]}


async def error_of(rig, **options):
    with pytest.raises(AgentError) as caught:
        await rig.answer(**options)
    return caught.value


def limits(model):
    bodies = [request.json | request.json.get("options", {}) for request in model.requests]
    return [b.get("max_tokens") or b.get("max_output_tokens") or b["num_predict"] for b in bodies]


def ok(**body):
    return Response(200, body)


@pytest.mark.parametrize(
    ("api", "response"),
    [
        ("chat", FILTERED),
        ("chat", failure(400, "Your prompt was flagged", code="invalid_prompt")),
        ("chat", failure(400, "Content Exists Risk")),
        ("chat", failure(400, "Inappropriate input", code="data_inspection_failed")),
        ("chat", failure(403, "Moderated", metadata={"flagged_input": "prompt is too long"})),
        ("chat", failure(400, "Provider returned error", metadata={"raw": "PROHIBITED_CONTENT"})),
        ("chat", ok(choices=[{"message": {"refusal": "No."}}])),
        ("chat", ok(choices=[{"message": {"content": "Ha"}, "finish_reason": "content_filter"}])),
        ("chat", ok(choices=[{"finish_reason": "content_filter: SAFETY"}])),
        ("responses", ok(output=[DECLINED], status="completed")),
        ("responses", ok(output=[], incomplete_details={"reason": "content_filter"})),
        ("responses", ok(output=[], status="failed", error={"code": "bio_policy"})),
        ("anthropic", ok(content=[], stop_reason="refusal")),
        ("anthropic", failure(400, "Output blocked by content filtering policy")),
    ],
)
async def test_refused_content_is_told_apart_and_asked_once(rig, model, api, response):
    rig.main["api"], model.answer = api, response
    error = await error_of(rig)
    assert error.refused and not error.overflow and len(model.requests) == 1


@pytest.mark.parametrize(
    "response",
    [
        failure(400, "Unknown parameter: 'tools'"),
        failure(403, "Country, region, or territory not supported"),
        failure(404, "No endpoints found matching your data policy"),
        failure(500, "The content filter is down"),
        Response(403, "<h1>Blocked by the office's content filter</h1>"),
    ],
)
async def test_a_bad_setting_is_no_refusal(rig, model, response):
    model.answer = response
    assert not (await error_of(rig)).refused


@pytest.mark.parametrize(
    ("response", "flag"),
    [
        (Response(400, {"error": "library/gemma3:4b does not support tools"}), "--tools"),
        (failure(404, "No endpoints found that support tool use."), "--tools"),
        (failure(400, '"auto" tool choice requires --enable-auto-tool-choice'), "--tools"),
        (failure(500, "tools param requires --jinja flag"), "--tools"),
        (Response(400, {"error": '"gemma3:4b" does not support thinking'}), "--reasoning-effort"),
    ],
)
async def test_a_model_that_lacks_an_ability_is_not_asked_again(rig, model, response, flag):
    model.answer = response
    error = await error_of(rig)
    assert error.permanent and f"take {flag} off" in str(error) and len(model.requests) == 1


@pytest.mark.parametrize(
    ("second", "refused"), [(FILTERED, True), (failure(401), True), (failure(503), False)]
)
async def test_a_chain_refuses_only_if_no_fallback_may_yet_answer(rig, model, second, refused):
    rig.providers["backup"], rig.main["fallback"] = dict(rig.main), ("backup",)
    model.queue(FILTERED)
    model.answer = second
    assert (await error_of(rig)).refused is refused


@pytest.mark.parametrize("raw", ["Quota of sk-0123456789 is gone", {"detail": "Quota " * 999}])
async def test_openrouter_passes_on_the_cause(rig, model, raw):
    rig.dotenv["MY_KEY"] = "sk-0123456789"
    metadata = {"raw": raw, "provider_name": "Acme"}
    model.answer = failure(400, "Provider returned error", metadata=metadata)
    text = str(await error_of(rig))
    assert "Acme" in text and "Quota" in text and "sk-0" not in text and len(text) < 600


async def test_geminis_wait_and_message_are_read_from_its_list(rig, model):
    details = [{"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "40s"}]
    model.answer = Response(429, [{"error": {"message": "Slow down", "details": details}}])
    error = await error_of(rig)
    assert "HTTP 429: Slow down." in str(error)
    assert (rig.clock.sleeps, error.retry_after) == ([40, 40], 40)


async def test_a_long_wait_is_passed_on_and_binds_later_wakes(rig, model):
    model.queue(failure(429, headers={"Retry-After": "1800"}))
    agent = rig.agent
    assert (await error_of(rig, agent=agent)).retry_after == 1800
    await rig.clock.sleep(1000)
    error = await error_of(rig, agent=agent)
    assert (error.retry_after, error.permanent, len(model.requests)) == (800, False, 1)
    assert await rig.answer(agent=agent, model="other") == Reply("Noted.")
    await rig.clock.sleep(800)
    assert await rig.answer(agent=agent) == Reply("Noted.")


async def test_a_fallback_is_not_kept_waiting(rig, model):
    rig.providers["backup"], rig.main["fallback"] = rig.main | {"model": "spare"}, ("backup",)
    model.queue(failure(429, headers={"Retry-After": "1800"}), *[failure(503)] * 3)
    agent = rig.agent
    assert (await error_of(rig, agent=agent)).retry_after is None
    await rig.answer(agent=agent)
    assert [request.json["model"] for request in model.requests] == ["small", *["spare"] * 4]


@pytest.mark.parametrize(
    ("name", "effort", "limit"),
    [
        ("gpt-6-luna", None, 25_000),
        ("openai/o3", None, 25_000),
        ("gpt-6-luna", "none", 4096),
        ("small", "high", 25_000),
        ("small", None, 4096),
    ],
)
async def test_a_reasoning_model_gets_room(rig, model, name, effort, limit):
    await rig.answer(model=name, reasoning_effort=effort)
    assert limits(model) == [limit]


@pytest.mark.parametrize("text", ["", "<think>On the other hand"])
async def test_a_reply_that_was_all_reasoning_is_bought_again_with_more_room(rig, model, api, text):
    model.queue(Say(text, cut_off=True))
    assert await rig.answer(max_turns=1) == Reply("Noted.")
    first, second = limits(model)
    assert first == 4096 and second > 20_000 and len(rig.meter.settled) == 2


@pytest.mark.parametrize(
    ("table", "asked"),
    [({}, [4096, 25_000]), ({"model": "gpt-6-luna"}, [25_000]), ({"max_output_tokens": 99}, [99])],
)
async def test_with_no_more_room_it_is_never_bought_again(rig, model, table, asked):
    rig.main |= table
    model.answer = Say(cut_off=True)
    error = await error_of(rig)
    assert error.refused and f"all {asked[-1]:,} output tokens" in str(error)
    assert limits(model) == asked


async def test_more_room_than_the_server_has_is_not_bought_again_either(rig, model):
    model.queue(Say(cut_off=True), failure(400, "max_tokens must be at most 8192"))
    assert (await error_of(rig)).refused and limits(model) == [4096, 25_000]


@pytest.mark.parametrize(
    "objection",
    [
        failure(402, "This request requires more credits, or fewer max_tokens."),
        failure(400, "The maximum context length is 8192. You requested 25000 in the completion."),
    ],
)
async def test_the_roomy_default_gives_way_to_a_server(rig, model, objection):
    model.queue(objection)
    assert await rig.answer(model="gpt-6-luna") == Reply("Noted.")
    assert limits(model) == [25_000, 4096]


async def test_the_roomy_default_gives_way_to_a_small_budget(rig, model):
    rig.main |= {"model": "gpt-6-luna", "price": Price(input=0, output=10)}
    rig.meter.allowed_usd = 0.05
    assert await rig.answer() == Reply("Noted.") and limits(model) == [4096]
    rig.meter.allowed_usd = 0.01
    with pytest.raises(OverBudget):
        await rig.answer()
