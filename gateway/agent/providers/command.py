"""A wake handed to an agent that the user already has: prompt in, reply out."""

import os

from cron.agent import AgentError, Reply, Wake
from cron.sources.process import run_process
from cron.text import clip, decode
from cron.units import Duration
from gateway.agent.providers.base import Target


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
    argv = [os.path.expanduser(settings.command[0]), *settings.command[1:]]  # noqa: ASYNC240
    timeout = Duration(settings.timeout or spec.script_timeout)
    await wake.meter.reserve(target.identity, None)
    await wake.meter.note_side_effect()
    try:
        prompt = wake.prompt.text.encode(errors="replace")
        done = await run_process(argv, cwd=cwd, env=env, timeout=timeout, stdin=prompt)
    except (OSError, ValueError) as error:
        await wake.meter.refund(sent=False)
        raise AgentError(
            f"Provider '{target.name}' could not start {argv[0]} in {cwd}: {error}. "
            f"Give its full path in providers.{target.name}.command.",
            reason="blocked_config",
        ) from None
    if done.ending == "timeout":
        raise target.error(f"was stopped after {timeout}. Raise providers.{target.name}.timeout.")
    if done.ending != "exited":
        raise target.error("was stopped because it printed more than 8 MiB.")
    if done.code:
        said = wake.secrets.mask(decode(done.stderr).strip() or decode(done.stdout).strip())
        raise target.error(f"exited with code {done.code}. {clip(said, 1000)}".strip())
    return Reply(decode(done.stdout).strip())
