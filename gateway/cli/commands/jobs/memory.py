"""Commands on what a job remembers."""

import json
import os
from argparse import Namespace

from cron.support.errors import Refusal
from gateway.cli import screen
from gateway.cli.command import JOB, Result, UsageError, arg, command
from gateway.service.client import Client, refuse_inside_a_run


@command(
    "cron state",
    """cron state repo show\ncron state log set '{"offset": 0}'""",
    JOB,
    arg("action", choices=("show", "set", "clear"), nargs="?", default="show"),
    arg("value", metavar="JSON", nargs="?"),
)
def state(client: Client, args: Namespace) -> Result:
    """Show, set or clear a job's gate state, as when rewinding a cursor."""
    if (args.action == "set") != (args.value is not None):
        raise UsageError("Write `show`, `clear`, or `set JSON`.")
    if args.action == "show":
        answer = client.get("/api/crons/state", job_id=args.job)
    else:
        refuse_inside_a_run()
        answer = client.post("/api/crons/state", job_id=args.job, state=args.value)
    return Result(answer, lambda data: screen.say(json.dumps(data["state"], ensure_ascii=False)))


@command(
    "cron notepad",
    'cron notepad repo set owner "the platform team"\ncron notepad repo get owner',
    JOB,
    arg("action", choices=("list", "get", "set", "delete"), nargs="?", default="list"),
    arg("key", metavar="KEY", nargs="?"),
    arg("value", metavar="VALUE", nargs="?"),
)
def notepad(client: Client, args: Namespace) -> Result:
    """Read or write a job's notes, which are shown in its prompt."""
    if (args.key is None, args.value is None) != (args.action == "list", args.action != "set"):
        raise UsageError("Write `list`, `get KEY`, `set KEY VALUE` or `delete KEY`.")
    if args.action == "list":
        answer = client.get("/api/crons/notepad", job_id=args.job)
        return Result(answer, lambda data: screen.table(("KEY", "VALUE"), data["notes"].items()))
    if args.action == "get":
        answer = client.get("/api/crons/notepad", job_id=args.job, key=args.key)
        return Result(answer, lambda data: screen.say(data["value"]))
    _check_may_write(client, args.job)
    # It prints nothing, because a script's standard output is its finding.
    answer = client.post(
        f"/api/crons/notepad/{args.action}", job_id=args.job, key=args.key, value=args.value
    )
    return Result(answer, lambda data: None)


def _check_may_write(client: Client, job: str) -> None:
    if os.environ.get("WAKEGATE_DRY_RUN"):
        raise Refusal("The notepad is read-only under `cron test` (WAKEGATE_DRY_RUN is set).")
    if os.environ.get("WAKEGATE_RUN_ID"):
        job_id = client.get("/api/crons/state", job_id=job)["job_id"]
        if job_id != os.environ.get("WAKEGATE_JOB_ID"):
            raise Refusal('A run may write only its own notepad. Name it as "$WAKEGATE_JOB_ID".')
