"""The `shell` tool: one command, with a script's environment and limits."""

import shutil

import anyio.to_thread
from msgspec import Struct

from cron.ports import Wake
from cron.support.errors import Refusal
from cron.support.processes.process import run_process
from cron.support.text import decode
from gateway.agent.tools.base import Tool, tool


class _Shell(Struct, frozen=True):
    """Run a bash command in the working folder. It has no standard input."""

    command: str


def shell_tool(wake: Wake, cwd: str) -> Tool:
    timeout = wake.spec.script_timeout

    async def run(given: _Shell) -> str:
        bash = await anyio.to_thread.run_sync(
            lambda: shutil.which("bash", path=wake.env.get("PATH")) or "/bin/bash"
        )
        try:
            argv = [bash, "-c", given.command]
            done = await run_process(argv, cwd=cwd, env=wake.env, timeout=timeout)
        except (OSError, ValueError) as error:
            raise Refusal(f"The command could not start in {cwd}: {error}.") from None
        output = decode(done.stdout).rstrip()
        if errors := decode(done.stderr).rstrip():
            output = f"{output}\n[stderr]\n{errors}".lstrip("\n")
        if done.ending == "timeout":
            raise Refusal(f"Stopped after {timeout}.\n{output}")
        if done.ending != "exited":
            raise Refusal(f"Stopped after 8 MiB of output.\n{output}")
        if done.code:
            raise Refusal(f"Exited with code {done.code}.\n{output}")
        return output

    return tool("shell", _Shell, run, has_side_effects=True)
