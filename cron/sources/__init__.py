"""One file for each kind of source that a monitor can read, with its options.

`kinds.py` lists them. The job's definition imports them all, so each loads what it reads with on
first use.
"""

from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, ClassVar, cast

from cron.definition.declare import Declared, Problem, defaults_of, fault, named

if TYPE_CHECKING:
    from cron.definition.spec import CoreOptions
    from cron.formats import Format
    from cron.ports import SourceRequest
    from cron.records.look import Page
    from cron.setup import Setup

_NOT_FOR_A_LOG = (
    "monitor_sort",
    "monitor_require",
    "monitor_follow",
    "monitor_id",
    "monitor_watch",
    "clear_when",
    "mute",
)


class Source:
    """Where one job's bytes come from."""

    class Options(Declared, frozen=True, kw_only=True):
        """Each but OPTION is refused in a job that has another source."""

    # The option that chooses it.
    OPTION: ClassVar[str]
    # Whether `[cron] retry_source` applies to it.
    IS_REMOTE: ClassVar[bool] = False
    # Whether a look runs the user's own code, and so may never be repeated unasked.
    RUNS_CODE: ClassVar[bool] = False
    # `watch` gives it the addresses that start with one of these, such as `imaps`.
    SCHEMES: ClassVar[tuple[str, ...]] = ()
    # For a log of records, such as mails, what one is called. Any fixed fields, a heading first.
    RECORD: ClassVar[str] = ""
    FIELDS: ClassVar[tuple[str, ...]] = ()
    # It gives the best few of many items, so that one's leaving or return means nothing.
    IS_RANKING: ClassVar[bool] = False
    # Whether it has `listen`.
    LISTENS: ClassVar[bool] = False

    def __init__(self, spec: "CoreOptions") -> None:
        # The job has every source's options. Each source declares this as its own `Options`.
        self.options = cast(Any, spec)
        self.spec = spec

    @property
    def given(self) -> list[str]:
        """Those of its options that the job sets."""
        usual = defaults_of(self.Options)
        return [name for name in usual if getattr(self.spec, name) != usual[name]]

    @property
    def name(self) -> str:
        """A word to name the job after, if it has one."""
        return ""

    @property
    def has_items(self) -> bool:
        """Whether it gives a list even without --monitor-items."""
        return False

    @property
    def is_log(self) -> bool:
        """Whether each look gives only the lines that have come since the last."""
        return False

    @property
    def variables(self) -> list[str]:
        """The names of the secrets that it fills in, so that they are masked."""
        return []

    @property
    def identity(self) -> tuple[object, ...]:
        """What a look is a look at."""
        return tuple(getattr(self.spec, name) for name in self.Options.__struct_fields__)

    def tidied(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """Its options in the form that is stored. `given` are the fields of this edit."""
        return {}

    def problems(self, format: "Format") -> Iterator[Problem]:
        """Options that make no sense together. It is asked of each job that sets one of them."""
        if not getattr(self.spec, self.OPTION):
            for name in self.given:
                yield fault(name, "{} needs {}.", named(name), named(self.OPTION))
        elif self.is_log:
            for name in (*format.given, *(n for n in _NOT_FOR_A_LOG if getattr(self.spec, n))):
                chosen = named(self.OPTION if self.RECORD else "monitor_tail")
                given = chosen + f" gives {self.RECORD or 'line'}s as they come"
                yield fault(name, "{}, so it cannot use {}.", given, named(name))

    def check(self, setup: "Setup") -> list[str]:
        """Warnings for a job that is being saved. Blocks. Raises Refusal."""
        return []

    async def read(self, request: "SourceRequest") -> "Page | None":
        """None if `request.seen` is still current. Raises SourceError, or Stopped on a cancel."""
        raise NotImplementedError

    async def listen(self, request: "SourceRequest", on_change: Callable[[], object]) -> None:
        """Calls `on_change` as it begins, and whenever a look is worth taking. Raises SourceError.

        Jobs with the same `Options` share one call.
        """
