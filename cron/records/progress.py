"""What a wake has done that must not be done again."""

from msgspec import Struct

from cron.records.conversation import SavedConversation
from cron.records.finding import Part


class Act(Struct, frozen=True):
    """A tool call that may have changed something. Its texts are cut short."""

    at: float
    tool: str
    arguments: str
    result: str


class Progress(Struct, frozen=True):
    """`conversation` is as of the last act, or None if it may not go on.

    `basis` is a digest of the options that it was had under. `part` is None for a follow-up.
    """

    acts: tuple[Act, ...]
    conversation: SavedConversation | None
    basis: str
    part: Part | None
    # The ids of the findings that the acts were for, until each is answered.
    findings: frozenset[int]
