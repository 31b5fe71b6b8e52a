"""Commands that other programs call: a chat agent, and the shell."""

import sys
from argparse import Namespace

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
