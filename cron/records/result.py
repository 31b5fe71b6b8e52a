"""How a run ended, before the ledger turns that into a row, holds, incidents and mail."""

from msgspec import Struct

from cron.records.incident import Stage
from cron.records.run import Outcome


class RunResult(Struct, frozen=True):
    outcome: Outcome
    reason: str | None = None
    message: str | None = None
    error: str | None = None
    # Where it went wrong.
    stage: Stage | None = None
    # A reply was recorded, which releases the findings.
    replied: bool = False
    permanent: bool = False
    overflow: bool = False
    # When a budget's window turns.
    until: float = 0.0
    # The model was asked about a script error; what it said, if anything.
    explanation: str | None = None


def failed(stage: Stage, reason: str, error: str) -> RunResult:
    return RunResult("failed", reason, error=error, stage=stage)


INTERRUPTED = RunResult(
    "interrupted", error="The process that was running it stopped before it finished.", stage="run"
)
