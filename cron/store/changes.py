"""What a commit changed, for the ticker, the courier and the event stream."""

import math
from typing import Literal

from msgspec import Struct

from cron.records.job import Job
from cron.records.run import Run

EventReason = Literal[
    "cron_start",
    "cron_complete",
    "job_created",
    "job_updated",
    "job_removed",
    "incident_updated",
    "delivery_updated",
    "approval_updated",
    "news_updated",
    "config_reloaded",
]


class Event(Struct, frozen=True):
    reason: EventReason
    job: Job | None = None
    run: Run | None = None


class Changes(Struct):
    events: list[Event] = []
    earliest_due: float = math.inf
    has_mail: bool = False
    is_untidy: bool = False
