"""What a step is given, and what comparing a look with the last one comes to."""

from collections.abc import Sequence
from datetime import UTC, tzinfo

from msgspec import Struct

from cron.formats import Document
from cron.formats.bundle import documents
from cron.monitor.rules import Rules
from cron.monitor.scan import Scan
from cron.records.finding import Finding, Findings
from cron.records.item import ItemChange, ItemRow
from cron.records.look import Links, Past
from cron.records.memory import MonitorState, Position, Snapshot
from cron.support.memory.compression import decompress
from cron.support.text import clip

SAME_BYTES = "the same bytes as before"
_LONGEST_SAMPLE = 8000


class Visit(Struct, frozen=True):
    """One look at a source. Its bytes are among the `Past`'s bodies.

    `wants_text` asks for what the monitor sees even if there is no news, and `force` for a finding
    of it. A change that starts to settle now is reported by `deadline` at the latest.
    """

    snapshot: Snapshot
    now: float
    zone: tzinfo = UTC
    force: bool = False
    wants_text: bool = False
    deadline: float = 0
    position: Position | None = None
    links: Links = Links()
    # No person will be told of what it finds.
    is_backtest: bool = False


class Turn(Struct, frozen=True):
    """All that one step has to go by."""

    rules: Rules
    state: MonitorState
    visit: Visit
    past: Past
    rows: Sequence[ItemRow]
    # The visit's documents, or else their scan. With neither, the bytes are as before.
    look: list[Document] | None
    scanned: Scan | None


class Comparison(Struct, frozen=True):
    """`found` includes what was settling, and `has_moved` says whether this look altered that."""

    state: MonitorState
    detail: str = ""
    found: Findings = ()
    has_moved: bool = False
    supersedes: bool = False
    # The filters keep nothing, and whether a lot has given way to that.
    is_empty: bool = False
    has_emptied: bool = False
    # It differs from the last look as a redesign would make it.
    is_suspect: bool = False
    warnings: tuple[str, ...] = ()
    # What happened to the items, hidden changes too, and the rows to write and to delete.
    changes: list[ItemChange] = []
    saved: list[ItemRow] = []
    deleted: tuple[int, ...] = ()
    # The links whose pages it would have read next.
    wanted: tuple[str, ...] = ()
    # For the job's script, the source's text before and now. `shown` is it for a reader.
    previous: str | None = None
    current: str | None = None
    shown: str | None = None
    # For the next look's `Past.view`.
    view: bytes | None = None
    # For the next state.
    reported: Snapshot | None = None


def documents_of(snapshot: Snapshot | None, past: Past) -> list[Document]:
    """There are none of a look that is no longer stored."""
    if not snapshot:
        return []
    if (raw := past.inflated.get(snapshot.digest)) is None:
        if not (deflated := past.bodies.get(snapshot.digest)):
            return []
        raw = decompress(deflated)
    return documents(raw, snapshot.content_type, snapshot.url)


def sample(text: str, max_input: int) -> str:
    """As much of a source's whole text as is worth showing when the news is something else."""
    return clip(text, min(_LONGEST_SAMPLE, max_input))


def as_it_stands(text: str, max_input: int, now: float, *, is_first: bool) -> Finding:
    return Finding.of("baseline" if is_first else "current", sample(text, max_input), now)
