"""Commands on a text watch's versions."""

from argparse import Namespace

from gateway.cli import screen
from gateway.cli.command import JOB, Result, arg, command
from gateway.cli.screen import moment
from gateway.service.client import Client, Json

_COLOURS = {"+": "green", "-": "red", "@": "dim"}


@command(
    "cron versions",
    "cron versions terms\ncron versions terms 1",
    JOB,
    arg("number", metavar="N", type=int, nargs="?", help="print this version's text"),
    arg("--limit", type=int, default=200, metavar="N", help="how many to list"),
)
def versions(client: Client, args: Namespace) -> Result:
    """List a text watch's first version and those that it reported, or print one."""
    if args.number is not None:
        answer = client.get("/api/crons/version", job_id=args.job, number=args.number)
        return Result(answer, lambda data: screen.say(data["text"].rstrip("\n")))
    return Result(client.get("/api/crons/versions", job_id=args.job, limit=args.limit), _show_list)


def _show_list(data: Json) -> None:
    rows = [(v["number"], moment(v["at"], data["timezone"]), v["run_id"]) for v in data["versions"]]
    if rows:
        screen.table(("VERSION", "SEEN", "RUN"), rows)
    else:
        screen.say("No versions. A job that watches a text keeps them, from its first look on.")


@command(
    "cron diff",
    "cron diff terms\ncron diff terms 1\ncron diff terms 2 5",
    JOB,
    arg("old", metavar="A", type=int, nargs="?", help="a version's number; the first look is 1"),
    arg("new", metavar="B", type=int, nargs="?", help="by default, the newest"),
)
def diff(client: Client, args: Namespace) -> Result:
    """Compare two versions of a text watch, by default the last two."""
    answer = client.get("/api/crons/diff", job_id=args.job, old=args.old, new=args.new)
    return Result(answer, _show_diff)


def _show_diff(data: Json) -> None:
    for mark, version in (("---", data["old"]), ("+++", data["new"])):
        seen = moment(version["at"], data["timezone"])
        screen.say(f"{mark} version {version['number']}, {seen}", "bold")
    for line in data["diff"].split("\n")[2:] or ["They read the same."]:
        screen.say(line, _COLOURS.get(line[:1]))
