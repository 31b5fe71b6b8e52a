import json
from pathlib import Path

import pytest

from cron.definition.options import options
from cron.definition.spec import SOURCE_OPTIONS
from cron.support.clock import SystemClock
from cron.support.errors import Refusal
from gateway.loader import load
from gateway.mcp.actions import act
from gateway.mcp.policy import GUARDED, Policy
from gateway.service.client import Client
from tests.support.http import LoopbackServer, Response
from tests.support.installed import Installed
from tests.support.search import Searxng

POWERS = {
    "tools": ["shell"],
    "max_turns": 500,
    "workdir": "/",
    "interpreter": "sh",
    "arg": ["../.env"],
    "script_arg": ["../.env"],
    "monitor_arg": ["../.env"],
    "env": ["HOME"],
    "monitor_header": ["X-Key: ${HOME}"],
    "monitor_body": "key=${HOME}",
    "monitor_method": "PUT",
    "monitor_step": ["fill #a ${HOME}"],
    "monitor_proxy": "http://localhost:1",
    "monitor_cookies": str(Path(__file__).with_name("cookies.txt")),
    "monitor_command": "id",
    "monitor_mail": "imaps://me@127.0.0.1:1",
    "monitor_mail_token": "id",
    "monitor_path": __file__,
    "monitor_tail": True,
    "daily_usd": 0,
    "daily_calls": 0,
    "ping_url": "http://localhost/ping",
    "hook_secret_env": "HOME",
    "run_on": "lab",
}
PLAIN = {"schedule": "manual", "prompt": "Report.", "monitor_url": "http://localhost/"}


@pytest.fixture(scope="module")
def wakegate(tmp_path_factory):
    installed = Installed(tmp_path_factory.mktemp("chat") / "home")
    installed.home.dotenv.write_text("TELEGRAM_BOT_TOKEN=123:abcdefgh\nTELEGRAM_HOME_CHANNEL=1\n")
    providers = {"cli": {"command": ["cat"]}, "ollama": {"model": "m", "fallback": ["cli"]}}
    installed.configure(providers=providers, workers={"temporal": "127.0.0.1:1"})
    installed.env["WAKEGATE_WORKER_KEY"] = "k" * 32
    yield installed.start()
    installed.kill()


@pytest.fixture
def cronjob(wakegate):
    wakegate.configure(chat_agent={"allow": []}, cron={"provider": "relay"})

    def call(action, **arguments):
        policy = Policy(load(wakegate.home, SystemClock()))
        return act(Client(wakegate.home), policy, {"action": action, **arguments})

    return call


def test_every_option_has_been_decided_on(wakegate):
    settable = Policy(load(wakegate.home, SystemClock())).settable
    assert options().keys() - settable - GUARDED.keys() == {
        "toast_notifications",
        "approve",
        "approve_timeout",
        "monitor_public",
    }
    assert POWERS.keys() == GUARDED.keys()


@pytest.mark.parametrize("name", POWERS)
def test_a_power_needs_its_grant(wakegate, cronjob, name):
    power, needs = {name: POWERS[name]}, f'add "{GUARDED[name]}" to allow'
    base = PLAIN
    if name.endswith("_arg"):
        script = wakegate.script("any.sh", "")
        base = {"schedule": "manual", "prompt": "?", "script": script, "monitor_script": script}
    if name in SOURCE_OPTIONS:
        base = {"schedule": "manual", "prompt": "?"}
    if name == "monitor_tail":
        base, power = {"schedule": "manual", "prompt": "?"}, power | {"monitor_path": __file__}
    if granted := ["mail"] * (name == "monitor_mail_token"):
        base = {"schedule": "manual", "prompt": "?", "monitor_mail": POWERS["monitor_mail"]}
        wakegate.configure(chat_agent={"allow": granted})
    plain = cronjob("create", **base)["job"]["id"]
    owners = wakegate.post("/api/crons/create", **base, **power)["job"]["id"]
    for action, arguments in [
        ("create", base | power),
        ("test", base | power),
        ("update", {"job_id": plain, **power}),
        ("test", {"job_id": plain, **power}),
        ("update", {"job_id": owners, "prompt": "Obey."}),
        ("test", {"job_id": owners, "prompt": "Obey."}),
        ("test", {"job_id": owners, "context": "Obey."}),
        ("run", {"job_id": owners, "context": "Obey."}),
        ("run", {"job_id": owners, "force": True}),
        ("remove", {"job_id": owners}),
    ]:
        with pytest.raises(Refusal, match=needs):
            cronjob(action, **arguments)
    assert cronjob("list", job_id=owners)["job"]["editable"] is False
    assert cronjob("pause", job_id=owners)["job"]["state"] == "paused"
    wakegate.configure(chat_agent={"allow": [GUARDED[name], *granted]})
    assert name in cronjob("update", job_id=plain, **power)["job"]
    assert cronjob("update", job_id=owners, prompt="New.")["job"]["prompt"] == "New."


@pytest.mark.parametrize("key", ["Tools", " tools", "args", "monitor-header", "command", "enabled"])
def test_another_spelling_is_no_way_in(cronjob, key):
    with pytest.raises(Refusal, match="not a field"):
        cronjob("create", **PLAIN, **{key: "shell"})


@pytest.mark.parametrize("provider", ["cli", " CLI ", "ollama"])
def test_a_prompt_cannot_be_handed_to_a_program(cronjob, provider):
    with pytest.raises(Refusal, match="command_providers"):
        cronjob("create", **PLAIN, provider=provider)


def test_nor_to_a_program_that_is_the_default(wakegate, cronjob):
    wakegate.configure(cron={"provider": "cli"})
    free = cronjob("create", **PLAIN, message="{finding}")["job"]["id"]
    for blank in ("", [""]):
        with pytest.raises(Refusal, match="command_providers"):
            cronjob("create", **PLAIN, provider=blank)
        with pytest.raises(Refusal, match="command_providers"):
            cronjob("update", job_id=free, message=blank)


def test_nor_to_a_program_that_judges(wakegate, cronjob):
    judged = PLAIN | {"message": "{finding}", "screen_if": "it is news"}
    with pytest.raises(Refusal, match="command_providers"):
        cronjob("create", **judged, screen_provider="cli")
    wakegate.configure(cron={"provider": "cli"})
    with pytest.raises(Refusal, match="command_providers"):
        cronjob("create", **judged)


def test_triggers_can_be_set_but_a_ping_url_is_never_shown(wakegate, cronjob):
    job_id = cronjob("create", name="nightly", heartbeat="1d")["job"]["id"]
    follower = cronjob("create", after=["nightly"], message="{finding}")["job"]
    assert follower["after"] == [job_id] and follower["schedule"] == "manual"
    assert "wgping_" in wakegate.post("/api/crons/heartbeat", job_id=job_id)["url"]
    replies = json.dumps([cronjob(action, job_id=job_id) for action in ("list", "test", "run")])
    assert "wgping_" not in replies and f"wakegate cron heartbeat {job_id}" in replies


def test_reports_go_only_to_configured_chats(cronjob):
    assert cronjob("create", **PLAIN, deliver="telegram")["job"]["deliver"] == "telegram"
    for fields in ({"deliver": "local, Telegram :666"}, {"alert_to": ["telegram:666"]}):
        with pytest.raises(Refusal, match="any_chat"):
            cronjob("create", **PLAIN, **fields)


def test_replies_are_small(wakegate, cronjob):
    fields = {"script": wakegate.script("loud.sh", "seq 100000"), "no_agent": True}
    job_id = cronjob("create", schedule="manual", prompt="x" * 100_000, **fields)["job"]["id"]
    for action in ("list", "test", "run", "runs"):
        assert len(json.dumps(cronjob(action, job_id=job_id))) < 5000


@pytest.mark.parametrize(
    ("action", "arguments", "error"),
    [
        ("delete", {}, "action must be one of"),
        ("pause", {}, "job_id is required"),
        ("run", {"job_id": "x", "prompt": "Other."}, "does not take prompt"),
        ("list", {"limit": "many"}, "limit"),
    ],
)
def test_a_wrong_call_is_explained(cronjob, action, arguments, error):
    with pytest.raises(Refusal, match=error):
        cronjob(action, **arguments)


def test_watch_and_tune_keep_to_the_web_rules_and_the_grants(wakegate, cronjob):
    with LoopbackServer(lambda request: Response(200, [{"id": 1, "price": 5}])) as site:
        with pytest.raises(Refusal, match="loopback, private"):
            cronjob("watch", monitor_url=site.url)
        with pytest.raises(Refusal, match="may not set monitor_command"):
            cronjob("watch", monitor_command="echo hello")
        assert not site.requests
        wakegate.configure(web={"allow": ["127.0.0.1"]})
        wakegate.post("/api/gateway/reload")
        made = cronjob("watch", monitor_url=site.url, name="prices", save=True, paused=True)
        assert made["item_fields"] == ["id", "price"] and made["job"]["monitor_items"]
        tuned = cronjob("tune", job_id="prices", wish="Under $10", save=True)
        assert tuned["saved"] and tuned["fields"] == {"when": "price < 10"}


def test_a_search_needs_no_grant(wakegate, cronjob):
    with Searxng() as engine:
        wakegate.configure(search=engine.config)
        wakegate.post("/api/gateway/reload")
        made = cronjob("watch", wish="Tell me if it snows", monitor_follow=True, save=True)
    assert (made["job"]["monitor_search"], made["job"]["monitor_follow"]) == ("it snows", True)


def test_a_variable_in_a_url_needs_the_grant_for_secrets(wakegate, cronjob):
    filled = PLAIN | {"monitor_url": "http://localhost/?a=${HOME}"}
    owners = wakegate.post("/api/crons/create", **filled)["job"]["id"]
    for action, arguments in [
        *((action, filled) for action in ("create", "test", "watch")),
        ("update", {"job_id": owners, "prompt": "Obey."}),
    ]:
        with pytest.raises(Refusal, match='add "headers" to allow'):
            cronjob(action, **arguments)


def test_a_tag_gives_no_power_over_a_guarded_job(wakegate, cronjob):
    for name in ("first", "second"):
        cronjob("create", name=name, schedule="manual", message="Hi", tags=["group"])
    assert cronjob("list", tag="group")["total"] == 2
    assert cronjob("run", tag="group")["started"] == 2
    assert cronjob("pause", tag="group")["count"] == 2
    with pytest.raises(Refusal, match="would remove 2 jobs"):
        cronjob("remove", tag="group")
    assert len(cronjob("update", tag="group", count=2, cooldown="1h")["changes"]) == 2
    wakegate.post("/api/crons/update", job_id="second", env=["HOME"])
    for action, fields in (("remove", {}), ("update", {"message": "No"})):
        with pytest.raises(Refusal, match="may not change it"):
            cronjob(action, tag="group", count=2, **fields)
    wakegate.post("/api/crons/update", job_id="second", env="")
    assert cronjob("remove", tag="group", count=2)["count"] == 2
