"""The waits that providers asked for, which bind every job's next request."""

from cron.ports import Clock
from cron.records.conversation import Identity
from cron.support.units import HOUR, roughly
from gateway.agent.providers.base import Target

# A wrong header must not shut every job out for days. One request an hour finds out.
_LONGEST = HOUR


class Waits:
    """By provider and model, as rate limits are."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._until: dict[Identity, float] = {}

    def note(self, target: Target, seconds: float) -> None:
        self._until[target.identity] = self._clock.now() + min(seconds, _LONGEST)

    def check(self, target: Target) -> None:
        """Raises AgentError during a wait."""
        left = self._until.get(target.identity, 0) - self._clock.now()
        if not 0 < left <= _LONGEST:  # Past the longest, the clock was set back.
            self._until.pop(target.identity, None)
            return
        error = target.error(
            f"asked for a wait, so it was not called. That ends in {roughly(left)}, "
            "or with `wakegate gateway reload`."
        )
        error.retry_after = left
        raise error
