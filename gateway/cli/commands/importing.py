"""Commands that bring jobs from another scheduler."""

import json
import os
from argparse import Namespace

from cron.support.errors import Refusal
from cron.support.units import counted
from gateway.cli import screen
from gateway.cli.command import Result, arg, command, switch
from gateway.config.home import Home
from gateway.hermes.place import find_home
from gateway.service.client import Client, Json

_ROUTE = "/api/import/hermes"
_PATIENCE = 900.0


@command(
    "import hermes",
    "import hermes --dry-run\nimport hermes ~/.hermes/profiles/work --activate --allow-shell",
    arg("dir", metavar="DIR", nargs="?", help="default: $HERMES_HOME, or ~/.hermes"),
    switch("--dry-run", "say what would happen, and change nothing"),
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
    if args.dry_run and not client.home.database.exists():
        return Result(_without_a_home(client.home, given), _show)
    client.timeout = _PATIENCE
    return Result(client.call("POST", _ROUTE, given), _show)


def _without_a_home(home: Home, given: Json) -> Json:
    """Opening a home makes its folders and database, which a dry run must not."""
    import tempfile

    with tempfile.TemporaryDirectory() as folder:
        for path in filter(os.path.exists, (home.config, home.dotenv, home.scripts, home.skills)):
            os.symlink(path, os.path.join(folder, path.name))
        with Client(Home(folder)) as client:
            try:
                answer = json.dumps(client.call("POST", _ROUTE, given))
            except Refusal as refusal:
                raise Refusal(str(refusal).replace(folder, str(home.root))) from None
    renamed: Json = json.loads(answer.replace(folder, json.dumps(str(home.root))[1:-1]))
    return renamed


def _show(data: Json) -> None:
    jobs = data["jobs"]
    new = counted(sum(job["imported"] for job in jobs), "job")
    screen.say(f"Dry run: would import {new}." if data["dry_run"] else f"Imported {new}.", "bold")
    screen.fields((place, _few(names)) for place, names in data["added"].items())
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
    return "--activate" if "--activate" in job["next_step"] else "resume, if wanted"


def _few(names: list[str]) -> str:
    more = f", and {len(names) - 12:,} more" if len(names) > 12 else ""
    return ", ".join(names[:12]) + more
