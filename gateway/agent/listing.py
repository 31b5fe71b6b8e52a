"""Checks a model's name against its provider's own list. No model is called, so it is free."""

import re
from datetime import UTC, datetime
from typing import Any, Literal, TypeVar
from urllib.parse import quote

import anyio
import msgspec
from msgspec import Struct

from cron.support.errors import did_you_mean
from cron.support.http.client import BodyTooLarge, new_client, read_body
from cron.support.secrets import Secrets
from cron.support.text import one_line
from cron.support.units import DAY
from gateway.agent.providers.base import Target
from gateway.agent.providers.failures import workspace_fix
from gateway.agent.providers.request import MAX_RESPONSE, parse_json

TIMEOUT = 5
_NOTICE = 30 * DAY
_T = TypeVar("_T")


class ModelWarning(Struct, frozen=True):
    """A `problem` needs action, and a `note` is worth knowing. The last sentence is the fix."""

    level: Literal["problem", "note"]
    text: str


class _Model(Struct, frozen=True):
    """`shutdown_date` is OpenAI's, `expiration_date` OpenRouter's, and the rest Anthropic's."""

    id: str
    owned_by: Any = None
    shutdown_date: Any = None
    expiration_date: Any = None
    retires_at: Any = None
    lifecycle: Any = None


class _List(Struct, frozen=True):
    data: list[_Model] | None


class _Unanswered(Exception):
    pass


async def check_model(target: Target, secrets: Secrets, now: float) -> ModelWarning | None:
    """None if all is well, or there is no list to go by. Azure's lists no deployments."""
    if target.api == "command" or target.is_azure or target.obstacles(secrets):
        return None
    try:
        with anyio.fail_after(TIMEOUT):
            return await _look_up(target, secrets, now)
    except (_Unanswered, TimeoutError) as error:
        cause = one_line(secrets.mask(str(error)), 200) or f"no answer in {TIMEOUT}s"
        return ModelWarning(
            "note",
            f"'{target.model}' could not be checked with provider '{target.name}' ({cause}). "
            f"See that {target.host} is up, then run `wakegate cron doctor`.",
        )


async def _look_up(target: Target, secrets: Secrets, now: float) -> ModelWarning | None:
    name = target.model or ""
    status, document = await _get(target, secrets, "/models")
    # OpenAI also answers 401 to a good key that is restricted to calling models.
    if status == 401 and "scope" not in str(document):
        variable = target.settings.api_key_env
        fix = f"Correct {variable} in .env" if variable else "Set api_key_env in its table"
        return ModelWarning(
            "problem",
            f"Provider '{target.name}' refuses {'its key' if variable else 'calls with no key'} "
            f"(HTTP 401). {fix}, then run `wakegate gateway reload`.",
        )
    if fix := workspace_fix(target, status, str(document)):
        text = f"Provider '{target.name}' cannot tell which workspace its key is for. {fix}"
        return ModelWarning("problem", text)
    listed = _read(document, _List) if status == 200 else None
    if listed is None:
        return None
    models = listed.data or []
    # llama.cpp answers to any name, and an OpenRouter preset is no model.
    if "@preset/" in name or (len(models) == 1 and models[0].owned_by == "llamacpp"):
        return None
    model = next((model for model in models if _is_named(target, model.id, name)), None)
    if model is None:  # An alias, or a model on a later page, is known only by its own address.
        status, document = await _get(target, secrets, f"/models/{quote(name, safe='/:')}")
        model = _read(document, _Model) if status == 200 else None
    return _retirement(target, model, now) if model else _unlisted(target, models)


def _is_named(target: Target, listed: str, name: str) -> bool:
    if target.is_ollama:
        return listed.lower() in (name.lower(), f"{name.lower()}:latest")
    # Gemini lists models/NAME, and OpenRouter takes a way of routing after the name.
    plain = re.sub(r"(:(online|nitro|floor|exacto))+$", "", name)
    return listed in (name, plain, f"models/{name}")


def _unlisted(target: Target, models: list[_Model]) -> ModelWarning:
    name = target.model or ""
    hint = did_you_mean(name, (one_line(model.id, 100) for model in models))
    fix = f"Run `ollama pull {name}`, or name" if target.is_ollama else "Name"
    return ModelWarning(
        "problem",
        f"Provider '{target.name}' does not list '{name}', which may be retired or misspelt."
        f"{hint} {fix} another with --model or under [providers.{target.name}].",
    )


def _retirement(target: Target, model: _Model, now: float) -> ModelWarning | None:
    end = _date(model.shutdown_date or model.expiration_date or model.retires_at)
    fix = f"Name another with --model or under [providers.{target.name}]."
    who = f"Provider '{target.name}'"
    if model.lifecycle == "retired":
        return ModelWarning("problem", f"{who} has retired '{target.model}'. {fix}")
    if end is None:
        is_deprecated = model.lifecycle == "deprecated"
        text = f"{who} has deprecated '{target.model}'. {fix}"
        return ModelWarning("note", text) if is_deprecated else None
    left = end.timestamp() - now
    verb = "shuts down" if left > 0 else "was to shut down"
    text = f"{who} {verb} '{target.model}' on {end.date()}. {fix}"
    return ModelWarning("problem" if left < _NOTICE else "note", text)


def _date(value: Any) -> datetime | None:
    try:
        moment = datetime.fromisoformat(value)
    except (TypeError, ValueError):
        return None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def _read(document: Any, shape: type[_T]) -> _T | None:
    try:
        return msgspec.convert(document, shape)
    except msgspec.ValidationError:
        return None


async def _get(target: Target, secrets: Secrets, route: str) -> tuple[int, Any]:
    client = await new_client()
    import httpx

    url, headers = target.url(route), target.headers(secrets)
    try:
        async with client, client.stream("GET", url, headers=headers) as response:
            body = await read_body(response, MAX_RESPONSE)
    except (httpx.HTTPError, httpx.InvalidURL, OSError, UnicodeError, BodyTooLarge) as error:
        raise _Unanswered(str(error) or type(error).__name__) from None
    if response.status_code == 429 or response.status_code > 501:
        raise _Unanswered(f"HTTP {response.status_code}")
    return response.status_code, parse_json(body.decode(errors="replace"))
