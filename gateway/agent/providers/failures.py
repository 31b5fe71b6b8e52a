"""What a provider's error means: its cause, its fix, and whether another attempt can help."""

import json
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
    r"|maximum context length|exceeds? (the )?(available )?context (window|size|limit|length)"
    r"|longer than the context length|input token count .{0,20}exceeds the maximum",
    re.I,
)
# In order: OpenAI and Azure; Anthropic; OpenRouter; Gemini; DeepSeek; Alibaba; Moonshot and Z.ai.
_REFUSED = re.compile(
    r"content[_ ](filter|policy|management policy)|ResponsibleAIPolicyViolation|invalid_prompt"
    r"|(bio|cyber)_policy|misalignment_policy_violation|violat\w+ our usage polic"
    r"|blocked by content filtering"
    r"|flagged_input|(input|prompt|content) was flagged"
    r"|PROHIBITED_CONTENT|block_?reason"
    r"|Content Exists Risk|data_?inspection_?failed|considered high risk|unsafe or sensitive",
    re.I,
)
# In order: Ollama; OpenRouter, under HTTP 404; vLLM; llama.cpp, under HTTP 500.
_NO_TOOLS = re.compile(
    r"does not support tools|support tool use|--enable-auto-tool-choice|requires --jinja", re.I
)
_NO_THINKING = re.compile(r"does not support thinking|think value .{1,20} is not supported", re.I)
_TOKEN_LIMIT = re.compile(r"max_(completion_|output_|new_)?tokens|in the (completion|output)", re.I)
_RETRY_DELAY = re.compile(r"""retryDelay\\*["']: ?\\*["'](\d{1,9}(?:\.\d+)?)s""")
_LONGEST_WAIT = 1e7


class RequestError(AgentError):
    """A request that failed. `is_transient`: another attempt is worth making."""

    is_transient = False


class NoReply(RequestError):
    is_transient = True

    def __init__(self, target: Target, text: str) -> None:
        super().__init__(str(target.error(text)))


class ErrorReply(RequestError):
    """An error from the server. `details` is all of it as text, and `status` its own code."""

    def __init__(self, target: Target, text: str, status: int, details: str) -> None:
        super().__init__(str(target.error(text)))
        self.status, self.details = status, details

    def objects_to(self, pattern: str) -> bool:
        """Whether the request was turned down for a field that matches."""
        is_about_form = self.status in (400, 422) and not (self.refused or self.overflow)
        return is_about_form and bool(re.search(pattern, self.details, re.I))

    @property
    def wants_fewer_tokens(self) -> bool:
        """OpenRouter's 402 and a small context both count the output limit in full."""
        return self.status in (400, 402, 422) and bool(_TOKEN_LIMIT.search(self.details))


def error_in(document: Any) -> Any:
    """The error that a body carries. OpenRouter's come under HTTP 200, and Gemini's in a list."""
    match document:
        case {"error": error} | [{"error": error}, *_] if error:
            return error
        case {"choices": [{"error": error}, *_]} if error:
            return error
    return None


def classify(
    target: Target, status: int, error: Any, headers: Mapping[str, str], wait: float | None
) -> ErrorReply:
    """`error` is the body's error, or else the body's text. Secrets in it are already masked."""
    code, details = _code(status, error), str(error)[:10_000]
    text = f"answered HTTP {status}{' with an error' if status < 300 else ''}: {explain(error)}."

    def reply(fix: str = "") -> ErrorReply:
        return ErrorReply(target, f"{text} {fix}".strip(), code, details)

    # First, as a refusal may quote the prompt, in which any of the other words may stand.
    if _is_refusal(code, error, details):
        found = reply("It refuses this content. Another provider, as a fallback, may take it.")
        found.refused = found.permanent = True
    elif code == 402 or _BILLING.search(details):
        found = reply("Check the account's credit and spend limit.")
        found.permanent = True
    elif code == 413 or (code != 429 and _OVERFLOW.search(details)):
        larger = f"raise providers.{target.name}.context_tokens"
        other = larger if target.api == "ollama" else "use a model with a larger context"
        found = reply(f"Lower --max-input, or {other}.")
        found.overflow = True
    elif fix := _missing_ability(details):
        found = reply(fix)
        found.permanent = True
    elif _may_pass(code, headers):
        found = reply()
        found.is_transient = True
    else:
        found = reply(fix := _lasting_fix(target, code, details))
        found.permanent = bool(fix)
    if not wait and (delay := _RETRY_DELAY.search(details)):
        wait = float(delay[1])
    found.retry_after = min(wait, _LONGEST_WAIT) if wait else None
    return found


def explain(error: Any) -> str:
    """The message, and the cause that OpenRouter passes on from the provider behind it."""
    if not isinstance(error, dict):
        return one_line(str(error), 300).rstrip(".") or "no explanation"
    said = explain(str(error.get("message") or error))
    match error.get("metadata"):
        case {"raw": raw, **rest} if raw:
            cause = raw if isinstance(raw, str) else json.dumps(raw, ensure_ascii=False)
            origin = one_line(str(rest.get("provider_name") or "upstream"), 60)
            return f"{said} ({origin}: {one_line(cause, 400)})"
        case {"provider_name": str(origin)}:
            return f"{said} ({one_line(origin, 60)})"
    return said


def _code(status: int, error: Any) -> int:
    """An error under HTTP 200 has its own code: a number, or in Responses a word."""
    match error:
        case {"code": int(code)} if status < 300:
            return code
        case {"code": "server_error"} if status < 300:
            return 500
        case {"code": "rate_limit_exceeded"} if status < 300:
            return 429
    return status


def _is_refusal(code: int, error: Any, details: str) -> bool:
    """A 403 that is not an API's own error may be a firewall's page about its content filter."""
    may_be = code < 300 or code in (400, 422, 451) or (code == 403 and isinstance(error, dict))
    return may_be and bool(_REFUSED.search(details))


def _missing_ability(details: str) -> str:
    if _NO_TOOLS.search(details):
        return "Use a model and a server that can call tools, or take --tools off the job."
    if _NO_THINKING.search(details):
        return "Use a model that can reason, or take --reasoning-effort off the job."
    return ""


def _may_pass(code: int, headers: Mapping[str, str]) -> bool:
    by_status = code in (408, 409, 429) or code >= 500
    return {"true": True, "false": False}.get(headers.get("x-should-retry", ""), by_status)


def workspace_fix(target: Target, code: int, details: str) -> str:
    """For Anthropic's 400 to a missing or malformed workspace, and its 404 to an unknown one."""
    is_unknown = code == 404 and target.settings.workspace_id and "workspace" in details.lower()
    if not (is_unknown or (code == 400 and "anthropic-workspace-id" in details)):
        return ""
    return (
        f"Set workspace_id under [providers.{target.name}] to an id from Settings > Workspaces in "
        "the Claude Console, or make a key for one workspace."
    )


def _lasting_fix(target: Target, code: int, details: str) -> str:
    key, variable = f"providers.{target.name}", target.settings.api_key_env
    if fix := workspace_fix(target, code, details):
        return fix
    # Gemini answers 400 to a bad key.
    if code in (401, 403) or (code == 400 and re.search("API_KEY_INVALID|valid API key", details)):
        if not variable:
            return f"It may need a key: set {key}.api_key_env."
        return f"Check the key in {variable} and its access, then run `wakegate gateway reload`."
    if code in (404, 405) or "model_not_found" in details:
        return f"Check the model's name, '{target.model}', and {key}.base_url."
    if 300 <= code < 400:
        return f"Redirects are not followed: put the final address in {key}.base_url."
    if code == 400 and "v1/responses" in details:
        return f'Set api = "responses" under [{key}].'
    if code == 400 and "max_tokens" in details and "max_completion_tokens" in details:
        return f"Check {key}.token_limit_field."
    if code == 400 and "anthropic-version" in details:
        return f'Try anthropic_version = "2023-06-01" under [{key}].'
    return ""
