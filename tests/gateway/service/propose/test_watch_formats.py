"""Calendars, workbooks and pictures, from their detection to their news."""

from datetime import UTC, datetime

import pytest

from cron.support.units import DAY
from tests.support.calendar import calendar, event
from tests.support.http import LoopbackServer, Response
from tests.support.pictures import filled
from tests.support.workbook import workbook


@pytest.fixture
def site():
    def respond(request):
        tag = f'"{hash(server.body)}"'
        is_same = request.headers.get("If-None-Match") == tag
        return Response(304) if is_same else Response(200, server.body, {"ETag": tag})

    with LoopbackServer(respond) as server:
        yield server


def events(*titles):
    return calendar(*(event(title, title, "DTSTART:21000101T100000Z") for title in titles))


@pytest.mark.parametrize(
    ("flag", "first", "second", "news"),
    [
        ("--monitor-calendar", events("Rye"), events("Rye", "Oat"), "New: Oat"),
        ("--monitor-sheet", workbook(A=[["name"]]), workbook(A=[["name"], ["Oat"]]), "New: Oat"),
        ("--monitor-image", filled(10), filled(30), "20% of the picture"),
    ],
    ids=["calendar", "sheet", "image"],
)
async def test_watch_knows_it_by_its_bytes(world, site, flag, first, second, news):
    site.body = first
    found = await world.post("watch", url=site.url, name="job", create=True, message="{finding}")
    assert found["flags"][0] == flag and "" not in found["flags"]
    await world.tick()
    site.body = second
    assert news in (await world.next(900))["message"]


@pytest.mark.parametrize("when", [None, "until(start) < '15m'"])
async def test_a_long_calendar_moves_on_while_its_server_says_not_modified(world, site, when):
    start = datetime.fromtimestamp(world.clock.now() + 3 * DAY + 600, UTC)
    site.body = calendar(event("s", "Walk", f"DTSTART:{start:%Y%m%dT%H%M%SZ}", "RRULE:FREQ=DAILY"))
    given = {"monitor_url": site.url, "monitor_calendar": True, "when": when}
    await world.create("job", "manual", "", message="{finding}", **given)
    await world.run()
    for days in (3, 1, 400):
        await world.tick(days * DAY)
        message = (await world.run())["message"]
        assert message.count("Now matches: Walk") == 1 if when else message is None
    assert "If-None-Match" in site.requests[-1].headers


@pytest.mark.parametrize(
    ("option", "body"),
    [
        ("monitor_calendar", lambda text: events(f"{text[:9]}\r\n {text[9:]}")),
        ("monitor_sheet", lambda text: workbook(A=[["name"], [text]])),
    ],
)
async def test_a_secret_that_the_bytes_hide_is_masked(world, site, option, body):
    world.home.dotenv.write_text("API_TOKEN=a-private-token\n")
    await world.restart()
    site.body = body("Rye")
    await world.create(
        "job", "manual", "", message="{finding}", monitor_url=site.url, **{option: True}
    )
    await world.run()
    site.body = body("Oat a-private-token")
    assert "Oat" in (await world.run())["message"]
    items = str(await world.get("items", job_id="job"))
    assert "Oat" in items and "private" not in items
