"""One request to a model, as the ledger records it."""

from enum import StrEnum, auto
from typing import Literal

from msgspec import Struct
from msgspec.structs import astuple


class Role(StrEnum):
    """What the model was asked for."""

    WAKE = auto()
    EXPLAIN = auto()
    FOLLOW_UP = auto()
    REPAIR = auto()
    SCREEN = auto()
    SETUP = auto()


class Share(Struct, frozen=True, omit_defaults=True):
    """What one role's calls came to. `unknown_calls` gave no usage or no price."""

    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    known_usd: float = 0.0
    unknown_calls: int = 0

    def __add__(self, other: "Share") -> "Share":
        return Share(*(a + b for a, b in zip(astuple(self), astuple(other), strict=True)))

    def __sub__(self, other: "Share") -> "Share":
        return Share(*(a - b for a, b in zip(astuple(self), astuple(other), strict=True)))


class Call(Struct, frozen=True, omit_defaults=True):
    """One request. If it stays `reserved`, as after a timeout, it counts at its worst cost."""

    number: int
    role: Role
    provider: str
    model: str | None
    at: float
    reserved_usd: float | None
    state: Literal["reserved", "settled", "refunded"] = "reserved"
    input_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float | None = None
