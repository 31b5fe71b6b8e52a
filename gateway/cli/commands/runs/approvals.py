"""Commands on tool calls that wait for approval."""

from argparse import Namespace

from gateway.cli import screen
from gateway.cli.command import Result, UsageError, arg, command, switch
from gateway.cli.screen import moment
from gateway.service.client import Client, Json, refuse_inside_a_run


@command(
    "cron approvals",
    "cron approvals\ncron approvals approve 7",
    arg("action", choices=("list", "approve", "deny"), nargs="?", default="list"),
    arg("id", metavar="ID", nargs="?"),
    switch("--all", "answered ones too"),
)
def approvals(client: Client, args: Namespace) -> Result:
    """List the tool calls that wait for approval, or answer one."""
    if (args.action == "list") != (args.id is None):
        raise UsageError("Write `list`, `approve ID` or `deny ID`.")
    if args.action == "list":
        return Result(client.get("/api/crons/approvals", all=args.all), _show_all)
    refuse_inside_a_run()
    answer = client.post(f"/api/crons/approvals/{args.action}", id=args.id)
    return Result(answer, lambda data: _show(data["approval"]))


def _show_all(data: Json) -> None:
    for approval in data["approvals"]:
        _show(approval)
    if not data["approvals"]:
        screen.say("No call is waiting for approval.")


def _show(approval: Json) -> None:
    """Not as a table, which would cut the command that is being approved."""
    state = approval["state"]
    if state == "pending":
        state += f" until {moment(approval['expires_at'], approval['timezone'])}"
    elif state in ("approved", "denied"):
        state += f" by {approval['answered_by']}"
    screen.say(f"{approval['id']}  {approval['job_name']}: {state}", "bold")
    screen.fields([(approval["tool"], approval["shown"])])
