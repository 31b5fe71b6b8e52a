"""What a job's gates remember between ticks. Its findings are rows of their own."""

from typing import Any

from msgspec import Struct

from cron.records.doubt import Doubt
from cron.records.item import ItemMemory
from cron.records.reasons import Reason
from cron.records.repair import Repair, Selectors

MAX_OBSERVATIONS = 500


class Snapshot(Struct, frozen=True, omit_defaults=True):
    """A monitor source's bytes, by their SHA-256. The store has the bytes themselves."""

    digest: str
    content_type: str | None = None
    etag: str | None = None
    last_modified: str | None = None
    size: int = 0
    # Where they came from, after any redirects. The validators hold for that address alone.
    url: str | None = None


class Observation(Struct, frozen=True):
    at: float
    snapshot: Snapshot


class Settling(Struct, frozen=True):
    """A source that has not held still yet. `start` is how it looked before it began to change."""

    still: int
    ticks: int
    deadline: float
    start: Snapshot | None = None


class Break(Struct, frozen=True, omit_defaults=True):
    """A monitor whose options have stopped fitting. `good` is the last look that they did fit."""

    good: Snapshot
    # Those that read it. None if the break came with an edit, which is the owner's to mend.
    selectors: Selectors | None = None
    # The stored looks from this time on are still to be read. There have been `looks` of them.
    since: float | None = None
    looks: int = 0
    # Those from this time on were read, but without a field that --when tests.
    untested_since: float | None = None
    # The digest of the last body that was searched for the known values.
    searched: str = ""
    offer: Repair | None = None
    has_asked_model: bool = False


# How far a source that gives only what is new has read, in a form of its own.
Position = dict[str, Any]


class MonitorState(Struct, frozen=True, omit_defaults=True):
    """What a monitor last saw. `view` is the digest of `seen` as a text, after the filters."""

    seen: Snapshot | None = None
    view: str = ""
    # Digests of the options that it was read under, by what they decide.
    options: dict[str, str] = {}
    # The job has been given another source since, or another way to ask it.
    has_new_source: bool = False
    items: ItemMemory | None = None
    doubts: tuple[Doubt, ...] = ()
    settling: Settling | None = None
    # What it saw before most of the text vanished, to compare with if the text comes back.
    before_blip: Snapshot | None = None
    # The last look that was news, if those since have been too like it to be.
    reported: Snapshot | None = None
    # A long text or list had nothing at the last look, which was not yet believed.
    has_emptied: bool = False
    # The looks in a row at which the source said "not modified", and sent no body to prove it.
    unverified: int = 0
    # It is stored with the lines or mails that it has moved past.
    position: Position | None = None
    broken: Break | None = None
    # The last one, which can be undone.
    repair: Repair | None = None

    @property
    def snapshots(self) -> tuple[Snapshot, ...]:
        """Those that the next step may need."""
        start = self.settling.start if self.settling else None
        good = self.broken.good if self.broken else None
        return tuple(filter(None, (self.seen, self.before_blip, self.reported, start, good)))


class Hold(Struct, frozen=True, omit_defaults=True):
    """Why findings wait. Ticks leave them until `not_before`; a retry comes at `release_at`."""

    reason: Reason
    not_before: float
    release_at: float | None
    ends_on_reload: bool = False


class Batch(Struct, frozen=True, omit_defaults=True):
    """Findings that are being read in several parts: those up to the rank `through`."""

    through: int
    answered: int = 0
    # 0 when the parts must be counted afresh.
    total: int = 0
    # Set after a provider refused several findings together, to find the one that it objects to.
    most_findings: int | None = None


class Awaited(Struct, frozen=True, omit_defaults=True):
    """The approval at which the wake of the job's findings has paused."""

    id: int
    expires_at: float
    is_answered: bool = False


class Memory(Struct, frozen=True, omit_defaults=True):
    state: str | None = None
    key: str | None = None
    # A key that has not yet lasted as long as --for asks, and since when the script has given it.
    pending_key: tuple[str, float] | None = None
    has_looked: bool = False
    monitor: MonitorState = MonitorState()
    # For each --collect-from job, the last of its runs that was collected.
    cursors: dict[str, int] = {}

    # A summary of the job's findings, so that quiet ticks and lists need not read their rows.
    held: int = 0
    unsettled: int = 0
    held_size: int = 0

    hold: Hold | None = None
    batch: Batch | None = None
    approval: Awaited | None = None
    snoozed_until: float | None = None
    retries_used: int = 0
    fruitless_wakes: int = 0
    replied_at: float | None = None

    script_errors: int = 0
    error_explained_at: float | None = None

    @property
    def ready(self) -> int:
        """The findings that only a hold keeps from the model."""
        return self.held - self.unsettled

    @property
    def release_at(self) -> float | None:
        hold = self.hold.release_at if self.hold else None
        if self.unsettled and (settling := self.monitor.settling):
            return settling.deadline if hold is None else min(hold, settling.deadline)
        return hold
