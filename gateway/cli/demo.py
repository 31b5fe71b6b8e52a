"""`wakegate demo`: a real gateway, with real watchers on a file and on this folder's repository."""

import os
import shlex
import sys
from pathlib import Path

from cron.support.files import write_file
from gateway import daemon
from gateway.api.token import sign_in_link
from gateway.cli import screen
from gateway.config.home import Home
from gateway.config.scaffold import Choice, scaffold
from gateway.service.client import Client, Json
from gateway.service.core import Service


def run_demo(choice: Choice) -> None:
    home = Home(".demo")
    watched = home.root / "watched.txt"
    config = choice.config()
    is_new = not home.config.exists()
    if choice.table() and not is_new:
        write_file(str(home.config), config)
    for warning in scaffold(home, choice).warnings:
        screen.warn(warning)
    if not watched.exists():
        watched.write_text("status: all is well\n")
    (home.scripts / "show-file.sh").write_text('cat -- "$1"\n')
    with Client(home) as client:
        known = {job["name"] for job in client.get("/api/crons")["jobs"]}
        for job in _jobs(watched):
            if job["name"] not in known:
                client.post("/api/crons/create", **job)
    daemon.run(home, verbose=True, log_format="console", on_ready=lambda s: _welcome(s, watched))


def _jobs(watched: Path) -> list[Json]:
    file = {
        "name": "file",
        "schedule": "every 3s",
        "prompt": "Say in one sentence what changed in this file.",
        "monitor_script": "show-file.sh",
        "arg": [str(watched)],
        "first_run": "record",
    }
    repo = {
        "name": "repo",
        "schedule": "every 10s",
        "prompt": "Summarise these new commits.",
        "script": "repo_watch.py",
        "arg": [os.getcwd(), "HEAD"],
    }
    return [file, repo] if os.path.exists(".git") else [file]


def _welcome(service: Service, watched: Path) -> None:
    provider = service.setup.settings.provider
    who = f"Wakes go to the provider '{provider}'."
    if provider == "relay":
        who = (
            "No key is needed: wakes go to the built-in relay, which calls no model and passes on "
            "what the gate found.\n`make run PROVIDER=openai MODEL=...` uses a real model."
        )
    command = f"WAKEGATE_HOME={shlex.quote(str(service.home.root))} {shlex.quote(sys.argv[0])}"
    screen.say("\nwakegate is watching. Each quiet tick below costs nothing.", "bold")
    screen.say(f"{who}\n")
    screen.fields(
        [
            ("Edit this file", f"echo 'FAIL: the disk is full' >> {shlex.quote(str(watched))}"),
            (
                "Or commit here",
                "git commit --allow-empty -m 'Try wakegate'" if os.path.exists(".git") else None,
            ),
            ("The panel", service.panel_url and sign_in_link(service.home, service.panel_url)),
            ("The ledger", f"{command} cron runs"),
            ("To stop", "Ctrl-C"),
        ]
    )
    print(flush=True)
