"""Typed records to and from their JSON column."""

from collections.abc import Callable
from typing import Any, TypeVar

import msgspec

from cron.support.units import Duration

Record = TypeVar("Record")

_encoder = msgspec.json.Encoder(enc_hook=float)


def encode(record: object) -> str:
    return _encoder.encode(record).decode()


def decoder(record_type: type[Record]) -> Callable[[str], Record]:
    return msgspec.json.Decoder(record_type, dec_hook=_duration).decode


def _duration(_type: type, seconds: Any) -> Duration:
    return Duration(seconds)
