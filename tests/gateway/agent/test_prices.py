"""What a call is counted at, where the bill or the list is not the plain one."""

import pytest
from genai_prices.data_snapshot import set_custom_snapshot

from cron.support.units import DAY
from gateway.config.providers import Price, PriceListSettings
from tests.support.http import LoopbackServer, Response

NEW_MODEL = {
    "id": "brand-new",
    "match": {"equals": "brand-new"},
    "prices": {"input_mtok": 3, "output_mtok": 7},
}
LIST = [
    {
        "id": "acme",
        "name": "Acme",
        "api_pattern": r"http://127\.0\.0\.1",
        "models": [NEW_MODEL],
    }
]


def completion(model=None, **usage):
    usage = {"prompt_tokens": 10**6, "completion_tokens": 0} | usage
    return Response(200, {"model": model, "choices": [{"message": {}}], "usage": usage})


@pytest.mark.parametrize(
    ("is_byok", "upstream", "cost"), [(True, 4.2, 4.4), (True, None, 2.2), (False, 4.2, 0.2)]
)
async def test_an_own_key_at_openrouter_costs_the_fee_and_the_upstream_bill(
    rig, model, is_byok, upstream, cost
):
    rig.main["price"] = Price(input=2, output=10)
    details = {"upstream_inference_cost": upstream}
    model.answer = completion(cost=0.2, is_byok=is_byok, cost_details=details)
    await rig.answer()
    assert rig.meter.settled[0].cost_usd == pytest.approx(cost)


async def test_responses_counts_cache_reads_and_writes(rig, model):
    price = Price(input=10, output=100, cached_input=1, cache_write=20)
    rig.main |= {"api": "responses", "price": price}
    details = {"cached_tokens": 600, "cache_write_tokens": 300}
    usage = {"input_tokens": 1000, "output_tokens": 50, "input_tokens_details": details}
    model.answer = Response(200, {"output": [], "usage": usage})
    await rig.answer()
    assert rig.meter.settled[0].cost_usd == pytest.approx((1000 + 600 + 6000 + 5000) / 1e6)


async def test_an_alias_is_priced_by_the_name_in_the_reply(rig, model):
    model.answer = completion("gpt-6-luna")
    await rig.answer(model="my-deployment")
    listed = await rig.agent.price(rig.spec(model="gpt-6-luna"), 10**6, 0)
    assert listed and rig.meter.settled[0].cost_usd == listed


async def test_a_model_priced_only_by_its_bills_is_still_bound_by_dollars(rig, model):
    rig.providers["openrouter"] = rig.main | {"api_key_env": ""}
    model.answer, agent = completion(cost=4.2), rig.agent
    for _ in range(2):
        await rig.answer(agent=agent, provider="openrouter")
    first, second = (usd for _, usd in rig.meter.reserved)
    assert first > 0 and second == 4.2


@pytest.mark.parametrize(
    ("table", "needs_price"),
    [
        ({}, False),
        ({"model": "claude-unheard-of"}, True),
        ({"model": "claude-unheard-of", "api": "ollama"}, False),
        ({"model": "claude-unheard-of", "price": Price(input=0, output=0)}, False),
    ],
)
async def test_only_a_hosted_model_needs_a_price(rig, table, needs_price):
    rig.main |= table
    await rig.answer()
    assert rig.meter.settled[0].needs_price is needs_price


@pytest.fixture
def price_list():
    with LoopbackServer(lambda request: Response(200, LIST)) as server:
        yield server
    set_custom_snapshot(None)


async def test_the_list_is_fetched_daily_if_asked_and_survives_a_failure(rig, price_list):
    spec = rig.spec(model="brand-new")
    rig.price_list = PriceListSettings(url=price_list.url)
    assert await rig.agent.price(spec, 10**6, 10**6) is None and not price_list.requests
    rig.price_list = PriceListSettings(refresh=True, url=price_list.url)
    agent = rig.agent
    assert [await agent.price(spec, 10**6, 10**6) for _ in range(2)] == [10, 10]
    assert len(price_list.requests) == 1
    price_list.respond = lambda request: Response(200, "<html>")
    await rig.clock.sleep(DAY)
    assert await agent.price(spec, 10**6, 10**6) == 10 and len(price_list.requests) == 2
