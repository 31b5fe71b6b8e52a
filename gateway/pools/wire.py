"""The messages between a gateway and a worker. Each is one Temporal activity.

The gateway makes an `Offer` on the pool's queue, and whichever worker has room gives a `Ticket`.
The rest goes to that worker's own queue, as `Exchange`s. A ticket starts one task, once, and dies
with its process. So any message may be repeated, by the gateway after a fault or by a hostile
server, and nothing runs twice. No two clocks are compared.
"""

import functools
from typing import Any

import msgspec
from msgspec import Struct

from cron.definition.spec import JobSpec
from cron.store.codec import plain
from cron.support.units import MIB, Duration

# Temporal takes 2 MB in a payload.
PIECE = 1 * MIB


class Envelope(Struct, frozen=True):
    """Every version must read this, `Hello` and `Presence`. A reply has its request's `id`."""

    id: bytes
    version: str
    worker: str
    message: bytes


class _Message(Struct, frozen=True, tag=True):
    pass


class Hello(_Message, frozen=True):
    pass


class Presence(_Message, frozen=True):
    tasks: int


class Offer(_Message, frozen=True):
    patience: float


class Ticket(_Message, frozen=True):
    id: str
    queue: str


class Exchange(_Message, frozen=True):
    """Gives `data` at `offset` of the task and then its script's input, whose `sizes` these are.

    Once all has come, it asks for the answer from `wanted` on. It also keeps the task alive.
    """

    ticket: str
    sizes: tuple[int, int]
    offset: int = 0
    data: bytes = b""
    wanted: int = 0


class Piece(_Message, frozen=True):
    data: bytes
    total: int


class Stop(_Message, frozen=True):
    ticket: str


class Check(_Message, frozen=True):
    spec: JobSpec


class Checked(_Message, frozen=True):
    # Each is a field, and what is wrong with it.
    refusals: list[tuple[str | None, str]]
    warnings: list[str]


class NotYet(_Message, frozen=True):
    """The worker is full, or the task is still going."""


class Gone(_Message, frozen=True):
    """The task has ended with no answer, or was never this worker's."""


Request = Hello | Offer | Exchange | Stop | Check
Reply = Presence | Ticket | Piece | Checked | NotYet | Gone


class Times(Struct, frozen=True):
    """Every wait, as a share of the gateway's `[workers] patience`."""

    patience: float

    @property
    def lease(self) -> float:
        """A task that nobody asks about is ended, before its gateway gives up on it."""
        return self.patience * 0.9

    @property
    def exchange(self) -> float:
        """A busy server loses messages, so there must be time to send one again, twice."""
        return self.patience / 4.5

    @property
    def for_an_answer(self) -> float:
        return self.patience / 6

    @property
    def offer(self) -> float:
        return self.patience / 6

    @property
    def for_a_place(self) -> float:
        return self.patience / 20


def pool_queue(pool: str) -> str:
    return f"wakegate/{pool}"


def worker_queue(pool: str, identity: str) -> str:
    return f"{pool_queue(pool)}/{identity}"


def encode(record: object) -> bytes:
    return msgspec.msgpack.encode(record, enc_hook=plain)


def decode(data: bytes, kind: Any) -> Any:
    return _decoder(kind).decode(data)


@functools.cache
def _decoder(kind: Any) -> msgspec.msgpack.Decoder[Any]:
    return msgspec.msgpack.Decoder(kind, dec_hook=lambda _, seconds: Duration(seconds))
