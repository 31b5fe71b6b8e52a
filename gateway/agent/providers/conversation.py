"""One wake's exchange with a model: what every HTTP API has in common."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar

from msgspec import Struct

from cron.definition.spec import Effort
from cron.records.conversation import Prompt
from gateway.agent.providers.base import Json, Result, Target, Tokens, Turn
from gateway.agent.providers.failures import ErrorReply
from gateway.agent.providers.output_limit import OutputLimit
from gateway.agent.tools.base import Tool

_SCHEMA_FIELDS = r"response_format|json_schema|schema|\bformat\b|structured output|output_config"


class Transcript(Struct, frozen=True):
    """All that is needed to carry a conversation on later. It is plain JSON data."""

    api: str
    system: str
    messages: list[Json]


class Conversation(ABC):
    """`messages` are in the API's own shape, without the system prompt.

    They are the only history: each request is built from them afresh. The readers raise
    msgspec.ValidationError.
    """

    api: ClassVar[str]
    route: ClassVar[str]

    def __init__(
        self, target: Target, prompt: Prompt, tools: Sequence[Tool], effort: Effort | None
    ) -> None:
        self.target, self.tools, self.effort = target, tools, effort
        self.system, self.schema = prompt.system, prompt.schema
        self.limit = OutputLimit(target, effort)
        self.messages: list[Json] = [{"role": "user", "content": prompt.user}]

    @property
    def transcript(self) -> Transcript:
        return Transcript(self.api, self.system, list(self.messages))

    @property
    def url(self) -> str:
        return self.target.url(self.route)

    def add_user_message(self, text: str) -> None:
        self.messages.append({"role": "user", "content": text})

    def adapt(self, error: ErrorReply) -> bool:
        """Changes what the server objected to. False if the request would be the same."""
        if self.schema and error.objects_to(_SCHEMA_FIELDS):
            self.schema = None  # The system prompt states it too.
            return True
        return error.wants_fewer_tokens and self.limit.lower()

    @abstractmethod
    def body(self) -> Json:
        """The next request. Raises AgentError if the settings allow none."""

    @abstractmethod
    def read_usage(self, document: Json) -> Tokens: ...

    @abstractmethod
    def read_turn(self, document: Json) -> Turn:
        """Adds the reply, unless it was cut off. Raises AgentError if the model declined."""

    @abstractmethod
    def add_results(self, results: Sequence[Result]) -> None: ...
