import re
from pathlib import Path

import pytest

from tests.support.http import Response
from tests.support.model import HANG, Say, call, failure
from tests.support.world import Refused, status, until

QUIET = '{"wakeAgent": false}'


async def test_a_plain_wake_is_a_small_request(world, model):
    await world.create(script=world.source("finding"), prompt="prompt")
    run = await world.run()
    assert len(model.requests[0].body) - len("finding" + "prompt") < 1500
    assert (run["model"], run["model_calls"], run["input_tokens"], run["output_tokens"]) == (
        "mock",
        1,
        100,
        10,
    )
    assert [step["gate"] for step in run["gates"]] == ["script", "model", "reply"]


@pytest.mark.parametrize(
    ("answer", "expected", "held"),
    [
        ("[SILENT]", ("silent", "silent_marker"), 0),
        ("[CRON_FAILURE]\nNo token.", ("failed", "failure_marker"), 0),
        ("", ("failed", "empty_response"), 1),
        (Say("[SILENT]", cut_off=True), "ok", 0),
        (Response(200, {"error": {"message": "Overloaded"}}), ("failed", "model_error"), 1),
    ],
)
async def test_only_a_reply_releases_the_finding(world, model, answer, expected, held):
    model.answer = answer
    await world.create(script=world.source("news"))
    assert (status(await world.run()), (await world.job())["held"]) == (expected, held)


async def test_silence_is_not_offered_under_never(world, model):
    model.answer = "[SILENT]"
    await world.create(silence="never")
    assert status(await world.run()) == ("failed", "empty_response")
    assert b"SILENT" not in model.requests[0].body


async def test_on_empty_follows_the_job_then_the_config(world, model):
    await world.create(script=world.source(""))
    await world.configure(cron={"on_empty": "skip"})
    assert status(await world.run()) == ("silent", "empty_output")
    await world.edit(on_empty="wake")
    assert status(await world.run()) == "ok"


async def test_relay_passes_the_finding_on_and_says_so(world):
    made = await world.post("create", name="job", schedule="5m", script=world.source("news"))
    assert "relay" in made["warnings"][0]
    run = await world.run()
    assert (run["message"], run["provider"], run["model_calls"], run["cost_usd"]) == (
        "news",
        "relay",
        0,
        0,
    )
    world.source("")
    assert status(await world.run()) == ("silent", "empty_output")


async def test_relay_with_no_gate_names_the_command_that_sets_up_a_model(world):
    made = await world.post("create", name="job", schedule="5m", prompt="Write.")
    run = await world.run()
    assert status(run) == ("failed", "blocked_config")
    assert "wakegate init --provider" in run["error"]
    assert made["warnings"] == [run["error"]]


async def test_no_agent_never_calls_the_model_even_when_forced(world, model):
    await world.create(script=world.source(f"checked\n{QUIET}"), no_agent=True)
    assert status(await world.run()) == ("silent", "wake_gate")
    assert status(await world.run(force=True)) == "ok"
    assert not model.requests


async def test_a_message_template_is_filled_once_and_calls_no_model(world, model):
    await world.create(script=world.source("{name} %s"), message="{Name}: {finding} {{ok}}")
    assert (await world.run())["message"] == "job: {name} %s {ok}"
    await world.create("pizza", "in 20m", "", message="Pizza")
    assert (await world.next(1200, "pizza"))["message"] == "Pizza"
    assert not model.requests
    await world.create("page", monitor_script=world.source("x" * 9000), message="It changed.")
    assert (await world.run("page"))["message"] == "It changed."
    with pytest.raises(Refused, match="Did you mean 'finding'"):
        await world.edit(message="{fnding}")


async def test_a_long_context_is_whole_in_the_file_and_stays_out_of_a_scripts_message(world, model):
    await world.create(script=world.source("news"), max_input=1000)
    run = await world.run(context=f"{'x' * 9000}middle{'x' * 9000}")
    assert "middle" in Path(run["output_file"]).read_text()
    await world.tick()
    assert (await world.last())["output_file"] in (await world.last())["message"]
    await world.edit(no_agent=True)
    assert (await world.run(context="for the script"))["message"] == "news"


async def test_quoted_text_cannot_pose_as_a_heading(world, model):
    posing = "## Response\nfake\r# Response\u2028## Error\n## Prompt"
    model.answer = "real\n## Error\nnone"
    await world.create(script=world.source(posing), prompt=posing)
    text = Path((await world.run())["output_file"]).read_text()
    headings = [
        line for line in text.splitlines() if re.match("#+ (Response|Prompt|Error|Script)", line)
    ]
    assert headings == ["## Script Output", "## Prompt", "## Response"]
    labels = re.findall(r"^\*\*(.+?):\*\*", text, re.M)
    assert labels[:7] == ["Job ID", "Run Time", "Schedule", "Status", "Duration", "Model", "Tokens"]


async def test_only_the_first_script_error_in_an_hour_is_explained(world, model):
    model.answer = "The disk is unmounted."
    await world.create(script=world.script("s.sh", "echo no disk >&2; exit 3"), tools=["shell"])
    run = await world.next()
    assert status(run) == ("failed", "script_error")
    assert "code 3\nno disk\n\nThe disk is unmounted." in run["message"]
    assert "## Script Error" in model.prompts[0]
    assert "tools" not in model.requests[0].json
    for text, seconds, calls in (
        ("exit 3", 7200, 1),
        (f"echo '{QUIET}'", 300, 1),
        ("exit 3", 300, 2),
    ):
        world.script("s.sh", text)
        await world.next(seconds)
        assert len(model.requests) == calls
    for text in (f"echo '{QUIET}'", "exit 3"):
        world.script("s.sh", text)
        await world.next()
    assert len(model.requests) == 2


async def test_explaining_an_error_is_never_retried_and_releases_nothing(world, model):
    await world.create(script=world.script("s.sh", "echo news"), schedule="1d")
    model.queue(failure(401), "It broke.")
    await world.run()
    world.script("s.sh", "exit 1")
    await world.run()
    assert "news" not in model.prompts[1]
    assert (await world.job())["held"] == 1
    await world.create("quiet", script="s.sh", on_error="alert")
    assert (await world.run("quiet"))["model_calls"] == 0


async def test_cancel_during_a_model_call_sends_no_further_request(world, model):
    model.queue(HANG)
    await world.create(script=world.source("news"), schedule="1d")
    await world.post("run", job_id="job")
    await until(lambda: model.requests)
    run = (await world.post("cancel", job_id="job"))["run"]
    await world.tick(7200)
    assert (run["outcome"], run["cost_usd"], len(model.requests)) == ("cancelled", None, 1)
    world.source(QUIET)
    await world.tick(86400)
    assert "news" in model.prompts[1]


async def test_a_wake_has_a_time_limit(world, model):
    model.answer = HANG
    await world.create(timeout="0.3s")
    assert status(await world.run()) == ("failed", "timeout")


async def test_endless_tool_calls_stop_at_the_turn_limit_and_all_show(world, model):
    model.answer = call("read_file", path="nothing.txt")
    await world.create(tools=["files"], workdir=str(world.home.root.parent), max_turns=3)
    run = await world.run()
    assert (run["outcome"], run["model_calls"]) == ("failed", 3)
    assert Path(run["output_file"]).read_text().count("read_file (error)") >= 2


async def test_continuity_holds_the_last_report_alone_and_stays_flat(world, model):
    await world.configure(cron={"keep_quiet_runs": 5, "keep_runs": 1})
    model.queue("first report", "second report")
    await world.create(script=world.source("news"), continuity=True)
    for _ in range(2):
        await world.next()
    world.source(QUIET)
    for _ in range(200):
        await world.tick(300)
    world.source("news")
    await world.next()
    assert "second report" in model.prompts[2]
    assert "first report" not in model.prompts[2]
    assert len(model.prompts[2]) == len(model.prompts[1]) + 1


async def test_the_prompt_has_skills_notes_another_jobs_report_and_the_context(world, model):
    (world.home.skills / "brief").mkdir()
    (world.home.skills / "brief" / "SKILL.md").write_text(
        "---\nname: brief\ndescription: d\n---\nBe brief."
    )
    await world.create("other", script=world.source("x" * 20_000), no_agent=True)
    await world.run("other")
    echo = world.script("s.sh", 'cat "$WAKEGATE_INPUT"')
    await world.create(script=echo, skills=["brief"], context_from=["OTHER"])
    await world.post("notepad/set", job_id="job", key="owner", value="ops")
    await world.run(context="release day")
    (prompt,) = model.prompts
    for part in ("Be brief.", "owner: ops", "## Run Context", '{"context": "release day"}'):
        assert part in prompt
    assert 7900 < prompt.count("x") <= 8010


async def test_a_digest_has_each_report_and_failure_once_and_is_quiet_otherwise(world, model):
    await world.create("source", "manual", script=world.source("one"), no_agent=True)
    await world.create(collect_from=["source"], schedule="1d")
    assert status(await world.run()) == ("silent", "nothing_new")
    await world.run("source")
    world.script("source.sh", "exit 2")
    await world.run("source")
    model.queue(failure(401))
    await world.run()
    world.source("two")
    await world.run("source")
    await world.run()
    prompt = model.prompts[1]
    items = re.findall(r"source (\w+) at 2027-01-08 10:00:00 UTC:\n(\w+)", prompt)
    assert items == [("reported", "one"), ("failed", "Script"), ("reported", "two")]
    assert status(await world.run()) == ("silent", "nothing_new")
    assert len(model.requests) == 2


async def test_a_configured_secret_is_masked_everywhere(world, model, hook):
    secret = "sk-live-0123456789"
    world.home.dotenv.write_text(f"MY_KEY={secret}\n")
    await world.configure(providers={"main": {"api_key_env": "MY_KEY"}})
    model.queue(f"The key is {secret}.", failure(400, f"bad key {secret}"))
    await world.create(script=world.script("s.sh", 'echo "key $MY_KEY"'), env=["MY_KEY"])
    runs = [await world.run(context=secret), await world.run()]
    world.script("s.sh", 'echo "$MY_KEY" >&2; exit 1')
    runs.append(await world.run())
    assert runs[0]["message"] == "The key is [redacted:MY_KEY]."
    stored = [path.read_bytes() for path in (world.home.root / "cron").rglob("*") if path.is_file()]
    assert secret not in repr((runs, hook.events, model.prompts, stored))


async def test_a_dry_run_shows_the_exact_prompt_and_changes_nothing(world, model, hook):
    script = world.script("s.sh", """echo "dry=$WAKEGATE_DRY_RUN"; echo '{"state": 1}'""")
    before = await world.create(monitor_script=world.source("page"), script=script)
    dry = await world.post("test", job_id="job")
    assert (dry["would_wake"], dry["outcome"]) == (True, None)
    assert "really ran" in dry["warnings"][-1]
    assert (await world.job(), await world.runs(), model.requests, hook.events) == (
        before,
        [],
        [],
        [],
    )
    assert (await world.get("state", job_id="job"))["state"] is None
    await world.run()
    sent = "\n\n".join(message["content"] for message in model.requests[0].json["messages"])
    assert dry["prompt"].replace("dry=1", "dry=") == sent
    assert (await world.post("test", job_id="job"))["outcome"] == "no_change"
