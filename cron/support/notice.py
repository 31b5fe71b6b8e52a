"""A warning that code can act on without reading its words."""

from enum import StrEnum
from typing import Self


class Code(StrEnum):
    """Stored with runs, so a value never changes."""

    EMPTY_OUTPUT = "empty_output"
    FALLBACK = "fallback"
    GATE_LINE = "gate_line"
    NO_PRICE = "no_price"
    SHELL_RISK = "shell_risk"
    SWALLOWED = "swallowed"


class Notice(str):
    """It goes wherever a warning's text goes. Only its `code` may decide anything."""

    __slots__ = ("code",)
    code: Code

    def __new__(cls, code: Code, text: str) -> Self:
        notice = super().__new__(cls, text)
        notice.code = code
        return notice

    def __reduce__(self) -> tuple[type[Self], tuple[Code, str]]:
        return type(self), (self.code, str(self))


def code_of(warning: str) -> Code | None:
    return warning.code if isinstance(warning, Notice) else None
