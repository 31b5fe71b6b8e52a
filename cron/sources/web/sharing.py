"""Jobs that make the same request at the same moment share one fetch."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable
from typing import Generic, TypeVar

from cron.support.errors import SourceError

Answer = TypeVar("Answer")


class Flight(Generic[Answer]):
    """One request under way. Its sender sets `sent_at` when it has a place."""

    def __init__(self) -> None:
        self.sent_at = float("inf")
        self.over = asyncio.Event()
        # None if its sender was cancelled.
        self.outcome: tuple[Answer] | SourceError | None = None


class Flights(Generic[Answer]):
    def __init__(self) -> None:
        self._flights: dict[Hashable, Flight[Answer]] = {}

    async def share(
        self, key: Hashable, due: float, send: Callable[[Flight[Answer]], Awaitable[Answer]]
    ) -> Answer:
        """`key` is the whole request. One sent before `due` may be stale, and is not used."""
        while (flight := self._flights.get(key)) and flight.sent_at >= due:
            await flight.over.wait()
            if isinstance(flight.outcome, SourceError):
                raise SourceError(str(flight.outcome), may_pass=flight.outcome.may_pass)
            if flight.outcome:
                return flight.outcome[0]
        flight = self._flights[key] = Flight()
        try:
            flight.outcome = (await send(flight),)
        except SourceError as error:
            # Without the traceback, which would keep this frame and the body.
            flight.outcome = SourceError(str(error), may_pass=error.may_pass)
            raise
        finally:
            if self._flights.get(key) is flight:
                del self._flights[key]
            flight.over.set()
        return flight.outcome[0]
