"""Where a job stands with the pings that it expects."""

from typing import Literal
from zoneinfo import ZoneInfo

from msgspec import Struct

from cron.definition.spec import JobSpec
from cron.schedule import find_zone
from cron.schedule.cadence import Cadence, next_after, parse_cadence, shortest_gap
from cron.support.errors import Refusal
from cron.support.units import HOUR, MINUTE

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
    # In which a schedule's times are read.
    zone: str = "UTC"

    @property
    def state(self) -> str:
        return self.trouble or ("started" if self.started_at else "up" if self.pinged_at else "new")

    @property
    def clock(self) -> ZoneInfo:
        try:
            return find_zone(self.zone)
        except Refusal:  # The job's next run reports it.
            return find_zone("UTC")

    def expected_at(self, spec: JobSpec) -> float:
        return next_after(cadence_of(spec), self.clock, self.since)

    def late_at(self, spec: JobSpec) -> float | None:
        """None while it is in trouble, which is reported once."""
        if self.trouble:
            return None
        expected = self.expected_at(spec)
        return min(expected, self.started_at or expected) + grace_of(spec)


def cadence_of(spec: JobSpec) -> Cadence:
    return parse_cadence(spec.heartbeat or "")


def grace_of(spec: JobSpec) -> float:
    """By default a tenth of the time between pings, from a minute to an hour."""
    period = shortest_gap(cadence_of(spec))
    return spec.grace or min(max(period / 10, min(period, MINUTE)), HOUR)
