"""From the names in a job's --tools to the tools themselves."""

import os
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from cron.definition.spec import JobSpec, tool_groups
from cron.ports import Wake
from cron.support.errors import Refusal, did_you_mean
from cron.support.notice import Code, Notice
from cron.support.secrets import Secrets
from gateway.agent.tools.base import Tool
from gateway.agent.tools.files import Workspace, file_tools
from gateway.agent.tools.mcp import missing_variables, server_tools
from gateway.agent.tools.notepad import notepad_tools
from gateway.agent.tools.shell import shell_tool
from gateway.agent.tools.web import Resolver, web_tool
from gateway.config.providers import McpSettings, WebSettings

BUILT_IN = ("files", "web", "shell", "notepad")
_SHELL_RISK = (
    "With the shell tool, text that this job watches can steer the model into running any "
    "command as your user. Use it only on sources that you trust."
)


@dataclass(frozen=True)
class Catalog:
    home: Path
    mcp: Mapping[str, McpSettings]
    web: WebSettings
    resolver: Resolver

    def check(self, spec: JobSpec, secrets: Secrets) -> list[str]:
        """Warnings. Raises Refusal."""
        names, servers = tool_groups(spec.tools), self._servers()
        warnings: list[str] = (
            [Notice(_SHELL_RISK, code=Code.SHELL_RISK)] if "shell" in names else []
        )
        for name in names:
            if server := servers.get(name):
                warnings += missing_variables(server, self.mcp[server], secrets)
            elif name.startswith("mcp:"):
                hint = did_you_mean(name[4:], self.mcp) or f" Add [mcp.{name[4:]}] to config.toml."
                raise Refusal(f"There is no MCP server '{name[4:]}'.{hint}", field="tools")
            elif name not in BUILT_IN:
                hint = did_you_mean(name, [*BUILT_IN, *servers])
                raise Refusal(
                    f"There is no tool '{name}'.{hint} Tools are {', '.join(BUILT_IN)}, mcp:NAME.",
                    field="tools",
                )
        if "files" in names and not spec.workdir:
            raise Refusal.of(
                "The files tool reads inside one folder. Name it with {--workdir} DIR.",
                field="workdir",
            )
        return warnings

    def workdir(self, spec: JobSpec) -> str:
        """Where programs start. Not the wakegate home, which holds the secrets."""
        return os.path.expanduser(spec.workdir or "~")

    @asynccontextmanager
    async def open(self, wake: Wake) -> AsyncIterator[list[Tool]]:
        """For a checked job. MCP servers run until the block ends. Raises AgentError."""
        tools: list[Tool] = []
        cwd = self.workdir(wake.spec)
        async with AsyncExitStack() as stack:
            for name in tool_groups(wake.spec.tools):
                first = len(tools)
                match name:
                    case "files":
                        tools += file_tools(Workspace(cwd, self.home), wake.secrets)
                    case "web":
                        tools.append(web_tool(self.web, self.resolver, wake.secrets))
                    case "shell":
                        tools.append(shell_tool(wake, cwd))
                    case "notepad":
                        tools += notepad_tools(wake.notepad)
                    case _:
                        server = self._servers()[name]
                        running = server_tools(server, self.mcp[server], wake, cwd)
                        tools += await stack.enter_async_context(running)
                if name in tool_groups(wake.spec.approve):
                    tools[first:] = [replace(each, needs_approval=True) for each in tools[first:]]
            yield tools

    def _servers(self) -> dict[str, str]:
        return {f"mcp:{name.casefold()}": name for name in self.mcp}
