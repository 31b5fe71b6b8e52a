"""Where a person joins a wake: a tool call that waits for approval, or a reply to a report."""

from typing import Literal

from msgspec import Struct

from cron.records.conversation import SavedConversation
from cron.records.finding import Part

ApprovalState = Literal["pending", "approved", "denied", "expired", "withdrawn"]


class Approval(Struct, frozen=True, omit_defaults=True):
    """A tool call that waits for its owner's yes. `shown` is its command or its arguments."""

    job_id: str
    run_id: str
    tool: str
    shown: str
    asked_at: float
    expires_at: float
    id: int = 0
    state: ApprovalState = "pending"
    answered_at: float | None = None
    answered_by: str | None = None
    # Set just before the approved call starts, so that it never starts again.
    is_used: bool = False
    # The follow-up whose answer it holds up, if it is not the wake of a job's findings.
    follow_up: int | None = None

    def state_at(self, now: float) -> ApprovalState:
        """A paused job, or a gateway that is down, records an expiry late."""
        return "expired" if self.state == "pending" and now >= self.expires_at else self.state


class PausedWake(Struct, frozen=True):
    """What is needed to carry on after an approval. `part` is None for a follow-up."""

    conversation: SavedConversation
    part: Part | None = None


class FollowUp(Struct, frozen=True, omit_defaults=True):
    """A reply to the report of `run_id`, kept until it is answered.

    The answer goes to `channel`, under the message `reply_to`.
    """

    job_id: str
    run_id: str
    text: str
    by: str
    due_at: float
    channel: str | None = None
    reply_to: str | None = None
    id: int = 0
    approval: int | None = None
    interruptions: int = 0


class Thread(Struct, frozen=True):
    """What a follow-up replies to. `conversation` is None once it is no longer kept."""

    by: str
    prompt: str
    report: str
    conversation: SavedConversation | None
