"""Typed records to and from their JSON column."""

from collections.abc import Callable
from typing import Any, TypeVar

import msgspec

from cron.support.memory.compression import difference, patched
from cron.support.units import Duration

Record = TypeVar("Record")

_PACKED_FROM = 500


def plain(value: Any) -> str | float:
    """A notice is kept as its text, and a duration as its seconds."""
    return str(value) if isinstance(value, str) else float(value)


_encoder = msgspec.json.Encoder(enc_hook=plain)


def encode(record: object) -> str:
    return _encoder.encode(record).decode()


def pack(record: object) -> str | bytes:
    """For a column that SQL does not look into. A long one is compressed."""
    text = _encoder.encode(record)
    return difference(text, b"") if len(text) > _PACKED_FROM else text.decode()


def unpack(stored: str | bytes) -> str:
    return stored if isinstance(stored, str) else patched(b"", stored).decode()


def decoder(record_type: type[Record]) -> Callable[[str], Record]:
    return msgspec.json.Decoder(record_type, dec_hook=_duration).decode


def _duration(_type: type, seconds: Any) -> Duration:
    return Duration(seconds)
