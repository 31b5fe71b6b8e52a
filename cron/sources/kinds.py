"""The sources, and choosing a job's."""

from itertools import compress
from operator import attrgetter
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from cron.definition.declare import in_use
from cron.sources import Source

if TYPE_CHECKING:
    from cron.definition.spec import CoreOptions

_NAMES = (
    "script:Script",
    "url:Url",
    "path:Path",
    "command:Command",
    "mail:Mail",
    "search:Search",
)
SOURCES: tuple[type[Source], ...] = tuple(resolve_name(f"cron.sources.{n}") for n in _NAMES)
sources_in = in_use(SOURCES)
_choices = attrgetter(*(kind.OPTION for kind in SOURCES))


def source_of(spec: "CoreOptions") -> Source | None:
    for kind in compress(SOURCES, _choices(spec)):
        return kind(spec)
    return None


def identity_of(spec: "CoreOptions") -> tuple[object, ...]:
    source = source_of(spec)
    return (source.OPTION, *source.identity) if source else ()


def option_for(address: str) -> str | None:
    """The option of the source that reads addresses like this one."""
    scheme = address.strip().partition(":")[0].lower()
    return next((kind.OPTION for kind in SOURCES if scheme in kind.SCHEMES), None)
