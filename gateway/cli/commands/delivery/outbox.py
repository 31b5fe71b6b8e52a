"""Commands on the outbox and incidents."""

from argparse import Namespace

from cron.support.units import counted
from gateway.cli import screen
from gateway.cli.command import Result, UsageError, arg, command, switch
from gateway.cli.screen import moment
from gateway.service.client import Client, Json, refuse_inside_a_run


@command(
    "cron outbox",
    "cron outbox\ncron outbox retry --all",
    arg("action", choices=("list", "retry", "drop"), nargs="?", default="list"),
    arg("ids", metavar="ID", nargs="*"),
    switch("--all", "every unsent entry"),
)
def outbox(client: Client, args: Namespace) -> Result:
    """List unsent mail, send it again, or give up on it. A bare `retry` sends all of it."""
    if args.action != "list":
        refuse_inside_a_run()
        everything = args.all or (args.action == "retry" and not args.ids)
        answer = client.post(f"/api/crons/outbox/{args.action}", ids=args.ids, all=everything)
        verb = "Retrying" if args.action == "retry" else "Dropped"
        return Result(
            answer, lambda data: screen.say(f"{verb} {counted(len(data['ids']), 'message')}.")
        )

    def row(entry: Json) -> list[object]:
        next_try = moment(entry["next_attempt_at"], entry["timezone"])
        known = ("id", "channel", "job_name", "state", "attempts")
        return [*(entry[key] for key in known), next_try, entry["error"] or entry["preview"]]

    def show(data: Json) -> None:
        if not data["outbox"]:
            screen.say("The outbox is empty: everything has been sent.")
            return
        header = ("ID", "CHANNEL", "JOB", "STATE", "TRIES", "NEXT TRY", "DETAIL")
        screen.table(header, map(row, data["outbox"]), status=3)
        screen.say(f"{data['pending']} pending, {data['failed']} failed.", "dim")

    return Result(client.get("/api/crons/outbox"), show)


@command(
    "cron incidents",
    "cron incidents\ncron incidents ack 7",
    arg("action", choices=("list", "ack"), nargs="?", default="list"),
    arg("id", metavar="ID", nargs="?"),
    switch("--all", "closed ones too"),
)
def incidents(client: Client, args: Namespace) -> Result:
    """List open incidents, or acknowledge one to stop its reminders."""
    if (args.action == "ack") != (args.id is not None):
        raise UsageError("Write `list`, or `ack ID`.")
    if args.action == "ack":
        refuse_inside_a_run()
        answer = client.post("/api/crons/incidents/ack", id=args.id)
        return Result(
            answer, lambda data: screen.say(f"Incident {args.id} will send no more reminders.")
        )

    def row(each: Json) -> list[object]:
        since = moment(each["opened_at"], each["timezone"])
        return [each["id"], each["job_name"], each["state"], since, each["count"], each["summary"]]

    def show(data: Json) -> None:
        if data["incidents"]:
            screen.table(
                ("ID", "JOB", "STATE", "SINCE", "RUNS", "CAUSE"), map(row, data["incidents"])
            )
        else:
            screen.say("There are no open incidents.")

    return Result(client.get("/api/crons/incidents", all=args.all), show)
