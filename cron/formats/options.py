"""The options that say how a body is read, and the two that every format shares."""

import re
from typing import Any, Self

from msgspec import Struct
from msgspec.structs import astuple

from cron.definition.spec import JobSpec
from cron.support.text import sha256, split_lines, with_lf

# These always count towards a key, as stored keys were made from them alone.
_FIRST_FIELDS = 6


class Filters(Struct, frozen=True, omit_defaults=True):
    """Each field is the job's option `monitor_FIELD`. A new one goes last."""

    css: str | None = None
    text: bool = False
    json: str | None = None
    feed: bool = False
    ignore: tuple[str, ...] = ()
    sort: bool = False
    field: tuple[str, ...] = ()
    csv: bool = False
    pdf: bool = False
    price: bool = False
    exclude: tuple[str, ...] = ()

    @classmethod
    def of(cls, spec: JobSpec) -> Self:
        return cls(*(getattr(spec, f"monitor_{name}") for name in cls.__struct_fields__))

    @property
    def active(self) -> bool:
        return any(astuple(self))

    @property
    def parses(self) -> bool:
        names = set(self.__struct_fields__) - {"ignore", "sort"}
        return any(getattr(self, name) for name in names)

    @property
    def key(self) -> str:
        """Changes when the filters do, so that a stored baseline is filtered afresh."""
        values = astuple(self)
        named = list(zip(self.__struct_fields__, values, strict=True))[_FIRST_FIELDS:]
        parts = (*values[:_FIRST_FIELDS], *(pair for pair in named if pair[1]))
        return sha256(repr(parts).encode())[:16] if self.active else ""

    def blank(self, text: str) -> str:
        """The text less what --monitor-ignore matches."""
        return blank(self.ignore, text)

    def blank_values(self, value: Any) -> Any:
        """The same for each text inside an item's fields."""
        if not self.ignore:
            return value
        if isinstance(value, dict):
            return {name: self.blank_values(inner) for name, inner in value.items()}
        if isinstance(value, list):
            return [self.blank_values(inner) for inner in value]
        return self.blank(value).strip() if isinstance(value, str) else value

    def tidy(self, text: str) -> str:
        """For a format whose result is lines: blanked, and sorted if --monitor-sort asks."""
        text = self.blank(text)
        return "\n".join(sorted(split_lines(text))) if self.sort else text


def blank(patterns: tuple[str, ...], text: str) -> str:
    """Remove each pattern's matches in turn. Empty lines go too, so whole lines can be ignored."""
    if not patterns:
        return text
    text = with_lf(text)
    for pattern in patterns:
        text = re.sub(pattern, "", text, flags=re.MULTILINE)
    return "\n".join(filter(str.strip, text.split("\n")))
