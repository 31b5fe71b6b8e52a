"""Holding many like records in little memory."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

# It is worth its time only after so many values, in records that are wider than this.
_MANY, _NARROW = 100_000, 5
_MOST_SHARED = 20_000


def sharer() -> Callable[[dict[str, Any]], dict[str, Any]]:
    """It gives an equal record, whose names and recurring values are those of earlier ones."""
    share = lru_cache(_MOST_SHARED, typed=True)(lambda value: value)
    kind = type("Record", (), {})  # The dicts of a class's instances share their keys.
    seen = 0

    def shared(record: dict[str, Any]) -> dict[str, Any]:
        nonlocal seen
        if len(record) <= _NARROW or (seen := seen + len(record)) < _MANY:
            return record
        own: dict[str, Any] = vars(kind())
        try:
            own.update(zip(record, map(share, record.values()), strict=True))
        except TypeError:  # It holds a list or an object.
            return record
        return own

    return shared
