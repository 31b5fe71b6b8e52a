"""A hosted model with no price escapes every dollar cap, so its owner is told."""

import pytest


async def use(world, model, name, **more):
    table = {"base_url": model.base_url, "model": name, **more}
    world.config["providers"]["main"].pop("price", None)
    await world.configure(providers={"main": table})


def alerts(hook):
    return [request for request in hook.requests if b"no known price" in request.body]


async def open_stages(world):
    return [incident["stage"] for incident in (await world.get("incidents"))["incidents"]]


async def test_it_is_told_once_for_all_jobs_and_ends_with_a_price(world, model, hook):
    for name in ("one", "two"):
        await world.create(name=name, script=world.source("news"))
    await use(world, model, "claude-unheard-of")
    for name in ("one", "two", "one"):
        assert (await world.run(name))["outcome"] == "ok"
    [alert] = alerts(hook)
    assert b"claude-unheard-of" in alert.body and b"[providers.main]" in alert.body
    assert await open_stages(world) == ["unpriced"] * 2
    await use(world, model, "claude-unheard-of", price={"input": 1, "output": 2})
    await world.run("one")
    assert await open_stages(world) == ["unpriced"]


@pytest.mark.parametrize("name", ["my-own-model", "gpt-6-luna"])
async def test_a_local_or_listed_model_earns_no_incident(world, model, name):
    await world.create(script=world.source("news"))
    await use(world, model, name)
    assert (await world.run())["outcome"] == "ok"
    assert await open_stages(world) == []
