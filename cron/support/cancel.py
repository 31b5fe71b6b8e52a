"""A run's cancel event."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Literal

import anyio

Why = Literal["cancelled", "interrupted"]


class Stopped(Exception):
    """The run's cancel event was set."""


class CancelEvent:
    """Calls back instead of being awaited, so that watching it costs a run no extra task."""

    def __init__(self) -> None:
        self.why: Why | None = None
        self._callbacks: list[Callable[[], object]] = []

    def set(self, why: Why = "cancelled") -> None:
        self.why = self.why or why
        for callback in self._callbacks:
            callback()

    @contextmanager
    def calling(self, callback: Callable[[], object]) -> Iterator[None]:
        if self.why:
            callback()
        self._callbacks.append(callback)
        try:
            yield
        finally:
            self._callbacks.remove(callback)

    @contextmanager
    def scope(self) -> Iterator[anyio.CancelScope]:
        """A block that is abandoned when the event is set."""
        with anyio.CancelScope() as scope, self.calling(scope.cancel):
            yield scope


class Paused(Exception):
    """The job was paused while the run waited to call its model."""
