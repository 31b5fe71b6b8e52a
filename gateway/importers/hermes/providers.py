"""From Hermes's model settings to [providers.hermes…] tables."""

import re
from typing import Any
from urllib.parse import urlsplit

from msgspec import Struct
from msgspec.structs import replace

from cron.support.credentials import looks_secret
from cron.support.text import VARIABLE, is_variable_name
from cron.support.urls import is_endpoint
from gateway.importers.additions import Additions, slug
from gateway.importers.hermes.record import Record
from gateway.importers.hermes.source import Hermes
from gateway.importers.notes import ImportNotes


class Endpoint(Struct, frozen=True):
    """`variables` may hold the key, and `key` is one written in the config."""

    url: str = ""
    variables: tuple[str, ...] = ()
    key: str = ""
    mode: str = ""
    model: str = ""


# Hermes's providers that take a plain key: the address, and the stems of their variables.
_KNOWN = {
    name: Endpoint(url, tuple(s if "TOKEN" in s else f"{s}_API_KEY" for s in stems.split()))
    for name, url, stems in (
        ("openrouter", "https://openrouter.ai/api/v1", "OPENROUTER"),
        ("openai-api", "https://api.openai.com/v1", "OPENAI"),
        ("anthropic", "https://api.anthropic.com/v1", "ANTHROPIC"),
        ("gemini", "https://generativelanguage.googleapis.com/v1beta/openai", "GOOGLE GEMINI"),
        ("deepseek", "https://api.deepseek.com/v1", "DEEPSEEK"),
        ("xai", "https://api.x.ai/v1", "XAI"),
        ("zai", "https://api.z.ai/api/paas/v4", "GLM ZAI Z_AI"),
        ("kimi-coding", "https://api.moonshot.ai/v1", "KIMI KIMI_CODING"),
        ("kimi-coding-cn", "https://api.moonshot.cn/v1", "KIMI_CN"),
        ("minimax", "https://api.minimax.io/anthropic", "MINIMAX"),
        ("minimax-cn", "https://api.minimaxi.com/anthropic", "MINIMAX_CN"),
        ("alibaba", "https://dashscope-intl.aliyuncs.com/compatible-mode/v1", "DASHSCOPE"),
        ("nvidia", "https://integrate.api.nvidia.com/v1", "NVIDIA"),
        ("huggingface", "https://router.huggingface.co/v1", "HF_TOKEN"),
        ("xiaomi", "https://api.xiaomimimo.com/v1", "XIAOMI"),
        ("kilocode", "https://api.kilo.ai/api/gateway", "KILOCODE"),
        ("opencode-zen", "https://opencode.ai/zen/v1", "OPENCODE_ZEN"),
        ("opencode-go", "https://opencode.ai/zen/go/v1", "OPENCODE_GO"),
        ("ollama-cloud", "https://ollama.com/v1", "OLLAMA"),
        ("lmstudio", "http://127.0.0.1:1234/v1", "LM"),
    )
}
KEY_VARIABLES = {name for endpoint in _KNOWN.values() for name in endpoint.variables}
_ALIASES = {"openai": "openai-api", "google": "gemini", "claude": "anthropic", "glm": "zai"}
_ALIASES |= dict.fromkeys(("ollama", "vllm", "llamacpp", "local"), "custom")
_NO_KEY = ("", "no-key-required")


class Providers:
    def __init__(self, hermes: Hermes, additions: Additions, our_default: str) -> None:
        self._hermes, self._additions, self._our_default = hermes, additions, our_default
        text = hermes.text
        self._main = self._name(text("model", "provider") or "auto")
        self._default = self._name(text("cron", "model_provider") or self._main)
        self._model = (
            text("cron", "model")
            or text("model", "default")
            or text("model", "model")
            or text("model")
            or hermes.variable("HERMES_MODEL")
        )

    def fields(self, job: Record, notes: ImportNotes) -> dict[str, str]:
        """The job's `provider` and `model`."""
        name = self._name(job.provider) if job.provider else self._default
        endpoint = self._endpoint(name, job.base_url)
        model = self._model or (endpoint.model if endpoint else "")
        if not (job.model or model) or not (name or endpoint):
            notes.blocks(
                "Hermes's config names no model for it. Set one up (`wakegate init --provider "
                "NAME --model NAME`), or pin one with `wakegate cron edit JOB --provider --model`."
            )
            return {"model": job.model}
        is_default = name == self._default and not job.base_url
        label = "hermes" if is_default else f"hermes-{slug(name) or 'custom'}"
        if not endpoint or _has_credential(endpoint.url):
            if label not in self._additions.existing("providers"):
                notes.blocks(_unusable(name, label, endpoint), explains=["provider"])
            return {"provider": label, "model": job.model or model}
        table = self._table(endpoint, _native(name, model), notes)
        label = self._additions.table("providers", label, table)
        if not job.model and job.model_snapshot not in ("", model):
            notes.differs(
                f"It was made under the model '{job.model_snapshot}', and now follows Hermes's "
                f"default, '{model}'. `wakegate cron edit JOB --model` pins one."
            )
        follows = is_default and (
            self._additions.default("provider", label) or label == self._our_default
        )
        provider = "" if follows and not job.provider else label
        return {"provider": provider, "model": _native(name, job.model)}

    def _name(self, given: str) -> str:
        name = given.strip().lower()
        if name != "auto":
            return name if self._named(name) else _ALIASES.get(name, name)
        if self._hermes.text("model", "base_url"):
            return "custom"
        keyed = (n for n, e in _KNOWN.items() if any(map(self._hermes.variable, e.variables)))
        return next(keyed, "")

    def _endpoint(self, name: str, url: str) -> Endpoint | None:
        hermes = self._hermes
        found = self._named(name) or _KNOWN.get(name)
        if name in _KNOWN and found:
            stem = re.sub("_API_KEY|_TOKEN", "", found.variables[0] if found.variables else "")
            found = replace(found, url=hermes.variable(f"{stem}_BASE_URL") or found.url)
        elif name == "custom" and not found:
            found = Endpoint(hermes.variable("CUSTOM_BASE_URL"))
        if found and name == self._main and not self._named(name):
            found = self._with_main_settings(name, found)
        if url and (found is None or _host(url) != _host(found.url)):
            # A key is never sent to a host other than the one that it was set up for.
            found = Endpoint() if found or not name else None
        if not found or not is_endpoint(url := (url or found.url).rstrip("/")):
            return None
        if not (found.key or found.variables):
            same = (e.variables for e in _KNOWN.values() if _host(e.url) == _host(url))
            found = replace(found, variables=next(same, self._named_after(url)))
        return replace(found, url=url)

    def _with_main_settings(self, name: str, found: Endpoint) -> Endpoint:
        given = self._entry(self._hermes.table("model"))
        # Hermes's example config has OpenRouter's address, which stays when the provider changes.
        elsewhere = {_host(e.url) for other, e in _KNOWN.items() if other != name}
        is_stale = name in _KNOWN and _host(given.url) in elsewhere - {_host(found.url)}
        keeps_url = not given.url or is_stale or name == "gemini"
        url = found.url if keeps_url else given.url
        twin = next(
            (e for e in map(self._entry, self._hermes.custom_providers) if e.url == url), found
        )
        if given.key or given.variables:
            twin = given
        return Endpoint(url, twin.variables or found.variables, twin.key, given.mode)

    def _named(self, name: str) -> Endpoint | None:
        wanted = slug(name.removeprefix("custom:"))
        for entry in self._hermes.custom_providers:
            known = (slug(self._hermes.expanded(entry.get(k))) for k in ("name", "provider_key"))
            if wanted and wanted in known and (found := self._entry(entry)).url:
                return found
        return None

    def _entry(self, entry: dict[Any, Any]) -> Endpoint:
        def first(*keys: str) -> str:
            return next(filter(None, (self._hermes.expanded(entry.get(k)) for k in keys)), "")

        key, variable = first("api_key"), first("key_env", "api_key_env")
        if isinstance(raw := entry.get("api_key"), str) and (named := VARIABLE.fullmatch(raw)):
            key, variable = "", named[1]
        return Endpoint(
            first("base_url", "url", "api").rstrip("/"),
            (variable,) if is_variable_name(variable) else (),
            "" if key in _NO_KEY else key,
            first("api_mode", "transport"),
            first("default_model", "model"),
        )

    def _named_after(self, url: str) -> tuple[str, ...]:
        """Hermes finds the key for api.groq.com in GROQ_API_KEY."""
        labels = (urlsplit(url).hostname or "").split(".")
        name = f"{labels[-2].upper()}_API_KEY" if len(labels) > 1 else ""
        return (name,) if name not in KEY_VARIABLES and self._hermes.variable(name) else ()

    def _table(self, endpoint: Endpoint, model: str, notes: ImportNotes) -> dict[str, Any]:
        url = endpoint.url
        is_anthropic = endpoint.mode == "anthropic_messages" or (
            not endpoint.mode and (url.endswith("/anthropic") or _host(url) == "api.anthropic.com")
        )
        if is_anthropic and not url.endswith("/v1"):
            url += "/v1"
        if endpoint.mode not in ("", "chat_completions", "anthropic_messages"):
            notes.differs(
                "Hermes used another API of this server. Here OpenAI's own host gets Responses, "
                "and any other chat completions, unless you set the provider's api."
            )
        limit = self._hermes.text("model", "max_tokens")
        table = {
            "api": "anthropic" if is_anthropic else "openai",
            "base_url": url,
            "model": model,
            "api_key_env": self._key_variable(endpoint, notes),
            "max_output_tokens": re.fullmatch(r"[0-9]{1,6}", limit) and int(limit),
        }
        return {key: value for key, value in table.items() if value}

    def _key_variable(self, endpoint: Endpoint, notes: ImportNotes) -> str | None:
        for name in endpoint.variables:
            if not endpoint.key and (value := self._hermes.variable(name)):
                return self._additions.secret(name, value)
        if endpoint.key:
            return self._additions.secret("HERMES_API_KEY", endpoint.key)
        if not endpoint.variables or endpoint.variables == _KNOWN["lmstudio"].variables:
            return None
        if not self._additions.get(name := endpoint.variables[0]):
            notes.blocks(
                f"Its provider's key, {name}, is not in Hermes's .env, and a sign-in cannot be "
                "imported. Add the key to .env, then run `wakegate gateway reload`.",
                checkable=True,
            )
        return name


def _native(provider: str, model: str) -> str:
    """Hermes takes OpenRouter's name for a model, and gives the vendor's own API its own."""
    vendor, _, rest = model.partition("/")
    if rest and provider in _KNOWN and _ALIASES.get(vendor, vendor) == provider:
        model = model if provider in ("openrouter", "nvidia") else rest
    return model.replace(".", "-") if provider == "anthropic" else model


def _host(url: str) -> str:
    return urlsplit(url).netloc.lower() if is_endpoint(url) else ""


def _has_credential(url: str) -> bool:
    return bool(urlsplit(url).password) or looks_secret(urlsplit(url).query)


def _unusable(name: str, label: str, endpoint: Endpoint | None) -> str:
    why = (
        "has a credential in its address, which does not belong in config.toml"
        if endpoint
        else "has no address and key that wakegate can use (a sign-in cannot be imported)"
    )
    return (
        f"Its provider, '{name}', {why}. Add [providers.{label}] to config.toml, or choose "
        "another with `wakegate cron edit JOB --provider`."
    )
