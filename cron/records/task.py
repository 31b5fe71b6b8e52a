"""What a worker is asked to read for a run, and what it answers. Both are plain values."""

from typing import Literal

from msgspec import Struct

from cron.records.job import Job
from cron.records.look import Followed, Page, WakeLine
from cron.records.memory import Snapshot
from cron.records.run import Run


class Task(Struct, frozen=True):
    work: Literal["source", "links", "script"]
    job: Job
    run: Run
    is_dry: bool = False
    # As `SourceRequest.seen`.
    seen: Snapshot | None = None
    # Even one that the gateway has already.
    wants_body: bool = False
    links: tuple[str, ...] = ()


class Failure(Struct, frozen=True):
    """A SourceError."""

    message: str
    timed_out: bool = False
    may_pass: bool = False
    printed: bytes = b""


class Answer(Struct, frozen=True):
    """The worker's secrets are masked in all of it."""

    page: Page | None = None
    line: WakeLine | None = None
    failure: Failure | None = None
    followed: dict[str, Followed] = {}
