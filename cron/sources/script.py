"""--monitor-script: what one of the user's scripts prints."""

from typing import TYPE_CHECKING, Annotated

from cron.definition.declare import OPEN, Declared, Text, Texts, option
from cron.sources import Source

if TYPE_CHECKING:
    from cron.ports import SourceRequest
    from cron.records.look import Page
    from cron.setup import Setup


class Script(Source):
    class Options(Declared, frozen=True, kw_only=True):
        monitor_script: Annotated[
            Text | None,
            option("monitor", "wake when this script's output changes", "FILE", chat=OPEN),
        ] = None
        monitor_arg: Annotated[
            Texts,
            option(
                "monitor",
                "an argument for its script, in place of the shared ones",
                "VALUE",
                chat="arg",
            ),
        ] = ()

    options: Options
    OPTION, RUNS_CODE = "monitor_script", True

    @property
    def identity(self) -> tuple[object, ...]:
        return (
            self.options.monitor_script,
            self.options.monitor_arg or self.spec.arg,
            self.spec.workdir,
        )

    def check(self, setup: "Setup") -> list[str]:
        from cron.sources.script_runner import check_script

        return check_script(self.spec, self.options.monitor_script or "", setup.home, setup.secrets)

    async def read(self, request: "SourceRequest") -> "Page":
        from cron.sources.limits import output_of
        from cron.sources.script_runner import run_script

        script, args = self.options.monitor_script or "", self.options.monitor_arg or self.spec.arg
        return await output_of(request, lambda into: run_script(request, script, args, into))
