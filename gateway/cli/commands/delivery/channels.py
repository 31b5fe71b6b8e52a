"""Commands on the delivery channels."""

import sys
from argparse import Namespace

from gateway.cli import screen
from gateway.cli.command import Result, arg, command
from gateway.service.client import Client, Json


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
