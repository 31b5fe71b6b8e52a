import json

import pytest

from cron.definition.options import options
from gateway.service.dispatch import dispatch
from tests.support.world import Refused


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"script": "gate.hs"}, "Did you mean 'gate.sh'"),
        ({"skills": ["absent"]}, "absent"),
        ({"deliver": "nowhere"}, "no channel 'nowhere'"),
        ({"alert_to": "nowhere"}, "no channel 'nowhere'"),
        ({"schedule": "every 0m"}, "1"),
        ({"schedule": ""}, "schedule is required"),
        ({"schedule": "2027-01-08 09:57"}, "past"),
        ({"name": " TAKEN "}, "already exists"),
        ({"name": "a\x1b[2J"}, "control characters"),
        ({"prompt": " "}, "prompt is required"),
        ({"prompt": "a\0b"}, "NUL"),
        ({"prompt": "x" * 200_001}, "200000"),
        ({"tz": "Europe/Berln"}, "Europe/Berlin"),
        ({"repeat": 0}, "--repeat"),
        ({"repeat": "many"}, "a whole number"),
        ({"on_empty": "skipp"}, "Did you mean 'skip'"),
        ({"timeout": "0s"}, "longer than 0s"),
        ({"cooldown": "soon"}, "--cooldown: 'soon' is not a duration"),
        ({"daily_usd": "nan"}, "--daily-usd"),
        ({"no_agent": True}, "needs a --script"),
        ({"no_agent": True, "monitor_script": "gate.sh"}, "--message"),
        ({"monitor_script": "gate.sh", "monitor_url": "http://localhost"}, "not both"),
        ({"monitor_url": "file:///etc/passwd"}, "http://"),
        ({"monitor_css": "p"}, "needs --monitor-url"),
        ({"monitor_script": "gate.sh", "monitor_ignore": ["("]}, "--monitor-ignore"),
        ({"monitor_url": "http://localhost", "monitor_header": ["A: b\r\nC: d"]}, "one line"),
        ({"workdir": "/no/such/folder"}, "no folder"),
        ({"script": "gate.py", "interpreter": "no-such-program"}, "no program"),
        ({"env": ["1A=b"]}, "not a variable's name"),
        ({"context_from": ["ghost"]}, "no job 'ghost'"),
        ({"provider": "mian"}, "Did you mean 'main'"),
        ({"tools": "shell,web,magic"}, "magic"),
        ({"arg": [{"a": 1}]}, "--arg"),
        ({"arg": ["a"] * 101}, "at most 100"),
    ],
)
async def test_a_refusal_names_its_cause_and_stores_nothing(world, model, fields, cause):
    world.script("gate.sh", ""), world.script("gate.py", "")
    await world.create("taken")
    with pytest.raises(Refused) as refusal:
        await world.create(**fields)
    assert (refusal.value.status, (await world.get("/api/crons"))["total"]) == (400, 1)
    assert cause in str(refusal.value)


async def test_a_job_has_a_field_for_each_option_and_can_be_sent_back_unchanged(world):
    url = "http://me:hunter2@localhost/a?page=1&api_key=abc"
    fields = {
        "env": ["A=b"],
        "monitor_url": url,
        "monitor_header": ["X: y"],
        "ping_url": "http://localhost/p",
    }
    job = await world.create(schedule="Every Tuesday 9am", repeat="3", silence=" EXACT ", **fields)
    assert job.keys() >= options().keys()
    assert (job["schedule"], job["schedule_display"]) == (
        {"kind": "cron", "expression": "0 9 * * 2"},
        "0 9 * * 2",
    )
    assert job["monitor_url"] == "http://me:***@localhost/a?page=1&api_key=***"
    stored = await world.service.read(lambda tx: tx.jobs.get(job["id"]))
    world.clock.advance(60)
    answer = await world.post("update", job_id=job["id"], **job)
    assert answer["job"] == job
    assert not [warning for warning in answer["warnings"] if "ignored" in warning]
    assert await world.service.read(lambda tx: tx.jobs.get(job["id"])) == stored


async def test_a_secret_in_a_prompt_is_masked_and_survives_being_sent_back(world, model):
    world.home.dotenv.write_text("MY_TOKEN=t0ps3cret\n")
    await world.configure()
    job = await world.create(
        script=world.script("s.sh", 'echo "${#1}"'), arg=["t0ps3cret"], no_agent=True
    )
    assert job["arg"] == ["[redacted:MY_TOKEN]"]
    await world.edit(arg=job["arg"])
    assert (await world.run())["message"] == "9"
    await world.edit(arg=["-[redacted:MY_TOKEN]"])
    assert (await world.run())["message"] == "10"
    with pytest.raises(Refused, match=r"--prompt: .* Give the real value"):
        await world.edit(prompt="Send [redacted:MY_TOKEN]")


async def test_an_edit_clears_with_an_empty_string_and_leaves_the_rest(world):
    before = await world.create(script=world.source("x"), arg=["a"], timeout="1m", repeat=5)
    world.clock.advance(100)
    after = await world.edit(arg=[""], timeout="", repeat="", name=None)
    assert after == before | {
        "arg": [],
        "timeout": "10m",
        "repeat": {"times": None, "completed": 0},
    }


async def test_an_edit_is_not_refused_for_what_was_already_wrong(world):
    await world.create(script=world.script("s.sh", ""))
    (world.home.scripts / "s.sh").unlink()
    assert "no script" in (await world.post("update", job_id="job", name="renamed"))["warnings"][0]


async def test_jobs_without_a_name_get_unique_ones(world):
    names = [(await world.create("", message="Pizza", prompt=""))["name"] for _ in range(2)]
    assert names == ["job", "job 2"]


async def test_an_unknown_field_is_ignored_with_a_suggestion(world):
    made = await world.post("create", schedule="5m", message="x", colldown="1h")
    assert made["warnings"] == ["'colldown' was ignored. Did you mean 'cooldown'?"]


async def test_a_local_job_is_warned_of_when_channels_exist(world, hook):
    assert (await world.create(message="x"))["deliver"] == "hook"
    assert (
        "local-only"
        in (await world.post("create", schedule="5m", message="x", deliver="local"))["warnings"][0]
    )


async def test_removing_a_digests_only_source_pauses_it(world, model):
    await world.create("source")
    await world.create(collect_from=["source"])
    assert (await world.post("delete", job_id="source"))["warnings"]
    assert (await world.job())["state"] == "paused"


async def test_the_notepad_has_limits(world):
    await world.create(message="x")
    for key in "abc":
        await world.post("notepad/set", job_id="job", key=key, value="x" * 16384)
    for value, limit in (("é" * 8193, "16 KB"), ("x" * 16384, "64 KB")):
        with pytest.raises(Refused, match=limit):
            await world.post("notepad/set", job_id="job", key="d", value=value)
    assert list((await world.get("notepad", job_id="job"))["notes"]) == ["a", "b", "c"]


@pytest.mark.parametrize(
    ("field", "value"),
    [
        *(("schedule", "soon"), ("tz", "Mars"), ("cooldown", "soon"), ("max_parts", 0)),
        *(("script", "absent.sh"), ("monitor_script", "absent.sh"), ("monitor_url", "ftp://x")),
        *(("deliver", "absent"), ("alert_to", "absent"), ("active_hours", "late"), ("env", "a b")),
        *(
            ("provider", "absent"),
            ("tools", "absent"),
            ("skills", "absent"),
            ("workdir", "/absent"),
        ),
        *(("collect_from", "absent"), ("message", "{absent}"), ("name", "taken"), ("prompt", "")),
        *(("monitor_css", "p"), ("monitor_max_bytes", "huge"), ("monitor_header", "A: b")),
    ],
)
async def test_a_refusal_names_its_field(world, model, field, value):
    await world.create("taken")
    given = {"schedule": "5m", "prompt": "Report.", field: value}
    code, body = await dispatch(world.service, "POST", "/api/crons/create", given)
    assert (code, json.loads(body)["field"]) == (400, field)
