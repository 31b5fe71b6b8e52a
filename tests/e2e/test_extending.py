"""A new format, or a new source, is one file and one line. Each is added to a copy of the code."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import cron
from tests.support.http import LoopbackServer, Response
from tests.support.installed import Installed, eventually

BREADS = "%stanzas\n\nid: 1\nname: Rye\nprice: 3\n\nid: 2\nname: Oat\n"
SPELT = "\nid: 3\nname: Spelt\n"


@pytest.fixture(scope="module")
def extended(tmp_path_factory):
    root = tmp_path_factory.mktemp("extended")
    shutil.copytree(Path(cron.__file__).parent, root / "cron")
    for folder, name in (("formats", "stanzas"), ("sources", "shelf")):
        shutil.copy(Path(__file__).with_name("trial") / f"{name}.py", root / "cron" / folder)
        kinds, line = root / "cron" / folder / "kinds.py", f'    "{name}:{name.title()}",\n'
        kinds.write_text(kinds.read_text().replace("\n)\n", f"\n{line})\n", 1))
    installed = Installed(root / "home")
    installed.env["PYTHONPATH"] = str(root)
    yield installed.start()
    installed.kill()


@pytest.fixture
def site():
    with LoopbackServer() as server:
        server.body = BREADS
        server.respond = lambda request: Response(200, server.body)
        yield server


def news_after(wakegate, job, change):
    eventually(lambda: wakegate.runs(job))
    change()
    return wakegate.json("cron", "run", job)["run"]["message"]


def test_watch_detects_the_format_and_reports_its_new_item(extended, site):
    found = extended.json("watch", site.url, "--name", "breads", "--every", "1d", "--yes")
    assert (found["format"], found["job"]["monitor_stanzas"]) == ("stanzas", "*")
    assert (found["preview"]["count"], found["preview"]["key"]) == (2, ["id"])
    message = news_after(extended, "breads", lambda: setattr(site, "body", BREADS + SPELT))
    assert "Spelt" in message and "Rye" not in message


def test_the_panel_offers_it_and_has_its_option(extended, site):
    [offered] = extended.post("/api/panel/watch/look", url=site.url)["lists"]
    assert (offered["name"], offered["count"]) == ("The stanzas", 2)
    settings = {"url": site.url, "schedule": "every 1d", "options": offered["reading"]}
    assert extended.post("/api/panel/watch/preview", **settings)["preview"]["has_items"]
    assert extended.post("/api/panel/watch/save", **settings)["job"]["monitor_stanzas"] == "*"
    assert "monitor_stanzas" in [o["name"] for o in extended.get("/api/crons/options")["options"]]


def test_a_job_file_takes_it_and_gives_it_back(extended, site):
    file = extended.home.root / "jobs.toml"
    keys = f'schedule = "manual"\nmonitor_url = "{site.url}"\nmonitor_stanzas = true\n'
    file.write_text(f'[jobs.filed]\n{keys}when = "price > 2"\n')
    extended.cli("cron", "apply", file)
    assert "Rye" in extended.json("cron", "run", "filed")["run"]["message"]
    assert 'monitor_stanzas = "*"' in extended.cli("cron", "export").stdout


def test_its_flag_may_have_a_value_or_none(extended, site):
    def saved(*words):
        return extended.json("cron", *words)["job"]["monitor_stanzas"]

    new = ("create", "manual", "--name", "flagged", "--monitor-url", site.url)
    assert saved(*new, "--monitor-stanzas") == "*"
    assert saved("edit", "flagged", "--monitor-stanzas", "price") == "price"
    assert saved("edit", "flagged", "--no-monitor-stanzas") is None


@pytest.mark.parametrize(
    ("fields", "refusal"),
    [
        ("--monitor-url http://127.0.0.1:1 --monitor-stanzas --monitor-csv", "different formats"),
        ("--monitor-url http://127.0.0.1:1 --monitor-stanzas --monitor-render", "a page's HTML"),
        ("--monitor-path /log --monitor-tail --monitor-stanzas", "lines as they come"),
        ("--monitor-path /log --monitor-shelf shelf:a", "not both"),
        ("--monitor-path /log --monitor-shelf-glob a", "needs --monitor-shelf"),
    ],
)
def test_they_are_held_to_the_same_checks(extended, fields, refusal):
    assert refusal in extended.cli("cron", "create", "manual", *fields.split(), code=1).stderr


@pytest.mark.parametrize("words", [["shelf:pantry"], ["--monitor-shelf", "shelf:cellar"]])
def test_watch_takes_the_source(extended, words):
    (shelf := extended.home.root / words[-1].removeprefix("shelf:")).mkdir()
    (shelf / "rye").touch()
    found = extended.json("watch", *words, "--every", "1d", "--yes")
    assert (found["job"]["name"], found["preview"]["count"]) == (shelf.name, 1)
    message = news_after(extended, shelf.name, (shelf / "spelt").touch)
    assert "spelt" in message and "rye" not in message


def test_a_chat_agent_may_set_the_format_and_only_what_the_source_opens(extended):
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}}
    hello["clientInfo"] = {"name": "test", "version": "1"}
    asked = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/list"},
    ]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([*extended.program, "mcp"], env=extended.env, **pipes) as server:
        for each in asked:
            print(json.dumps({"jsonrpc": "2.0", **each}), file=server.stdin, flush=True)
            reply = json.loads(server.stdout.readline()) if "id" in each else None
    fields = reply["result"]["tools"][0]["inputSchema"]["properties"]
    assert {"monitor_stanzas", "monitor_shelf"} <= fields.keys()
    assert "monitor_shelf_glob" not in fields


def test_the_definition_loads_no_library_of_a_source_or_a_format():
    code = """import sys, cron.definition.spec
print(*{name.partition(".")[0] for name in sys.modules} - sys.stdlib_module_names)"""
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert {name for name in loaded if name[0] != "_"} <= {"cron", "msgspec", "typing_extensions"}
