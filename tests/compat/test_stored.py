"""Every format's home opens whole, and carries on where it was left."""

import json
import re
import sqlite3
import tomllib
from contextlib import closing

import pytest
from msgspec.structs import asdict

from cron.records.item import ItemRow
from cron.store.codec import decoder, encode, unpack
from cron.store.migrate import create
from cron.store.tables.samples import Samples
from gateway.config.home import Home
from gateway.service.core import open_service
from tests.compat import fixture
from tests.compat.declared import RECORDS, changed_defaults, stored_defaults
from tests.compat.life import Outside, running, send_hook
from tests.support.clock import FakeClock
from tests.support.world import World, merged, status


@pytest.fixture(params=sorted(fixture.FIXTURES.iterdir()), ids=lambda folder: folder.name)
def folder(request):
    return request.param


@pytest.fixture
def home(folder, tmp_path):
    fixture.unpack(folder, tmp_path / "home")
    return Home(tmp_path / "home")


@pytest.fixture
def outside():
    with Outside() as outside:
        yield outside


@pytest.fixture
async def resumed(folder, home, outside):
    """A gateway on the old home, a minute after it was left."""
    world = World(home.root)
    world.clock = FakeClock(fixture.recorded(folder)[0] + 60, skip_up_to=20)
    world.config = merged(tomllib.loads(home.config.read_text()), outside.config)
    async with running(world):
        await world.tick()
        yield world


def within(old, new):
    """`new`, less the fields that have been added since `old`."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {key: within(old[key], new[key]) for key in old if key in new}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return list(map(within, old, new))
    return new


def with_one_url_key(reply):
    """An old reply as the changelog says that it is now: `monitor_url` lists several URLs."""
    if isinstance(reply, list):
        return list(map(with_one_url_key, reply))
    if not isinstance(reply, dict):
        return reply
    now = {key: with_one_url_key(value) for key, value in reply.items()}
    if more := now.pop("monitor_more_urls", None):
        now["monitor_url"] = [now["monitor_url"], *more]
    return now


def sent(channel, job):
    return [(e["kind"], e["message"]) for e in channel.events if e["job_name"] == job]


def prompts_with(outside, text):
    return [prompt for prompt in outside.model.prompts if text in prompt]


def test_this_format_has_a_fixture_with_rows_in_every_table(tmp_path):
    assert fixture.CURRENT.exists(), "Run `python -m tests.compat fixture`."
    fixture.unpack(fixture.CURRENT, tmp_path / "old")
    create(new := tmp_path / "new.db")
    schema = "SELECT name, type, sql FROM sqlite_master ORDER BY name"
    with (
        closing(sqlite3.connect(Home(tmp_path / "old").database)) as old,
        closing(sqlite3.connect(new)) as fresh,
    ):
        objects = old.execute(schema).fetchall()
        assert objects == fresh.execute(schema).fetchall(), "Add a migration; never edit one."
        tables = [name for name, kind, _ in objects if kind == "table"]
        assert [t for t in tables if not old.execute(f"SELECT 1 FROM {t}").fetchone()] == []


def test_stored_records_keep_their_defaults():
    """A default is not stored, so changing one would change every record that relies on it."""
    changed = changed_defaults(fixture.CURRENT / "defaults.txt", stored_defaults())
    assert not changed, "A changed default needs a migration."


def test_a_field_may_come_or_go_but_not_change_its_default(tmp_path):
    (path := tmp_path / "defaults.txt").write_text("jobs: gone=1, id, kept=2, moved=3\n")
    now = {("jobs", name) for name in ("id=0", "kept=2", "moved=4", "new=5")}
    assert changed_defaults(path, now) == [("jobs", "moved")]


def test_it_holds_no_path_of_the_machine_that_wrote_it(folder, home):
    files = [folder / "replies.jsonl", *(p for p in home.root.rglob("*") if p.is_file())]
    path = re.compile(rb"(?<![\w.])/(?:home|Users|root|tmp|var|private|usr|opt)/\S*")
    assert [found for file in files for found in path.findall(file.read_bytes())] == []


async def test_everything_reads_as_it_did(folder, home):
    now, exchanges = fixture.recorded(folder)
    async with open_service(home, FakeClock(now), {}) as service:
        replies = [await fixture.ask(service, *each["request"]) for each in exchanges]
    for each, reply in zip(exchanges, replies, strict=True):
        old = with_one_url_key(each["reply"])
        assert within(old, reply) == old, each["request"]


async def test_no_stored_field_is_ignored(home):
    """The decoder skips keys that it does not know, so a renamed field would vanish silently."""
    async with open_service(home, FakeClock(), {}):
        pass  # Migrated.
    with closing(sqlite3.connect(home.database)) as db:
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert db.execute("PRAGMA foreign_key_check").fetchall() == []
        for (table, column), record in RECORDS.items():
            owner = "job_id" if table in ("items", "item_changes") else "NULL"
            query = f"SELECT {owner}, {column} FROM {table} WHERE {column} IS NOT NULL"
            for job_id, packed in db.execute(query):
                text = (Samples(db, table).unpacker(job_id) if job_id else unpack)(packed)
                stored, again = json.loads(text), json.loads(encode(decoder(record)(text)))
                if "troubles" in stored:  # A set, stored in any order.
                    stored["troubles"].sort()
                    again["troubles"].sort()
                if record is ItemRow:  # Format 2 stored its defaults too.
                    again = asdict(decoder(record)(text)) | again
                assert within(stored, again) == stored


async def test_held_findings_are_reported_once(resumed, outside):
    for _ in range(2):
        await resumed.tick(300)
    for job in ("held", "settling"):
        [prompt] = prompts_with(outside, f"+{job}: second")
        assert f"-{job}: first" in prompt
        assert sent(outside.hook, job).count(("report", "Noted.")) == 1
    assert not prompts_with(outside, "cooling: warm")
    await resumed.tick(7200)
    assert len(prompts_with(outside, "cooling: warm")) == 1


async def test_baselines_and_gate_state_carry_on(resumed, outside):
    assert status(await resumed.next(job="steady")) == "no_change"
    assert status(await resumed.last("disk")) == ("silent", "same_key")
    assert not sent(outside.hook, "steady") + sent(outside.hook, "disk")
    assert status(await resumed.run("digest")) == ("silent", "nothing_new")
    assert (await resumed.run("counter"))["message"] == "count 2"
    resumed.source("steady: second\n", "steady")
    assert status(await resumed.next(job="steady")) == "ok"
    assert len(prompts_with(outside, "-steady: first\n+steady: second")) == 1


async def test_unsent_mail_is_sent_with_no_model_call(resumed, outside):
    assert sent(outside.down, "unsent") == [("report", "unsent: news")]
    outside.gone.fail_with, asked = None, len(outside.model.requests)
    await resumed.post("outbox/retry", all=True)
    await resumed.tick()
    assert sent(outside.gone, "refused") == [("report", "refused: news")]
    assert (await resumed.get("outbox"))["outbox"] == []
    assert len(outside.model.requests) == asked


async def test_the_live_run_is_interrupted_and_no_hook_is_lost_or_repeated(resumed, outside):
    assert (await resumed.runs("hooked"))[0]["outcome"] == "interrupted"
    assert (await send_hook(resumed, "queued"))["status"] == "duplicate"
    await resumed.tick(300)
    for build in ("in-flight", "queued"):
        assert len(prompts_with(outside, f'"build":"{build}"')) == 1


async def test_schedules_pauses_and_incidents_carry_on(resumed, outside):
    await resumed.tick(300)
    assert not sent(outside.hook, "broken")  # It has been told already.
    resumed.script("broken.sh", """echo '{"wakeAgent": false}'""")
    await resumed.tick(86_400)
    assert [kind for kind, _ in sent(outside.hook, "broken")] == ["recovery"]
    assert sent(outside.hook, "reminder") == [("report", "Remember.")]
    assert not sent(outside.hook, "done")
    assert (await resumed.job("feed"))["paused_reason"] == "on holiday"


async def test_the_past_can_still_be_explained(resumed):
    assert "moving house" in (await resumed.get("why", job_id="steady", at="10:24"))["summary"]
    assert "gateway" in (await resumed.get("why", job_id="held", at="10:32"))["summary"]
    replay = await resumed.post("backtest", job_id="held", monitor_ignore=["first|second"])
    assert (replay["wakes_before"], replay["wakes_after"]) == (2, 1)


async def test_paused_wakes_go_on_when_they_are_approved(folder, resumed, outside):
    waiting = (await resumed.get("approvals"))["approvals"]
    assert len(waiting) == (0 if folder.name == "v1" else 2)
    for approval in waiting:
        await resumed.post("approvals/approve", id=approval["id"])
        await resumed.tick()
        assert outside.model.tool_results == ["approved"]


async def test_a_job_with_several_urls_keeps_them_all(tmp_path):
    fixture.unpack(fixture.FIXTURES / "v2", tmp_path / "home")
    home, urls = Home(tmp_path / "home"), [f'http://127.0.0.1:1/{n}?q="é;"' for n in "abc"]
    with closing(sqlite3.connect(home.database)) as db, db:
        [(job_id, text), *_] = db.execute("SELECT id, record FROM jobs WHERE record LIKE '%r_url%'")
        record = json.loads(text)
        record["spec"] |= {"monitor_url": urls[0], "monitor_more_urls": urls[1:]}
        db.execute("UPDATE jobs SET record = ? WHERE id = ?", (json.dumps(record), job_id))
    async with open_service(home, FakeClock(), {}) as service:
        job = await service.read(lambda tx: tx.jobs.get(job_id))
    assert job.spec.monitor_url == tuple(urls)
