"""How a run ended, before the ledger turns that into a row, holds, incidents and mail."""

from msgspec import Struct

from cron.records.conversation import ApprovalRequest, SavedConversation
from cron.records.incident import Stage
from cron.records.reasons import Reason
from cron.records.run import Outcome, Trace


class RunResult(Struct, frozen=True):
    outcome: Outcome
    reason: Reason | None = None
    message: str | None = None
    error: str | None = None
    # Where it went wrong.
    stage: Stage | None = None
    # A reply was recorded, which releases the part.
    replied: bool = False
    # The built-in relay stood in for a model.
    relayed: bool = False
    permanent: bool = False
    # No retry can help, as the part is too large for the model, or its provider refuses the text.
    overflow: bool = False
    refused: bool = False
    # No new try before this: a budget's window turns, or a provider's Retry-After ends.
    until: float = 0.0
    # The model was asked about a script error; what it said, if anything.
    explanation: str | None = None
    # The call that the wake stopped before.
    approval: ApprovalRequest | None = None
    # What led to the message, kept for replies to it.
    conversation: SavedConversation | None = None
    trace: Trace = Trace()


def failed(stage: Stage, reason: Reason, error: str) -> RunResult:
    return RunResult("failed", reason, error=error, stage=stage)


CANCELLED = RunResult("cancelled")
INTERRUPTED = RunResult(
    "interrupted", error="The process that was running it stopped before it finished.", stage="run"
)
