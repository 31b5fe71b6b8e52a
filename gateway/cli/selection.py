"""Choosing jobs by name or by tag, and asking before many of them lose anything."""

import sys
from argparse import Namespace
from collections.abc import Callable

from cron.support.errors import Refusal
from cron.support.units import counted
from gateway.cli import screen
from gateway.cli.command import UsageError, arg, switch
from gateway.service.client import Client, Json

JOB_OR_TAG = arg("job", metavar="JOB", nargs="?", help="an id, or a name in any letter case")
TAG = arg("--tag", metavar="TAG", action="append", help="the jobs with this tag (repeatable)")
YES = switch("--yes", "with --tag, do it without asking")
DRY_RUN = switch("--dry-run", "show what it would do, and change nothing")
# Each job is checked, and a tag or a file may have tens of thousands.
MANY_JOBS_TIMEOUT = 1800


def chosen(job: str | None, tag: list[str] | None) -> Json:
    if (job is None) == (tag is None):
        raise UsageError("Name a job or give --tag, but not both." if tag else "Name a job.")
    return {"job_id": job, "tag": tag}


def confirmed(
    client: Client,
    args: Namespace,
    tag: list[str] | None,
    verb: str,
    send: Callable[..., Json],
    show: Callable[[Json], None],
) -> Json:
    """For a tag, `show` first prints a dry run, and the user agrees to that many jobs."""
    if args.job is not None or args.dry_run:
        return send(dry_run=args.dry_run)
    client.timeout = MANY_JOBS_TIMEOUT
    if args.yes:
        return send(count=client.get("/api/crons", tag=tag, limit=1)["total"])
    plan = send(dry_run=True)
    jobs = counted(plan["count"], "job")
    if args.json or not sys.stdin.isatty():
        raise Refusal(f"This would {verb} {jobs}. --dry-run shows them, and --yes does it.")
    show(plan)
    for warning in plan["warnings"]:
        screen.warn(warning)
    if screen.ask(f"{verb.capitalize()} {jobs}? [y/N]") not in ("y", "yes"):
        raise Refusal("Nothing was changed.")
    return send(count=plan["count"])
