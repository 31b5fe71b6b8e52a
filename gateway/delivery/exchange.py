"""One bounded HTTP request to a service, and what its failures mean."""

import json
from collections.abc import Mapping
from typing import Any

import anyio
from msgspec import Struct

from cron.ports import Clock
from cron.support.http.client import BodyTooLarge, new_client, read_body, retry_after
from cron.support.secrets import Secrets
from cron.support.text import decode, one_line
from cron.support.units import DAY, KIB
from gateway.delivery.channel import DeliveryError

DEADLINE = 30.0
_MAX_REPLY = 256 * KIB
_LONGEST_WAIT = DAY
_PASSING_STATUSES = (408, 409, 425, 429)


class Reply(Struct, frozen=True):
    status: int
    text: str
    fields: dict[str, Any]
    """The body if it is a JSON object, else empty."""
    retry_after: float | None

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300


class Exchange(Struct, frozen=True):
    """`service` is the other side's name in error texts, and `secrets` masks what it answers."""

    service: str
    secrets: Secrets
    clock: Clock
    max_reply: int = _MAX_REPLY

    async def post_json(
        self,
        url: str,
        payload: object,
        headers: Mapping[str, str] | None = None,
        deadline: float | None = None,
    ) -> Reply:
        headers = {"Content-Type": "application/json", **(headers or {})}
        return await self.request(url, deadline, content=to_json(payload), headers=headers)

    async def request(
        self, url: str, deadline: float | None = None, method: str = "POST", **given: Any
    ) -> Reply:
        """`given` is for httpx. It follows no redirect, which would drop the body, or leak it."""
        deadline = deadline or DEADLINE
        try:
            with anyio.fail_after(deadline):
                async with (
                    await new_client() as client,
                    client.stream(method, url, **given) as response,
                ):
                    text = decode(await read_body(response, self.max_reply))
        except BodyTooLarge:
            text = "(a very long reply)"
        except TimeoutError:
            raise self._unreached(f"no answer within {deadline:g} s") from None
        # A bad host name or proxy setting raises more kinds of error than httpx's own.
        except Exception as error:
            cause = self.quote(str(error).replace(url, "its URL")) or type(error).__name__
            raise self._unreached(cause) from None
        wait = retry_after(response.headers, self.clock.now())
        return Reply(response.status_code, text.strip(), _json_object(text), wait)

    def _unreached(self, cause: str) -> DeliveryError:
        return DeliveryError(
            f"{self.service} could not be reached ({cause}). Check the network and the address."
        )

    def quote(self, said: object) -> str:
        line = one_line(self.secrets.mask(str(said)))
        return "".join(filter(str.isprintable, line)).rstrip(".")

    def failure(
        self,
        reply: Reply,
        said: object = None,
        *,
        fix: str | None = None,
        permanent: bool | None = None,
        wait: object = None,
    ) -> DeliveryError:
        """The error for a reply that is no success. `said` and `wait` come from its body."""
        words = self.quote(said or reply.text)
        answer = f"{self.service} answered {reply.status}"
        answer += " without accepting the message" if reply.ok else ""
        answer += f": {words}." if words else "."
        if permanent is None:
            permanent = 400 <= reply.status < 500 and reply.status not in _PASSING_STATUSES
        waits = [w for w in (wait, reply.retry_after) if isinstance(w, int | float) and w >= 0]
        if reply.status == 429:  # With no wait given, it still binds the whole channel.
            waits.append(0)
        return DeliveryError(
            f"{answer} {fix or _usual_fix(reply.status)}",
            permanent=permanent,
            retry_after=min(max(waits), _LONGEST_WAIT) if waits else None,
        )


def to_json(payload: object) -> bytes:
    # Unlike msgspec, this survives a lone surrogate.
    return json.dumps(payload, ensure_ascii=False).encode(errors="replace")


def _json_object(text: str) -> dict[str, Any]:
    try:  # Not msgspec, which refuses the lone surrogate of a quoted, cut emoji.
        value = json.loads(text)
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}


def _usual_fix(status: int) -> str:
    if 300 <= status < 400:
        return "Redirects are not followed: configure the final URL."
    if status == 429:
        return "It is limiting the rate: if this lasts, send less often."
    if status >= 500 or status in _PASSING_STATUSES:
        return "If this lasts, check that the service is up."
    return "Check the URL and its credentials."
