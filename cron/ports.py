"""The protocols that a run is written against. The gateway supplies the agent and the post."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

from cron.definition.spec import JobSpec
from cron.records.conversation import (
    Identity,
    Prompt,
    Reply,
    Section,
    ToolCall,
    Usage,
)
from cron.support.secrets import Secrets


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


class Clock(Protocol):
    def now(self) -> float:
        """Seconds since the epoch. May jump either way."""

    def monotonic(self) -> float: ...

    async def sleep(self, seconds: float) -> None: ...


class Post(Protocol):
    def channels(self, spec: JobSpec, *, for_alert: bool) -> list[str]: ...

    def split(self, channel: str, message: str, rest_at: str | None) -> list[str]:
        """The message in parts that the channel takes. Never raises."""
