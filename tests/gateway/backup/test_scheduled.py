import os
import shutil
import tarfile

import pytest

from cron.support.errors import Refusal
from gateway.backup.restore import restore
from gateway.backup.rotation import BackupRequest, back_up
from gateway.config.home import Home
from gateway.service.admin.backups import back_up_if_due
from tests.support.installed import eventually

MINUTE, HOUR, DAY = 60, 3600, 86400


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "nas" / "wakegate"


async def after(world, seconds=0):
    """What the status says of backups, after that long."""
    world.clock.advance(seconds)
    await back_up_if_due(world.service)
    await world.service.courier.flush()
    return (await world.get("/api/gateway/status"))["backup"]


def times(folder):
    return sorted(path.name[9:27] for path in folder.glob("wakegate-*Z-*"))


async def test_backups_follow_the_schedule_and_the_oldest_go(world, folder, tmp_path):
    assert await after(world) is None
    await world.create()
    backup = {"schedule": "daily at 3am", "folder": str(folder), "keep": 2}
    await world.configure(timezone="Europe/Berlin", backup=backup)
    assert (await after(world))["next_at"] == "2027-01-09T03:00:00+01:00"
    (mine := folder / "wakegate-old.tar.gz").write_text("mine")
    await after(world, 16 * HOUR - 1)
    assert times(folder) == ["2027-01-08T100000Z"]
    await after(world, 1)
    await world.restart(downtime=3 * DAY)
    status = await after(world)
    assert times(folder) == ["2027-01-09T020000Z", "2027-01-12T020000Z"]
    assert mine.exists()
    assert restore(Home(tmp_path / "new"), folder / status["last_file"]).jobs == 1


async def test_a_failure_is_one_incident_with_a_reminder_and_a_recovery(world, hook, folder):
    await world.configure(backup={"schedule": "every 1d", "folder": str(folder)})
    await after(world)
    folder.rename(unmounted := folder.with_name("unmounted"))
    assert "is gone" in (await after(world, DAY))["error"]
    await after(world, 14 * MINUTE)
    await after(world, MINUTE)
    [incident] = (await world.get("incidents"))["incidents"]
    assert (incident["job_id"], incident["job_name"], incident["count"]) == ("", "wakegate", 2)
    assert "last backup failed" in str((await world.get("doctor"))["problems"])
    assert len(hook.messages) == 1 and not folder.exists()
    await after(world, HOUR)
    await world.post("incidents/ack", id=incident["id"])
    await after(world, DAY)
    unmounted.rename(folder)
    assert (await after(world, 15 * MINUTE))["error"] is None
    starts = ["The scheduled backup failed", "Still failing", "Backups work again, after 4"]
    assert all(text.startswith(s) for text, s in zip(hook.messages, starts, strict=True))
    assert (await world.get("incidents"))["incidents"] == []


async def test_with_no_default_channel_the_first_one_is_told(world, hook):
    backup = {"schedule": "every 1d", "folder": "config.toml"}
    await world.configure(cron={"deliver": "local"}, backup=backup)
    await after(world)
    assert "config.toml: File exists" in hook.messages[0]
    await world.configure(backup={"schedule": ""})
    await after(world)
    assert (await world.get("incidents"))["incidents"] == [] and len(hook.messages) == 1


async def test_a_lost_database_never_rotates_out_its_backups(world):
    await world.create()
    await world.configure(backup={"schedule": "every 1h", "keep": 1})
    good = (await after(world))["last_file"]
    await world.stop()
    shutil.rmtree(world.home.database.parent)
    await world.start()
    for _ in range(2):
        await after(world, HOUR)
    assert os.path.exists(good) and len(times(world.home.root / "backups")) == 2


async def test_a_database_deleted_just_before_a_backup_rotates_nothing_out(world):
    await world.create()
    await world.configure(backup={"schedule": "every 1h", "keep": 1})
    good = (await after(world))["last_file"]
    series = await world.service.write(lambda tx: tx.backups.series())
    settings, later = world.service.loaded.config.backup, world.clock.now() + HOUR
    await world.stop()
    shutil.rmtree(world.home.database.parent)
    with pytest.raises(Refusal, match="is missing"):
        back_up(BackupRequest(str(world.home.root), settings, series, later, None))
    assert os.path.exists(good)


async def test_a_clock_set_back_keeps_the_new_backup(world):
    world.home.dotenv.write_text("API_KEY=0123456789\n")
    await world.configure(backup={"schedule": "every 1h", "keep": 1, "include_secrets": True})
    await after(world)
    world.clock.step(-DAY)
    with tarfile.open((await after(world))["last_file"]) as archive:
        assert ".env" in archive.getnames()
    assert times(world.home.root / "backups") == ["2027-01-07T100000Z"]


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ({"schedule": "in 5m"}, "must repeat"),
        ({"schedule": "manual"}, "must repeat"),
        ({"schedule": "every 5s"}, "a minute apart"),
        ({"schedule": "dayly"}, "is not a schedule"),
        ({"schedule": "every 1d", "keep": 0}, "keep"),
        ({"folder": "/mnt/nas"}, "schedule is missing"),
    ],
)
async def test_a_bad_table_is_refused(world, table, cause):
    with pytest.raises(Refusal, match=cause):
        await world.configure(backup=table)


def test_a_real_gateway_makes_its_first_backup_at_once(wakegate):
    wakegate.configure(backup={"schedule": "daily at 3am"})
    wakegate.start()
    eventually(lambda: wakegate.get("/api/gateway/status")["backup"]["last_at"])
    assert "/backups; next at" in wakegate.cli("cron", "status").stdout
    assert len(times(wakegate.home.root / "backups")) == 1
    assert wakegate.stop() == 0
