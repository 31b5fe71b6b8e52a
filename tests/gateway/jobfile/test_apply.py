import sqlite3
import tomllib
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gateway.jobfile.tables import read_tables, write_tables
from gateway.service.jobfile.plan import Planner
from tests.support.world import Refused, World

SECRET = "sk-live-0123456789abcdef"


async def export(world):
    return (await world.get("export"))["toml"]


async def apply(world, text, **switches):
    return await world.post("apply", toml=text, **switches)


async def refusal(world, text, **switches):
    before = await stored(world)
    with pytest.raises(Refused) as caught:
        await apply(world, text, **switches)
    assert caught.value.status < 500
    assert await stored(world) == before
    return str(caught.value)


async def stored(world):
    return await world.service.read(lambda tx: {job.name: job for job in tx.jobs.all()})


def table(name, *lines, schedule="every 5m"):
    return "\n".join([f"[jobs.{name}]", f'schedule = "{schedule}"', 'message = "Hi"', *lines, ""])


@pytest.fixture
async def other(tmp_path):
    world = World(tmp_path / "other")
    await world.start()
    yield world
    await world.stop()


async def keep_secret(world):
    world.home.dotenv.write_text(f"API_KEY={SECRET}\nOTHER_KEY=another-secret-value\n")
    await world.configure()


async def test_export_then_apply_changes_nothing(world, hook):
    await keep_secret(world)
    await world.create("watch", monitor_script=world.source("a"), cooldown="1h", deliver="local")
    await world.create("done", "in 1m", message="Pizza\r\nnow")
    await world.create("spent", "1m", message="x", repeat=1)
    await world.create("paused one", "every tuesday 9am", paused_reason="outage", tz="Asia/Tokyo")
    await world.create("gone", script=world.script("gone.sh", "echo"), arg=["", "a b"])
    await world.create("digest.v2", collect_from=["watch"], context_from=["done"], retry_source=[])
    await world.create(
        f"key {SECRET}",
        "manual",
        f'Use {SECRET}.\n"Quoted" \\ text\n',
        monitor_url=f"http://me:hunter22@localhost/{SECRET}?token=abc123",
        monitor_header=["X-Key: hunter33", "X-Var: ${API_KEY}"],
        env=["A=hunter44", "A=hunter55", "API_KEY"],
        ping_url="http://localhost/hunter66",
    )
    await world.tick(400)
    (world.home.scripts / "gone.sh").unlink()
    text, before = await export(world), await stored(world)
    await world.configure(cron={"deliver": "local"})
    world.clock.advance(86400)

    answer = await apply(world, text, prune=True)

    assert (answer["changes"], answer["unchanged"], answer["warnings"]) == ([], 7, [])
    assert await stored(world) == before
    assert before["done"].state == before["spent"].state == "completed"
    assert not any(secret in text for secret in (SECRET, "hunter", "abc123", "outage"))
    assert tomllib.loads(text)["jobs"]["digest.v2"]["collect_from"] == ["watch"]
    assert "prompt = '''\nUse [redacted:API_KEY].\n\"Quoted\" \\ text\n'''" in text


@given(st.text(st.sampled_from("a '\"\\\n\r\t\x1b\x85\u202eé#")))
def test_any_text_reads_back_and_holds_no_control_characters(text):
    jobs = {"a.b c": {"prompt": text, "arg": [text]}}
    written = write_tables(jobs)
    assert read_tables(written) == jobs
    assert not set(written) & set("\r\x1b\x85\u202e")


async def test_an_export_makes_the_same_jobs_in_another_home(world, other):
    await world.create("a", "weekdays at 9am", "One\ntwo", jitter="90s", daily_usd=0.5)
    await world.create("b", collect_from=["a"], paused=True)
    assert "--paused" in (await world.get("export"))["warnings"][0]
    await apply(other, await export(world), paused=True)
    assert await export(other) == await export(world)
    assert {job.state for job in (await stored(other)).values()} == {"paused"}


async def test_an_edit_keeps_the_next_time_and_baseline_and_resets_absent_keys(world, hook):
    await world.create(monitor_script=world.source("a"), cooldown="1m", deliver="local")
    await world.tick(310)
    due = (await world.job())["next_run_at"]
    text = '[jobs.job]\nschedule = "5m"\nprompt = "New."\nmonitor_script = "source.sh"'
    preview = await apply(world, text, dry_run=True)
    assert (await world.job())["prompt"] == "Report."
    assert (await apply(world, text))["changes"] == preview["changes"]
    assert preview["changes"][0]["diff"] == [
        '- prompt = "Report."',
        '+ prompt = "New."',
        '- cooldown = "1m"',
        '- deliver = "local"',
        '+ deliver = "hook"',
    ]
    assert (await world.job())["next_run_at"] == due
    assert (await world.next())["outcome"] == "no_change"


async def test_a_long_prompts_diff_shows_only_the_change(world):
    await world.create(prompt="".join(f"line {number}\n" for number in range(50)))
    answer = await apply(world, (await export(world)).replace("line 30", "thirty"))
    assert answer["changes"][0]["diff"] == [
        *("  prompt = '''", "  …", "  line 28", "  line 29"),
        *("- line 30", "+ thirty", "  line 31", "  line 32"),
    ]


@pytest.mark.parametrize("schedule", ["in 2h", "tomorrow 9am", "every tuesday 9am", "30 minutes"])
async def test_applying_again_later_moves_nothing(world, schedule):
    text = table("job", schedule=schedule)
    await apply(world, text)
    for seconds in (600, 3 * 86400):
        await world.tick(seconds)
        before, answer = await stored(world), await apply(world, text)
        assert (answer["changes"], await stored(world)) == ([], before)
        assert bool(answer["warnings"]) == schedule.startswith(("in", "tomorrow"))


async def test_a_one_shot_moves_to_a_whole_date_but_never_into_the_past(world):
    await apply(world, table("job", schedule="in 2h"))
    await apply(world, '[jobs.job]\nschedule = 2099-03-01T09:00:00\nmessage = "Hi"')
    assert (await world.job())["next_run_at"] == "2099-03-01T09:00:00+00:00"
    past = {"schedule": "2001-01-01 09:00"}
    assert "Job 'job', schedule: " in await refusal(world, table("job", **past))
    answer = await apply(world, table("old", **past) + table("new"))
    assert "Job 'old': its time has passed" in answer["warnings"][0]
    assert set(await stored(world)) == {"job", "new"}
    linked = table("old", **past) + table("reader", 'context_from = "old"')
    assert "Job 'reader', context_from: 'old'" in await refusal(world, linked)


async def test_jobs_name_each_other_in_any_order(world):
    text = table("a", 'context_from = ["B", "a"]') + table("b", 'collect_from = "a"')
    await apply(world, text)
    a, b = (await stored(world)).values()
    assert (a.spec.context_from, b.spec.collect_from) == ((b.id, a.id), (a.id,))
    assert (await apply(world, text))["changes"] == []
    only_b = table("b", 'collect_from = ["a"]')
    assert "--prune would remove it" in await refusal(world, only_b, prune=True)


async def test_a_pause_changes_only_when_the_file_speaks_of_it(world):
    for lines, state in [
        (['paused_reason = "later"'], "paused"),
        ([], "paused"),
        (["paused = false"], "scheduled"),
        (["enabled = false"], "paused"),
    ]:
        await apply(world, table("job", *lines))
        assert (await world.job())["state"] == state


async def test_secrets_survive_an_edit_beside_them(world, other):
    await keep_secret(world)
    await world.create(prompt=f"Use {SECRET} now.", env=["A=hunter44"])
    text = await export(world)
    edited = text.replace(" now", " later").replace('"A=***",', '"A=***", "B=hunter55",')
    answer = await apply(world, edited)
    spec = (await stored(world))["job"].spec
    assert (spec.prompt, spec.env) == (f"Use {SECRET} later.", ("A=hunter44", "B=hunter55"))
    assert SECRET not in str(answer) and "hunter" not in str(answer)
    changed = await apply(world, edited.replace("hunter55", "hunter66"))
    assert changed["changes"][0]["diff"] == ["~ env: a hidden value changes"]
    assert "prompt: [redacted:API_KEY] stands for" in await refusal(other, text)
    assert "[redacted:OTHER_KEY]" in await refusal(world, text.replace("API_KEY", "OTHER_KEY"))


@pytest.mark.parametrize(
    ("line", "error"),
    [
        ('env = ["A=***"]', "Job 'bad', env: The value of A is masked"),
        ('ping_url = "http://localhost/***"', "Job 'bad', ping_url: "),
        ('monitor_url = "http://localhost/?token=***"', "Job 'bad', monitor_url: part of it"),
        ('script = "nope.sh"', "Job 'bad', script: There is no script"),
        ('deliver = "nope"', "Job 'bad', deliver: There is no channel"),
        ('tz = "Mars/Base"', "Job 'bad', tz: "),
        ('cooldown = "soon"', "Job 'bad', cooldown: 'soon' is not a duration"),
        ("repeat = [1]", "Job 'bad', repeat: "),
        ('monitor_css = "p"', "monitor_css needs monitor_url or monitor_script"),
        ('monitor_url = "http://localhost/"\nmonitor_ignore = "("', "Job 'bad', monitor_ignore: "),
        ('promt = "x"', "Job 'bad', promt: there is no such key. Did you mean 'prompt'?"),
        ('context_from = "god"', "context_from: there is no job 'god', here or in the file. Did"),
        ('collect_from = "bad"', "Job 'bad', collect_from: a job cannot collect from itself"),
        ('paused = "maybe"', "Job 'bad', paused: "),
        ('name = "else"', "Job 'bad', name: "),
        ("[jobs.example.com]", '[jobs."example.com"]'),
        ("[jobs.GOOD]", "same name"),
        ("[cron]", "'cron' is not a job's table"),
        ("prompt = “x”", "line 7"),
    ],
)
@pytest.mark.parametrize("dry_run", [False, True])
async def test_an_error_names_its_place_and_nothing_is_applied(world, line, error, dry_run):
    assert error in await refusal(world, table("good") + table("bad", line), dry_run=dry_run)


async def test_an_edit_made_meanwhile_undoes_the_whole_apply(world, monkeypatch):
    await world.create("z")
    plan = Planner.plan

    async def plan_then_edit(self):
        planned = await plan(self)
        await world.edit("z", prompt="Theirs.")
        return planned

    monkeypatch.setattr(Planner, "plan", plan_then_edit)
    with pytest.raises(Refused, match="meanwhile"):
        await apply(world, table("a") + table("z"))
    assert {name: job.spec.prompt for name, job in (await stored(world)).items()} == {
        "z": "Theirs."
    }


async def test_prune_removes_the_rest_but_never_wipes_a_home(world):
    await apply(world, table("a") + table("b"))
    await world.run("b")
    output = world.home.output / (await world.job("b"))["id"]
    for text in ("", "[jobs]", table("stranger")):
        assert "--force" in await refusal(world, text, prune=True)
    assert (await apply(world, table("a")))["removed"] == 0 and output.exists()
    assert (await apply(world, table("a"), prune=True))["removed"] == 1
    assert list(await stored(world)) == ["a"] and not output.exists()
    await apply(world, "", prune=True, force=True)
    assert await stored(world) == {}


async def test_a_damaged_job_is_neither_exported_nor_pruned(world):
    await apply(world, table("a") + table("b"))
    with closing(sqlite3.connect(world.home.database)) as db, db:
        db.execute("UPDATE jobs SET record = '{' WHERE name_key = 'b'")
    exported = await world.get("export")
    assert "'b' is left out" in exported["warnings"][0]
    assert (await apply(world, exported["toml"], prune=True))["changes"] == []


def test_the_commands(wakegate, tmp_path):
    file = tmp_path / "jobs.toml"
    assert "No such file" in wakegate.cli("cron", "apply", file, "--prune", code=1).stderr
    text = table('"café"', "prompt = '''\nOne\ntwo'''")
    file.write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    inside = {"WAKEGATE_RUN_ID": "1"}
    assert "cannot manage" in wakegate.cli("cron", "apply", file, code=1, env=inside).stderr
    assert '+ schedule = "every 5m"' in wakegate.cli("cron", "apply", file).stdout
    exported = wakegate.cli("cron", "export").stdout
    assert tomllib.loads(exported)["jobs"]["café"]["prompt"] == "One\ntwo"
    wakegate.program = ["sh", "-c", '"$0" cron export | "$0" "$@"', *wakegate.program]
    assert wakegate.cli("cron", "apply", "-", "--prune").stdout == "No changes.\n"


async def test_a_refusal_names_keys_but_leaves_the_users_own_text_alone(world):
    table = 'schedule = "1h"\nprompt = "Go."\ntools = ["web"]\napprove = ["shell"]'
    with pytest.raises(Refused, match="Add it to tools"):
        await world.post("apply", toml=f"[jobs.a]\n{table}")
    table = table.replace("shell", "it's(--tag)")
    with pytest.raises(Refused, match=r"approve: approve names 'it's\(--tag\)', which"):
        await world.post("apply", toml=f"[jobs.a]\n{table}")


async def test_a_job_is_unchanged_whether_its_secrets_are_spelled_out_or_masked(world):
    await keep_secret(world)
    first, url = f'"a {SECRET}"', f'monitor_url = "http://localhost/?token={SECRET}"'
    text = table(first, url, 'env = ["A=hunter22"]') + table("b", f"context_from = [{first}]")
    await apply(world, text, paused=True)
    exported = await export(world)
    assert SECRET not in exported
    for each in (text, exported):
        assert (await apply(world, each))["unchanged"] == 2
        assert SECRET not in str(await apply(world, each.replace("5m", "6m"), dry_run=True))


async def test_removed_jobs_make_room_in_a_full_home(world, monkeypatch):
    monkeypatch.setattr("cron.ledger.jobs.MAX_JOBS", 2)
    await apply(world, table("a") + table("b"))
    assert "at most 2 jobs" in await refusal(world, table("c"))
    assert (await apply(world, table("b") + table("c"), prune=True))["created"] == 1
