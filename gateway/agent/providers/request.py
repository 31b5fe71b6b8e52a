"""One model call over HTTP: reserved, sent, settled, and tried up to three times."""

import json
import math
import random
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import anyio
import anyio.lowlevel
import msgspec
from msgspec.structs import replace

from cron.ports import Clock, Wake
from cron.records.conversation import Usage
from cron.support.http.client import BodyTooLarge, read_body, retry_after
from cron.support.text import decode, one_line
from cron.support.units import MIB, MINUTE, Duration, roughly
from gateway.agent.providers.base import Target, Turn
from gateway.agent.providers.conversation import Conversation
from gateway.agent.providers.failures import NoReply, RequestError, classify, error_in
from gateway.agent.providers.prices import Prices

if TYPE_CHECKING:
    import httpx

MAX_RESPONSE = 8 * MIB
SHORTEST_TIMEOUT = 3 * MINUTE
# The pace that Anthropic's own client expects of a reply.
_TOKENS_A_MINUTE = 128_000 / 60
_PAUSES = (1.0, 4.0)
_LONGEST_PAUSE = 2 * MINUTE
_CONNECT_TIMEOUT = 10
_PICTURE_TOKENS = 4000
# Tokens that a server adds: its chat template, and its instructions for tool use.
_TEMPLATE_TOKENS, _TOOL_PROMPT_TOKENS = 128, 1024


class Caller:
    """Makes one wake's calls to one provider."""

    def __init__(
        self, client: "httpx.AsyncClient", target: Target, wake: Wake, prices: Prices, clock: Clock
    ) -> None:
        self._client, self._target, self._prices, self._clock = client, target, prices, clock
        self._meter, self._secrets = wake.meter, wake.secrets

    async def call(self, conversation: Conversation) -> Turn:
        """Raises AgentError or OverBudget."""
        body = conversation.request()
        text = json.dumps(body, ensure_ascii=False, separators=(",", ":"))
        payload = text.encode(errors="replace")
        # No token is shorter than a byte.
        most_input = len(payload) + (_TOOL_PROMPT_TOKENS if "tools" in body else _TEMPLATE_TOKENS)
        # A picture is charged by its size in pixels, which is bounded, and not by its bytes.
        each = _PICTURE_TOKENS * (12 if "4o-mini" in (self._target.model or "") else 1)
        most_input += sum(each - len(picture.base64) for picture in conversation.pictures)
        most_output = conversation.limit.tokens
        worst_usd = await self._prices.worst_case(self._target, most_input, most_output)
        pauses = iter(_PAUSES)
        while True:
            try:
                return await self._attempt(conversation, payload, worst_usd)
            except RequestError as error:
                pause, wait = next(pauses, None), error.retry_after or 0.0
                time_left = anyio.current_effective_deadline() - anyio.current_time()
                if not error.is_transient or not pause or wait > min(_LONGEST_PAUSE, time_left):
                    if wait:
                        error.args = (f"{error} It asks for a wait of {roughly(wait)}.",)
                    raise
                await self._clock.sleep(max(wait, pause * random.uniform(1, 1.25)))

    async def _attempt(
        self, conversation: Conversation, payload: bytes, worst_usd: float | None
    ) -> Turn:
        await anyio.lowlevel.checkpoint()
        await self._meter.reserve(self._target.identity, worst_usd)
        response, text = await self._post(conversation.url, payload, self._timeout(conversation))
        document = parse_json(text)
        with anyio.CancelScope(shield=True):
            if not await self._settle(conversation, document) and not response.is_success:
                await self._meter.refund(sent=True)
        if error_in(document) or not response.is_success:
            masked = self._secrets.mask(text)
            error = error_in(parse_json(masked)) or masked
            wait = _asked_wait(response.headers, self._clock.now())
            raise classify(self._target, response.status_code, error, response.headers, wait)
        try:
            return conversation.read_turn(document)
        except msgspec.ValidationError as error:
            problem = "not JSON" if document is None else error
            raise self._target.error(
                f"sent a reply that cannot be read ({problem}): "
                f"'{one_line(self._secrets.mask(text), 120)}'. "
                f"Check api and base_url under [providers.{self._target.name}]."
            ) from None

    def _timeout(self, conversation: Conversation) -> float:
        """Time for a reply of full length, less a minute of the wake's if a fallback needs it."""
        settings = self._target.settings
        minutes = math.ceil(conversation.limit.tokens / _TOKENS_A_MINUTE)
        left = (anyio.current_effective_deadline() - anyio.current_time()) / MINUTE
        if settings.fallback and left < minutes + 1:
            minutes = round(max(left, 0)) - 1
        return settings.timeout or max(minutes * MINUTE, SHORTEST_TIMEOUT)

    async def _post(self, url: str, payload: bytes, seconds: float) -> tuple["httpx.Response", str]:
        import httpx

        target, key = self._target, f"providers.{self._target.name}"
        headers = target.headers(self._secrets)
        try:
            with anyio.fail_after(seconds):
                async with self._client.stream(
                    "POST",
                    url,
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
            raise NoReply(
                target, f"cannot be reached at {target.host} ({_cause(error)}). {fix}"
            ) from None
        except TimeoutError:
            # Not asked again in this wake: it would be as slow, and each attempt may be billed.
            fix = f"If the model is just slow, raise {key}.timeout and the job's --timeout."
            raise target.error(f"timed out after {Duration(seconds)}. {fix}") from None
        except (httpx.HTTPError, OSError) as error:
            raise NoReply(target, f"broke off its reply ({_cause(error)}).") from None
        except BodyTooLarge:
            raise target.error(f"sent more than 8 MiB. Check {key}.base_url.") from None

    async def _settle(self, conversation: Conversation, document: Any) -> bool:
        """False if the reply does not say what it used."""
        if not isinstance(document, dict):
            return False
        try:
            tokens = conversation.read_usage(document)
        except msgspec.ValidationError:
            return False
        # Every prompt has tokens: zeros come from a server that does not count.
        if not (tokens.input or tokens.output or tokens.billed):
            return False
        if isinstance(named := document.get("model"), str):
            tokens = replace(tokens, model=named[:200])
        cost = await self._prices.cost(self._target, tokens)
        if cost is not None:
            self._prices.note_cost(self._target, cost)
        needs_price = cost is None and self._target.is_hosted
        await self._meter.settle(Usage(tokens.input, tokens.output, cost, needs_price))
        return True


def parse_json(text: str) -> Any:
    try:
        return msgspec.json.decode(text)
    except (msgspec.DecodeError, RecursionError):
        return None


def _asked_wait(headers: "httpx.Headers", now: float) -> float | None:
    wait = retry_after(headers, now)
    with suppress(ValueError):
        wait = float(headers.get("retry-after-ms", "")) / 1000
    return wait if wait and wait > 0 else None


def _cause(error: Exception) -> str:
    return one_line(str(error)) or type(error).__name__
