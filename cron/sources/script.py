"""--monitor-script: what one of the user's scripts prints."""

from pathlib import Path

from cron.definition.spec import JobSpec
from cron.ports import SourceRequest
from cron.records.look import Page
from cron.sources.limits import output_of
from cron.sources.script_runner import check_script, run_script
from cron.support.secrets import Secrets

OPTION = "monitor_script"
IS_REMOTE = False


def identity(spec: JobSpec) -> tuple[object, ...]:
    return (spec.monitor_script, spec.monitor_arg or spec.arg, spec.workdir)


def check(spec: JobSpec, home: Path, secrets: Secrets) -> list[str]:
    return check_script(spec, spec.monitor_script or "", home, secrets)


async def read(request: SourceRequest) -> Page | None:
    spec = request.spec
    script, arguments = spec.monitor_script or "", spec.monitor_arg or spec.arg
    return await output_of(request, lambda into: run_script(request, script, arguments, into))
