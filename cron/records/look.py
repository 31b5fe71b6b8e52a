"""What a tick saw at its sources, on its way from the steps to the gates and the ledger."""

from collections.abc import Mapping
from typing import Literal

from msgspec import Struct

from cron.records.finding import Finding, Findings, NetChange
from cron.records.item import ItemUpdate
from cron.records.memory import MonitorState, Position, Snapshot
from cron.records.repair import Repair
from cron.records.result import RunResult
from cron.records.run import Trace


class Page(Struct, frozen=True):
    """What a source gave. `url` is the address that answered, less any password.

    A look at several documents has them as `parts`, and no body. Each part's `origin` names the URL
    that it belongs to, if the job has several. A part with an `error` makes the look partial.
    """

    body: bytes
    content_type: str | None = None
    etag: str | None = None
    last_modified: str | None = None
    url: str | None = None
    # From a `Link` header.
    next_url: str | None = None
    # It is the last page that --monitor-pages allows, and links to another.
    has_more: bool = False
    parts: tuple["Page", ...] = ()
    origin: str = ""
    error: str | None = None
    # Where a log's next look begins.
    position: Position | None = None
    warnings: tuple[str, ...] = ()
    # A worker has sent this in place of bytes that the gateway has already.
    same: Snapshot | None = None

    @property
    def size(self) -> int:
        return sum(len(part.body) for part in self.parts or (self,))

    @property
    def all_warnings(self) -> tuple[str, ...]:
        return tuple(each for part in self.parts or (self,) for each in part.warnings)


class Followed(Struct, frozen=True):
    """What came of following a link. With `rest`, its site had asked to be left alone that long."""

    text: str = ""
    error: str = ""
    # Another try would end the same.
    is_final: bool = False
    rest: float = 0


class Links(Struct, frozen=True):
    """The pages that a step is given, by link. If it `is_offline`, no others will ever come."""

    read: Mapping[str, Followed] = {}
    is_offline: bool = False


class Past(Struct, frozen=True):
    """What a monitor's step needs of the store, beside the job's state and its item rows.

    `bodies` are deflated, by digest. `held` is the net change that is waiting for a wake, if any.
    `view` is the last look as the job's filters read it, packed, if that is still at hand.
    """

    bodies: Mapping[str, bytes] = {}
    settling: Findings = ()
    held: NetChange | None = None
    view: bytes | None = None
    # Those of the bodies that the caller has at hand as they were.
    inflated: Mapping[str, bytes] = {}


class MonitorVerdict(Struct, frozen=True):
    """`state` replaces the job's once the tick is recorded. Only `changed` opens the gate.

    The findings include the net changes that were settling and, with `supersedes`, the one that is
    held, and take their place. `recorded` is a first look with no news.
    """

    status: Literal["changed", "same", "settling", "recorded"]
    state: MonitorState
    detail: str
    found: Findings = ()
    supersedes: bool = False
    items: ItemUpdate | None = None
    # The job takes these options with the verdict, which was reached under them.
    repair: Repair | None = None


class Sighting(Struct, frozen=True):
    """A monitor's bytes, for its history. `deflated` is None if the store has them already."""

    snapshot: Snapshot
    deflated: bytes | None


class Report(Struct, frozen=True):
    """A report or a failure of another job, for a digest."""

    job_name: str
    at: float
    is_failure: bool
    text: str


class Collected(Struct, frozen=True):
    finding: Finding | None
    cursors: dict[str, int]


class WakeLine(Struct, frozen=True):
    """`text` is the output less the gate line's control keys. `state` is JSON, if it gave any."""

    text: str
    closed: bool = False
    state: str | None = None
    key: str | None = None
    urgent: bool = False
    warning: str | None = None


class Look(Struct, frozen=True):
    """What each gate was given, or None behind a closed one. `failure`: a source gave no answer."""

    collected: Collected | None = None
    monitor: MonitorVerdict | None = None
    sighting: Sighting | None = None
    script: WakeLine | None = None
    failure: RunResult | None = None
    trace: Trace = Trace()
    # How the job's heartbeat stands, in words.
    heartbeat: str | None = None
