"""What is sent to a model, what comes back, and how a call can fail."""

from typing import Any, Literal

from msgspec import Struct

from cron.records.picture import Pictures
from cron.records.reasons import Reason
from cron.support.errors import WakegateError

# In place of a prompt's pictures, for a model that takes none.
UNSEEN = "The finding has pictures that cannot be shown to you. Tell the user that it changed."


class Prompt(Struct, frozen=True):
    """With a JSON `schema`, the call has no tools and the reply's text is JSON.

    A server that can will enforce the schema, most surely if every property is required and
    `additionalProperties` is false. Others are only asked, so the caller must still validate.
    """

    system: str
    user: str
    schema: dict[str, Any] | None = None
    pictures: Pictures = ()

    @property
    def text(self) -> str:
        return f"{self.system}\n\n{self.user}"


class Section(Struct, frozen=True):
    heading: str
    body: str


class Reply(Struct, frozen=True):
    """`relayed`: every model failed and the fallback is relay, so the finding is the message."""

    text: str
    cut_off: bool = False
    relayed: bool = False
    saw_pictures: bool = False


class Usage(Struct, frozen=True):
    """Input includes cached tokens, and output includes reasoning. None is an unknown cost.

    `needs_price`: the cost is unknown, though the model is one that somebody charges for.
    """

    input_tokens: int
    output_tokens: int
    cost_usd: float | None
    needs_price: bool = False


class ToolCall(Struct, frozen=True):
    name: str
    arguments: str
    result: str
    is_error: bool = False


class Identity(Struct, frozen=True):
    provider: str
    model: str | None = None


class RequestedCall(Struct, frozen=True):
    """A tool call as the model made it. `arguments` is its text, which may not be valid JSON."""

    id: str
    name: str
    arguments: str


class SavedConversation(Struct, frozen=True, omit_defaults=True):
    """A wake's exchange with one model, to carry on later. `messages` are in its API's shape."""

    who: Identity
    api: str
    system: str
    messages: list[dict[str, Any]]
    # If it stopped in a turn of tool calls: those, and the text and is_error of the ones done.
    calls: tuple[RequestedCall, ...] = ()
    results: tuple[tuple[str, bool], ...] = ()
    turns_left: int = 0
    # What carries it on: the owner's word on the next call, or a further message.
    decision: Literal["approved", "denied", "expired"] | None = None
    next_message: str | None = None

    @property
    def prompt(self) -> Prompt:
        return Prompt(self.system, self.messages[0]["content"])


class ApprovalRequest(Struct, frozen=True):
    tool: str
    shown: str
    conversation: SavedConversation


class NeedsApproval(Exception):
    """The wake has stopped before a call that --approve names."""

    def __init__(self, request: ApprovalRequest) -> None:
        super().__init__(request.tool)
        self.request = request


class AgentError(WakegateError):
    """A wake that got no answer.

    `permanent`: it cannot pass by itself. `overflow`: the prompt exceeds the model's context.
    `refused`: the provider will never take this content, though it may take other content.
    `retry_after`: the seconds that the provider asked to be left alone.
    """

    def __init__(
        self,
        message: str,
        *,
        reason: Literal[Reason.MODEL_ERROR, Reason.BLOCKED_CONFIG] = Reason.MODEL_ERROR,
        permanent: bool = False,
        overflow: bool = False,
        refused: bool = False,
        retry_after: float | None = None,
    ) -> None:
        super().__init__(message)
        self.reason, self.overflow = reason, overflow
        self.refused, self.retry_after = refused, retry_after
        self.permanent = permanent or reason is Reason.BLOCKED_CONFIG


class OverBudget(WakegateError):
    """Raised by the meter. Agents let it pass: a fallback is bound by the same budget."""

    def __init__(self, message: str, until: float) -> None:
        super().__init__(message)
        self.until = until
