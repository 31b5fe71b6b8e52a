"""--heartbeat with a schedule. The world starts on Friday 2027-01-08, at 10:00 UTC."""

import json
import re
import shlex
import sqlite3
from contextlib import closing
from datetime import datetime
from pathlib import Path

import pytest

from cron.gates.heartbeat import MAX_RESTARTS
from cron.records.heartbeat import Ping
from cron.store import migrations
from cron.support.units import Duration
from gateway.service.runs.heartbeat import accept_ping
from tests.support.world import Refused

HOW_TO = Path(__file__).parents[4] / "docs" / "how-to" / "heartbeats.md"


def until(world, moment):
    return datetime.fromisoformat(moment).timestamp() - world.clock.now()


async def stay_up(world, moment):
    """The ticker would take a leap of the clock for downtime, so it is told of none."""
    world.clock.advance(until(world, moment))
    world.ticker._wall_at_beat, world.ticker._beat_at = world.clock.now(), world.clock.monotonic()
    await world.tick()


async def ping(world, moment, signal="success"):
    await stay_up(world, moment)
    await accept_ping(world.service, (await world.job())["id"], Ping(signal))
    await world.tick()


async def late_at(world):
    return (await world.job())["heartbeat_status"]["late_at"]


@pytest.fixture
async def backup(world, hook):
    """The manual's example."""
    words = shlex.split(re.search(r"wakegate .*weekday-backup (.*)", HOW_TO.read_text())[1])
    options = {flag[2:]: value for flag, value in zip(words[::2], words[1::2], strict=True)}
    await world.create("job", "manual", "", **options)


async def test_a_weekday_backup_is_missed_only_on_a_weekday(world, hook, backup):
    await ping(world, "2027-01-11T03:20+01:00")
    await stay_up(world, "2027-01-12T04:59+01:00")
    why = (await world.get("why", job_id="job"))["summary"]
    assert hook.messages == [] and "Monday through Friday (Europe/Berlin)" in why
    await stay_up(world, "2027-01-12T05:00+01:00")
    await stay_up(world, "2027-01-14T12:00+01:00")
    [late] = hook.messages
    assert "did not check in" in late and "with 2h of grace" in late
    await ping(world, "2027-01-15T03:20+01:00")
    assert "all clear" in hook.messages[1] and await late_at(world) == "2027-01-18T05:00:00+01:00"


@pytest.mark.parametrize(
    ("pinged", "late"),
    [
        ("2027-03-27T02:35+01:00", "2027-03-28T04:00:00+02:00"),
        ("2027-10-31T02:35+02:00", "2027-11-01T03:30:00+01:00"),
    ],
)
async def test_a_skipped_time_is_due_after_the_gap_and_a_repeated_one_once(world, pinged, late):
    await world.create("job", "manual", "", heartbeat="every day at 2:30", tz="Europe/Berlin")
    await ping(world, pinged)
    assert await late_at(world) == late


async def test_only_downtime_while_a_ping_is_awaited_excuses_it(world, hook, backup):
    await world.restart(until(world, "2027-01-11T02:59+01:00"))
    assert await late_at(world) == "2027-01-11T05:00:00+01:00"
    for day in range(11, 12 + MAX_RESTARTS):
        assert hook.messages == []
        await world.restart(until(world, f"2027-01-{day}T08:00+01:00"))
    assert "may have gone unheard" in hook.messages[0]


async def test_an_edit_or_a_new_zone_waits_for_a_time_that_is_still_ahead(world, hook):
    await world.create("job", "manual", "", heartbeat="0 3 * * *")
    await stay_up(world, "2027-01-08T22:00+00:00")
    await world.configure(timezone="Asia/Tokyo")
    assert await late_at(world) == "2027-01-10T04:00:00+09:00"
    await world.edit(tz="America/New_York")
    assert await late_at(world) == "2027-01-09T04:00:00-05:00"
    assert (await world.edit(heartbeat="every 90 minutes"))["heartbeat"] == "1h30m"
    assert await late_at(world) == "2027-01-08T18:39:00-05:00"
    await world.edit(heartbeat="CRON_TZ=UTC */20 * * * *")
    await world.tick()
    assert await late_at(world) == "2027-01-08T17:22:00-05:00" and hook.messages == []


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("tomorrow 9am", "does not repeat"),
        ("0s", "longer than"),
        ("1dd", "Give a period"),
        ("0 3 30 2 *", "never"),
    ],
)
async def test_what_is_no_cadence_is_refused(world, text, cause):
    with pytest.raises(Refused, match=cause):
        await world.create("job", "manual", "", heartbeat=text)


@pytest.mark.parametrize("seconds", [0.25, 45.0, 5430.5, 90061.0, 3650 * 86400.0])
def test_a_stored_period_becomes_the_text_that_was_shown(seconds):
    with closing(sqlite3.connect(":memory:")) as db:
        db.execute("CREATE TABLE jobs (id, record)")
        record = json.dumps({"spec": {"heartbeat": seconds}})
        db.execute("INSERT INTO jobs VALUES (1, ?), (2, 'damaged')", (record,))
        db.executescript(Path(migrations.__file__).with_name("0003_heartbeat.sql").read_text())
        (record,), (other,) = db.execute("SELECT record FROM jobs ORDER BY id")
    assert (json.loads(record)["spec"]["heartbeat"], other) == (str(Duration(seconds)), "damaged")
