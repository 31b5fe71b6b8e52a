import json
import sqlite3
from contextlib import closing

import anyio
import pytest

from cron.monitor import history
from cron.records.item import FieldChange, ItemChange
from cron.store import open_store
from cron.store.codec import encode
from cron.store.tables import item_history
from gateway.config.home import Home
from tests.compat import fixture
from tests.support.world import Refused


def loaf(name, price, votes=0):
    return {"id": name.lower(), "name": name, "price": price, "votes": votes}


async def show(world, *loaves):
    world.source(json.dumps(loaves))
    return await world.next()


async def get(world, path, **query):
    return await world.get(path, job_id="job", **query)


@pytest.fixture
async def shop(world):
    source = {"monitor_script": world.source("[]"), "monitor_json": "@", "monitor_items": True}
    await world.create(message="{finding}", **source)
    await show(world, loaf("Rye", "$4.00"), loaf("Épeautre", "$5.00"), loaf("Oat", "$6.00"))


async def test_items_are_listed_newest_first_searched_and_paged(world, shop):
    await show(world, loaf("Rye", "$4.00"), loaf("Épeautre", "$5.00"), loaf("Corn", "$4.50"))

    async def keys(**query):
        found = await get(world, "items", **query)
        return [item["key"] for item in found["items"]], found["total"]

    assert await keys() == (["corn", "rye", "épeautre"], 3)
    assert await keys(offset=1, limit=1) == (["rye"], 3)
    assert await keys(offset=9) == ([], 3)
    assert await keys(q="ÉPEAU") == (["épeautre"], 1)
    assert await keys(q="$4 corn") == (["corn"], 1)
    assert await keys(q="price") == ([], 0)
    assert await keys(gone=True) == await keys(key="oat") == (["oat"], 1)


async def test_hidden_changes_are_kept_counted_charted_and_explained(world, shop):
    await world.edit(when="price < 3.5")
    for price in ("$3.80", "$3.00"):
        run = await show(world, loaf("Rye", price))
    [rye] = (await get(world, "items", matching=True))["items"]
    changes = (await get(world, "items/history", item=rye["item"]))["changes"]
    assert [(c["kind"], c["hidden"]) for c in changes] == [
        ("added", None),
        ("changed", "condition"),
    ]
    assert (await get(world, "items/history", run_id=run["id"]))["changes"] == changes[:1]
    chart = await get(world, "items/series", item=rye["item"], field="price")
    assert ([point["value"] for point in chart["points"]], chart["limits"]) == ([4, 3.8, 3], [3.5])
    counts = (await get(world, "items/counts"))["counts"]
    assert counts[0]["text"] == "2 removed items, by --when"
    why = "\n".join((await get(world, "why"))["details"])
    assert "2 removed items, by --when\n1 change of price, by --when" in why


async def test_noise_is_counted_in_full_but_kept_within_bounds(world, shop, monkeypatch):
    monkeypatch.setattr(item_history, "MAX_CHANGES", 700)
    await world.edit(monitor_watch="!votes")
    many = range(history.MAX_HIDDEN_KEPT + 100)
    for votes in range(3):
        await show(world, *(loaf(f"L{n}", 1, votes) for n in many))
    assert (await get(world, "items/history", hidden=True))["total"] == 700
    assert (await get(world, "items/history", hidden=False))["total"] == len(many) + 3
    assert (await get(world, "items/counts"))["counts"][0]["count"] == 2 * len(many)


async def test_a_mute_is_offered_with_what_it_would_hide_then_set_and_undone(world, shop):
    await show(world, loaf("Rye", "$4.00", 1))
    run = await show(world, loaf("Rye", "$4.00", 2))
    offers = (await get(world, "mutes", run_id=run["id"]))["offers"]
    assert [(each["mute"], each["changes"], each["wakes"]) for each in offers] == [
        ("item:rye", 2, 1),
        ("field:votes", 2, 1),
        ("kind:changed", 2, 1),
    ]
    await world.post("mute", job_id="job", mute=["Field: votes"])
    assert (await show(world, loaf("Rye", "$4.00", 3)))["outcome"] == "no_change"
    assert (await show(world, loaf("Rye", "$5.00", 4)))["message"].startswith(
        "Changed: Rye\n- price: $4.00 → $5.00\n"
    )
    assert (await get(world, "mutes"))["muted"][0]["changes"] == 3
    await world.post("unmute", job_id="job", mute=["field:votes"])
    assert "votes: 4 → 5" in (await show(world, loaf("Rye", "$5.00", 5)))["message"]
    with pytest.raises(Refused, match="has no mute"):
        await world.post("unmute", job_id="job", mute=["field:votes"])


async def test_a_backtest_knows_items_and_mutes(world, shop):
    for votes in (1, 2):
        await show(world, loaf("Rye", "$4.00", votes), loaf("Épeautre", "$5.00"))
    for edit, wakes in (({"mute": ["field:votes"]}, 1), ({"monitor_on": "added"}, 0)):
        trial = await world.post("backtest", job_id="job", **edit)
        assert (trial["wakes_before"], trial["wakes_after"]) == (2, wakes)
    assert any("Removed: Oat" in dropped["diff"] for dropped in trial["dropped"])


async def prices(world, name):
    [item] = (await get(world, "items", key=name))["items"]
    return item, await get(world, "items/series", item=item["item"], field="price")


async def test_noise_pushes_out_only_itself_and_that_is_said(world, shop, monkeypatch):
    monkeypatch.setattr(item_history, "MAX_CHANGES", 1000)
    await world.edit(when="price < 1")
    others = range(history.MAX_HIDDEN_KEPT + 100)
    for votes, price in enumerate([450, 399, 420, *[380] * 4]):
        world.clock.advance(10)
        await show(world, *(loaf(f"L{n}", 5, votes) for n in others), loaf("Last", price, votes))
    _, chart = await prices(world, "last")
    assert [point["value"] for point in chart["points"]] == [450, 399, 420, 380]
    past = await get(world, "items/history", hidden=True)
    assert past["total"] == 1000 and chart["thinned_until"] is None
    assert "votes" in [each["field"] for each in past["thinned"]]


@pytest.mark.parametrize("when", ["", "price < 1", "price < 100"])
async def test_each_price_has_its_own_time_and_an_absence_is_a_gap(world, shop, when):
    await world.edit(when=when)
    times = []
    for bun in ([loaf("Bun", "$31")], [loaf("Bun", "$31", 1)], [], [], [loaf("Bun", "$19", 1)]):
        world.clock.advance(10)
        times.append((await show(world, loaf("Rye", "$4.00"), *bun))["started_at"])
    world.clock.advance(10)
    _, chart = await prices(world, "bun")
    assert [(point["text"], point["at"], point["until"]) for point in chart["points"]] == [
        ("$31", times[0], times[2]),
        ("$19", times[4], chart["now"]),
    ]


def test_an_upgraded_history_is_filed_under_its_rarest_fields(tmp_path):
    fixture.unpack(fixture.FIXTURES / "v2", tmp_path)
    database = Home(tmp_path).database
    with closing(sqlite3.connect(database)) as db, db:
        [job_id] = db.execute("SELECT job_id FROM item_changes").fetchone()
        for name, count in (("views", 900), ("cost", 2)):
            db.execute(
                "INSERT INTO item_counts VALUES (?, 1, 'changed', ?, '', ?)", (job_id, name, count)
            )
        for serial, names in ((101, ["views"]), (102, ["views", "cost"])):
            record = encode(ItemChange("changed", 1, "1", fields=tuple(map(FieldChange, names))))
            db.execute(
                "INSERT INTO item_changes VALUES (?, 1, ?, 1, '', 0, ?)", (job_id, serial, record)
            )

    async def upgrade():
        async with open_store(database):
            pass

    anyio.run(upgrade)
    with closing(sqlite3.connect(database)) as db:
        topics = db.execute("SELECT topic FROM item_changes WHERE serial > 100 ORDER BY serial")
        assert topics.fetchall() == [("views",), ("cost",)]


async def test_a_chart_reads_a_price_as_its_other_values_write_it(world, shop):
    for price in ("1.299 €", "999,50 €"):
        world.clock.advance(10)
        await show(world, loaf("Rye", "$4.00"), loaf("Oven", price))
    _, chart = await prices(world, "oven")
    assert [point["value"] for point in chart["points"]] == [1299, 999.5]
