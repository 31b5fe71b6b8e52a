"""Uses every command and route of a real gateway, and notes the names in what comes back."""

import hmac
import json
import shlex
import subprocess
from pathlib import Path

import httpx

from gateway.loader import load
from gateway.mcp.actions import act
from gateway.mcp.policy import Policy
from gateway.mcp.tool import NAME, input_schema
from gateway.service.client import Client
from tests.compat.declared import is_promised
from tests.compat.visitor import Visitor
from tests.support.channels import WebhookServer
from tests.support.chats import TelegramChat
from tests.support.clock import FakeClock
from tests.support.http import LoopbackServer, Response
from tests.support.installed import eventually
from tests.support.judge import judging
from tests.support.model import ModelServer, call
from tests.support.world import model_config

HERMES_HOME = Path(__file__).parents[1] / "gateway/importers/hermes/home"
SAMPLES = Path(__file__).parents[1] / "gateway" / "importers" / "samples"
WATCHERS = {
    "changedetection": "changedetection-0.50",
    "urlwatch": "urlwatch",
    "opml": "newsboat.opml",
}
SECRET = "a-secret-for-hooks"
_TELLS = """
import json, os
given = json.load(open(os.environ["WAKEGATE_INPUT"]))
variables = [name for name in os.environ if name.startswith("WAKEGATE_")]
print(json.dumps({"variables": variables, "input": given}))
"""


def observed_names(root):
    with ModelServer() as model, WebhookServer() as hook, WebhookServer() as gone:
        gone.fail_with = Response(410)
        tour = Tour(root, model, hook, gone)
        try:
            tour.take()
        finally:
            tour.wakegate.kill()
    return tour.names


class Tour(Visitor):
    def __init__(self, root, model, hook, gone):
        super().__init__(root)
        self.model, self.hook = model, hook
        self.wakegate.configure(
            model_config(model),
            channels={"hook": hook.table, "gone": gone.table},
            cron={"keep_quiet_runs": 1},
            gateway={"listen": "127.0.0.1:0"},
            web={"allow": ["127.0.0.1"]},
            backup={"schedule": "every 1d"},
        )
        self.wakegate.home.dotenv.write_text(f"HOOK_SECRET={SECRET}\n")
        self.wakegate.script("same.sh", "echo the same")
        self.wakegate.script("tells.py", _TELLS)
        self.wakegate.script("slow.sh", "sleep 100")
        self.wakegate.script("broken.sh", "exit 3")
        self.wakegate.script("page.sh", 'cat "$WAKEGATE_HOME/page.txt"')

    def take(self):
        self.cli("init")
        url = self.wakegate.start().get("/api/gateway/status")["panel_url"]
        headers = {"Authorization": f"Bearer {self.wakegate.home.token.read_text().strip()}"}
        with httpx.Client(base_url=url, headers=headers, trust_env=False, timeout=60) as self.http:
            self.define_jobs()
            self.expect_a_ping()
            self.screen_news()
            self.watch_a_page()
            self.watch_items()
            self.answer_a_wake()
            self.go_wrong()
            self.catch_a_live_run()
            self.read_everything()
            self.tend_mail()
            self.pair()
            self.remember()
            self.use_plain_http()
            with LoopbackServer(lambda request: Response(200, [{"id": 1}])) as site:
                self.be_a_chat_agent(site)
            self.move_jobs()
            self.stop()

    def define_jobs(self):
        self.cli("cron create", "'in 30d' --name later --message Hello")
        self.post("create", name="daily", schedule="every 1d", prompt="Go.", script="same.sh")
        self.cli("cron edit", "daily --cooldown 1h")
        self.post("update", job_id="daily", deliver="hook")
        self.cli("cron pause", "later")
        self.cli("cron resume", "later")
        self.post("pause", job_id="later")
        self.post("resume", job_id="later")
        self.cli("cron remove", self.post("duplicate", job_id="later")["job"]["id"])
        self.post("delete", job_id=self.post("duplicate", job_id="later")["job"]["id"])
        self.cli("cron test", "daily")
        self.post("test", job_id="daily")
        self.cli("cron run", "daily")
        self.cli("cron run", "daily")  # Held by the cooldown.
        self.cli("cron show", "nothing", when="it is refused")
        self.cli("cron show", "--nonsense", when="it is misused")
        self.cli("cron pause", "later", when="inside a run", WAKEGATE_RUN_ID="1")

    def expect_a_ping(self):
        self.cli("cron create", "manual --name backup --heartbeat 1d")
        self.cli("cron heartbeat", "backup")
        self.http.get(self.post("heartbeat", job_id="backup")["url"]).raise_for_status()

    def screen_news(self):
        self.cli("cron create", "manual Look. --name judged --script same.sh --if 'it is new'")
        self.model.queue(judging("new"))
        self.cli("cron run", "judged")
        self.cli("cron screened", "judged")
        self.get("screened", job_id="judged")

    def watch_items(self):
        flags = "--monitor-script page.sh --monitor-items --when 'price < 9' --message {finding}"
        self.cli("cron create", f"manual --name shop {flags}")
        for price in (10, 8, 7):
            (self.wakegate.home.root / "page.txt").write_text(json.dumps({"id": 1, "price": price}))
            self.cli("cron run", "shop")
        self.cli("cron items", "shop 1")
        for name in ("items", "items/history", "items/counts"):
            self.get(name, job_id="shop")
        self.get("items/series", job_id="shop", item=1, field="price")
        self.cli("cron mute", "shop kind:removed")
        self.cli("cron mute", "shop")
        self.get("mutes", job_id="shop")
        self.post("unmute", job_id="shop", mute=["kind:removed"])
        self.post("mute", job_id="shop", mute=["item:2"])
        self.cli("cron unmute", "shop item:2")
        (self.wakegate.home.root / "page.txt").write_text(json.dumps({"id": 3, "price": 1}))
        told = json.loads(self.cli("cron test", "shop --script tells.py")["script_output"])
        self.note("file in WAKEGATE_INPUT", told["input"])

    def watch_a_page(self):
        flags = "--monitor-script page.sh --tools notepad --deliver hook"
        self.cli("cron create", f"manual Look. --name page {flags}")
        for minute in (10, 15, 15, 15, 20, 25, 30):
            page = f"Status: well\nUpdated 10:{minute}:07\n"
            (self.wakegate.home.root / "page.txt").write_text(page)
            if minute == 30:
                self.model.queue(call("notepad_set", key="seen", value="yes"))
            self.get("wait", run_id=self.post("run", job_id="page")["run"]["id"])
        self.cli("cron noise", "page")
        self.post("noise", job_id="page")
        self.cli("cron tune", "page --no-model")
        self.post("tune", job_id="page", ask_model=False)
        self.cli("watch", "--monitor-script page.sh --yes --paused")
        self.post("watch", monitor_script="page.sh")
        self.cli("cron backtest", "page --monitor-ignore '[0-9]+'")
        self.post("backtest", job_id="page", monitor_ignore=["[0-9]+"])
        self.note("webhook body", eventually(lambda: self.hook.events)[0])
        flags = "--monitor-script page.sh --script tells.py --context Hello"
        told = json.loads(self.cli("cron test", f"manual Look. {flags}")["script_output"])
        self.names |= {("script variables", name) for name in told["variables"]}
        self.note("file in WAKEGATE_INPUT", told["input"])

    def answer_a_wake(self):
        self.cli("cron create", "manual Act. --name careful --tools shell --approve shell")
        self.model.queue(*[call("shell", command="true")] * 3)
        self.cli("cron run", "careful")
        for answer in (
            lambda number: self.cli("cron approvals", f"approve {number}"),
            lambda number: self.post("approvals/approve", id=number),
            lambda number: self.post("approvals/deny", id=number),
        ):
            eventually(lambda: self.get("approvals")["approvals"])
            answer(self.cli("cron approvals")["approvals"][0]["id"])
        [report] = eventually(lambda: [r for r in self.wakegate.runs("careful") if r["message"]])
        self.post("reply", run_id=report["id"], text="Why?")
        eventually(lambda: self.wakegate.runs("careful")[-1]["trigger"] == "reply")
        self.cli("cron snooze", "careful 1h")
        self.post("snooze", job_id="careful")

    def go_wrong(self):
        self.cli("cron create", "manual --name broken --script broken.sh --no-agent --deliver gone")
        self.cli("cron test", "broken", when="the run would fail")
        self.cli("cron run", "broken", when="the run fails")
        eventually(lambda: self.get("outbox")["failed"])
        self.cli("cron doctor", when="it finds a problem")

    def catch_a_live_run(self):
        self.cli("cron create", "manual --name slow --script slow.sh --no-agent")
        self.cli("cron run", "slow --no-wait")
        self.post("run", job_id="slow")
        self.cli("cron status")
        self.get("/api/gateway/status")
        self.get("status")
        self.get("status", job_id="slow")
        self.cli("cron cancel", "slow")
        self.post("run", job_id="slow")
        self.post("cancel", job_id="slow")

    def read_everything(self):
        for job in ("daily", "page", "broken", "later"):
            for name in ("show", "runs", "why", "costs"):
                self.cli(f"cron {name}", job)
                self.get(name, job_id=job)
        for job in ("daily", "page", "broken"):
            for name in ("detail", "markdown", "output"):
                self.get(name, job_id=job)
            filename = self.get("history", job_id=job)["runs"][0]["filename"]
            self.get("run", job_id=job, filename=filename)
        for name in ("/api/crons", "options", "month", "doctor", "recent", "delivery-options"):
            self.get(name)
        self.cli("cron list")
        self.cli("cron output", "page")
        self.cli("cron when", "'0 9 * * *'")
        self.get("when", schedule="every 5m")
        self.cli("panel")
        self.cli("completion", "bash")

    def tend_mail(self):
        self.cli("channels list")
        self.get("/api/channels")
        self.cli("channels test", "hook")
        self.cli("channels test", "gone", when="it is not delivered")
        self.post("/api/channels/test", name="hook")
        self.cli("cron outbox")
        self.cli("cron outbox", "retry --all")
        self.post("outbox/retry", all=True)
        self.cli("cron outbox", "drop --all")
        self.post("outbox/drop", all=True)
        self.get("incidents")
        incident = self.cli("cron incidents")["incidents"][0]["id"]
        self.cli("cron incidents", f"ack {incident}")
        self.post("incidents/ack", id=incident)

    def pair(self):
        self.cli("channels pair", "hook", when="it is refused")
        with TelegramChat() as chat:
            with self.wakegate.home.dotenv.open("a") as dotenv:
                dotenv.write(f"PAIRED_TOKEN={chat.token}\n")
            table = {"kind": "telegram", "token_env": "PAIRED_TOKEN", "base_url": chat.url}
            self.wakegate.configure(channels={"paired": table})
            chat.write(self.post("/api/channels/pair", name="paired")["send"])
            eventually(
                lambda: self.get("/api/channels/pair", name="paired")["paired"] and chat.sent
            )

    def remember(self):
        for action in ("set 1", "show", "clear"):
            self.cli("cron state", f"daily {action}")
        self.post("state", job_id="daily", state="2")
        self.get("state", job_id="daily")
        for action in ("set a b", "get a", "list", "delete a"):
            self.cli("cron notepad", f"daily {action}")
        self.post("notepad/set", job_id="daily", key="a", value="b")
        self.get("notepad", job_id="daily")
        self.get("notepad", job_id="daily", key="a")
        self.post("notepad/delete", job_id="daily", key="a")
        self.cli("cron held", "daily")
        self.get("held", job_id="daily")
        self.cli("cron drop", "daily")
        self.post("drop", job_id="daily")

    def use_plain_http(self):
        for path, methods in self.http.get("/openapi.json").json()["paths"].items():
            self.names |= {("routes", f"{m.upper()} {path}") for m in methods if is_promised(path)}
        self.get("/healthz")
        self.note("reply of a refused request", self.http.get("/api/crons/show").json())
        types = [line.split() for line in self.http.get("/metrics").text.splitlines()]
        self.names |= {("metrics", t[2]) for t in types if t[1] == "TYPE" and "wakegate_" in t[2]}
        flags = "--script tells.py --no-agent --hook-secret-env HOOK_SECRET"
        self.cli("cron create", f"manual --name hooked {flags}")
        signature = hmac.new(SECRET.encode(), b"{}", "sha256").hexdigest()
        headers = {"X-Hub-Signature-256": f"sha256={signature}", "X-GitHub-Delivery": "1"}
        with self.http.stream("GET", "/api/sessions/events") as stream:
            reply = self.http.post("/hooks/hooked", content=b"{}", headers=headers)
            self.note("reply of POST /hooks/{job}", reply.json())
            [hooked] = eventually(lambda: self.wakegate.runs("hooked"))
            context = json.loads(hooked["message"])["input"]["context"]
            self.note("context of a hook", json.loads(context))
            # An event that was merged with another job's lacks some fields.
            for line in stream.iter_lines():
                if '"outcome"' in line:
                    self.note("event", json.loads(line.removeprefix("data: ")))
                    break
                if line.startswith(("data:", ": keepalive")):
                    self.wakegate.post("/api/crons/run", job_id="later")

    def be_a_chat_agent(self, site):
        policy = Policy(load(self.wakegate.home, FakeClock(), {}))
        arguments = input_schema(policy)["properties"]
        self.names |= {(f"arguments of MCP {NAME}", name) for name in arguments}
        self.names |= {(f"actions of MCP {NAME}", name) for name in arguments["action"]["enum"]}
        made = {"name": "asked", "schedule": "every 1d", "message": "Hello"}
        given = {"create": made, "update": {"job_id": "asked", "message": "Hi"}, "list": {}}
        given |= {"watch": {"monitor_url": site.url}, "tune": {"job_id": "watch"}}
        with Client(self.wakegate.home) as client:
            for action in sorted(arguments["action"]["enum"], key=lambda name: name == "remove"):
                fields = given.get(action, {"job_id": "asked"})
                reply = act(client, policy, {"action": action, **fields})
                self.names |= {(f"reply of MCP {action}", key) for key in reply}

    def move_jobs(self):
        self.get("export")
        toml = self.cli("cron export")["toml"].replace("Hello", "Goodbye")
        (file := self.root / "jobs.toml").write_text(toml)
        self.post("apply", toml=toml, dry_run=True)
        self.cli("cron apply", shlex.quote(str(file)))
        self.post("/api/import/hermes", path=str(HERMES_HOME), dry_run=True)
        self.cli("import hermes", f"{shlex.quote(str(HERMES_HOME))} --dry-run")
        for program, sample in WATCHERS.items():
            self.post(f"/api/import/{program}", path=str(SAMPLES / sample), dry_run=True)
            self.cli(f"import {program}", f"{shlex.quote(str(SAMPLES / sample))} --dry-run")
        archive = shlex.quote(str(self.root / "backup.tar.gz"))
        self.cli("backup", archive)
        self.cli("restore", archive, WAKEGATE_HOME=str(self.root / "restored"))
        self.cli("gateway uninstall")

    def stop(self):
        self.cli("gateway reload")
        self.post("/api/gateway/reload")
        self.post("/api/gateway/stop")
        self.wakegate.process.wait(40)
        down = self.wakegate.cli("cron", "status", "--json", code=None)
        self.names.add(("exit codes of cron status", f"{down.returncode} when it is not running"))
        self.wakegate.process = gateway = subprocess.Popen(
            [*self.wakegate.program, "gateway", "run", "--json"],
            env=self.wakegate.env,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        eventually(lambda: self.wakegate.cli("cron", "status", code=None).returncode == 0)
        self.cli("gateway stop")
        printed, _ = gateway.communicate(timeout=40)
        self.note("reply of gateway run", json.loads(printed.splitlines()[-1]))
        self.names.add(("exit codes of gateway run", f"{gateway.returncode} when it is stopped"))
