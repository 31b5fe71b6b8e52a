"""Commands that connect other programs: a chat agent, the shell and a browser."""

import sys
from argparse import Namespace

from cron.support.errors import Refusal
from gateway.cli import screen
from gateway.cli.command import Result, arg, command
from gateway.service.client import Client


@command("mcp", "mcp")
def mcp(client: Client, args: Namespace) -> Result:
    """Serve the cronjob tool to a chat agent, over MCP on standard input and output.

    Give this command to the agent as a stdio server. [chat_agent] in config.toml sets its limits.
    """
    from gateway.mcp.server import serve

    serve(client.home)
    sys.exit(0)  # Standard output is the protocol's, even with --json.


@command(
    "completion",
    "completion bash > ~/.local/share/bash-completion/completions/wakegate",
    arg("shell", type=str.lower, choices=("bash", "zsh", "fish", "tcsh")),
)
def completion(client: Client, args: Namespace) -> Result:
    """Print a shell's completion script."""
    from gateway.cli.completion import completion_script

    return Result({"script": completion_script(args.shell)}, lambda data: print(data["script"]))


# The link can manage jobs, and a run's output goes to models and chats.
@command(
    "panel",
    "panel --read-only",
    arg("--read-only", action="store_true", help="a link that only shows news and items"),
    arg("--revoke", action="store_true", help="end the read-only link, and sign out its users"),
    manages_jobs=True,
)
def panel(client: Client, args: Namespace) -> Result:
    """Print the link that signs a browser in to the web panel. Keep it secret."""
    from gateway.api.token import sign_in_link

    if args.revoke:
        return _revoke(client)
    status = client.call_gateway("GET", "/api/gateway/status", {}, timeout=5)
    if not status["panel_url"]:
        raise Refusal(
            'The gateway runs, but serves no panel: its listen address is "", or could not be '
            'used (its log says why). Set one, such as listen = "127.0.0.1:8790", under [gateway] '
            f"in {client.home.config}, and restart the gateway."
        )
    base = status.get("public_url") or status["panel_url"]
    link = sign_in_link(client.home, base, read_only=args.read_only)
    return Result({"url": link}, lambda data: screen.say(data["url"]))


def _revoke(client: Client) -> Result:
    file = client.home.read_only_token
    try:
        file.unlink()
    except FileNotFoundError:
        raise Refusal(
            f"There is no read-only link. To end your own, delete {client.home.token}."
        ) from None
    except OSError as error:
        raise Refusal(f"{file} cannot be deleted: {error.strerror}.") from None
    return Result({"ok": True}, lambda data: screen.say("The read-only link no longer works."))
