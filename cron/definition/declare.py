"""What a job option is declared with, in `spec.py` or in a source's or a format's own file."""

import functools
from collections.abc import Callable, Iterable
from operator import attrgetter
from typing import Annotated, Any, TypeVar

from msgspec import Meta, Struct

from cron.support.notice import Notice

Text = Annotated[str, Meta(max_length=4096)]
Texts = Annotated[tuple[Text, ...], Meta(max_length=100)]
LongText = Annotated[str, Meta(max_length=200_000)]
Count = Annotated[int, Meta(ge=1, le=1_000_000_000)]
# A field, and what is wrong with it.
Problem = tuple[str, str]
# As an option's `chat`: a chat agent may set it with no grant.
OPEN = "open"

Kind = TypeVar("Kind")


class Declared(Struct, frozen=True, kw_only=True):
    """Some job options. `JobSpec` takes over their fields and properties."""


def option(group: str, help: str, metavar: str = "", **extra: Any) -> Meta:
    """`extra` may have:

    - `commas`: `a,b` is two values.
    - `repeats`: its flag may be repeated, although it can hold a single value.
    - `bare`: its value if the flag is given with none, or the key as `true`.
    - `path`: the command line makes it absolute.
    - `chat`: for a source's option, OPEN or the grant that a chat agent needs to set it.
    """
    return Meta(description=help, extra_json_schema={"group": group, "metavar": metavar, **extra})


@functools.cache
def defaults_of(options: type[Struct]) -> dict[str, Any]:
    return dict(zip(options.__struct_fields__, options.__struct_defaults__, strict=True))


def in_use(kinds: Iterable[Callable[[Any], Kind]]) -> Callable[[Any], list[Kind]]:
    """From a job to those of these sources or formats of which it sets an option."""
    probes = []
    for kind in kinds:
        declared = kind.Options  # type: ignore[attr-defined]
        if names := declared.__struct_fields__:
            own = attrgetter(*names)
            probes.append((kind, own, own(declared())))
    return lambda spec: [kind(spec) for kind, own, usual in probes if own(spec) != usual]


def flag(name: str) -> str:
    odd = {"skills": "--skill", "tags": "--tag", "screen_if": "--if", "when_for": "--for"}
    return odd.get(name) or "--" + name.replace("_", "-")


def named(name: str) -> Notice:
    """An option, as a parameter of a notice."""
    return Notice(f"{{{flag(name)}}}")


def fault(field: str, template: str, *values: object) -> Problem:
    return field, Notice(template, *values)
