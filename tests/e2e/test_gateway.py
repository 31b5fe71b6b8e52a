"""The real daemon, from outside."""

import json
import re
import signal
import socket
import subprocess
from pathlib import Path

from tests.support.channels import WebhookServer
from tests.support.http import Response
from tests.support.installed import Installed, eventually
from tests.support.model import ModelServer
from tests.support.repository import Repository
from tests.support.world import model_config

BLOCKS = "touch started; until [ -e go ]; do sleep 0.02; done; echo finished"


def test_a_repository_is_watched_for_free_and_no_push_is_lost(wakegate, tmp_path):
    repo = Repository(tmp_path)
    with ModelServer("Two commits.") as model:
        wakegate.configure(model_config(model), cron={"retry_after": ["1s"] * 20})
        wakegate.cli("init")
        wakegate.start()
        flags = ("--name", "repo", "--script", "repo_watch.py", "--workdir", "watched")
        wakegate.cli("cron", "create", "1s", "Summarise the commits.", *flags, cwd=tmp_path)

        def count(outcome):
            return [run["outcome"] for run in wakegate.runs("repo")].count(outcome)

        eventually(lambda: count("silent") >= 10, 60)
        assert model.requests == []
        repo.push("Add the first feature")
        eventually(lambda: count("ok"))
        quiet = count("silent")
        eventually(lambda: count("silent") > quiet)
        assert ["Add the first feature" in prompt for prompt in model.prompts] == [True]

        model.stop()
        repo.push("Add the second feature")
        eventually(lambda: wakegate.get("/api/crons/show", job_id="repo")["job"]["held"])
        wakegate.kill()
        model.start()
        wakegate.start()
        eventually(lambda: count("ok") == 2)
        assert ["Add the second feature" in prompt for prompt in model.prompts] == [False, True]


def test_a_kill_between_the_reply_and_the_send_loses_nothing_and_repeats_no_call(wakegate):
    with ModelServer("The report.") as model, WebhookServer() as hook:
        hook.fail_with = hook.hang
        wakegate.configure(model_config(model), channels={"hook": hook.table})
        wakegate.start().post("/api/crons/create", schedule="in 1s", prompt="Go.", deliver="hook")
        eventually(lambda: hook.requests)
        wakegate.kill()
        hook.fail_with = None
        wakegate.start()
        eventually(lambda: hook.messages)
    assert (hook.messages, len(model.requests)) == (["The report."], 1)
    assert hook.requests[0].json["id"] == hook.requests[1].json["id"]


def test_a_job_that_kills_the_gateway_is_not_run_again_and_is_told_once(wakegate):
    with WebhookServer() as hook:
        wakegate.configure(channels={"hook": hook.table})
        script = wakegate.script("s.sh", "echo ran >> runs; kill -9 $PPID")
        fields = {"name": "killer", "script": script, "no_agent": True, "deliver": "hook"}
        wakegate.start().post("/api/crons/create", schedule="in 1s", **fields)
        assert wakegate.process.wait(20) == -9
        wakegate.start()
        eventually(lambda: hook.messages)
        assert [run["outcome"] for run in wakegate.runs("killer")] == ["interrupted"]
        assert wakegate.stop() == 0
    assert (len(hook.messages), (wakegate.home.scripts / "runs").read_text()) == (1, "ran\n")


def test_systemd_is_notified_and_sigterm_lets_a_live_run_finish(wakegate, monkeypatch):
    monkeypatch.chdir(wakegate.home.root)
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(f"\0wakegate-test-{id(manager)}")
        manager.settimeout(20)
        wakegate.start(NOTIFY_SOCKET=f"@wakegate-test-{id(manager)}", WATCHDOG_USEC="400000")
        heard = [manager.recv(999).split(b"\n")[0] for _ in range(3)]
        assert heard == [b"READY=1", b"WATCHDOG=1", b"WATCHDOG=1"]
        script = wakegate.script("s.sh", BLOCKS)
        wakegate.post("/api/crons/create", name="j", schedule="1h", script=script, no_agent=True)
        wakegate.post("/api/crons/run", job_id="j")
        eventually((wakegate.home.scripts / "started").exists)
        wakegate.process.terminate()
        eventually(lambda: manager.recv(999).startswith(b"STOPPING=1"))
    (wakegate.home.scripts / "go").touch()
    assert wakegate.process.wait(20) == 0
    assert wakegate.json("cron", "runs")["runs"][0]["message"] == "finished"
    assert [json.loads(line)["event"] for line in wakegate.log.splitlines()] == [
        "started",
        "stopping",
        "wake",
        "stopped",
    ]


def test_a_deep_home_works_a_second_gateway_is_refused_and_a_frozen_one_is_unhealthy(tmp_path):
    wakegate = Installed(tmp_path / ("deep" * 30) / "home")
    try:
        pid = wakegate.start().process.pid
        modes = [path.stat().st_mode & 0o777 for path in (wakegate.home.root, wakegate.home.socket)]
        assert modes == [0o700, 0o600]
        assert f"pid {pid}" in wakegate.cli("gateway", "run", code=1).stderr
        wakegate.process.send_signal(signal.SIGSTOP)
        status = wakegate.json("cron", "status", code=1)
        assert (status["running"], status["healthy"], status["pid"]) == (True, False, pid)
        wakegate.process.send_signal(signal.SIGCONT)
        wakegate.cli("gateway", "stop")
        assert wakegate.process.wait(10) == 0
    finally:
        wakegate.kill()


def test_a_reload_takes_a_good_file_and_survives_a_bad_one(wakegate):
    wakegate.start()
    wakegate.configure(timezone="Asia/Tokyo")
    wakegate.process.send_signal(signal.SIGHUP)
    eventually(lambda: wakegate.get("/api/gateway/status")["timezone"] == "Asia/Tokyo")
    wakegate.configure(timezone="UTC", cron={"max_wake": 2})
    assert "Did you mean 'max_wakes'" in wakegate.cli("gateway", "reload", code=1).stderr
    assert wakegate.json("cron", "status")["timezone"] == "Asia/Tokyo"


def test_a_run_that_the_cli_is_executing_is_left_alone_and_can_be_cancelled(wakegate):
    wakegate.cli("cron", "create", "1h", "--name", "j", "--no-agent", "--command", BLOCKS)
    words = [*wakegate.program, "cron", "run", "j"]
    with subprocess.Popen(words, env=wakegate.env, stdout=subprocess.DEVNULL) as command:
        eventually((wakegate.home.scripts / "started").exists)
        wakegate.start()
        assert "already running" in wakegate.cli("cron", "run", "j", code=1).stderr
        assert wakegate.json("cron", "cancel", "j")["run"]["outcome"] == "cancelled"
        assert command.wait(20) == 1


def test_a_token_in_a_url_never_reaches_the_log(wakegate):
    with WebhookServer() as hook:
        hook.fail_with = Response(500, "no such hook: s3cr3t-s3cr3t-s3cr3t-1")
        wakegate.home.dotenv.write_text(f"URL={hook.url}/s3cr3t-s3cr3t-s3cr3t-1\n")
        wakegate.configure(channels={"hook": {"kind": "webhook", "url_env": "URL"}})
        wakegate.start().post("/api/crons/create", schedule="in 1s", message="x", deliver="hook")
        eventually(lambda: "delivery_failed" in wakegate.log)
    assert "s3cr3t" not in wakegate.log + wakegate.cli("cron", "outbox").stdout


def test_an_idle_gateway_has_loaded_no_heavy_library(wakegate):
    wakegate.start(PYTHONPROFILEIMPORTTIME="1")
    heavy = {
        "httpx",
        "mcp",
        "apprise",
        "genai_prices",
        "selectolax",
        "feedparser",
        "yaml",
        "pydantic",
    }
    assert "uvloop" in wakegate.log.split()
    assert not heavy & set(wakegate.log.split())


def test_the_demo_ticks_wakes_stops_and_carries_on(wakegate, tmp_path):
    repo, log = Repository(tmp_path), tmp_path / "demo.log"
    for start, news in enumerate(("FAIL: first", "FAIL: second")):
        with log.open("w") as file:
            wakegate.process = subprocess.Popen(
                [*wakegate.program, "demo"],
                cwd=repo.watched,
                env=wakegate.env,
                stdout=file,
                stderr=file,
            )
        eventually(lambda: "quiet_tick" in log.read_text())
        assert "relay" in log.read_text()
        outages, _, watched = (Path(s.split()[0]) for s in log.read_text().split(">> ")[1:4])
        assert ("--when 'Customers >= 1000'" in log.read_text()) == (not start)
        outages.write_text(f"{outages.read_text()}Lane {start}, 25\nTown {start}, 2400\n")
        eventually(lambda start=start: f"Now matches: Town {start}" in log.read_text())
        told = re.findall("Now matches: (.*)", log.read_text())
        assert told == ["(an item's name)"] * (not start) + [f"Town {start}"]
        if not start:
            assert "None meets the condition now." in log.read_text()
            assert "this is only its form" in log.read_text()
            lists = re.findall(r"--list (\d+) .*\((\d+)\)", log.read_text())
            assert [int(number) for number, _ in lists] == [*range(1, len(lists) + 1)]
            assert lists[0] == ("1", "3") and "  Mill Lane (1)" not in log.read_text()
        watched.write_text(news)
        eventually(lambda news=news: f"| +{news}" in log.read_text())
        assert ("| -FAIL: first" in log.read_text()) == bool(start)
        wakegate.process.send_signal(signal.SIGINT)
        assert wakegate.process.wait(30) == 0
