"""A finding is something that the owner must hear of. A part is what one wake is shown."""

import hashlib
from typing import Any, Literal, Self

from msgspec import Struct

from cron.records.item import ItemChange
from cron.records.memory import Snapshot
from cron.records.picture import MOST_SHOWN, Pictures

# `slot` is the empty finding of a job with no gate. `interim` is what came and went during a hold.
FindingKind = Literal[
    "slot",
    "script",
    "baseline",
    "change",
    "interim",
    "picture",
    "items",
    "lines",
    "current",
    "context",
    "digest",
]
FindingState = Literal["settling", "held"]


class NetChange(Struct, frozen=True):
    """The two looks that a monitor's diff lies between. A later change can extend it."""

    start: Snapshot
    end: Snapshot


class Finding(Struct, frozen=True, omit_defaults=True):
    """One row of the findings table. It is deleted when it is released.

    `text` can be megabytes, so the store lists findings without it, and without `current`.
    """

    kind: FindingKind
    at: float
    size: int = 0
    digest: str = ""
    text: str = ""
    # The source's text beside a monitor's change, for a wake that has room for it.
    current: str = ""
    # Both are 0 until it is stored. Findings are read in the order of `rank`.
    id: int = 0
    rank: int = 0
    state: FindingState = "held"
    times: int = 1
    urgent: bool = False
    # An alert has carried it raw, and need not again.
    told: bool = False
    # The output file of the run that found it. Findings of one tick share it.
    file: str | None = None
    # How many ticks' news it sums up. Each is allowed --max-parts.
    ticks: int = 1
    net: NetChange | None = None
    reverted: bool = False
    # The characters that answered parts have covered, and the parts that its tick has had.
    read: int = 0
    parts: int = 0
    # `text` is only some of it, and `file` has the rest.
    cut: bool = False
    # What `text` tells of, a block each, for a monitor of items. The store loads it only when
    # asked. If some fields changed `alike`, the last block is of those, and of all the rest.
    changes: tuple[ItemChange, ...] = ()
    alike: tuple[str, ...] = ()
    is_itemised: bool = False
    # It has passed the job's --if, or is not to be judged.
    screened: bool = False
    pictures: Pictures = ()

    @property
    def is_net(self) -> bool:
        """Whether it sums up changes, so that a later one may alter it or undo it."""
        return bool(self.net or self.is_itemised)

    @classmethod
    def of(cls, kind: FindingKind, text: str, at: float, **more: Any) -> Self:
        digest = hashlib.sha256(text.encode(errors="replace")).hexdigest()[:32]
        return cls(kind, at, len(text), digest, text, **more)


Findings = tuple[Finding, ...]


def pictures_in(findings: Findings) -> Pictures:
    return tuple(picture for finding in findings for picture in finding.pictures)[-MOST_SHOWN:]


class Part(Struct, frozen=True):
    """What one wake reads.

    `shown` are findings whose `text` is the share of each that this part holds. `rest` is every
    finding of the batch that is still to be read afterwards. `unread` are those that --max-parts
    gives up on, each with its whole text.
    """

    shown: Findings
    rest: Findings = ()
    unread: Findings = ()
    number: int = 1
    total: int = 1
    # The rank of the batch's last finding.
    through: int = 0

    @property
    def unread_size(self) -> int:
        return sum(finding.size - finding.read for finding in self.unread)
