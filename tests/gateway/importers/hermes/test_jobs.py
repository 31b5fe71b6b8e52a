"""How each of a Hermes job's fields arrives."""

import json
import sqlite3
from contextlib import closing

import pytest

from tests.support.world import Refused, status


def cron(expression):
    return {"schedule": {"kind": "cron", "expr": expression}}


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        ("30 2 * * * 0", "30 2 * * *"),
        ("0 22-2 * * *", "0 22,23,0,1,2 * * *"),
        ("0 9 * * fri-mon", "0 9 * * 5,6,0,1"),
        ("0 9 */2 * 1", "0 9 1-31/2 * 1"),
        ("0 9 */2 * 0-6", "0 9 */2 * 0-6"),
        ("0 9 * * 1/2", "0 9 * * 1-6/2"),
        ("0 9 * * L5", "0 9 * * 5L"),
    ],
)
async def test_cron_expressions_keep_their_times(hermes, bring, theirs, ours):
    hermes.only(cron(theirs))
    job = (await bring(activate=True))["job1"]
    assert (job["schedule_display"], job["state"]) == (ours, "scheduled")


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        (cron("* * * * * */10"), "'* * * * * */10' cannot be kept"),
        (cron("0 9 * * 4-4"), "'4-4'"),
        ({"schedule": None}, "cannot be kept"),
        ({"script": "gone.py"}, "'gone.py' is not in Hermes's scripts/"),
        ({"script": "../config.yaml"}, "is not in Hermes's scripts/"),
        ({"script": "needy.py"}, "imports gateway, some_package"),
        ({"skills": ["gone"]}, "--remove-skill gone"),
        ({"workdir": "relative", "enabled_toolsets": ["web"]}, "--workdir was left out"),
        ({"no_agent": True, "prompt": ""}, "--no-agent needs a --script"),
        ({"prompt": ""}, "no prompt"),
        ({"skills": {"a": 1}}, "'skills' in jobs.json cannot be read"),
        ({"deliver": "discord:#eng"}, "[channels.discord-eng]"),
        ({"provider": "nous"}, "[providers.hermes-nous]"),
        ({"provider": "openrouter"}, "OPENROUTER_API_KEY"),
        ({"enabled_toolsets": ["terminal"]}, "--allow-shell"),
        ({"enabled_toolsets": ["browser"]}, "'browser' has no counterpart"),
        ({"enabled_toolsets": ["github"]}, "[mcp.github]"),
        ({"reasoning_effort": "lots"}, "--reasoning-effort was left out"),
    ],
)
async def test_what_cannot_be_mapped_pauses_that_job_alone(world, hermes, bring, fields, reason):
    hermes.write("scripts/needy.py", "import json, some_package.x, new_files\nimport gateway.run")
    hermes.configure(mcp_servers={"github": {"command": "server"}})
    hermes.only(fields, {})
    answer = await bring(activate=True)
    assert len(answer["job1"]["obstacles"]) == 1
    assert reason in (await world.job("a1"))["paused_reason"]
    assert answer["job2"]["state"] == "scheduled"


async def test_finished_and_overdue_jobs_never_fire(world, hermes, bring):
    past = {"schedule": {"kind": "once", "run_at": "2020-01-01T09:00:00"}}
    hermes.only(
        {"repeat": {"times": 3, "completed": 3}},
        past | {"enabled": False, "state": "completed"},
        past,
        {"enabled": False, "state": "paused", "paused_reason": "holiday"},
    )
    jobs = (await bring(activate=True))["jobs"]
    assert [job["state"] for job in jobs] == ["completed", "completed", "paused", "paused"]
    assert jobs[3]["paused_reason"] == "holiday"
    with pytest.raises(Refused, match="in the past"):
        await world.post("resume", job_id="a3")
    await world.tick(3600)
    assert (await world.get("runs"))["runs"] == []


async def test_names_and_ids_become_unique_and_stay_so(world, hermes, bring):
    await world.create("Brief", message="Hi")
    hermes.only({"name": "brief"}, {"name": "BRIEF", "id": "a1"}, {"name": "", "id": "../up"})
    first = (await bring())["jobs"]
    assert [job["name"] for job in first] == ["brief-2", "BRIEF-3", "Report."]
    assert all(job["id"].isalnum() for job in first)
    assert [job["id"] for job in (await bring())["jobs"]] == [job["id"] for job in first]
    assert (await world.get("/api/crons"))["total"] == 4


async def test_a_name_loses_only_control_characters(hermes, bring):
    hermes.only({"name": "\x1b[32mMelu\x1b[0m\n👩\u200d🔧"})
    assert (await bring())["jobs"][0]["name"] == "Melu 👩\u200d🔧"


async def test_context_may_point_forward_in_a_circle_or_nowhere(world, hermes, bring):
    hermes.only({"context_from": ["a2", "gone", "self"]}, {"context_from": "a1"})
    answer = await bring()
    first, second = await world.job("a1"), await world.job("a2")
    assert (first["context_from"], first["continuity"]) == (["a2"], True)
    assert second["context_from"] == ["a1"]
    assert any("job gone" in text for text in answer["job1"]["differences"])


@pytest.mark.parametrize(
    ("toolsets", "allow_shell", "tools"),
    [
        (None, False, ["web", "files"]),
        (None, True, ["web", "files", "shell"]),
        (["terminal", "file"], False, ["files"]),
        (["terminal", "todo"], True, ["shell"]),
    ],
)
async def test_toolsets(hermes, bring, tmp_path, toolsets, allow_shell, tools):
    hermes.only({"enabled_toolsets": toolsets, "workdir": str(tmp_path)})
    assert (await bring(allow_shell=allow_shell))["job1"]["tools"] == tools


@pytest.mark.parametrize(("options", "calls"), [({}, 0), ({"on_empty": "wake"}, 1)])
async def test_an_empty_pre_check(world, hermes, endpoint, bring, options, calls):
    hermes.write("scripts/empty.sh", "true")
    hermes.only({"script": "empty.sh"})
    await bring(**options)
    await world.run("a1")
    assert len(endpoint.requests) == calls


async def test_a_script_keeps_its_helpers_and_variables(world, hermes, bring):
    hermes.write(
        ".env", 'SHOP="a \\"b\\" #c"\nOTHER_TOKEN=unused-secret\nOPENAI_API_KEY=sk-theirs\n'
    )
    hermes.write("scripts/shop/helper.py", "import os\nVALUE = os.environ['SHOP']")
    hermes.write("scripts/shop/run.py", "import helper\nprint(helper.VALUE)  # no OPENAI_API_KEY")
    hermes.only({"script": str(hermes.root / "scripts/shop/run.py"), "no_agent": True})
    answer = await bring()
    assert (await world.run("a1"))["message"] == 'a "b" #c'
    assert answer["added"][".env"] == ["SHOP"]
    assert any("OTHER_TOKEN" in warning for warning in answer["warnings"])


async def test_a_monitor_keeps_its_baseline(world, hermes, endpoint, bring):
    hermes.write("scripts/price.sh", 'cat "$HOME/price"')
    hermes.only({"monitor_script": "price.sh", "monitor_state": {"last_output_hash": "f00"}})
    hermes.write("cron/output/a1/monitor_last_output.txt", "100")
    await bring()
    (world.home.root / "price").write_text("100\n")
    assert status(await world.run("a1")) == "no_change"
    (world.home.root / "price").write_text("90\n")
    await world.run("a1")
    assert "-100\n+90" in endpoint.prompts[0]


async def test_a_notepad_is_read_while_hermes_has_it_open(
    world, hermes, endpoint, bring, fingerprint
):
    hermes.only({})
    with closing(sqlite3.connect(hermes.root / "cron/notepad.db")) as db:
        db.executescript(
            "PRAGMA journal_mode = WAL; CREATE TABLE cron_notepad (job_id, key, value, updated_at);"
            "INSERT INTO cron_notepad VALUES ('a1', 'cursor', 'page 41', '')"
        )
        before = fingerprint(hermes.root)
        assert "notepad" in (await bring())["job1"]["tools"]
        assert fingerprint(hermes.root) == before
    await world.run("a1")
    assert "cursor: page 41" in endpoint.prompts[0]


@pytest.mark.parametrize(
    ("text", "outcome", "message"),
    [
        ("\n**Status:** no_change (agent run suppressed)\n", "no_change", None),
        ("\n**Status:** monitor source failed\n\nreset\n", ("failed", "monitor_error"), None),
        (" (FAILED)\n\n## Prompt\n\nReport.\n\n## Error\n\nx", ("failed", "model_error"), None),
        (
            "\n\n## Prompt\n\nReport.\n\n## Response\n\nA\n\n## Response\n\nB",
            "ok",
            "A\n\n## Response\n\nB",
        ),
        ("\r\n\r\n## Prompt\r\n\r\nOld.\r\n\r\n## Response\r\n\r\nA\r\n", "ok", "A"),
        ("\n**Mode:** no_agent\n\n---\n\nnot-a-real-key", "ok", "[redacted:api_key.1]"),
    ],
)
async def test_past_runs(world, hermes, bring, text, outcome, message):
    hermes.configure(timezone="Asia/Tokyo")
    hermes.only({})
    hermes.write("cron/output/a1/2026-01-02_09-00-00.md", f"# Cron Job: job1{text}")
    await bring()
    run = await world.last("a1")
    assert (status(run), run["message"]) == (outcome, message)
    assert run["started_at"] == "2026-01-02T09:00:00+09:00"


async def test_what_is_left_out_is_named(world, hermes, bring):
    await world.configure(cron={"keep_runs": 1})
    hermes.only({"attach_to_session": True, "model_snapshot": "older"})
    for name in ("a1/2026-01-01_00-00-00.md", "a1/2026-01-02_00-00-00.md", "removed/x.md"):
        hermes.write(f"cron/output/{name}", name)
    hermes.write("profiles/shop/cron/jobs.json", "{}")
    said = json.dumps(await bring())
    for words in ("attach_to_session", "'older'", "1 older run", "1 removed job", "profile 'shop'"):
        assert words in said
    assert "2026-01-02" in (await world.last("a1"))["message"]


async def test_importing_again_repeats_an_obstacle_until_it_is_fixed(
    world, hermes, bring, endpoint, tmp_path
):
    hermes.only(
        {"workdir": str(tmp_path / "later")},
        {"schedule": {"kind": "once", "run_at": "2020-01-01T00:00:00+00:00"}},
        {"deliver": "telegram:123"},
        {"enabled_toolsets": ["browser"]},
    )
    for _ in range(2):
        jobs = (await bring())["jobs"]
        assert all(job["obstacles"] and "Fix" in job["next_step"] for job in jobs)
        assert not any("Paused" in text for job in jobs for text in job["differences"])
    (tmp_path / "later").mkdir()
    await world.edit("job2", schedule="in 2h")
    with world.home.dotenv.open("a") as dotenv:
        dotenv.write("\nTELEGRAM_BOT_TOKEN=123456:token\n")
    await world.service.reload()
    *fixed, undecided = [job["obstacles"] for job in (await bring())["jobs"]]
    assert fixed == [[], [], []]
    assert "toolset" in undecided[0]
