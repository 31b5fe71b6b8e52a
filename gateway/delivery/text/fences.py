"""Where code blocks start and end, so that splitting and rendering agree."""

import re
from collections.abc import Iterator

from msgspec import Struct

# Backticks only: a row of tildes is more often a compiler's underline than a fence.
_OPENING = re.compile(r" {0,12}(`{3,80}) ?([\w+#.-]{0,24}) *", re.ASCII)


class Fence(Struct, frozen=True):
    mark: str
    language: str

    def closed_by(self, line: str) -> bool:
        mark = line.strip(" ")
        return mark.startswith(self.mark) and not mark.strip("`")


def fenced_lines(text: str) -> Iterator[tuple[str, Fence | None, Fence | None]]:
    """Each line, with the fence that is open before it and the one that is open after it."""
    fence: Fence | None = None
    for line in text.split("\n"):
        before = fence
        if fence:
            fence = None if fence.closed_by(line) else fence
        elif opening := _OPENING.fullmatch(line):
            fence = Fence(opening[1], opening[2])
        yield line, before, fence


def fence_after(text: str) -> Fence | None:
    """The fence that the text leaves open."""
    *_, (_, _, fence) = fenced_lines(text)
    return fence
