"""A repair gives a monitor new options after its source has been redesigned."""

from typing import TYPE_CHECKING, Any

from msgspec import Struct
from msgspec.structs import replace

from cron.support.text import sha256

if TYPE_CHECKING:  # A source imports the records, and the definition imports the sources.
    from cron.definition.spec import JobSpec


class Selectors(Struct, frozen=True, omit_defaults=True):
    """Where a monitor finds its values in a body. A repair can set nothing else."""

    monitor_css: str | None = None
    monitor_field: tuple[str, ...] = ()
    monitor_json: str | None = None

    @classmethod
    def of(cls, spec: "JobSpec") -> "Selectors":
        return cls(spec.monitor_css, spec.monitor_field, spec.monitor_json)

    def given_to(self, spec: "JobSpec") -> "JobSpec":
        return replace(spec, **self.options)

    @property
    def options(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__struct_fields__}


class Repair(Struct, frozen=True, omit_defaults=True):
    """`evidence` says what came back, and `flaw` why that is not enough to apply it unasked."""

    old: Selectors
    new: Selectors
    evidence: str
    flaw: str = ""
    by_model: bool = False
    # Once it has been applied.
    at: float | None = None
    run_id: str | None = None

    @property
    def id(self) -> str:
        return sha256(repr((self.old, self.new)).encode())[:12]
