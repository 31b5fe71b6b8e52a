"""One model call over HTTP: reserved, sent, settled, and tried up to three times."""

import json
import random
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import anyio
import anyio.lowlevel
import msgspec

from cron.ports import Clock, Wake
from cron.records.conversation import Usage
from cron.support.http import BodyTooLarge, read_body, retry_after
from cron.support.text import decode, one_line
from cron.support.units import MIB, MINUTE, Duration, roughly
from gateway.agent import prices
from gateway.agent.providers.base import Conversation, Turn
from gateway.agent.providers.failures import Transient, error_in, judge

if TYPE_CHECKING:
    import httpx

MAX_RESPONSE = 8 * MIB
# Three attempts and their pauses fit in a wake's default ten minutes.
DEFAULT_TIMEOUT = 3 * MINUTE
_PAUSES = (1.0, 4.0)
_LONGEST_PAUSE = 2 * MINUTE
_CONNECT_TIMEOUT = 10
# Tokens that a server adds: its chat template, and its instructions for tool use.
_TEMPLATE_TOKENS, _TOOL_PROMPT_TOKENS = 128, 1024


class Caller:
    def __init__(
        self, client: "httpx.AsyncClient", conversation: Conversation, wake: Wake, clock: Clock
    ) -> None:
        self._client, self._conversation, self._clock = client, conversation, clock
        self._target, self._meter, self._secrets = conversation.target, wake.meter, wake.secrets

    async def next_turn(self) -> Turn:
        """Raises AgentError or OverBudget."""
        body = self._conversation.body
        text = json.dumps(body, ensure_ascii=False, separators=(",", ":"))
        payload = text.encode(errors="replace")
        # No token is shorter than a byte.
        most_input = len(payload) + (_TOOL_PROMPT_TOKENS if "tools" in body else _TEMPLATE_TOKENS)
        worst_usd = await prices.worst_case(self._target, most_input)
        for pause in _PAUSES:
            try:
                return await self._attempt(payload, worst_usd)
            except Transient as error:
                time_left = anyio.current_effective_deadline() - anyio.current_time()
                if error.wait > min(_LONGEST_PAUSE, time_left):
                    error.args = (f"{error} It asks for a wait of {roughly(error.wait)}.",)
                    raise
                await self._clock.sleep(max(error.wait, pause * random.uniform(1, 1.25)))
        return await self._attempt(payload, worst_usd)

    async def _attempt(self, payload: bytes, worst_usd: float | None) -> Turn:
        await anyio.lowlevel.checkpoint()
        await self._meter.reserve(self._target.identity, worst_usd)
        response, text = await self._post(payload)
        document = _parse(text)
        with anyio.CancelScope(shield=True):
            if not await self._settle(document) and not response.is_success:
                await self._meter.refund(sent=True)
        if error_in(document) or not response.is_success:
            masked = self._secrets.mask(text)
            error = error_in(_parse(masked)) or masked
            wait = _asked_wait(response.headers, self._clock.now())
            raise judge(self._target, response.status_code, error, response.headers, wait)
        try:
            return self._conversation.read_turn(document)
        except msgspec.ValidationError as error:
            problem = "not JSON" if document is None else error
            raise self._target.error(
                f"sent a reply that cannot be read ({problem}): "
                f"'{one_line(self._secrets.mask(text), 120)}'. "
                f"Check api and base_url under [providers.{self._target.name}]."
            ) from None

    async def _post(self, payload: bytes) -> tuple["httpx.Response", str]:
        import httpx

        target = self._target
        key, seconds = f"providers.{target.name}", target.settings.timeout or DEFAULT_TIMEOUT
        headers = self._conversation.headers(target.key(self._secrets))
        try:
            with anyio.fail_after(seconds):
                async with self._client.stream(
                    "POST",
                    self._conversation.url,
                    content=payload,
                    headers={"Content-Type": "application/json", **headers},
                    timeout=httpx.Timeout(None, connect=min(_CONNECT_TIMEOUT, seconds * 0.9)),
                ) as response:
                    return response, decode(await read_body(response, MAX_RESPONSE))
        except (
            httpx.ConnectError,
            httpx.ConnectTimeout,
            httpx.ProxyError,
            httpx.InvalidURL,
            UnicodeError,
        ) as error:
            with anyio.CancelScope(shield=True):
                await self._meter.refund(sent=False)
            fix = f"Check that it is running, and {key}.base_url."
            raise Transient(
                target, f"cannot be reached at {target.host} ({_cause(error)}). {fix}"
            ) from None
        except TimeoutError:
            fix = f"If the model is just slow, raise {key}.timeout."
            raise Transient(target, f"timed out after {Duration(seconds)}. {fix}") from None
        except (httpx.HTTPError, OSError) as error:
            raise Transient(target, f"broke off its reply ({_cause(error)}).") from None
        except BodyTooLarge:
            raise target.error(f"sent more than 8 MiB. Check {key}.base_url.") from None

    async def _settle(self, document: Any) -> bool:
        """False if the reply does not say what it used."""
        if not isinstance(document, dict):
            return False
        try:
            tokens = self._conversation.read_usage(document.get("usage"))
        except msgspec.ValidationError:
            return False
        # Every prompt has tokens: zeros come from a server that does not count.
        if not (tokens.input or tokens.output or tokens.billed):
            return False
        cost = await prices.cost(self._target, tokens)
        await self._meter.settle(Usage(tokens.input, tokens.output, cost))
        return True


def _parse(text: str) -> Any:
    try:
        return msgspec.json.decode(text)
    except (msgspec.DecodeError, RecursionError):
        return None


def _asked_wait(headers: "httpx.Headers", now: float) -> float | None:
    wait = retry_after(headers, now)
    with suppress(ValueError):
        wait = float(headers.get("retry-after-ms", "")) / 1000
    return min(wait, 1e7) if wait and wait > 0 else None


def _cause(error: Exception) -> str:
    return one_line(str(error)) or type(error).__name__
