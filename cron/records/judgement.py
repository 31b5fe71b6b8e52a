"""The judge's verdicts on whether pieces of findings meet a job's --if."""

from msgspec import Struct

from cron.records.finding import Finding
from cron.records.run import Trace

# How many a job keeps. No run judges more, so none is forgotten before it has been used.
KEPT_JUDGEMENTS = 5000


class Piece(Struct, frozen=True):
    """One item, entry or change of a finding. `key` stands for its text and the question."""

    key: str
    label: str
    text: str
    title: str = ""


class Judgement(Struct, frozen=True, omit_defaults=True):
    """The verdict on a piece, whose `text` may be cut. `at` and `run_id` are of its last use."""

    key: str
    passed: bool
    reason: str
    text: str
    at: float
    run_id: str
    times: int = 1
    title: str = ""


class Screening(Struct, frozen=True):
    """What is left of each finding that was screened, by id: None if all of it is hidden.

    `reused` are the stored verdicts that it met again.
    """

    question: str
    left: dict[int, Finding | None]
    reused: tuple[Judgement, ...]
    trace: Trace
