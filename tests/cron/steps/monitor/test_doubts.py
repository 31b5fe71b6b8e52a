"""The owner hears of a doubt once, and an edit loses nothing."""

import json
import re

import pytest

from tests.support.http import LoopbackServer, Response
from tests.support.world import status


def page(kind, **flats):
    return "".join(f"<li><h3>{n}</h3><b class={kind}>{p}</b></li>" for n, p in flats.items())


@pytest.fixture
def site():
    def respond(request):
        return Response(200, json.dumps(server.lists[request.path.partition("?")[0]]))

    with LoopbackServer(respond) as server:
        server.lists = {path: [{"id": 1, "name": f"Old {path}"}] for path in ("/a", "/b")}
        yield server


async def test_a_lost_field_is_one_incident_that_shows_everywhere(world, hook):
    fields = {"monitor_css": "li", "monitor_items": True, "when": "price < 700"}
    source = world.source(page("price", Ash=900, Elm=800))
    await world.create(monitor_script=source, monitor_field=["name=h3", "price=.price"], **fields)
    await world.next()
    world.source(page("rent", Ash=900, Elm=800, Oak=600))
    for _ in range(3):
        await world.next()
    [alert] = hook.events
    assert all(words in alert["message"] for words in ("'price'", "Ash", "selector"))
    job, (incident,) = await world.job(), (await world.get("incidents"))["incidents"]
    assert job["needs_attention"] and incident["stage"] == "doubt"
    for shown in (job["doubts"], await world.get("doctor"), await world.get("why", job_id="job")):
        assert "No item has a value for 'price'" in str(shown).replace("\\", "")
    edit = await world.post("update", job_id="job", monitor_field=["name=h3", "price=.rent"])
    assert edit["now_matching"] == ["Oak"]
    assert "Now matches: Oak" in (await world.next())["message"]
    assert sorted(event["kind"] for event in hook.events[1:]) == ["recovery", "report"]


async def test_the_reading_is_shown_and_survives_a_restart(world):
    rows = [{"id": 1, "n": "1.250.000"}]
    fields = {"monitor_json": "@", "monitor_items": True, "when": "n < 2000"}
    await world.create(monitor_script=world.source(json.dumps(rows)), **fields)
    await world.next()
    assert "comma" in (await world.get("items", job_id="job"))["readings"]["n"]
    await world.restart()
    world.source('[{"id": 1, "n": "3.100"}]')
    assert status(await world.next()) == "no_change"
    assert (await world.job())["doubts"] == []


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({"monitor_url": ["/a"]}, {"monitor_url": ["/b", "/a"]}),
        ({"monitor_url": ["/b", "/a"]}, {"monitor_url": ["/a"]}),
        ({"monitor_url": ["/a?token=first-one"]}, {"monitor_url": ["/a?token=second-one"]}),
        ({"monitor_url": ["/a?v=1", "/b"]}, {"monitor_url": ["/a?v=2", "/b"]}),
        ({"monitor_url": ["/a"]}, {"monitor_url": ["/a"], "monitor_body": "{}"}),
    ],
)
@pytest.mark.parametrize("kept", [0, 1])
async def test_what_arrives_across_an_edit_of_the_source_is_told(world, site, before, after, kept):
    def whole(fields):
        return fields | {"monitor_url": [site.url + path for path in fields["monitor_url"]]}

    await world.create(monitor_json="@", monitor_items=True, monitor_on="added", **whole(before))
    await world.next()
    site.lists["/a"] = [*site.lists["/a"][:kept], {"id": 2, "name": "Fresh"}]
    await world.edit(**whole(after))
    message = (await world.next())["message"]
    assert message.count("New: ") == 1 and "Fresh" in message
    assert status(await world.next()) == "no_change"


async def test_a_text_is_compared_across_an_edit_of_its_url(world, site):
    await world.create(monitor_url=f"{site.url}/a?v=1", monitor_json="@")
    await world.next()
    site.lists["/a"][0]["name"] = "Renamed"
    await world.edit(monitor_url=f"{site.url}/a?v=2")
    assert '+    "name": "Renamed"' in (await world.next())["message"]


async def test_dropping_one_of_two_urls_is_no_change_in_the_other(world, site):
    await world.create(monitor_url=[f"{site.url}/a", f"{site.url}/b"])
    await world.next()
    await world.edit(monitor_url=f"{site.url}/a")
    assert status(await world.next()) == "no_change"


async def test_a_list_that_the_default_page_limit_cuts_is_told_of(world, hook):
    def respond(request):
        number = int(request.path.partition("=")[2] or 0)
        return Response(200, json.dumps({"jobs": [{"id": number}], "next": f"/?p={number + 1}"}))

    with LoopbackServer(respond) as site:
        await world.create(monitor_url=site.url, monitor_json="jobs", monitor_next="next")
        await world.next()
        assert "past the 10 pages" in hook.events[0]["message"]
        await world.edit(monitor_pages=11)
        assert (await world.next())["message"].startswith("New: 10")
        assert (await world.job())["doubts"] == []


async def test_a_java_trace_comes_with_its_line(world, tmp_path):
    (log := tmp_path / "app.log").write_text("started\n")
    await world.create(monitor_path=str(log), monitor_tail=True, when="'SEVERE' in text")
    await world.next()
    trace = (
        "SEVERE Import stopped\njava.sql.SQLException: timeout\n\tat Db.read(Db.java:7)\n"
        "Caused by: java.io.IOException: reset\n\t... 3 more"
    )
    log.write_text(f"started\n{trace}\nINFO: next\n")
    assert (await world.next())["message"] == trace


@pytest.mark.parametrize("count", [20, 300])
async def test_an_edited_condition_is_tried_on_every_item_however_long_the_list(world, count):
    rows = [{"id": n, "price": f"${n}"} for n in range(count)]
    fields = {"monitor_json": "@", "monitor_items": True, "when": "price < 3"}
    await world.create(monitor_script=world.source(json.dumps(rows)), **fields)
    await world.next()
    await world.edit(when="1 < price < 5", mute="field:other")
    assert re.findall(r"(.*): (\d+)\n", (await world.next())["message"]) == [
        ("Now matches", "3"),
        ("Now matches", "4"),
    ]
    assert (await world.get("items", job_id="job", matching=True))["total"] == 3
