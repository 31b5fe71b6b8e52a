"""A provider as one job uses it, and what a conversation looks like on any HTTP API."""

from collections.abc import Sequence
from typing import Annotated, Any, Protocol
from urllib.parse import urlsplit

from msgspec import Meta, Struct

from cron.records.conversation import AgentError, Identity
from cron.support.secrets import Secrets
from cron.support.urls import host_of
from gateway.config.providers import ProviderSettings

Json = dict[str, Any]
TokenCount = Annotated[int, Meta(ge=0, le=10**10)]


class Target(Struct, frozen=True):
    name: str
    settings: ProviderSettings
    model: str | None

    @property
    def identity(self) -> Identity:
        return Identity(self.name, self.model)

    @property
    def host(self) -> str:
        """With the port, and without any credentials."""
        return host_of(self.settings.base_url or "").lower()

    def url(self, route: str, default_path: str = "/v1") -> str:
        """People paste a bare host, or the whole endpoint, as often as the base."""
        parts = urlsplit(self.settings.base_url or "")
        path = parts.path.rstrip("/").removesuffix(route) if parts.path.strip("/") else default_path
        return parts._replace(path=path + route).geturl()

    def key(self, secrets: Secrets) -> str | None:
        return secrets.get(self.settings.api_key_env) if self.settings.api_key_env else None

    def obstacles(self, secrets: Secrets) -> list[str]:
        """Why no request can be made, each with its fix."""
        found, variable, key = [], self.settings.api_key_env, self.key(secrets)
        if variable and not key:
            found.append(
                f"Provider '{self.name}' has no key: {variable} is not set. "
                f"Add {variable}=… to the home's .env, then run `wakegate gateway reload`."
            )
        if key and not (key.isascii() and key.isprintable()):
            found.append(f"{variable} holds a line break or a non-ASCII character. Copy it again.")
        if not self.model and self.settings.api != "command":
            found.append(
                f"Provider '{self.name}' has no model. "
                f'Set model = "NAME" under [providers.{self.name}], or give the job --model.'
            )
        return found

    def error(self, text: str, *, permanent: bool = False, overflow: bool = False) -> AgentError:
        return AgentError(f"Provider '{self.name}' {text}", permanent=permanent, overflow=overflow)


class Tokens(Struct, frozen=True):
    """`input` includes the cached tokens. `billed` is the provider's own figure in dollars."""

    input: int
    output: int
    cache_read: int = 0
    cache_write: int = 0
    billed: float | None = None


class Call(Struct, frozen=True):
    """`arguments` is the model's text, which may not be valid JSON."""

    id: str
    name: str
    arguments: str


class Result(Struct, frozen=True):
    call: Call
    text: str
    is_error: bool


class Turn(Struct, frozen=True):
    """`paused`: the provider wants the conversation sent again, to go on with it."""

    text: str
    calls: tuple[Call, ...] = ()
    cut_off: bool = False
    paused: bool = False


class Conversation(Protocol):
    """One wake's messages in an API's own shape. The readers raise msgspec.ValidationError."""

    target: Target
    url: str
    body: Json

    def headers(self, key: str | None) -> dict[str, str]: ...

    def read_usage(self, usage: object) -> Tokens: ...

    def read_turn(self, document: Json) -> Turn:
        """Adds the reply to the conversation. Raises AgentError if the model declined."""

    def add_results(self, results: Sequence[Result]) -> None: ...
