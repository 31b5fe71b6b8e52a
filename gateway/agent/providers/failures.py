"""What a provider's error means: its cause, its fix, and whether another attempt can help."""

import re
from collections.abc import Mapping
from typing import Any

from cron.records.conversation import AgentError
from cron.support.text import one_line
from gateway.agent.providers.base import Target

_BILLING = re.compile(
    r"insufficient_quota|credit_balance_exhausted|billing_error|spend_limit_(exceeded|reached)"
    r"|organization_usage_limit_exceeded|credit balance is too low|specified \w+ usage limits",
    re.I,
)
_OVERFLOW = re.compile(
    r"context_length_exceeded|exceed_context_size_error|prompt is too long"
    r"|maximum context length|exceeds? (the )?(available )?context (window|size|limit)",
    re.I,
)


class Transient(AgentError):
    """Worth another attempt, after at least `wait` seconds."""

    def __init__(self, target: Target, text: str, wait: float | None = None) -> None:
        super().__init__(str(target.error(text)))
        self.wait = wait or 0.0


def error_in(document: Any) -> Any:
    """The error that a body carries, as OpenRouter's do under HTTP 200."""
    match document:
        case {"error": error} if error:
            return error
        case {"choices": [{"error": error}, *_]} if error:
            return error
    return None


def judge(
    target: Target, status: int, error: Any, headers: Mapping[str, str], wait: float | None
) -> AgentError:
    """`error` is the body's error, or else the body's text. Secrets in it are already masked."""
    message, code = error, status
    if isinstance(error, dict):
        message = error.get("message") or error
        if status < 300 and isinstance(error.get("code"), int):
            code = error["code"]
    details = str(error)[:10_000]
    said = one_line(str(message), 300).rstrip(".") or "no explanation"
    text = f"answered HTTP {status}{' with an error' if status < 300 else ''}: {said}."
    if code == 402 or _BILLING.search(details):
        return target.error(f"{text} Check the account's credit and spend limit.", permanent=True)
    if code == 413 or (code != 429 and _OVERFLOW.search(details)):
        fix = "Lower --max-input, or use a model with a larger context."
        return target.error(f"{text} {fix}", overflow=True)
    by_status = code in (408, 409, 429) or code >= 500
    if {"true": True, "false": False}.get(headers.get("x-should-retry", ""), by_status):
        return Transient(target, text, wait)
    if fix := _lasting_fix(target, code, details):
        return target.error(f"{text} {fix}", permanent=True)
    return target.error(text)


def _lasting_fix(target: Target, code: int, details: str) -> str:
    key, variable = f"providers.{target.name}", target.settings.api_key_env
    if code in (401, 403):
        if not variable:
            return f"It may need a key: set {key}.api_key_env."
        return f"Check the key in {variable} and its access, then run `wakegate gateway reload`."
    if code in (404, 405):
        return f"Check the model's name, '{target.model}', and {key}.base_url."
    if 300 <= code < 400:
        return f"Redirects are not followed: put the final address in {key}.base_url."
    if code == 400 and "max_tokens" in details and "max_completion_tokens" in details:
        return f"Check {key}.token_limit_field."
    if code == 400 and "anthropic-version" in details:
        return f'Try anthropic_version = "2023-06-01" under [{key}].'
    return ""
