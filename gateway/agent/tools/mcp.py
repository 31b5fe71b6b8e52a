"""`mcp:NAME`: a server's tools, for the length of one wake. The mcp package loads on first use."""

import importlib
import logging
import os
import re
import tempfile
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from typing import TYPE_CHECKING, Any, TextIO

import anyio
import anyio.to_thread
import msgspec

from cron.ports import Wake
from cron.records.conversation import AgentError
from cron.records.reasons import Reason
from cron.support.credentials import looks_secret
from cron.support.errors import Refusal, did_you_mean, first_error
from cron.support.secrets import Secrets
from cron.support.text import decode, one_line, sha256
from cron.support.units import KIB, Duration
from gateway.agent.tools.base import Tool
from gateway.agent.tools.schemas import as_one_object
from gateway.config.providers import VARIABLE, McpSettings

if TYPE_CHECKING:
    import httpx2
    import mcp
    import mcp.types

# The most that OpenAI accepts in a request.
MAX_TOOLS = 128


def missing_variables(name: str, settings: McpSettings, secrets: Secrets) -> list[str]:
    return [
        f"MCP server '{name}' needs {variable}, which is not set. Add it to the home's .env."
        for variable in sorted(settings.variables)
        if not secrets.get(variable)
    ]


@asynccontextmanager
async def server_tools(
    name: str, settings: McpSettings, wake: Wake, cwd: str
) -> AsyncIterator[list[Tool]]:
    """Raises AgentError if the server does not come up."""
    if missing := missing_variables(name, settings, wake.secrets):
        raise AgentError(" ".join(missing), reason=Reason.BLOCKED_CONFIG)
    await anyio.to_thread.run_sync(importlib.import_module, "mcp")
    server = _Server(name, settings, wake, cwd)
    try:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(server.hold)
            yield await server.tools()
            tasks.cancel_scope.cancel()
    except ExceptionGroup as group:
        # `hold` raises nothing, so this is the block's own error.
        raise group.exceptions[0] from None


class _Server:
    """The connection has a task of its own, so that its failure cannot cancel the wake."""

    def __init__(self, name: str, settings: McpSettings, wake: Wake, cwd: str) -> None:
        self._name, self._settings, self._wake, self._cwd = name, settings, wake, cwd
        self._env = {
            key: VARIABLE.sub(lambda match: wake.secrets.get(match[1]) or "", value)
            for key, value in settings.env.items()
        }
        given = {key: value for key, value in self._env.items() if looks_secret(key)}
        self._mask = wake.secrets.hiding(values=given).mask
        self._ready = anyio.Event()
        self._tools: list[Tool] = []
        self._failure: AgentError | None = None
        self._status = 200

    async def tools(self) -> list[Tool]:
        with anyio.move_on_after(self._settings.timeout):
            await self._ready.wait()
        if not self._ready.is_set():
            raise AgentError(
                f"MCP server '{self._name}' did not start within "
                f"{Duration(self._settings.timeout)}. Check it, or raise mcp.{self._name}.timeout."
            )
        if self._failure:
            raise self._failure
        return self._tools

    async def hold(self) -> None:
        stderr: Any = None
        try:
            stderr = await anyio.to_thread.run_sync(tempfile.TemporaryFile, "w+")
            async with AsyncExitStack() as stack:
                client = await self._connect(stack, stderr)
                self._tools = [self._wrap(client, tool) for tool in await self._list(client)]
                self._ready.set()
                await anyio.sleep_forever()
        except Exception as error:  # the library's errors share no base class
            said = await anyio.to_thread.run_sync(_tail, stderr) if stderr else ""
            cause = first_error(error)
            is_config = isinstance(cause, Refusal | FileNotFoundError | PermissionError)
            self._failure = AgentError(
                f"MCP server '{self._name}' failed: {self._describe(cause)}. "
                f"Check [mcp.{self._name}]. {self._mask(said)[-500:]}".strip(),
                reason=Reason.BLOCKED_CONFIG
                if is_config or self._status in (401, 403)
                else Reason.MODEL_ERROR,
            )
            self._ready.set()
        finally:
            if stderr:
                stderr.close()

    async def _connect(self, stack: AsyncExitStack, stderr: TextIO) -> "mcp.Client":
        import httpx2
        from mcp import Client, StdioServerParameters, stdio_client
        from mcp.client.streamable_http import streamable_http_client

        settings = self._settings
        if settings.url:
            token = self._wake.secrets.get(settings.token_env or "")
            headers = {"Authorization": f"Bearer {token}"} if token else {}
            hooks = {"response": [self._note_status]}
            # At INFO it logs whole URLs, which may hold a token.
            logging.getLogger("httpx2").setLevel(logging.WARNING)
            http = await anyio.to_thread.run_sync(
                lambda: httpx2.AsyncClient(headers=headers, timeout=None, event_hooks=hooks)
            )
            await stack.enter_async_context(http)
            transport = streamable_http_client(settings.url, http_client=http)
        else:
            program, *args = settings.argv
            # The library adds HOME, LOGNAME, PATH, SHELL, TERM and USER, and nothing else.
            env = self._env | {"WAKEGATE_RUN_ID": self._wake.env.get("WAKEGATE_RUN_ID", "")}
            command = os.path.expanduser(program)  # noqa: ASYNC240
            started = StdioServerParameters(command=command, args=args, env=env, cwd=self._cwd)
            transport = stdio_client(started, errlog=stderr)
        return await stack.enter_async_context(Client(transport))

    async def _note_status(self, response: "httpx2.Response") -> None:
        """The library's errors leave the status out, and a 401 is the usual cause."""
        if response.request.method == "POST":
            self._status = response.status_code

    async def _list(self, client: "mcp.Client") -> list["mcp.types.Tool"]:
        found: dict[str, mcp.types.Tool] = {}
        cursor, wanted = None, self._settings.tools
        for _ in range(100):
            page = await client.list_tools(cursor=cursor)
            found |= {tool.name: tool for tool in page.tools}
            if not (cursor := page.next_cursor):
                break
        for name in wanted:
            if name not in found:
                raise Refusal(f"it has no tool '{name}'.{did_you_mean(name, found)}")
        tools = [tool for name, tool in found.items() if not wanted or name in wanted]
        if len(tools) > MAX_TOOLS:
            raise Refusal(f"it has over {MAX_TOOLS} tools, so choose some with tools = […]")
        return tools

    def _wrap(self, client: "mcp.Client", tool: "mcp.types.Tool") -> Tool:
        async def run(arguments: dict[str, Any]) -> str:
            try:
                with anyio.fail_after(self._settings.timeout):
                    result = await client.call_tool(tool.name, arguments)
            except TimeoutError:
                raise Refusal(f"No answer within {Duration(self._settings.timeout)}.") from None
            except Exception as error:
                raise Refusal(f"The server failed: {self._describe(first_error(error))}.") from None
            text = self._mask(_text_of(result))
            if result.is_error:
                raise Refusal(text)
            return text

        schema = as_one_object(tool.input_schema)
        name = api_name(self._name, tool.name)
        return Tool(name, (tool.description or "")[:4000], schema, run, has_side_effects=True)

    def _describe(self, error: BaseException) -> str:
        text = one_line(self._mask(str(error)), 300).rstrip(".") or type(error).__name__
        return f"{text} (HTTP {self._status})" if self._status >= 300 else text


def api_name(server: str, tool: str) -> str:
    """Model APIs take up to 64 of [A-Za-z0-9_-]. The hash keeps altered names apart."""
    name = f"{server}__{tool}"
    safe = re.sub(r"[^A-Za-z0-9_-]", "_", name)
    if safe == name and len(name) <= 64:
        return name
    return f"{safe[:55]}_{sha256(name.encode(errors='replace'))[:8]}"


def _text_of(result: "mcp.types.CallToolResult") -> str:
    parts = []
    for block in result.content:
        inner = getattr(block, "resource", block)
        text = getattr(inner, "text", None)
        left_out = f"[{block.type} not shown] {getattr(inner, 'uri', '')}".strip()
        parts.append(left_out if text is None else text)
    if not parts and result.structured_content is not None:
        return msgspec.json.encode(result.structured_content).decode()
    return "\n".join(parts)


def _tail(file: TextIO) -> str:
    start = max(os.fstat(file.fileno()).st_size - 8 * KIB, 0)
    return decode(os.pread(file.fileno(), 8 * KIB, start)).strip()
