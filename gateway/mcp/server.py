"""The stdio server. Each call reads the config afresh, and does its work on a thread."""

import json
import os
import threading
from contextlib import nullcontext

import anyio
import anyio.to_thread
from mcp import types
from mcp.server import Server
from mcp.server.stdio import stdio_server

from cron.definition.options import as_key
from cron.support.clock import SystemClock
from cron.support.errors import WakegateError
from cron.support.notice import worded
from cron.support.text import clip
from gateway import __version__
from gateway.config.home import Home
from gateway.loader import load
from gateway.mcp import tool
from gateway.mcp.actions import act
from gateway.mcp.policy import Policy
from gateway.service.client import Client, Json, refuse_inside_a_run

_LONGEST_ERROR = 2000
# With the gateway down each call has a loop of its own, and uvloop's cannot spawn side by side.
_ONE_LOCAL_CALL = threading.Lock()


def serve(home: Home) -> None:
    """Until standard input closes. Raises Refusal for a bad config."""
    home.create()
    # A deep home's socket is reached by changing folder, which threads cannot take turns at.
    os.chdir(home.root)
    _policy(home)
    anyio.run(_serve, home)


async def _serve(home: Home) -> None:
    async def list_tools(context: object, params: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[await anyio.to_thread.run_sync(_describe, home)])

    async def call_tool(
        context: object, params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        try:
            reply = await anyio.to_thread.run_sync(_call, home, params.name, params.arguments or {})
            text, is_error = json.dumps(reply, ensure_ascii=False, separators=(",", ":")), False
        except (WakegateError, OSError) as error:
            text, is_error = clip(worded(error, as_key), _LONGEST_ERROR), True
        return types.CallToolResult(content=[types.TextContent(text=text)], is_error=is_error)

    server = Server(
        "wakegate", version=__version__, on_list_tools=list_tools, on_call_tool=call_tool
    )
    async with stdio_server() as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())


def _policy(home: Home) -> Policy:
    return Policy(load(home, SystemClock()))


def _describe(home: Home) -> types.Tool:
    policy = _policy(home)
    scripts = [path.name for path in home.scripts.glob("[!.]*") if path.is_file()]
    return types.Tool(
        name=tool.NAME,
        description=tool.description(policy, scripts),
        input_schema=tool.input_schema(policy),
    )


def _call(home: Home, name: str, arguments: Json) -> Json:
    refuse_inside_a_run()
    if name != tool.NAME:
        raise WakegateError(f"There is no tool '{name}'. The only one is {tool.NAME}.")
    with nullcontext() if home.is_locked() else _ONE_LOCAL_CALL, Client(home, "keys") as client:
        return act(client, _policy(home), arguments)
