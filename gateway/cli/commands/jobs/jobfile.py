"""Commands that keep jobs in a file."""

import sys
from argparse import Namespace

from cron.support.errors import Refusal
from cron.support.units import MIB
from gateway.cli import screen
from gateway.cli.command import Result, arg, command, switch
from gateway.cli.selection import MANY_JOBS_TIMEOUT, TAG
from gateway.service.client import Client, Json, refuse_inside_a_run

_LARGEST_FILE = 16 * MIB
_COLOURS = {"+": "green", "-": "red", "~": "yellow"}


@command("cron export", "cron export > jobs.toml", TAG)
def export(client: Client, args: Namespace) -> Result:
    """Print every job's definition as TOML, with no run state or secrets."""
    # TOML is UTF-8, whatever the locale.
    return Result(
        client.get("/api/crons/export", tag=args.tag),
        lambda data: sys.stdout.buffer.write(data["toml"].encode()),
    )


@command(
    "cron apply",
    "cron apply jobs.toml --dry-run\ncron apply jobs.toml --prune",
    arg("file", metavar="FILE", help="as `cron export` prints it; - is standard input"),
    switch("--dry-run", "show the diff, and change nothing"),
    switch("--prune", "remove the jobs that the file does not name, with their history"),
    switch("--paused", "create the new jobs paused"),
    switch("--force", "let --prune remove every job that the home has"),
)
def apply(client: Client, args: Namespace) -> Result:
    """Make the jobs match a file: all of it, or none. A key left out returns to its default."""
    from gateway.config.textfile import read_typed

    if not args.dry_run:
        refuse_inside_a_run()
    source = "standard input" if args.file == "-" else args.file
    with sys.stdin.buffer if args.file == "-" else open(args.file, "rb") as file:
        text = read_typed(file, source, _LARGEST_FILE)
    switches = {name: getattr(args, name) for name in ("dry_run", "prune", "paused", "force")}
    client.timeout = MANY_JOBS_TIMEOUT
    client.get("/api/crons/options")  # So that a fault in the home is not blamed on the file.
    try:
        return Result(client.post("/api/crons/apply", toml=text, **switches), _show_changes)
    except Refusal as refusal:
        raise Refusal(f"{source}: {refusal}\nNothing was changed.") from None


def _show_changes(data: Json) -> None:
    lines: list[tuple[str, str | None]] = []
    for change in data["changes"]:
        lines.append((f"{change['action']} {change['name']}", "bold"))
        lines += ((f"  {line}", _COLOURS.get(line[0])) for line in change["diff"])
    screen.say_all(lines)
    counts = (f"{data[done]:,} {done}" for done in ("created", "updated", "removed", "unchanged"))
    lead = "Dry run, so nothing was changed. It would be: " if data["dry_run"] else ""
    screen.say(f"{lead}{', '.join(counts)}." if data["changes"] else "No changes.")
