import errno
import io
import os
import shutil
import sqlite3
import subprocess
import sys
import tarfile
from contextlib import closing
from pathlib import Path

import pytest

from cron.support.errors import Refusal, StoreError
from gateway.backup import save as saving
from gateway.backup.restore import restore
from gateway.backup.save import save
from gateway.config.home import Home
from tests.support.installed import Installed, eventually
from tests.support.world import World

SECRET = "sk-live-0123456789abcdef"


def members(path):
    with tarfile.open(path) as archive:
        return {m.name: archive.extractfile(m).read() for m in archive if m.isreg()}


def repack(path, files, *extra):
    with tarfile.open(path, "w:gz") as archive:
        for name, data in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
        for member in extra:
            archive.addfile(member)


@pytest.fixture
def new(tmp_path):
    return Home(tmp_path / "new")


@pytest.fixture
async def backup(world, tmp_path):
    world.home.dotenv.write_text(f"API_KEY={SECRET}\n")
    world.home.token.write_text("panel-token")
    await world.configure()
    await world.create(monitor_script=world.source("a"))
    await world.next()
    save(world.home, path := tmp_path / "home.tar.gz", include_secrets=False)
    return path


def refused(home, path):
    with pytest.raises(Refusal) as refusal:
        restore(home, path)
    assert not home.root.exists()
    return str(refusal.value)


def test_a_backup_taken_under_load_restores_whole(wakegate, tmp_path):
    # Files are pruned while they are being copied, and a wake that the copy cut short is retried.
    wakegate.configure(cron={"keep_runs": 2, "retry_after": ["1s"]})
    script = wakegate.script("now.sh", "echo $WAKEGATE_RUN_ID")
    job = f'schedule = "1s"\njitter = "1s"\nmonitor_script = "{script}"\nmessage = "{{finding}}"\n'
    wakegate.start().post(
        "/api/crons/apply", toml="".join(f"[jobs.j{n}]\n{job}" for n in range(10))
    )
    eventually(
        lambda: all(job["recent"].count("ok") > 2 for job in wakegate.get("/api/crons")["jobs"]), 60
    )
    saved = wakegate.json("backup", file := tmp_path / "home.tar.gz")
    definitions = wakegate.get("/api/crons/export")["toml"]
    wakegate.kill()

    copy = Installed(tmp_path / "copy")
    copy.home.config.unlink()
    assert copy.json("restore", file)["runs"] == saved["runs"] >= 20
    with closing(sqlite3.connect(copy.home.database)) as db:
        assert db.execute("PRAGMA foreign_key_check").fetchall() == []
        (started,) = db.execute("SELECT seq FROM sqlite_sequence WHERE name = 'runs'").fetchone()
        (live,) = db.execute("SELECT count(*) FROM runs WHERE outcome IS NULL").fetchone()
        (ended,) = db.execute("SELECT sum(ticks) FROM totals WHERE job_id = ''").fetchone()
        assert ended >= started - live  # A row of missed slots counts for several.
    runs = copy.json("cron", "runs", "--limit", 10_000)["runs"]
    assert {r["output_file"] for r in runs} - {None} == set(map(str, copy.home.output.glob("*/*")))
    try:
        assert copy.start().get("/api/crons/export")["toml"] == definitions
        known = {run["id"] for run in runs}
        eventually(lambda: {r["id"] for r in copy.runs("j9") if r["outcome"] == "ok"} - known)
    finally:
        copy.kill()


async def test_a_restored_home_carries_on_from_its_baseline(world, backup, new):
    assert backup.stat().st_mode & 0o777 == 0o600
    restored = restore(new, backup)
    assert (restored.jobs, restored.runs, new.root.stat().st_mode & 0o777) == (1, 1, 0o700)
    assert "API_KEY" in restored.warnings[0]
    assert new.config.read_bytes() == world.home.config.read_bytes()
    copy = World(new.root)
    copy.clock = world.clock
    await copy.start()
    assert await copy.job() == await world.job()
    assert (await copy.run())["outcome"] == "no_change"
    await copy.stop()


async def test_secrets_are_left_out_unless_asked_for(world, backup, new):
    (world.home.scripts / ".env").write_text(f"X={SECRET}")
    (world.home.root / ".env.old").write_text(f"X={SECRET}")
    saved = save(world.home, backup, include_secrets=False)
    assert saved.left_out == [".env", "gateway.token", "scripts/.env", ".env.old"]
    everything = b"".join(members(backup).values())
    assert SECRET.encode() not in everything and b"panel-token" not in everything
    save(world.home, backup, include_secrets=True)
    assert restore(new, backup).warnings == []
    assert SECRET in new.dotenv.read_text() and new.token.read_text() == "panel-token"
    assert new.dotenv.stat().st_mode & 0o777 == 0o600


async def test_the_read_only_link_and_sign_ins_are_known_as_the_home_s_own(world, backup, new):
    world.home.read_only_token.write_text("reader-token")
    world.home.sessions.mkdir()
    saved = save(world.home, backup, include_secrets=False)
    assert saved.left_out == [".env", "gateway.token", "read-only.token"]
    assert "no part of a home" not in " ".join(saved.warnings)
    save(world.home, backup, include_secrets=True)
    restore(new, backup)
    assert new.read_only_token.read_text() == "reader-token"


async def test_secrets_that_remain_are_named(world, backup):
    await world.configure(channels={"ops": {"kind": "ntfy", "url": "http://localhost/hunter11"}})
    await world.create("b", prompt=SECRET, env=["A=hunter22"], ping_url="http://localhost/hunter3")
    world.script("key.sh", f"echo {SECRET}")
    said = " ".join(save(world.home, backup, include_secrets=False).warnings)
    places = ("channels.ops.url", "'b' (prompt)", "'b' (env)", "'b' (ping_url)", "scripts/key.sh")
    assert all(place in said for place in places), said
    assert "hunter" not in said and SECRET not in said and "'job'" not in said


async def test_links_become_copies_and_lost_output_is_printed_again(world, backup, new, tmp_path):
    (tmp_path / "skill").mkdir()
    (tmp_path / "skill/SKILL.md").write_text("Be brief.")
    (world.home.skills / "brief").symlink_to(tmp_path / "skill")
    (world.home.scripts / "loop").symlink_to(world.home.scripts)
    os.mkfifo(world.home.scripts / "pipe")
    (output,) = world.home.output.glob("*/*.md")
    imported = output.rename(output.with_name("imported.md"))
    world.home.config.write_text("broken [")
    saved = save(world.home, backup, include_secrets=True)
    assert saved.left_out == ["scripts/loop", "scripts/pipe"] and "TOML" in saved.warnings[0]
    assert "will not start" in restore(new, backup).warnings[0]
    assert (new.skills / "brief/SKILL.md").read_text() == "Be brief."
    assert [path.read_text() for path in new.output.glob("*/*")] == [imported.read_text()] * 2


async def test_a_failed_backup_leaves_the_last_one(world, backup, monkeypatch):
    def full(path):
        raise OSError(errno.ENOSPC, "No space left on device")

    before = backup.read_bytes(), sorted(backup.parent.iterdir())
    monkeypatch.setattr(saving, "sync", full)
    with pytest.raises(Refusal, match="No space left"):
        save(world.home, backup, include_secrets=True)
    assert (backup.read_bytes(), sorted(backup.parent.iterdir())) == before


async def test_wrong_places_are_refused(world, new, tmp_path):
    for home, target, error in [
        (world.home, world.home.config, "not a wakegate backup"),
        (world.home, world.home.scripts / "b.tar.gz", "being backed up"),
        (world.home, tmp_path, "is a folder"),
        (world.home, tmp_path / "absent/b.tar.gz", "No such file"),
        (new, tmp_path / "b.tar.gz", "no home"),
    ]:
        with pytest.raises(Refusal, match=error):
            save(home, target, include_secrets=False)


@pytest.mark.parametrize("spoil", [lambda db: b"", lambda db: db[:8192].ljust(len(db), b"x")])
async def test_a_damaged_database_is_neither_saved_nor_restored(world, backup, new, spoil):
    await world.stop()
    files = members(backup)
    world.home.database.write_bytes(spoilt := spoil(files["cron/state.db"]))
    with pytest.raises(StoreError, match=r"damaged.*wakegate restore"):
        save(world.home, backup, include_secrets=False)
    assert (world.home.database.read_bytes(), members(backup)) == (spoilt, files)
    repack(backup, files | {"cron/state.db": spoilt})
    assert "damaged" in refused(new, backup)


async def test_only_an_empty_home_is_restored_into(backup, new):
    new.create()
    new.dotenv.write_text("MINE=1")
    with pytest.raises(Refusal, match=r"not empty: it holds \.env"):
        restore(new, backup)
    new.dotenv.unlink()
    assert restore(new, backup).jobs == 1


async def test_a_newer_backup_is_refused(backup, new):
    files = members(backup)
    database = files["cron/state.db"]
    repack(backup, files | {"cron/state.db": database[:60] + (99).to_bytes(4) + database[64:]})
    assert "Upgrade wakegate" in refused(new, backup)
    repack(backup, files | {"wakegate-backup.json": b'{"format": 2}'})
    assert "Upgrade wakegate" in refused(new, backup)


async def test_a_cut_or_foreign_file_is_refused(backup, new):
    whole, files = backup.read_bytes(), members(backup)
    bad_checksum = whole[:-8] + bytes([whole[-8] ^ 1]) + whole[-7:]
    for data in (whole[:30], whole[: len(whole) // 2], whole[:-1], bad_checksum):
        backup.write_bytes(data)
        assert "damaged or cut short" in refused(new, backup)
    repack(backup, {name: data for name, data in files.items() if name != "cron/state.db"})
    assert "damaged or cut short" in refused(new, backup)
    repack(backup, {"config.toml": b""})
    assert "not a file that" in refused(new, backup)
    backup.write_text("hello")
    assert "not a file that" in refused(new, backup)


async def test_unsafe_members_are_refused(backup, new, tmp_path):
    files = members(backup)
    for name, kind in [
        ("../../escaped", tarfile.REGTYPE),
        ("scripts/../../../escaped", tarfile.REGTYPE),
        (f"{tmp_path}/escaped", tarfile.REGTYPE),
        ("cron/state.db-wal", tarfile.REGTYPE),
        ("scripts/link", tarfile.SYMTYPE),
        ("scripts/hard", tarfile.LNKTYPE),
        ("scripts/pipe", tarfile.FIFOTYPE),
    ]:
        member = tarfile.TarInfo(name)
        member.type, member.linkname = kind, str(tmp_path)
        repack(backup, files, member)
        assert "which no backup does" in refused(new, backup)
    assert not (tmp_path / "escaped").exists()


async def test_a_good_backup_survives_a_lost_database(world, backup, tmp_path):
    good = backup.read_bytes()
    await world.stop()
    shutil.rmtree(world.home.database.parent)
    with pytest.raises(Refusal, match=r"is missing.*1 job"):
        save(world.home, backup, include_secrets=False)
    elsewhere = save(world.home, tmp_path / "other.tar.gz", include_secrets=False)
    assert "is missing" in elsewhere.warnings[0]
    await world.start()
    with pytest.raises(Refusal, match=r"has no jobs.*1 job"):
        save(world.home, backup, include_secrets=False)
    assert backup.read_bytes() == good
    assert save(world.home, tmp_path / "other.tar.gz", include_secrets=False).jobs == 0


@pytest.mark.parametrize("at", [200, -200, -6])
async def test_an_archive_that_the_disk_spoilt_replaces_nothing(world, backup, monkeypatch, at):
    def spoil(path):
        data = bytearray(path.read_bytes())
        data[at] ^= 0xFF
        path.write_bytes(data)

    good = backup.read_bytes()
    monkeypatch.setattr(saving, "sync", spoil)
    with pytest.raises(Refusal, match="did not read back"):
        save(world.home, backup, include_secrets=False)
    assert backup.read_bytes() == good


async def test_a_secret_in_a_request_body_is_named_by_backup_and_export(world, tmp_path):
    await world.create(monitor_url="http://127.0.0.1/", monitor_body="user=me&password=hush")
    saved = save(world.home, tmp_path / "home.tar.gz", include_secrets=False)
    assert "job 'job' (monitor_body)" in str(saved.warnings)
    assert "--monitor-body" in str((await world.get("export"))["warnings"])


async def test_odd_paths_get_an_answer_in_words(world, new, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (world.home.root / "loop").symlink_to("loop")
    assert save(world.home, Path("~home.tgz"), include_secrets=False).left_out == ["loop"]
    assert "No such file" in refused(new, Path("~nobody-here/home.tgz"))


def test_a_restore_that_is_stopped_leaves_no_draft(wakegate, tmp_path):
    os.mkfifo(pipe := tmp_path / "slow.tar.gz")
    env = os.environ | {"WAKEGATE_HOME": str(home := tmp_path / "new")}
    command = [sys.executable, "-m", "gateway", "restore", pipe]
    with subprocess.Popen(command, env=env, stderr=subprocess.DEVNULL) as process:
        eventually(lambda: list(home.glob(".restore-*")))
        with pipe.open("wb"):  # This returns once the restore is reading.
            process.terminate()
        # Python handles a signal that comes just before a read only once the read has ended.
        assert process.wait(30) == 130
    assert not list(home.iterdir())
