"""`wakegate demo`: a real gateway, that watches a local page, a file and this repository."""

import os
import shlex
import sys
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

from cron.support.files import write_file
from gateway import daemon
from gateway.api.token import sign_in_link
from gateway.cli import demo_page, screen
from gateway.cli.commands.jobs.watch import SETUP_TIMEOUT, show_watch
from gateway.config.home import Home
from gateway.config.scaffold import Choice, scaffold
from gateway.service.client import Client, Json
from gateway.service.core import Service

WISH = "Tell me when an outage reaches 1,000 customers"


def run_demo(choice: Choice) -> None:
    home = Home(".demo")
    watched, outages = home.root / "watched.txt", home.root / "outages.txt"
    config = choice.config()
    is_new = not home.config.exists()
    if choice.table() and not is_new:
        write_file(str(home.config), config)
    for warning in scaffold(home, choice).warnings:
        screen.warn(warning)
    if not watched.exists():
        watched.write_text("status: all is well\n")
    (home.scripts / "show-file.sh").write_text('cat -- "$1"\n')
    if not outages.exists():
        outages.write_text(demo_page.OUTAGES)
    with ExitStack() as stack:
        with Client(home) as client:
            known = {job["name"]: job for job in client.get("/api/crons")["jobs"]}
            old_url = known.get("outages", {}).get("monitor_url")
            url = stack.enter_context(demo_page.serving(outages, urlsplit(old_url or "").port or 0))
            if "outages" not in known:
                _watch(client, url)
            elif url != old_url:
                client.post("/api/crons/update", job_id="outages", monitor_url=url)
            for job in _jobs(watched):
                if job["name"] not in known:
                    client.post("/api/crons/create", **job)
        welcome = partial(_welcome, watched=watched, outages=outages)
        daemon.run(home, verbose=True, log_format="console", on_ready=welcome)


def _watch(client: Client, url: str) -> None:
    client.timeout = SETUP_TIMEOUT
    screen.say(
        f"$ wakegate watch {url} {shlex.quote(WISH)} --every 3s --name outages --yes", "cyan"
    )
    found = client.post("/api/crons/watch", url=url, wish=WISH, schedule="every 3s", name="outages")
    show_watch(found)
    for warning in found["source_warnings"]:
        screen.warn(warning)
    client.post("/api/crons/create", **found["fields"])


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


def _welcome(service: Service, watched: Path, outages: Path) -> None:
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
            ("A small outage", f"echo 'Elm Street, 25' >> {shlex.quote(str(outages))}"),
            ("A large one", f"echo 'Old Town, 2400' >> {shlex.quote(str(outages))}"),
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
