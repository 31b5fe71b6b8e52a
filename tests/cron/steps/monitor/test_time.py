"""Conditions that know time, through a gateway whose clock the test moves."""

import json
from datetime import UTC, datetime

import pytest

from cron.support.units import DAY, HOUR
from tests.support.http import LoopbackServer, Response
from tests.support.manual import HOW_TO, create_documented
from tests.support.world import Refused, status

QUIET = "no_change"


def ago(world, seconds):
    return datetime.fromtimestamp(world.clock.now() - seconds, UTC).isoformat()


async def watch(world, rows, **fields):
    fields = {"monitor_json": "@", "monitor_items": True, "message": "{finding}"} | fields
    await world.create(schedule="manual", monitor_script=world.source(json.dumps(rows)), **fields)
    return await world.run()


async def later(world, seconds, rows=None):
    """The message, or else the run's status."""
    if rows is not None:
        world.source(json.dumps(rows))
    world.clock.advance(seconds)
    run = await world.run()
    return run["message"] or status(run)


@pytest.mark.parametrize("count", [2, 200])
async def test_an_item_that_grows_old_is_told_of_with_no_new_parse(world, count, monkeypatch):
    pulls = [{"id": n, "created_at": ago(world, 2 * DAY * (n == 1))} for n in range(count)]
    await watch(world, pulls, when="age(created_at) > '3d'")
    monkeypatch.setattr("cron.store.tables.snapshots.Snapshots.deflated", None)
    assert await later(world, DAY - HOUR) == QUIET
    await world.restart()
    assert (await later(world, 2 * HOUR)).count("Now matches") == 1
    assert await later(world, HOUR) == QUIET
    told = await later(world, 30 * DAY)
    assert told.startswith("Now matches: 0\n" if count == 2 else "Now matches: 199 items\n")


async def test_it_is_tested_when_the_server_says_not_modified(world):
    body = json.dumps([{"id": 1, "start": ago(world, -HOUR)}])

    def respond(request):
        return Response(304) if len(site.requests) > 1 else Response(200, body, {"ETag": '"a"'})

    with LoopbackServer(respond) as site:
        source = {"monitor_url": site.url, "monitor_json": "@", "monitor_items": True}
        await world.create(schedule="manual", when="until(start) < '15m'", **source)
        await world.run()
        assert await later(world, 40 * 60) == QUIET
        assert "Now matches" in await later(world, 6 * 60)


async def test_a_date_with_no_zone_is_in_the_jobs(world):
    start = ago(world, -9 * HOUR - 600).removesuffix("+00:00")
    run = await watch(world, [{"id": 1, "start": start}], when="until(start) < '15m'", tz="Japan")
    assert "Now matches" in run["message"]


async def test_a_clock_that_jumped_past_a_reminder_and_back_does_not_lose_it(world):
    await watch(world, [{"id": 1, "start": ago(world, -HOUR)}], when="0 < until(start) < '15m'")
    assert await later(world, DAY) == await later(world, -DAY) == QUIET
    assert "Now matches" in await later(world, 50 * 60)


async def test_first_is_the_item_as_it_was_first_seen_even_before_the_condition(world):
    await watch(world, [{"id": 1, "stars": 100}], monitor_on="added")
    await later(world, 60, [{"id": 1, "stars": 250}])
    await world.edit(when="stars >= first.stars + 200")
    assert await later(world, 60, [{"id": 1, "stars": 299}]) == QUIET
    assert "299 → 300" in await later(world, 60, [{"id": 1, "stars": 300}])


async def test_each_new_low_within_the_window_is_told(world):
    def lamp(price):
        return [{"id": 1, "price": f"${price}"}]

    await watch(world, lamp(80), when="price < lowest(price, '30d')", monitor_on="added")
    assert await later(world, DAY, lamp(100)) == await later(world, DAY, lamp(90)) == QUIET
    assert "kept for only 2d" in str((await world.get("why", job_id="job"))["details"])
    assert "$90" in await later(world, 29.5 * DAY)  # The 80 has left the window.
    assert "$90 → $85" in await later(world, DAY, lamp(85))
    assert "$85 → $70" in await later(world, DAY, lamp(70))
    answer = await world.post("backtest", job_id="job", when="price > average(price, '7d')")
    assert (answer["wakes_before"], answer["wakes_after"]) == (3, 1)


async def test_for_lets_a_blip_pass_with_no_all_clear(world):
    down, up = ([{"id": 1, "state": state}] for state in ("down", "up"))
    await watch(world, up, when="state == 'down'", **{"for": "10m"})
    assert [await later(world, 300, rows) for rows in (down, down, up, down, down)] == [QUIET] * 5
    await world.restart()
    assert "Now matches" in await later(world, 300)
    assert "All clear" in await later(world, 300, up)


async def test_for_holds_a_scripts_key_too(world, hook):
    def says(line):
        return world.script("check.sh", f"echo '{json.dumps(line)}'")

    down, up = {"wakeAgent": True, "key": "down", "context": "It is down"}, {"wakeAgent": False}
    await world.create(script=says(down), no_agent=True, when_for="10m")
    assert status(await world.next()) == status(await world.next()) == ("silent", "pending")
    says(up), await world.next(), says(down)
    assert [(await world.next())["outcome"] for _ in range(4)] == ["silent"] * 2 + ["ok", "silent"]
    assert [event["kind"] for event in hook.events] == ["report"]


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"when": "age(at) > 3d"}, "duration in quotes"),
        ({"when": "age(at) > 'soon'"}, "not a duration"),
        ({"when": "n < lowest(n)"}, "a field and a time"),
        ({"when": "n < old.n", "when_for": "1m"}, "does not last"),
        ({"when_for": "1m"}, "--for needs"),
        ({"when": "n > 1", "locale": "zz-top"}, "zz-top"),
    ],
)
async def test_bad_ones_are_refused(world, fields, words):
    with pytest.raises(Refused, match=words):
        await world.create(monitor_script=world.source("[]"), monitor_items=True, **fields)


@pytest.fixture
def site(world, monkeypatch):
    monkeypatch.setenv("WAKEGATE_HOME", str(world.home.root))
    with LoopbackServer(lambda request: server.page) as server:
        yield server


async def test_the_manuals_pull_requests_that_have_waited(world, site):
    site.page = Response(200, json.dumps([{"id": 1, "title": "Fix", "created_at": ago(world, 0)}]))
    await create_documented(world, "items.md", "reviews", site.url)
    assert await later(world, 0) == ("silent", "first_run")
    assert await later(world, 3 * DAY - 1) == QUIET
    assert "Fix" in await later(world, 2)


async def test_the_manuals_lowest_price(world, site):
    await create_documented(world, "items.md", "bargain", site.url)
    said = []
    for price in (100, 120, 110, 99):
        product = {"@type": "Product", "name": "Oven", "offers": {"price": price}}
        site.page = Response(
            200, f'<script type="application/ld+json">{json.dumps(product)}</script>'
        )
        said.append("Now matches" in await later(world, DAY))
    assert said == [False, False, False, True]


async def test_the_manuals_site_that_is_down_for_ten_minutes(world, site):
    world.script("http_health.py", (HOW_TO.parents[1] / "scripts/http_health.py").read_text())
    await create_documented(world, "recipes.md", "site", site.url)
    site.page = Response(503)
    assert await later(world, 0) == await later(world, 599) == ("silent", "pending")
    assert "is down: HTTP 503" in await later(world, 1)
