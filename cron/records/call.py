"""One request to a model, as the ledger records it."""

from enum import StrEnum, auto
from typing import Literal

from msgspec import Struct


class Role(StrEnum):
    """What the model was asked for."""

    WAKE = auto()
    EXPLAIN = auto()


class Call(Struct, frozen=True, omit_defaults=True):
    """A call that stays `reserved` gave no usage, as after a timeout, and counts at its worst."""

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
