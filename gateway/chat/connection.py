"""Keeps one listener connected, and says in the service's status when it is not."""

from collections.abc import Callable

import structlog

from cron.records.chat import Update
from cron.support.errors import StoreError, first_error
from cron.support.units import MINUTE
from gateway.chat.inbox import admit
from gateway.chat.listener import Listener, Rival
from gateway.delivery.channel import DeliveryError
from gateway.service.core import Service

# Under the 150 s for which Telegram keeps a tap.
_LONGEST_PAUSE = MINUTE
_FAILURES_TOLERATED = 2
# Two pollers take turns to succeed, so one success does not show that the other has gone.
_RIVAL_REMEMBERED = 2 * MINUTE
_SHORTEST_LIFE = 10.0

log = structlog.get_logger()


class Connection:
    """The `Receiver` for the channels in `names`. `on_update` is called once one is stored."""

    def __init__(self, service: Service, listener: Listener, on_update: Callable[[], None]) -> None:
        self.listener, self.names = listener, list[str]()
        self._service, self._clock, self._on_update = service, service.clock, on_update
        self._failures, self._rival_until = 0, 0.0

    async def run(self) -> None:
        short_lives = 0
        while True:
            began, asked_wait = self._clock.monotonic(), 0.0
            try:
                await self.listener.listen(self)
            except Exception as error:
                asked_wait = self._fail(first_error(error))
            # A link that lasted is made again at once. One that keeps ending is given time.
            is_short = self._clock.monotonic() - began < _SHORTEST_LIFE
            short_lives = short_lives + 1 if is_short or self._has_rival else 0
            pause = min(0.25 * (2 ** min(short_lives, 10) - 1), _LONGEST_PAUSE)
            await self._clock.sleep(max(pause, asked_wait))

    async def receive(self, update: Update) -> None:
        if await admit(self._service, self.names, update):
            self._on_update()

    def connected(self) -> None:
        self._failures = 0
        if not self._has_rival:
            for name in self.names:
                self._service.listening.problems.pop(name, None)

    def warn(self, problem: Rival) -> None:
        self._rival_until = self._clock.monotonic() + _RIVAL_REMEMBERED
        self._report(str(problem))

    @property
    def _has_rival(self) -> bool:
        return self._clock.monotonic() < self._rival_until

    def _fail(self, error: BaseException) -> float:
        """Reports a failure if it is a lasting one. Returns the wait that the service asked for."""
        self._failures += 1
        if not isinstance(error, DeliveryError | StoreError):
            log.error("listener_crashed", channels=self.names, exc_info=error)
            error = DeliveryError(f"Listening failed ({type(error).__name__}). See the log.")
        if isinstance(error, Rival):
            self.warn(error)
        elif self._failures > _FAILURES_TOLERATED or getattr(error, "permanent", False):
            self._report(str(error))
        return getattr(error, "retry_after", None) or 0.0

    def _report(self, problem: str) -> None:
        problems = self._service.listening.problems
        problem = self._service.setup.secrets.mask(problem)
        for name in self.names:
            if problems.get(name) != problem:
                problems[name] = problem
                log.warning("not_listening", channel=name, error=problem)
