"""What is sent to a model, what comes back, and how a call can fail."""

from typing import Any, Literal

from msgspec import Struct

from cron.support.errors import WakegateError


class Prompt(Struct, frozen=True):
    """With a JSON `schema`, the call has no tools and the reply's text is JSON.

    A server that can will enforce the schema, most surely if every property is required and
    `additionalProperties` is false. Others are only asked, so the caller must still validate.
    """

    system: str
    user: str
    schema: dict[str, Any] | None = None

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
        reason: Literal["model_error", "blocked_config"] = "model_error",
        permanent: bool = False,
        overflow: bool = False,
        refused: bool = False,
        retry_after: float | None = None,
    ) -> None:
        super().__init__(message)
        self.reason, self.overflow = reason, overflow
        self.refused, self.retry_after = refused, retry_after
        self.permanent = permanent or reason == "blocked_config"


class OverBudget(WakegateError):
    """Raised by the meter. Agents let it pass: a fallback is bound by the same budget."""

    def __init__(self, message: str, until: float) -> None:
        super().__init__(message)
        self.until = until
