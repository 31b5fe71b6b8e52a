"""--monitor-command: what a shell one-liner prints."""

from pathlib import Path

from cron.definition.spec import JobSpec
from cron.ports import SourceRequest
from cron.records.look import Page
from cron.sources.limits import output_of
from cron.sources.script_runner import run_command
from cron.support.secrets import Secrets

OPTION = "monitor_command"
IS_REMOTE = False


def identity(spec: JobSpec) -> tuple[object, ...]:
    return (spec.monitor_command, spec.workdir)


def check(spec: JobSpec, home: Path, secrets: Secrets) -> list[str]:
    return []


async def read(request: SourceRequest) -> Page | None:
    command = request.spec.monitor_command or ""
    return await output_of(request, lambda into: run_command(request, command, into))
