import json
import os
import pty
import re
import shlex
import subprocess
from pathlib import Path

import pytest

from gateway import __version__
from gateway.cli.commands import all_commands
from gateway.cli.commands.admin import health
from gateway.cli.main import run
from gateway.cli.parser import parse
from tests.support.channels import WebhookServer
from tests.support.installed import eventually


@pytest.fixture
def cli(wakegate, monkeypatch, capsys):
    """Commands in this process, which is quicker, against a real gateway."""
    monkeypatch.setenv("WAKEGATE_HOME", str(wakegate.home.root))
    monkeypatch.setattr(health, "_FROZEN_AFTER", 60)
    wakegate.start()

    def call(*words, code=0):
        assert run(list(words)) == code, capsys.readouterr()
        printed = capsys.readouterr()
        return json.loads(printed.out) if "--json" in words else printed.out + printed.err

    return call


def test_a_snooze_is_listed_as_done_by_hand_and_keeps_its_outcome_in_json(cli):
    cli("cron", "create", "1h", "--name", "tea", "--message", "Tea", "--deliver", "local")
    cli("cron", "snooze", "tea", "2h")
    listed = cli("cron", "runs", "tea")
    assert "by hand" in listed and "cancelled" not in listed
    [run] = cli("cron", "runs", "tea", "--json")["runs"]
    assert (run["outcome"], run["reason"]) == ("cancelled", "action")


def test_the_ledger_shows_a_diff_by_its_changed_lines(wakegate, cli):
    cli("cron", "create", "1h", "--name", "j", "--monitor-script", wakegate.script("p.sh", ""))
    for price in (10, 8):
        wakegate.script("p.sh", f"echo Price: {price}")
        cli("cron", "run", "j")
    assert cli("cron", "runs").splitlines()[1].endswith("  -Price: 10 +Price: 8")


def test_the_file_watcher_as_a_new_user_sets_it_up(wakegate, cli):
    cli("init")
    watched = wakegate.home.root / "watched.txt"
    flags = [
        "--name",
        "file-watch",
        "--no-agent",
        "--script",
        "file-watch.sh",
        "--deliver",
        "local",
        "--paused",
    ]
    made = cli("cron", "create", "*/15 * * * *", *flags, "--paused-reason", "not tested yet")
    assert len(re.findall(r":(00|15|30|45):00 UTC", made)) == 3
    assert "No problems found" in cli("cron", "doctor")
    watched.write_text("fine\n")
    quiet = cli("cron", "run", "file-watch", "--json")["run"]
    assert (quiet["outcome"], quiet["message"]) == ("silent", None)
    assert Path(quiet["output_file"]).read_text() == cli("cron", "output", "FILE-WATCH")
    watched.write_text("fine\nFAIL: disk\n")
    assert cli("cron", "run", "file-watch").endswith("\nFAIL: disk\n")
    watched.unlink()
    assert "Script exited with code 1" in cli("cron", "run", "file-watch", code=1)
    assert "Script exited" in cli("cron", "doctor", code=1)
    assert re.findall(r"manual +(\w+)", cli("cron", "history")) == ["failed", "ok", "silent"]
    assert "not tested yet" in cli("cron", "list")
    assert "next runs at" in cli("cron", "resume", "file-watch")
    assert "healthy" in cli("cron", "status")


def test_every_other_command_prints_for_people(wakegate, cli):
    assert "no jobs" in cli("cron", "list")
    cli("cron", "add", "1h", "--name", "日本", "Report.", "--command", "exit 1", "--arg", "--x")
    for words, expected in (
        ("show 日本", "--x"),
        ("when 30m --tz Asia/Tokyo --from 2027-01-08T10:00", "2027-01-08 10:30:00 +09:00"),
        ("state 日本 set [1]", "[1]"),
        ("state 日本 clear", "null"),
        ("notepad 日本 set k v", ""),
        ("notepad 日本 get k", "v"),
        ("notepad 日本 list", "k"),
        ("edit 日本 --no-agent --continuity", "Saved"),
        ("run 日本 --no-wait", "running"),
    ):
        assert expected in cli("cron", *words.split())
    eventually(lambda: wakegate.runs("日本"))
    for words, expected in (
        ("pause --all --for 2h --reason lunch", "lunch"),
        ("drop 日本", "Dropped 0 findings"),
        ("costs", "ESTIMATE"),
        ("outbox", "empty"),
    ):
        assert expected in cli("cron", *words.split())
    assert "code 1" in cli("cron", "incidents")
    assert "no more reminders" in cli("cron", "incidents", "ack", "1")
    job = cli("cron", "edit", "日本", "--agent", "--no-continuity", "--arg", "", "--json")["job"]
    assert (job["no_agent"], job["continuity"], job["arg"], job["prompt"]) == (
        False,
        False,
        [],
        "Report.",
    )
    assert "Removed" in cli("cron", "rm", "日本")


def test_skills_are_added_removed_and_cleared(wakegate, cli):
    for name in "abc":
        (wakegate.home.skills / name).mkdir()
        (wakegate.home.skills / name / "SKILL.md").write_text(
            f"---\nname: {name}\ndescription: d\n---\nx"
        )
    cli("cron", "create", "1h", "Go.", "--name", "j", "--skill", "a", "--skill", "b")
    edits = ("--add-skill c --remove-skill a", "--clear-skills --add-skill a", "--clear-skills")
    skills = [cli("cron", "edit", "j", *edit.split(), "--json")["job"]["skills"] for edit in edits]
    assert skills == [["b", "c"], ["a"], []]


@pytest.mark.parametrize("lead", [[], ["5m"], ["5m", "Sum it up."], ["Sum it up."]])
def test_a_job_that_does_not_exist_yet_can_be_tested(wakegate, cli, lead):
    dry = cli("cron", "test", *lead, "--command", "echo news", "--json")
    assert (dry["would_wake"], dry["message"]) == (True, "news")
    assert ("Sum it up." in dry["prompt"]) == ("Sum it up." in lead)
    assert not list(wakegate.home.scripts.iterdir())


def test_errors_have_their_exit_codes_and_a_json_form(wakegate, cli):
    for words, code, cause in (
        ("cron show ghost", 1, "no job 'ghost'"),
        ("cron create banana --command true", 1, "accepted forms"),
        ("cron create 5m --scrip x", 2, "Did you mean '--script'"),
        ("cron create every 5 minutes", 2, "quotes"),
        ("cron lst", 2, "Did you mean 'list'"),
        ("cron pause", 2, "--all"),
        ("cron runs --limit x", 1, "whole number"),
        ("cron costs --since never", 1, "never"),
        ("channels test ghost", 1, "no channel"),
    ):
        assert cause in cli(*words.split(), code=code)
        assert cause in cli("--json", *words.split(), code=code)["error"]
    assert not list(wakegate.home.scripts.iterdir())


def test_a_run_cannot_manage_jobs_but_may_use_its_own_notepad(wakegate, cli):
    cli("cron", "create", "1h", "--name", "other", "--message", "x")
    wakegate.script(
        "s.sh",
        'wakegate cron notepad "$WAKEGATE_JOB_ID" set seen yes; echo own=$?\n'
        "wakegate cron notepad other set seen yes; echo other=$?\n"
        "wakegate cron pause other; echo pause=$?\n",
    )
    cli("cron", "create", "1h", "--name", "j", "--script", "s.sh", "--no-agent")
    assert cli("cron", "test", "j", "--json")["message"].split() == ["own=1", "other=1", "pause=1"]
    assert cli("cron", "run", "j", "--json")["run"]["message"].split() == [
        "own=0",
        "other=1",
        "pause=1",
    ]
    assert cli("cron", "notepad", "j", "--json")["notes"] == {"seen": "yes"}


def test_output_cannot_drive_the_terminal_and_colour_is_for_terminals_only(wakegate, cli):
    cli(
        "cron",
        "create",
        "1h",
        "--name",
        "j",
        "--no-agent",
        "--command",
        r"printf 'a\033]0;x\007\302\233b'",
    )
    for words in ("run j", "runs", "output j", "test j"):
        assert not re.search("[\x1b\x07\x9b]", cli("cron", *words.split()))
    parent, child = pty.openpty()
    env = {name: value for name, value in wakegate.env.items() if name != "NO_COLOR"}
    subprocess.run([*wakegate.program, "cron", "runs"], env=env, stdout=child, check=True)
    os.write(child, b"END")
    printed = b""
    while not printed.endswith(b"END"):
        printed += os.read(parent, 65536)
    assert b"\x1b[32mok" in printed
    os.close(parent), os.close(child)


def test_with_the_gateway_down_commands_work_deliver_and_say_that_nothing_will_fire(wakegate):
    with WebhookServer() as hook:
        wakegate.configure(channels={"hook": hook.table})
        words = ("cron", "create", "1h", "--message", "Pizza", "--deliver", "hook")
        assert "will not fire" in wakegate.cli(*words).stderr
        assert "will not fire" in wakegate.json(*words)["warnings"][0]
        assert wakegate.json("cron", "run", "job")["run"]["deliveries"][0]["state"] == "sent"
    assert hook.messages == ["Pizza"]
    status = wakegate.json("cron", "status", code=1)
    assert (status["running"], status["healthy"], status["pid"]) == (False, False, None)


@pytest.mark.parametrize("contents", ["nonsense = 1", None])
def test_a_bad_home_is_a_message(wakegate, contents):
    (wakegate.home.config if contents else wakegate.home.database).write_text(
        contents or "junk" * 99
    )
    for words in ("cron list", "gateway run"):
        assert ("nonsense" if contents else "restore") in wakegate.cli(
            *words.split(), code=1
        ).stderr


def test_init_overwrites_nothing_of_yours(wakegate, cli, monkeypatch):
    wakegate.home.config.unlink()
    cli("init")
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    assert "OPENAI_API_KEY" in cli("init", "--provider", "OpenAI", "--model", "gpt-6-luna")
    job = cli("cron", "create", "1h", "Go.", "--json")["job"]
    assert job["answered_by"] == {"provider": "openai", "model": "gpt-6-luna"}
    config, script = wakegate.home.config.read_text(), wakegate.home.scripts / "file-watch.sh"
    script.write_text("mine")
    assert "[providers.ollama]" in cli("init", "--provider", "ollama", "--model", "qwen3")
    assert (wakegate.home.config.read_text(), script.read_text()) == (config, "mine")
    assert wakegate.home.dotenv.stat().st_mode & 0o777 == 0o600


def test_every_command_has_help_with_an_example_that_parses(cli, capsys):
    for command in all_commands():
        with pytest.raises(SystemExit, match="0"):
            run([*command.words.split(), "--help"])
        assert f"example:\n  wakegate {command.words}" in capsys.readouterr().out
        for example in command.example.split("\n"):
            assert parse(shlex.split(re.split(" [>|] ", example)[0]))[0] is command


def test_version_and_a_light_start(wakegate, cli):
    assert wakegate.cli("--version").stdout == f"wakegate {__version__}\n"
    trace = wakegate.cli(
        "cron", "create", "1h", "--message", "x", env={"PYTHONPROFILEIMPORTTIME": "1"}
    ).stderr
    heavy = {"msgspec", "anyio", "asyncio", "httpx", "ssl", "hashlib", "datetime"}
    assert "gateway.cli.main" in trace and not heavy & set(trace.split())


def test_a_tag_chooses_jobs_and_a_script_must_agree_to_a_loss(cli):
    for name, tag in (("a", "shop"), ("b", "food"), ("c", "other")):
        cli("cron", "create", "1d", "--name", name, "--message", "Hi", "--tag", tag)
    both = ("--tag", "shop", "--tag", "food")
    assert cli("cron", "list", *both, "--json")["total"] == 2
    assert [run["outcome"] for run in cli("cron", "run", *both, "--json")["runs"]] == ["ok", "ok"]
    assert "2 jobs are snoozed" in cli("cron", "snooze", *both, "1h")
    assert "would edit 2 jobs" in cli("cron", "edit", *both, "--cooldown", "1h", code=1)
    saved = cli("cron", "edit", *both, "--cooldown", "1h", "--yes")
    assert "--cooldown: (none) → 1h  (a and 1 other)" in saved
    assert "--tag: other → shop" in cli("cron", "edit", "c", "--tag", "shop")
    assert "would remove 3 jobs" in cli("cron", "remove", *both, code=1)
    assert "Removed 3 jobs" in cli("cron", "remove", *both, "--yes")
