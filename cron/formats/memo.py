"""What a format has made of a body's parts, by their digests, so that the next look skips them."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import Any, TypeVar

import msgspec

from cron.support.memory.compression import compress, decompress
from cron.support.units import MIB

Part = TypeVar("Part")

_LARGEST = 4 * MIB


class Memo:
    def __init__(self, packed: bytes | None) -> None:
        self._packed = packed
        self._before: dict[bytes, Any] | None = None
        self.parts: dict[bytes, Any] = {}

    def recall(self, kind: type[dict[bytes, Part]]) -> dict[bytes, Part]:
        """The last look's `parts`. There are none after an edit of the format."""
        if self._before is None:
            self._before = {}
            with suppress(msgspec.ValidationError):
                if self._packed:
                    self._before = msgspec.msgpack.decode(decompress(self._packed), type=kind)
        return self._before

    def packed(self) -> bytes | None:
        """All that its owner keeps of it. Losing that costs only time."""
        packed = compress(msgspec.msgpack.encode(self.parts)) if self.parts else self._packed
        return packed if packed and len(packed) <= _LARGEST else None


current = ContextVar[Memo | None]("memo", default=None)


@contextmanager
def remembering(packed: bytes | None) -> Iterator[Memo]:
    token = current.set(memo := Memo(packed))
    try:
        yield memo
    finally:
        current.reset(token)
