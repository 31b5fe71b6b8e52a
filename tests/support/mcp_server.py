"""A real MCP server for tests: run this file for stdio, or serve `server` over HTTP."""

import json
import os

import anyio
from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError

server = MCPServer("test", log_level="ERROR")


@server.tool()
def add(a: int, b: int) -> int:
    """Add two numbers."""
    return a + b


@server.tool(name="process.describe")
def describe() -> str:
    return json.dumps({"pid": os.getpid(), "env": dict(os.environ)})


@server.tool()
def fail() -> str:
    raise ToolError("The printer is on fire")


@server.tool()
async def hang() -> str:
    await anyio.sleep(60)
    return "Done"


@server.tool()
def crash() -> str:
    os._exit(1)


if __name__ == "__main__":
    server.run()
