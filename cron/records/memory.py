"""What a job's gates remember between ticks."""

from typing import Literal

from msgspec import Struct


class Snapshot(Struct, frozen=True, omit_defaults=True):
    """A monitor source's bytes, by their SHA-256. The store has the bytes themselves."""

    digest: str
    content_type: str | None = None
    etag: str | None = None
    last_modified: str | None = None
    size: int = 0


FindingKind = Literal[
    "slot", "script", "baseline", "change", "entries", "current", "context", "digest"
]


class Finding(Struct, frozen=True, omit_defaults=True):
    """Something the user must hear of. A `slot` is the empty finding of a job with no gate."""

    kind: FindingKind
    text: str
    at: float
    times: int = 1
    urgent: bool = False
    # Set once an alert has carried it raw, so that it is told only once.
    told: bool = False
    # `text` was cut; the whole is in the output file of the run that found it.
    cut: bool = False
    file: str | None = None
    # For a monitor: the output beside the diff, and the bytes that a reply makes the baseline.
    current: str = ""
    snapshot: Snapshot | None = None
    reverted: bool = False
    # How many earlier changes this net diff has replaced.
    replaces: int = 0


class Settling(Struct, frozen=True):
    """A change that has not held still yet. No `finding` means the source is back as it was."""

    candidate: "Watch"
    still: int
    ticks: int
    deadline: float
    finding: Finding | None


class Watch(Struct, frozen=True, omit_defaults=True):
    """What a monitor last saw. `view` is the digest of `seen` after the filters in `filters`."""

    seen: Snapshot | None = None
    view: str = ""
    filters: str = ""
    entries: tuple[str, ...] = ()
    settling: Settling | None = None


HoldReason = Literal["backoff", "budget", "cooldown", "outside_hours", "settling"]


class Hold(Struct, frozen=True, omit_defaults=True):
    """Ticks leave the findings alone until `not_before`; a retry run takes them at `release_at`."""

    reason: HoldReason
    not_before: float
    release_at: float | None
    ends_on_reload: bool = False


class Memory(Struct, frozen=True, omit_defaults=True):
    state: str | None = None
    key: str | None = None
    has_looked: bool = False
    watch: Watch = Watch()
    reported: Snapshot | None = None
    # For each --collect-from job, the last of its runs that was collected.
    cursors: dict[str, int] = {}

    findings: tuple[Finding, ...] = ()
    overflow: int = 0
    hold: Hold | None = None
    retries_used: int = 0
    fruitless_wakes: int = 0
    replied_at: float | None = None

    script_errors: int = 0
    error_explained_at: float | None = None

    @property
    def held(self) -> int:
        settling = self.watch.settling
        return len(self.findings) + self.overflow + bool(settling and settling.finding)

    @property
    def release_at(self) -> float | None:
        settling = self.watch.settling
        hold = self.hold.release_at if self.hold else None
        if settling and settling.finding:
            return settling.deadline if hold is None else min(hold, settling.deadline)
        return hold

    @property
    def snapshots(self) -> set[str]:
        """The digests whose bytes must stay in the store."""
        settling = self.watch.settling
        candidate = settling.candidate.seen if settling else None
        kept = (self.watch.seen, self.reported, candidate, *(f.snapshot for f in self.findings))
        return {snapshot.digest for snapshot in kept if snapshot}
