"""A wake handed to an agent that the user already has: prompt in, reply out."""

import os
import shutil
from collections.abc import Mapping

import anyio.lowlevel
import anyio.to_thread

from cron.ports import Wake
from cron.records.conversation import UNSEEN, AgentError, Reply
from cron.records.reasons import Reason
from cron.support.processes.process import run_process
from cron.support.text import clip, decode
from cron.support.units import Duration
from gateway.agent.providers.base import Target


async def find_program(target: Target, env: Mapping[str, str], cwd: str) -> str:
    """Raises AgentError."""
    name = target.settings.command[0]

    def find() -> str | None:
        program = os.path.join(cwd, os.path.expanduser(name)) if os.sep in name else name
        return shutil.which(program, path=env.get("PATH", os.defpath))

    if program := await anyio.to_thread.run_sync(find):
        return program
    raise _cannot_start(target, "it is not a program on the gateway's PATH")


async def ask_command(target: Target, wake: Wake, cwd: str) -> Reply:
    settings, spec = target.settings, wake.spec
    env = dict(wake.env)
    for name, value in (
        ("WAKEGATE_MODEL", target.model),
        ("WAKEGATE_REASONING_EFFORT", spec.reasoning_effort),
        (settings.api_key_env, target.key(wake.secrets)),
    ):
        if name and value:
            env[name] = value
    argv = [await find_program(target, env, cwd), *settings.command[1:]]
    timeout = Duration(settings.timeout or spec.script_timeout)
    await wake.meter.reserve(target.identity, None)
    await wake.meter.note_side_effect()
    await anyio.lowlevel.checkpoint()
    try:
        text = wake.prompt.text + f"\n\n{UNSEEN}" * bool(wake.prompt.pictures)
        prompt = text.encode(errors="replace")
        done = await run_process(argv, cwd=cwd, env=env, timeout=timeout, stdin=prompt)
    except (OSError, ValueError) as error:
        await wake.meter.refund(sent=False)
        raise _cannot_start(target, str(error)) from None
    if done.ending == "timeout":
        raise target.error(f"was stopped after {timeout}. Raise providers.{target.name}.timeout.")
    if done.ending != "exited":
        raise target.error("was stopped because it printed more than 8 MiB.")
    if done.code:
        said = wake.secrets.mask(decode(done.stderr).strip() or decode(done.stdout).strip())
        raise target.error(f"exited with code {done.code}. {clip(said, 1000)}".strip())
    return Reply(wake.secrets.mask(decode(done.stdout)).strip())


def _cannot_start(target: Target, why: str) -> AgentError:
    return AgentError(
        f"Provider '{target.name}' could not start {target.settings.command[0]}: {why}. "
        f"Check providers.{target.name}.command, and give a full path.",
        reason=Reason.BLOCKED_CONFIG,
    )
