"""An incident: a job's failures in a row with one cause, or one lasting condition."""

import re
from typing import Literal

from msgspec import Struct

from cron.support.units import DAY, HOUR

Stage = Literal[
    "monitor",
    "script",
    "model",
    "task",
    "budget",
    "run",
    "condition",
    "stale",
    "unread",
    "backlog",
    "unpriced",
    "partial",
    "doubt",
    "heartbeat",
    "queue",
    "backup",
    "pool",
    "repair",
]

# What stands in for a job's name in the gateway's own incidents and mail. Their job id is ''.
GATEWAY_NAME = "wakegate"

REMINDER_GAPS = (HOUR, 6 * HOUR, DAY)
RELAPSE_WINDOW = HOUR
# Their end needs no notice: the next report, or the next run, speaks for itself.
END_QUIETLY = ("budget", "run", "unread", "backlog", "unpriced", "queue")
# The runs work, but may miss news.
DOUBTS = ("doubt", "partial")

# What varies between two sightings of one error: any word with a digit, and dates in words.
_VARYING = re.compile(
    r"[\w.:+/-]*\d[\w.:+/-]*|/tmp/\S+"
    r"|\b(?:mon|tue|wed|thu|fri|sat|sun|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|am|pm)\b"
)
_STATUS = re.compile(r"\bHTTP (\d{3})\b")


class Incident(Struct, frozen=True, omit_defaults=True):
    job_id: str
    stage: Stage
    cause: str
    summary: str
    opened_at: float
    last_at: float
    id: int = 0
    count: int = 0
    told_at: float | None = None
    reminders: int = 0
    # The user has heard that it is wrong, and not since that it is well.
    owes_recovery: bool = False
    # A digest of the findings in its last alert.
    carried: str = ""
    acknowledged_at: float | None = None
    closed_at: float | None = None
    # How often it has come back within an hour of its recovery notice.
    relapses: int = 0
    outage: int = 0
    # A doubt or a repair that its outage's next alert must tell of.
    is_waiting: bool = False

    @property
    def is_flapping(self) -> bool:
        """Its recovery waits until it has lasted, so that each relapse need not be told."""
        return self.relapses >= 2 and self.owes_recovery

    @property
    def is_open(self) -> bool:
        return self.closed_at is None

    def reminder_is_due(self, now: float) -> bool:
        if self.told_at is None or self.acknowledged_at is not None:
            return False
        return now - self.told_at >= REMINDER_GAPS[min(self.reminders, len(REMINDER_GAPS) - 1)]


class Outage(Struct, frozen=True, omit_defaults=True):
    """What the incidents of several jobs share, if they fail alike and alert the same channels."""

    cause: str
    channels: tuple[str, ...]
    opened_at: float
    id: int = 0
    told_at: float | None = None
    # Some of the hosts, scripts or providers that its last alert was about.
    places: tuple[str, ...] = ()
    alert_at: float | None = None
    # When the first job recovered, until that is told. From then on it `is_over`, and none joins.
    recovered_at: float | None = None
    is_over: bool = False

    @property
    def is_waiting(self) -> bool:
        return self.alert_at is not None or self.recovered_at is not None


def cause_of(reason: str | None, error: str) -> str:
    """The error less its numbers and times. A 401 is not a 503, but a 502 is."""
    status = _STATUS.search(error[:200])
    if status and status[1] >= "500":
        return f"{reason}:5xx"
    words = " ".join(word[:80] for word in error[-2000:].lower().split())
    steady = re.findall(r"[^\W_]+", _VARYING.sub("", words))
    return f"{reason}:{status[1] if status else ''}:{' '.join(steady)[-300:]}"
