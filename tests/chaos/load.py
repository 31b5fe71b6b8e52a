"""The jobs of a storm, and a thread that feeds them changes, each with a tag of its own."""

import hmac
import http.client
import itertools
import json
import random
import threading
from contextlib import closing, suppress
from dataclasses import dataclass

from tests.chaos.edits import JOB as EDITED
from tests.chaos.edits import EditedList
from tests.support.channels import free_port
from tests.support.http import LoopbackServer, Response
from tests.support.world import model_config

CHANNELS = ("one", "two")
FIXED_TIMES = "fixed-times"
_SECRET = "a-secret-for-the-hook"
# A file size limit put on the gateway is inherited, and is not meant for the test's own files.
_STAMP = 'ulimit -S -f hard; echo "$WAKEGATE_RUN_ID" >> "$1/stamps"\n'
_SCRIPTS = {
    "monitor.sh": 'cat "$1/$WAKEGATE_JOB_NAME"',
    "cursor.sh": """\
seen=${WAKEGATE_STATE:-0}
mapfile -t -s "$seen" new < "$1/$WAKEGATE_JOB_NAME"
sleep "${2:-0}"
(( ${#new[@]} )) || { echo '{"wakeAgent": false}'; exit; }
printf '%s\\n' "${new[@]}"
echo "{\\"wakeAgent\\": true, \\"state\\": $(( seen + ${#new[@]} ))}"
""",
    "say.sh": 'sleep 0.3; echo "$2"',
}


@dataclass(frozen=True)
class Change:
    """A `recurring` job must report it. Any other may run out of retries and send it raw."""

    tag: str
    job: str
    recurring: bool


class Load:
    """A source keeps its tags, as a log does. A trigger counts once the gateway has accepted it."""

    def __init__(self, rig, model, channels, seed):
        self._rig, self._chance, self._numbers = rig, random.Random(seed), itertools.count()
        self._sources, self._port = rig.folder / "sources", free_port()
        self._sources.mkdir()
        self._stamps = self._sources / "stamps"
        self._stamps.touch()
        self.site = LoopbackServer(
            lambda r: Response(200, (self._sources / r.path[1:].partition("?")[0]).read_text())
        )
        self.changes, self.recurring, self._unsent_hooks = [], {}, []
        self._stopping, self._feeder = threading.Event(), threading.Thread(target=self._feed)
        for name, text in _SCRIPTS.items():
            rig.script(name, _STAMP + text)
        rig.home.dotenv.write_text(f"HOOK_SECRET={_SECRET}\n")
        rig.configure(
            model_config(model, timeout="2s"),
            cron={
                "deliver": ",".join(CHANNELS),
                "retry_after": ["1s"] * 5,
                "keep_runs": 10**6,
                "keep_quiet_runs": 10**6,
            },
            budget={"daily_calls": 10**6, "daily_usd": 10**6},
            delivery={"retry_after": ["1s"]},
            channels={c: {"kind": "webhook", "url": f"{channels.url}/{c}"} for c in CHANNELS},
            gateway={"listen": f"127.0.0.1:{self._port}"},
        )

    def __enter__(self):
        self.site.start()
        self._list = EditedList(self._rig, self.site, self._sources / EDITED, self._chance)
        self._create_jobs()
        for name in self.recurring:
            self._append(name)
        self._run_by_hand()
        self._feeder.start()
        return self

    def __exit__(self, *error):
        self.stop_feeding()
        self.site.stop()

    def stop_feeding(self):
        died = not (self._feeder.is_alive() or self._stopping.is_set())
        self._stopping.set()
        self._feeder.join()
        assert not died, "The load stopped early, so the storm proves nothing."

    @property
    def stamps(self):
        """The run id of every script that has started."""
        return self._stamps.read_text().split()

    def _create_jobs(self):
        folder, create = str(self._sources), self._rig.create
        model, plain = {"prompt": "Report."}, {"no_agent": True}
        for name, seconds, fields in (
            ("monitor-model", 1, model | {"monitor_script": "monitor.sh"}),
            ("monitor-plain", 1, {"monitor_script": "monitor.sh", "message": "{full}"}),
            ("page-model", 2, model | {"monitor_url": f"{self.site.url}/page-model"}),
            ("gate-model", 1, model | {"script": "cursor.sh", "arg": [folder, "0.1"]}),
            ("gate-plain", 1, plain | {"script": "cursor.sh"}),
            ("gate-slow", 1, plain | {"script": "cursor.sh", "arg": [folder, "1.2"]}),
            ("gate-skip", 2, model | {"script": "cursor.sh", "catch_up": "skip"}),
        ):
            (self._sources / name).write_text("")
            arguments = {} if "monitor_url" in fields else {"arg": [folder]}
            job = create(name=name, schedule=f"every {seconds}s", **arguments | fields)
            self.recurring[name] = (job["next_run_at"], seconds)
        job = create(name=EDITED, schedule="every 1s", **self._list.fields)
        self.recurring[EDITED] = (job["next_run_at"], 1)
        triggered = model | {"schedule": "manual", "script": "say.sh", "arg": [folder, "seen"]}
        create(name="by-hand", **triggered)
        create(name="hooked", hook_secret_env="HOOK_SECRET", **triggered)
        every_minute = {"schedule": "0-59 0-23 * * *", "script": "say.sh", "arg": [folder]}
        create(name=FIXED_TIMES, **plain, **every_minute)

    def _feed(self):
        triggers = (
            self._run_by_hand,
            self._send_hook,
            self._send_hook,
            self._add_one_shot,
            self._edit,
        )
        while not self._stopping.wait(0.25):
            self._append(self._chance.choice(list(self.recurring)))
            if self._chance.random() < 0.6:
                self._chance.choice(triggers)()

    def _tag(self, kind):
        return f"tag-{kind}-{next(self._numbers)}"

    def _append(self, name):
        tag, source = self._tag(name), self._sources / name
        if name == EDITED:
            self.changes += [Change(each, name, recurring=True) for each in self._list.add(tag)]
            return
        draft = source.with_suffix(".new")
        draft.write_text(f"{source.read_text()}{tag}\n")
        draft.replace(source)
        self.changes.append(Change(tag, name, recurring=True))

    def _edit(self):
        self.changes += [Change(tag, EDITED, recurring=True) for tag in self._list.edit()]

    def _run_by_hand(self):
        tag = self._tag("by-hand")
        answer = self._rig.ask("POST", "/api/crons/run", job_id="by-hand", context=tag)
        if answer and answer["ok"]:
            self.changes.append(Change(tag, "by-hand", recurring=False))

    def _add_one_shot(self):
        tag = self._tag("once")
        name = tag.removeprefix("tag-")
        gated = {"script": "say.sh", "arg": [str(self._sources), tag], "no_agent": True}
        fields = self._chance.choice([{"prompt": tag}, {"message": tag}, gated])
        if self._rig.ask("POST", "/api/crons/create", name=name, schedule="in 1s", **fields):
            self.changes.append(Change(tag, name, recurring=False))

    def _send_hook(self):
        """As a real sender does, it repeats a delivery, with the same id, until it is accepted."""
        tag = self._unsent_hooks.pop() if self._unsent_hooks else self._tag("hooked")
        try:
            status, _ = post_hook(self._port, "hooked", _SECRET, tag, json.dumps([tag]).encode())
        except (OSError, http.client.HTTPException):
            status = 0
        if 200 <= status < 300:
            self.changes.append(Change(tag, "hooked", recurring=False))
        else:
            self._unsent_hooks.append(tag)


def post_hook(port, job, secret, delivery_id, body, timeout=3):
    signature = hmac.new(secret.encode(), body, "sha256").hexdigest()
    headers = {
        "Content-Type": "application/json",
        "X-GitHub-Delivery": delivery_id,
        "X-GitHub-Event": "push",
        "X-Hub-Signature-256": f"sha256={signature}",
    }
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=timeout)) as connection:
        connection.connect()
        with suppress(BrokenPipeError, ConnectionResetError):  # A refusal may come early.
            connection.request("POST", f"/hooks/{job}", body, headers)
        response = connection.getresponse()
        return response.status, response.read().decode()
