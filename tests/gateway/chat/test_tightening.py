"""Unwanted wakes lead to one offer of a tighter gate, which only its owner can apply."""

import asyncio
import json

import pytest

from gateway.service.propose.tighten import Tightener, offer_tighter
from tests.support.world import Refused, status

pytestmark = pytest.mark.parametrize("chat", ["telegram"], indirect=True)


async def live(world, model, rows_at, wanted, **fields):
    """Thirteen ticks, of which the model reports on those that are `wanted`."""
    source = world.source(json.dumps(rows_at(0)))
    await world.create(monitor_script=source, monitor_json="@", monitor_items=True, **fields)
    await world.run()
    for tick in range(1, 14):
        world.source(json.dumps(rows_at(tick)))
        model.queue("Some news." if tick in wanted else "[SILENT]")
        await world.next()


def crews(tick):
    crew = ["Ash", "Elm", "Oak"][tick % 3]
    return [{"id": 1, "crew": crew, "state": "out" if tick < 3 else "back"}]


async def test_the_offer_comes_by_itself_once_and_changes_nothing_until_apply(world, model, phone):
    listening = asyncio.create_task(Tightener(world.service).run())
    try:
        await live(world, model, crews, {3})
        while "unwanted" not in (offer := await phone.next()).text:
            pass
    finally:
        listening.cancel()
    assert "--mute field:crew" in offer.text and "Elm → Oak" in offer.text
    assert (await world.job())["mute"] == []
    await offer_tighter(world.service, "job")
    assert "now has the tighter gate" in (await phone.tap(offer, "Apply")).text
    world.source(json.dumps(crews(14)))
    assert status(await world.next()) == "no_change"
    world.source(json.dumps(crews(0)))
    assert status(await world.next()) == "ok"


async def learnt(world):
    offered = (await world.post("noise", job_id="job"))["suggestions"]
    return [each["fields"] for each in offered if "unwanted" in each["name"]]


def posts(kind_of):
    return lambda tick: [{"id": n, "kind": kind_of(n)} for n in range(tick + 1)]


async def test_a_kind_of_item_that_was_never_wanted_is_left_out(world, model, chat):
    await live(world, model, posts(lambda n: "job" if n in (4, 9) else "advert"), {4, 9})
    [fields] = await learnt(world)
    assert fields["when"] == "kind not in ['advert']"


async def test_nothing_is_offered_that_would_have_lost_a_report(world, model, chat):
    await live(world, model, crews, {3, 8})
    assert await learnt(world) == []


async def test_less_like_this_makes_a_report_unwanted(world, model, chat):
    await live(world, model, crews, range(14))
    assert await learnt(world) == []
    runs = (await world.get("runs", job_id="job", limit=13))["runs"]
    for tick, run in enumerate(reversed(runs), 1):
        if tick != 3:
            await world.post("unwanted", run_id=run["id"])
    assert await learnt(world) == [{"mute": ["field:crew"]}]
    with pytest.raises(Refused, match="edited since"):
        await world.post("tighten", job_id="job", fields={"mute": ["field:crew"]}, basis="old")
