"""The model call: what is sent, how replies are read, and what the meter is told."""

import anyio
import pytest

from cron.records.conversation import AgentError, Identity, OverBudget, Prompt, Reply, Usage
from cron.support.units import MIB, Duration
from gateway.agent.providers.apis import APIS
from gateway.agent.providers.base import Target
from gateway.config.providers import PRESETS, Price, ProviderSettings
from tests.support.agent import PROMPT
from tests.support.http import Response
from tests.support.model import HANG, Say, failure

KEY = "sk-test-0123456789"
USAGE = {"prompt_tokens": 100, "completion_tokens": 10}


def completion(message, reason="stop", usage=USAGE):
    choice = {"message": message, "finish_reason": reason}
    return Response(200, {"choices": [choice], "usage": usage})


async def error_of(rig, **options):
    with pytest.raises(AgentError) as caught:
        await rig.answer(**options)
    return caught.value


async def test_a_plain_wake_is_one_small_metered_request(rig, model, api):
    model.key = rig.dotenv["MY_KEY"] = KEY
    rig.main["api_key_env"] = "MY_KEY"
    prompt = Prompt("Be brief.", "Größe 静默 " * 50)
    assert await rig.answer(prompt) == Reply("Noted.")
    assert model.prompts == [prompt.user]
    assert len(model.requests[0].body) - len(prompt.text.encode()) < 180
    assert rig.meter.reserved == [(Identity("main", "small"), None)]
    assert rig.meter.settled == [Usage(100, 10, None, needs_price=api != "ollama")]


@pytest.mark.parametrize("path", ["", "/", "/v1/", "/v1{route}", "/v1?api-version=1"])
async def test_base_url_as_people_paste_it(rig, model, api, path):
    route = "/chat/completions" if api in ("openai", "ollama") else APIS[api].route
    rig.main["base_url"] = f" {model.url}{path.format(route=route)} "
    assert (await rig.answer()).text == "Noted."


AZURE = "https://me.services.ai.azure.com"


@pytest.mark.parametrize(
    ("given", "url", "field"),
    [
        ("openai", "https://api.openai.com/v1/responses", "max_output_tokens"),
        ("ollama", "http://127.0.0.1:11434/api/chat", "options"),
        ("anthropic", "https://api.anthropic.com/v1/messages", "max_tokens"),
        ("openrouter", "https://openrouter.ai/api/v1/chat/completions", "max_tokens"),
        ("https://eu.api.openai.com", "https://eu.api.openai.com/v1/responses", "store"),
        ("http://box/v1/responses", "http://box/v1/responses", "store"),
        ("http://box/chat/completions", "http://box/chat/completions", "max_tokens"),
        ("http://box:11434/api", "http://box:11434/api/chat", "options"),
        (AZURE, f"{AZURE}/openai/v1/chat/completions", "max_completion_tokens"),
        (f"{AZURE}/openai/v1/", f"{AZURE}/openai/v1/chat/completions", "max_completion_tokens"),
        (
            "https://me.openai.azure.com/v1",
            "https://me.openai.azure.com/openai/v1/chat/completions",
            "max_completion_tokens",
        ),
    ],
)
def test_each_host_gets_its_own_endpoint_and_token_limit(given, url, field):
    target = Target("main", PRESETS.get(given, ProviderSettings(api="openai", base_url=given)), "m")
    conversation = APIS[target.api](target, PROMPT, (), None)
    assert conversation.url == url and field in conversation.body()


async def test_pins_reach_the_request(rig, model, api):
    await rig.answer(model="large", reasoning_effort="minimal")
    body = model.requests[0].json
    assert body["model"] == "large"
    field, value = {
        "openai": ("reasoning_effort", "minimal"),
        "responses": ("reasoning", {"effort": "minimal"}),
        "anthropic": ("output_config", {"effort": "low"}),
        "ollama": ("think", "low"),
    }[api]
    assert body[field] == value


@pytest.mark.parametrize(
    ("say", "reply"), [(Say(""), Reply("")), (Say("Half", cut_off=True), Reply("Half", True))]
)
async def test_empty_and_cut_off_replies_are_counted(rig, model, api, say, reply):
    model.answer = say
    assert await rig.answer() == reply
    assert rig.meter.settled == [Usage(100, 10, None)]


@pytest.mark.parametrize("usage", [None, (0, 0), (-5, 3), ("many", 1)])
async def test_a_reply_without_usage_keeps_its_reservation(rig, model, api, usage):
    model.usage = usage
    assert (await rig.answer()).text == "Noted."
    assert rig.meter.events == ["reserve"]


async def test_content_in_parts_leaves_out_thoughts(rig, model):
    parts = [{"type": "thinking", "thinking": [{"text": "hm"}]}, {"type": "text", "text": "Hi"}]
    model.answer = completion({"content": parts, "reasoning": "hm"})
    assert (await rig.answer()).text == "Hi"


async def test_a_refusal_fails_and_is_counted(rig, model):
    model.answer = completion({"content": None, "refusal": "I cannot help"})
    assert "I cannot help" in str(await error_of(rig))
    assert rig.meter.events == ["reserve", "settle"]


@pytest.mark.parametrize("key", [None, "sk-“curly”", "two\nlines"])
async def test_a_missing_or_mangled_key_blocks_before_any_request(rig, model, key):
    rig.main["api_key_env"], rig.dotenv["MY_KEY"] = "MY_KEY", key
    error = await error_of(rig)
    assert error.reason == "blocked_config" and "MY_KEY" in str(error)
    assert not model.requests and not rig.meter.events


@pytest.mark.parametrize("status", [408, 409, 429, 500, 529])
async def test_three_spaced_attempts(rig, model, api, status):
    model.answer = failure(status, "Busy")
    error = await error_of(rig)
    assert f"HTTP {status}: Busy" in str(error) and not error.permanent
    assert rig.meter.events == ["reserve", "refund"] * 3
    first, second = rig.clock.sleeps
    assert 1 <= first < second


async def test_a_timeout_keeps_its_reservation_and_is_not_repeated(rig, model):
    model.answer, rig.main["timeout"] = HANG, Duration(0.3)
    assert "providers.main.timeout" in str(await error_of(rig))
    assert rig.meter.events == ["reserve"]


async def test_a_dropped_connection_is_tried_again(rig, model):
    model.queue(lambda request: lambda connection: connection.close())
    assert (await rig.answer()).text == "Noted."
    assert rig.meter.events == ["reserve", "reserve", "settle"]


async def test_a_stopped_server_costs_nothing(rig, model):
    model.stop()
    assert f"cannot be reached at 127.0.0.1:{model.port}" in str(await error_of(rig))
    assert rig.meter.events == ["reserve", "unsent"] * 3


@pytest.mark.parametrize(
    ("response", "cause"),
    [
        (failure(401, f"Incorrect key {KEY}"), "MY_KEY"),
        (failure(402), "credit"),
        (failure(403), "MY_KEY"),
        (failure(404), "'small'"),
        (failure(429, type="insufficient_quota"), "credit"),
        (failure(429, code="project_spend_limit_exceeded"), "credit"),
        (failure(429, details={"error_code": "enforced_spend_limit_reached"}), "credit"),
        (failure(200, code=402), "credit"),
        (Response(400, [{"error": {"message": "Please pass a valid API key"}}]), "MY_KEY"),
        (Response(308, b"", {"Location": "/v2"}), "base_url"),
    ],
)
async def test_lasting_errors_get_one_attempt(rig, model, response, cause):
    model.answer, rig.main["api_key_env"], rig.dotenv["MY_KEY"] = response, "MY_KEY", KEY
    error = await error_of(rig)
    assert error.permanent and not error.refused and error.reason == "model_error"
    assert cause in str(error) and KEY not in str(error)
    assert len(model.requests) == 1


@pytest.mark.parametrize(
    "response",
    [
        failure(400, code="context_length_exceeded"),
        failure(500, type="exceed_context_size_error"),
        failure(400, "prompt is too long: 300000 tokens > 200000 maximum"),
        Response(400, {"error": "the prompt is longer than the context length available"}),
        Response(413, "<h1>Too large</h1>"),
    ],
)
async def test_overflow(rig, model, response):
    model.answer = response
    assert (await error_of(rig)).overflow
    assert len(model.requests) == 1


@pytest.mark.parametrize(
    ("headers", "sleeps"),
    [
        ({"Retry-After": "30"}, [30]),
        ({"Retry-After": "30", "retry-after-ms": "2500"}, [2.5]),
        ({"Retry-After": "Fri, 15 Jan 2027 08:00:20 GMT"}, [20]),
    ],
)
async def test_the_servers_wait_is_honoured(rig, model, headers, sleeps):
    model.queue(failure(429, headers=headers))
    await rig.answer()
    assert rig.clock.sleeps == sleeps


@pytest.mark.parametrize(
    ("status", "headers", "attempts"),
    [
        (429, {"Retry-After": "3600"}, 1),
        (429, {"retry-after-ms": "inf"}, 1),
        (429, {"retry-after-ms": "nan"}, 3),
        (500, {"x-should-retry": "false"}, 1),
        (400, {"x-should-retry": "true"}, 3),
    ],
)
async def test_headers_decide_on_retries(rig, model, status, headers, attempts):
    model.answer = failure(status, headers=headers)
    assert not (await error_of(rig)).permanent
    assert len(model.requests) == attempts


async def test_an_error_under_http_200_is_a_failure_and_is_counted(rig, model):
    model.answer = Response(200, {"choices": [{"error": {"message": "Died"}}], "usage": USAGE})
    assert "Died" in str(await error_of(rig))
    assert rig.meter.settled == [Usage(100, 10, None)]


@pytest.mark.parametrize(
    "body",
    ["<html>", "", "[]", '{"choices": []}', '{"content": 1}', "[" * 50_000, "x" * (8 * MIB + 1)],
    ids=lambda body: body[:8],
)
async def test_unreadable_replies_name_the_setting(rig, model, api, body):
    model.answer = Response(200, body)
    assert "base_url" in str(await error_of(rig))
    assert rig.meter.events == ["reserve"]


async def test_no_request_follows_a_cancel(rig, model):
    rig.providers["backup"], rig.main["fallback"] = dict(rig.main), ("backup",)
    model.answer = HANG
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(rig.answer)
        while not model.requests:
            await anyio.sleep(0.005)
        tasks.cancel_scope.cancel()
    assert len(model.requests) == 1 and rig.meter.events == ["reserve"]


async def test_each_attempt_is_bound_by_the_budget(rig, model):
    model.answer, rig.meter.allowed_calls = failure(500), 2
    rig.main["fallback"] = ("relay",)
    with pytest.raises(OverBudget):
        await rig.answer()
    assert len(model.requests) == 2


async def test_the_reservation_covers_a_token_a_byte_and_a_full_reply(rig, model, api):
    rig.main |= {"price": Price(input=2, output=10), "max_output_tokens": 500}
    prompt = Prompt("", "静" * 1000)
    model.usage = (3000, 500)
    await rig.answer(prompt)
    cost, worst = rig.meter.settled[0].cost_usd, rig.meter.reserved[0][1]
    assert cost == pytest.approx(0.011) and cost <= worst < cost * 1.1


async def test_the_providers_figure_comes_before_the_price(rig, model):
    rig.main["price"] = Price(input=2, output=10)
    model.answer = completion({"content": "Hi"}, usage=USAGE | {"cost": 0.5})
    await rig.answer()
    assert rig.meter.settled == [Usage(100, 10, 0.5)]


async def test_reasoning_that_only_the_total_shows_is_counted(rig, model):
    model.answer = completion({"content": "Hi"}, usage=USAGE | {"total_tokens": 400})
    await rig.answer()
    assert rig.meter.settled == [Usage(100, 300, None)]


async def test_anthropic_input_includes_the_cache(rig, model):
    rig.main |= {"api": "anthropic", "price": Price(input=10, output=0, cached_input=1)}
    usage = {"input_tokens": 100, "output_tokens": 5, "cache_read_input_tokens": 1000}
    usage["cache_creation_input_tokens"] = None
    model.answer = Response(200, {"content": [], "stop_reason": "new_kind", "usage": usage})
    await rig.answer()
    assert rig.meter.settled == [Usage(1100, 5, pytest.approx(0.002))]


async def test_listed_prices(rig):
    async def price(provider, name):
        return await rig.agent.price(rig.spec(provider=provider, model=name), 10**6, 10**6)

    assert await price("openai", "gpt-4o-mini") == pytest.approx(0.75)
    assert await price("main", "gpt-4o-mini") == pytest.approx(0.75)
    assert await price("openrouter", "openai/gpt-4o-mini") == pytest.approx(0.75)
    for provider, name in [("ollama", "gpt-4o-mini"), ("openai", "unheard-of"), ("relay", None)]:
        assert await price(provider, name) is None
    await rig.answer(model="gpt-4o-mini")
    assert 0 < rig.meter.settled[0].cost_usd < rig.meter.reserved[0][1]
