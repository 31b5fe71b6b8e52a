"""Commands that bring jobs from another program."""

import json
import os
from argparse import Namespace

from cron.support.errors import Refusal
from cron.support.text import first_few
from cron.support.units import counted
from gateway.cli import screen
from gateway.cli.command import Result, arg, command, switch
from gateway.config.home import Home
from gateway.importers.hermes.place import find_home
from gateway.service.client import Client, Json

_TIMEOUT = 900.0
_DRY_RUN = switch("--dry-run", "say what would happen, and change nothing")
_FOR_WATCHES = (
    _DRY_RUN,
    switch("--activate", "start the jobs that lost nothing; without this, all arrive paused"),
    arg("--schedule", metavar="SCHEDULE", help="for every job (default: its own, or every 1h)"),
    arg("--deliver", metavar="A,B", help="for every job (default: its own, or the config's)"),
    arg("--prompt", metavar="TEXT", help="have your model read each change, and do this"),
)


@command(
    "import hermes",
    "import hermes --dry-run\nimport hermes ~/.hermes/profiles/work --activate --allow-shell",
    arg("dir", metavar="DIR", nargs="?", help="default: $HERMES_HOME, or ~/.hermes"),
    _DRY_RUN,
    switch("--activate", "start the jobs that Hermes runs; without this, all arrive paused"),
    switch("--allow-shell", "grant the shell tool to jobs that had Hermes's terminal"),
    arg(
        "--on-empty",
        type=str.lower,
        choices=("skip", "wake"),
        default="skip",
        help="whether a pre-check that prints nothing wakes the model (default: skip)",
    ),
    manages_jobs=True,
)
def import_hermes(client: Client, args: Namespace) -> Result:
    """Import the jobs of a Hermes Agent home, which is never changed."""
    given = {key: getattr(args, key) for key in ("dry_run", "activate", "allow_shell", "on_empty")}
    given["path"] = str(find_home(args.dir, client.home))
    return _import(client, "hermes", given)


@command(
    "import changedetection",
    "import changedetection ./datastore --dry-run\nimport changedetection backup.zip --activate",
    arg("path", metavar="PATH", help="its datastore folder, or a backup zip"),
    *_FOR_WATCHES,
    manages_jobs=True,
)
def import_changedetection(client: Client, args: Namespace) -> Result:
    """Import the watches of changedetection.io, which is never changed."""
    return _import_watches(client, "changedetection", args)


@command(
    "import urlwatch",
    "import urlwatch ~/.config/urlwatch/urls.yaml --schedule 'every 30m' --dry-run",
    arg("path", metavar="FILE", help="its urls.yaml; a urlwatch.yaml beside it is read too"),
    *_FOR_WATCHES,
    manages_jobs=True,
)
def import_urlwatch(client: Client, args: Namespace) -> Result:
    """Import the jobs of urlwatch, which is never changed."""
    return _import_watches(client, "urlwatch", args)


@command(
    "import opml",
    "import opml feeds.opml --dry-run",
    arg("path", metavar="FILE", help="a feed reader's export"),
    *_FOR_WATCHES,
    manages_jobs=True,
)
def import_opml(client: Client, args: Namespace) -> Result:
    """Import a list of feeds, as a job for each."""
    return _import_watches(client, "opml", args)


def _import_watches(client: Client, program: str, args: Namespace) -> Result:
    keys = ("dry_run", "activate", "schedule", "deliver", "prompt")
    path = os.path.abspath(os.path.expanduser(args.path))
    return _import(client, program, {key: getattr(args, key) for key in keys} | {"path": path})


def _import(client: Client, program: str, given: Json) -> Result:
    route = f"/api/import/{program}"
    if given["dry_run"] and not client.home.database.exists():
        return Result(_without_a_home(client.home, route, given), _show)
    client.timeout = _TIMEOUT
    return Result(client.call("POST", route, given), _show)


def _without_a_home(home: Home, route: str, given: Json) -> Json:
    """Opening a home makes its folders and database, which a dry run must not."""
    import tempfile

    with tempfile.TemporaryDirectory() as folder:
        for path in filter(os.path.exists, (home.config, home.dotenv, home.scripts, home.skills)):
            os.symlink(path, os.path.join(folder, path.name))
        with Client(Home(folder)) as client:
            try:
                answer = json.dumps(client.call("POST", route, given))
            except Refusal as refusal:
                raise Refusal(str(refusal).replace(folder, str(home.root))) from None
    renamed: Json = json.loads(answer.replace(folder, json.dumps(str(home.root))[1:-1]))
    return renamed


def _show(data: Json) -> None:
    jobs = data["jobs"]
    new = counted(sum(job["imported"] for job in jobs), "job")
    screen.say(f"Dry run: would import {new}." if data["dry_run"] else f"Imported {new}.", "bold")
    screen.fields((place, first_few(names, 12)) for place, names in data["added"].items())
    if not jobs:
        return
    # What several jobs share is said once.
    remarks = list(dict.fromkeys(text for job in jobs for text in job["differences"]))
    numbers = {text: number for number, text in enumerate(remarks, 1)}
    screen.say()
    screen.table(
        ("NAME", "ID", "SCHEDULE", "STATE", "NEXT STEP", "DIFFERS", "CAME OVER"),
        (
            (
                *(job[key] for key in ("name", "id", "schedule_display", "state")),
                _next_step(job),
                ",".join(map(str, sorted(numbers[text] for text in job["differences"]))) or None,
                ", ".join(job["brought"]) or (None if job["imported"] else "already here"),
            )
            for job in jobs
        ),
        status=3,
    )
    screen.section("What differs", "\n".join(f"{n:3}. {text}" for text, n in numbers.items()))
    for job in jobs:
        if job["obstacles"]:
            steps = filter(None, [*job["obstacles"], job["next_step"]])
            screen.section(f"To fix: {job['name']}", "\n".join(f"  {step}" for step in steps))
    screen.say()


def _next_step(job: Json) -> str | None:
    if job["obstacles"]:
        return "fix (below)"
    if not job["next_step"]:
        return None
    return "--activate" if job["awaits_activation"] else "resume, if wanted"
