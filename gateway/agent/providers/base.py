"""A provider as one job uses it, and the values that all APIs are read into."""

import re
from typing import Annotated, Any
from urllib.parse import urlsplit

from msgspec import Meta, Struct

from cron.records.conversation import AgentError, Identity, RequestedCall
from cron.support.notice import Notice
from cron.support.secrets import Secrets
from cron.support.text import one_line
from cron.support.urls import host_of
from gateway.config.providers import ProviderSettings

Json = dict[str, Any]
TokenCount = Annotated[int, Meta(ge=0, le=10**10)]

_AZURE_HOSTS = (".openai.azure.com", ".services.ai.azure.com", ".cognitiveservices.azure.com")
_FIRST_ANTHROPIC_VERSION = "2023-06-01"
_CLOSED = re.compile(r"\b(claude|gemini|grok)-|\bgpt-\d", re.I)
_ENDPOINT = re.compile(r"/(chat/completions|responses|messages|api/chat)$")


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

    @property
    def is_openai(self) -> bool:
        return f".{self._hostname}".endswith(".api.openai.com")

    @property
    def is_azure(self) -> bool:
        return self._hostname.endswith(_AZURE_HOSTS)

    @property
    def is_ollama(self) -> bool:
        return "ollama" in (self.name, self.settings.api) or self.host.endswith(":11434")

    @property
    def is_hosted(self) -> bool:
        """Whether calls are likely to be charged for. A local server may be a proxy to one."""
        if self.is_ollama or (self.model or "").endswith(":free"):
            return False
        is_public = (self.settings.base_url or "").lower().startswith("https:")
        return is_public or bool(self.settings.api_key_env or _CLOSED.search(self.model or ""))

    @property
    def bills_in_reply(self) -> bool:
        is_openrouter = self.name == "openrouter" or self._hostname.endswith("openrouter.ai")
        return is_openrouter and not (self.model or "").endswith(":free")

    @property
    def api(self) -> str:
        """The API to speak. The config's "openai" stands for whichever suits the server."""
        if self.settings.api not in (None, "openai"):
            return self.settings.api
        if self.is_openai or self._path.endswith("/responses"):
            return "responses"
        return "ollama" if self.is_ollama else "chat"

    @property
    def _hostname(self) -> str:
        return urlsplit(self.settings.base_url or "").hostname or ""

    @property
    def _path(self) -> str:
        return urlsplit(self.settings.base_url or "").path.rstrip("/")

    def url(self, route: str) -> str:
        """People paste a bare host, or a whole endpoint, as often as the base."""
        base = _ENDPOINT.sub("", self._path)
        if self.api == "ollama":
            base = base.removesuffix("/v1").removesuffix("/api")
            base += "" if route.startswith("/api/") else "/v1"
        elif self.api == "anthropic":  # Anthropic's own clients take a base without /v1.
            base = base.removesuffix("/v1") + "/v1"
        elif self.is_azure and base in ("", "/v1", "/openai"):
            base = "/openai/v1"
        elif not self._path:
            base += "/v1"
        return urlsplit(self.settings.base_url or "")._replace(path=base + route).geturl()

    def headers(self, secrets: Secrets) -> dict[str, str]:
        key, version = self.key(secrets), self.settings.anthropic_version
        bearer = {"Authorization": f"Bearer {key}"} if key else {}
        if self.api != "anthropic":
            return bearer
        headers = {"anthropic-version": version} | ({"x-api-key": key} if key else {})
        if workspace := self.settings.workspace_id:
            headers["anthropic-workspace-id"] = workspace
        return headers if version == _FIRST_ANTHROPIC_VERSION else headers | bearer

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
                Notice(
                    "Provider '{}' has no model. Set model = \"NAME\" under [providers.{}], or "
                    "give the job {--model}.",
                    self.name,
                    self.name,
                )
            )
        return found

    def error(self, text: str, *, permanent: bool = False, overflow: bool = False) -> AgentError:
        return AgentError(f"Provider '{self.name}' {text}", permanent=permanent, overflow=overflow)

    def refusal(self, why: str = "") -> AgentError:
        said = f": {one_line(why, 300).rstrip('.')}" if why.strip() else ""
        text = f"Provider '{self.name}' declined to answer{said}."
        return AgentError(text, permanent=True, refused=True)


class Tokens(Struct, frozen=True):
    """What one call used. `input` includes the cached tokens.

    `billed` is the provider's own figure in dollars, `fee` what a router adds to it, and `model`
    the name in the reply.
    """

    input: int
    output: int
    cache_read: int = 0
    cache_write: int = 0
    billed: float | None = None
    fee: float = 0.0
    model: str | None = None


Call = RequestedCall


class Result(Struct, frozen=True):
    call: Call
    text: str
    is_error: bool

    @property
    def labelled(self) -> str:
        """For APIs whose results have no error flag."""
        return f"Error: {self.text}" if self.is_error else self.text


class Turn(Struct, frozen=True):
    """`paused`: the provider wants the conversation sent again, to go on with it."""

    text: str
    calls: tuple[Call, ...] = ()
    cut_off: bool = False
    paused: bool = False
