"""Where a job stands with the pings that it expects."""

from typing import Literal

from msgspec import Struct

Signal = Literal["success", "start", "fail", "log"]
Trouble = Literal["late", "failed"]


class Ping(Struct, frozen=True):
    signal: Signal
    body: str = ""
    exit_status: int | None = None


class Heartbeat(Struct, frozen=True, omit_defaults=True):
    # When the wait for the next ping began: the last one, or a creation, resume or restart.
    since: float
    # The last ping that said all was well.
    pinged_at: float | None = None
    # A /start that no other ping has followed.
    started_at: float | None = None
    trouble: Trouble | None = None
    # When it went wrong. It stays set until the all-clear, which is due at `clear_at`.
    trouble_at: float | None = None
    clear_at: float | None = None
    # Since the last ping: how long the gateway was down, and how often that restarted the wait.
    downtime: float = 0.0
    restarts: int = 0

    @property
    def state(self) -> str:
        return self.trouble or ("started" if self.started_at else "up" if self.pinged_at else "new")

    def late_at(self, period: float, grace: float) -> float | None:
        """None while it is in trouble, which is reported once."""
        if self.trouble:
            return None
        expected = self.since + period
        return min(expected, self.started_at or expected) + grace
