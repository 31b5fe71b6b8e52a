"""What the pipeline asks of an agent, and what it lends one. The gateway supplies the agent."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, Protocol

from msgspec import Struct

from cron.errors import WakegateError
from cron.secrets import Secrets
from cron.spec import JobSpec

RELAY = "relay"


class Prompt(Struct, frozen=True):
    system: str
    user: str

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
    """Input includes cached tokens, and output includes reasoning. None is an unknown cost."""

    input_tokens: int
    output_tokens: int
    cost_usd: float | None


class ToolCall(Struct, frozen=True):
    name: str
    arguments: str
    result: str
    is_error: bool = False


class Identity(Struct, frozen=True):
    provider: str
    model: str | None = None


class AgentError(WakegateError):
    """`permanent`: it cannot pass by itself. `overflow`: the prompt exceeds the model's context."""

    def __init__(
        self,
        message: str,
        *,
        reason: Literal["model_error", "blocked_config"] = "model_error",
        permanent: bool = False,
        overflow: bool = False,
    ) -> None:
        super().__init__(message)
        self.reason, self.overflow = reason, overflow
        self.permanent = permanent or reason == "blocked_config"


class OverBudget(WakegateError):
    """Raised by the meter. Agents let it pass: a fallback is bound by the same budget."""

    def __init__(self, message: str, until: float) -> None:
        super().__init__(message)
        self.until = until


class Meter(Protocol):
    """One run's account. Every request is `reserve`, then `settle`, `refund` or neither.

    Neither means that the usage is unknown, as after a timeout: the reservation stands.
    """

    async def reserve(self, who: Identity, worst_usd: float | None) -> None:
        """Raises OverBudget. None is a model with no known price."""

    async def settle(self, usage: Usage) -> None: ...

    async def refund(self, *, sent: bool) -> None:
        """The request certainly cost nothing: an error status, or (not `sent`) no connection."""

    async def note_side_effect(self) -> None:
        """Call before anything that is unsafe to repeat."""

    def note_tool_call(self, call: ToolCall) -> None: ...

    def warn(self, text: str) -> None: ...


class Notepad(Protocol):
    """One job's notes. `set` raises Refusal past a size limit."""

    async def all(self) -> dict[str, str]: ...

    async def set(self, key: str, value: str) -> None: ...

    async def delete(self, key: str) -> bool: ...


@dataclass(frozen=True)
class Wake:
    """`env` is what the job's scripts get. Timeouts and cancels arrive as anyio cancellation."""

    spec: JobSpec
    prompt: Prompt
    env: Mapping[str, str]
    secrets: Secrets
    meter: Meter
    notepad: Notepad


class Agent(Protocol):
    def identify(self, spec: JobSpec) -> Identity:
        """Who is asked first. Never raises; the provider is RELAY when no model would be."""

    async def check(self, spec: JobSpec) -> list[str]:
        """Warnings about the job's provider, key, price, tools and skills. Raises Refusal."""

    async def briefing(self, spec: JobSpec) -> list[Section]:
        """The job's skills and its workdir's AGENTS.md. Raises AgentError."""

    async def price(self, spec: JobSpec, input_tokens: int, output_tokens: int) -> float | None:
        """Dollars for one such call, if known."""

    async def answer(self, wake: Wake) -> Reply:
        """Raises AgentError or OverBudget."""
