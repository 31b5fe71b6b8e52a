"""--monitor-command: what a shell one-liner prints."""

from typing import TYPE_CHECKING, Annotated

from cron.definition.declare import Declared, Text, option
from cron.sources import Source

if TYPE_CHECKING:
    from cron.ports import SourceRequest
    from cron.records.look import Page


class Command(Source):
    class Options(Declared, frozen=True, kw_only=True):
        monitor_command: Annotated[
            Text | None,
            option(
                "monitor", "wake when this one-liner's output changes", "'SHELL'", chat="commands"
            ),
        ] = None

    options: Options
    OPTION, RUNS_CODE = "monitor_command", True

    @property
    def identity(self) -> tuple[object, ...]:
        return (self.options.monitor_command, self.spec.workdir)

    async def read(self, request: "SourceRequest") -> "Page":
        from cron.sources.limits import output_of
        from cron.sources.script_runner import run_command

        command = self.options.monitor_command or ""
        return await output_of(request, lambda into: run_command(request, command, into))
