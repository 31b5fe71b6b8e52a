"""What a job needs of the machine that reads for it, which is the gateway's or a worker's."""

from collections.abc import Callable

from msgspec import Struct

from cron.definition.spec import JobSpec
from cron.setup import Setup
from cron.sources.kinds import source_of
from cron.sources.script_runner import check_script, check_workdir
from cron.support.errors import Refusal


class Review(Struct):
    """`refusals` would stop the job from working."""

    refusals: list[Refusal] = []
    warnings: list[str] = []

    @property
    def problems(self) -> list[str]:
        return [str(refusal) for refusal in self.refusals]

    def check(self, field: str, test: Callable[[], object]) -> None:
        try:
            test()
        except Refusal as refusal:
            refusal.field = refusal.field or field
            self.refusals.append(refusal)
        except OSError as error:
            problem = f"{error.filename} cannot be read: {error.strerror}."
            self.refusals.append(Refusal(problem, field=field))


def check_here(spec: JobSpec, setup: Setup) -> Review:
    """Blocks."""
    found, home, secrets = Review(), setup.home, setup.secrets
    warn = found.warnings.extend
    if script := spec.script:
        found.check("script", lambda: warn(check_script(spec, script, home, secrets)))
    if source := source_of(spec):
        found.check(source.OPTION, lambda: warn(source.check(setup)))
    found.check("workdir", lambda: check_workdir(spec))
    warn(secrets.unset(entry for entry in spec.env if "=" not in entry))
    return found
