"""A stored job: its definition, where it stands in its schedule, and what its gates remember."""

import zlib
from operator import attrgetter
from typing import Literal
from zoneinfo import ZoneInfo

from msgspec import Struct
from msgspec.structs import replace

from cron.definition.spec import JobSpec
from cron.records.heartbeat import Heartbeat
from cron.records.memory import Memory
from cron.records.repair import Repair, Selectors
from cron.records.run import Outcome
from cron.schedule import Manual, Once, Schedule, find_zone, first_slot, upcoming
from cron.support.errors import Refusal
from cron.support.text import begin_alike
from cron.support.units import DAY

State = Literal["scheduled", "paused", "completed"]

_own_words = attrgetter("prompt", "message", "monitor_search")


class Pause(Struct, frozen=True):
    at: float
    reason: str | None = None
    until: float | None = None
    # An import's own pause, which the same import with --activate ends.
    awaits_activation: bool = False
    # An import's obstacles that no check can find again, so that only a resume clears them.
    to_settle: tuple[str, ...] = ()


class LastRun(Struct, frozen=True, omit_defaults=True):
    at: float
    finished_at: float
    outcome: Outcome
    error: str | None = None


class History(Struct, frozen=True, omit_defaults=True):
    """A summary of the job's ledger rows, so that lists and retention need not count them."""

    last: LastRun | None = None
    # The first letter of each recent outcome, oldest first; `k` is skipped.
    recent: str = ""
    quiet_rows: int = 0
    kept_rows: int = 0
    # Counts the runs that were not quiet. Quiet runs between two of them fold into one span.
    stretch: int = 0
    priced_wakes: int = 0
    # The mean cost of a wake or, before the first, an estimate. Each gated tick saves this.
    wake_usd: float | None = None
    # A digest of the options under which a tighter gate was last offered.
    advised_on: str = ""


class Job(Struct, frozen=True, omit_defaults=True):
    id: str
    spec: JobSpec
    schedule: Schedule
    created_at: float
    # The next slot, before jitter.
    slot: float | None = None
    completed: int = 0
    pause: Pause | None = None
    live_run: str | None = None
    # The runs that wait their turn: hooks, other jobs' reports, and a heartbeat's troubles.
    queued_hooks: int = 0
    # When a reply to one of its reports is next due an answer.
    follow_up_at: float | None = None
    heartbeat: Heartbeat | None = None
    # When --expect-every began to count. None once its alert has gone.
    quiet_since: float | None = None
    # The stages that have an open incident.
    troubles: frozenset[str] = frozenset()
    delivery_error: str | None = None
    memory: Memory = Memory()
    history: History = History()
    # Why the stored record could not be read. Such a job is a stand-in that can only be removed.
    damage: str | None = None
    # Those that count towards --max-reports, and whether one in several parts has begun.
    reports: int = 0
    is_reporting: bool = False
    # A job file has made or changed it, and will overwrite what a repair does.
    is_from_file: bool = False
    # Its `private_name` at the last edit, which may have changed the name or what it was from.
    was_private_name: str = ""

    @property
    def name(self) -> str:
        return self.spec.name

    @property
    def private_name(self) -> str:
        """The name that it has or had, if that gives away its prompt, message or search."""
        name, texts = self.name, filter(None, _own_words(self.spec))
        is_private = "…" in name or any(begin_alike(name, text) for text in texts)
        return name if is_private else self.was_private_name

    @property
    def is_well(self) -> bool:
        return not (self.troubles or self.delivery_error or self.damage)

    @property
    def offered_repair(self) -> Repair | None:
        offer = broken.offer if (broken := self.memory.monitor.broken) else None
        return offer if offer and offer.old == Selectors.of(self.spec) else None

    @property
    def applied_repair(self) -> Repair | None:
        """The last one, unless it has been undone or edited away."""
        repair = self.memory.monitor.repair
        return repair if repair and repair.new == Selectors.of(self.spec) else None

    def zone(self, default: ZoneInfo) -> ZoneInfo:
        return find_zone(self.spec.tz) if self.spec.tz else default

    def shown_zone(self, default: ZoneInfo) -> ZoneInfo:
        """For telling of a job, which must work even when its zone no longer exists."""
        try:
            return self.zone(default)
        except Refusal:
            return default

    @property
    def offset(self) -> float:
        """The job's own share of --jitter, the same for every slot."""
        if not self.spec.jitter:
            return 0.0
        return zlib.crc32(self.id.encode()) % max(int(self.spec.jitter * 1000), 1) / 1000

    @property
    def next_run_at(self) -> float | None:
        return None if self.slot is None or self.pause else round(self.slot + self.offset, 3)

    @property
    def stale_at(self) -> float | None:
        if not self.spec.expect_every or self.quiet_since is None or self.state != "scheduled":
            return None
        return max(self.quiet_since, self.memory.snoozed_until or 0) + self.spec.expect_every

    @property
    def late_at(self) -> float | None:
        """When the heartbeat's next ping will be late."""
        if not self.heartbeat or self.pause or self.has_reported_enough:
            return None
        return self.heartbeat.late_at(self.spec)

    @property
    def is_used_up(self) -> bool:
        has_run = self.spec.repeat is not None and self.completed >= self.spec.repeat
        return has_run or self.has_reported_enough

    @property
    def has_reported_enough(self) -> bool:
        return self.spec.max_reports is not None and self.reports >= self.spec.max_reports

    @property
    def state(self) -> State:
        if self.pause:
            return "paused"
        has_work = self.slot is not None or self.live_run or self.memory.release_at is not None
        is_open_ended = self.heartbeat or self.spec.runs_after or isinstance(self.schedule, Manual)
        is_open_ended = is_open_ended and not self.has_reported_enough
        has_work = has_work or self.follow_up_at is not None
        return "scheduled" if has_work or is_open_ended else "completed"

    @property
    def due_at(self) -> float | None:
        """When the ticker must next look at this job."""
        if self.pause:
            return self.pause.until
        if self.live_run:
            # A one-shot has no later slot, so it waits for the live run instead of being skipped.
            # Nor does a reply to a report cost a job its slot.
            waits = isinstance(self.schedule, Once) or self.follow_up_at is not None
            return None if waits else self.next_run_at
        hook = 0.0 if self.queued_hooks else None
        beat = (self.late_at, self.heartbeat.clear_at) if self.heartbeat else ()
        times = (
            self.next_run_at,
            self.memory.release_at,
            self.stale_at,
            self.follow_up_at,
            hook,
            *beat,
        )
        return min((time for time in times if time is not None), default=None)

    def slot_after(self, count: int, default_zone: ZoneInfo, now: float) -> float:
        """The time of the job's `count`th slot from now, or of its last if it has fewer."""
        if isinstance(self.schedule, Manual):
            return now + DAY
        left = count if self.spec.repeat is None else self.spec.repeat - self.completed
        slots = upcoming(self.schedule, self.zone(default_zone), now, min(count, max(left, 0)))
        return max([now, *slots])

    def planned(self, default_zone: ZoneInfo, now: float) -> "Job":
        """The job with its next slot computed from now, and no backlog."""
        slot = first_slot(self.schedule, self.zone(default_zone), round(now, 3))
        if slot is None or self.is_used_up:
            return replace(self, slot=None)
        return replace(self, slot=max(slot, round(now - self.offset, 3)))
