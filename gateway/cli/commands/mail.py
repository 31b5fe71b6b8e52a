"""Commands on channels, the outbox and incidents."""

import sys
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


@command("channels list", "channels list")
def list_channels(client: Client, args: Namespace) -> Result:
    """List the delivery channels, and what is wrong with each."""

    def show(data: Json) -> None:
        rows = [
            (c["name"], c["kind"], c["problem"] or c["destination"] + ", listening" * c["listens"])
            for c in data["channels"]
        ]
        if rows:
            screen.table(("NAME", "KIND", "DESTINATION"), rows)
        else:
            screen.say(
                f"There are no channels. Add a [channels.NAME] table to {client.home.config}."
            )

    return Result(client.get("/api/channels"), show)


@command("channels test", "channels test ops", arg("name", metavar="NAME"))
def test_channel(client: Client, args: Namespace) -> Result:
    """Send a test message through a channel."""
    answer = client.post("/api/channels/test", name=args.name)
    return Result(answer, lambda data: screen.say(f"Sent a test message to {data['channel']}."))


@command(
    "channels pair",
    "channels pair phone\nchannels pair team --kind slack",
    arg("name", metavar="NAME", help="a channel, which is added if config.toml lacks it"),
    arg("--kind", type=str.lower, choices=("telegram", "slack"), help="for a new channel"),
    manages_jobs=True,
)
def pair(client: Client, args: Namespace) -> Result:
    """Let a person answer in a Telegram or Slack chat. They send the bot a one-time code."""
    started, warned = client.post("/api/channels/pair", name=args.name, kind=args.kind), set[str]()
    print(
        "Send this to the bot within ten minutes, in the chat where messages should go:\n\n"
        f"    {started['send']}\n",
        file=sys.stderr,
        flush=True,
    )
    while not (state := client.get("/api/channels/pair", name=started["channel"]))["paired"]:
        for warning in set(state["warnings"]) - warned:
            screen.warn(warning)
            warned.add(warning)

    def show(data: Json) -> None:
        who = " ".join(filter(None, [data["user_name"], f"(id {data['user_id']})"]))
        screen.say(f"Paired: {who} may answer in chat {data['chat_id']}. config.toml is updated.")
        screen.say(f"Send a job's reports there with --deliver {data['channel']}.")

    return Result(state, show)
