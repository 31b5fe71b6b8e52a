"""ntfy: a button makes the reader's device post its token to a second topic, which is streamed."""

import json
from typing import TYPE_CHECKING

import anyio.lowlevel

from cron.records.chat import Update
from cron.support.http.client import new_client, retry_after
from cron.support.units import KIB, MINUTE
from gateway.chat.listener import Receiver
from gateway.delivery.account import RELOAD, Account
from gateway.delivery.channel import DeliveryError
from gateway.delivery.channels.ntfy import Topics
from gateway.delivery.exchange import DEADLINE, Reply

if TYPE_CHECKING:
    import httpx

# A server sends a keepalive every 45 s, unless its owner has changed that.
_LONGEST_SILENCE = 3 * MINUTE
_LONGEST_LINE = 256 * KIB


class NtfyListener:
    def __init__(self, account: Account) -> None:
        self._topics, self._exchange = Topics(account), account.exchange("ntfy")
        self.address = (self._topics.replies, *self._topics.login.values())
        # From the start of the server's cache: the inbox knows which taps it has had.
        self._since = "all"

    async def listen(self, receiver: Receiver) -> None:
        client = await new_client()
        import httpx

        url = httpx.URL(self._topics.stream).copy_merge_params({"since": self._since})
        headers = self._topics.login | {"Accept-Encoding": "identity"}
        timeout = httpx.Timeout(DEADLINE, read=_LONGEST_SILENCE)
        try:
            async with (
                client,
                client.stream("GET", url, headers=headers, timeout=timeout) as stream,
            ):
                self._check(stream)
                await self._read(stream, receiver)
        except (httpx.HTTPError, OSError) as error:
            cause = self._exchange.quote(error) or type(error).__name__
            raise DeliveryError(
                f"The connection to ntfy failed ({cause}). Check the network and the address."
            ) from None

    async def remove_buttons(self, tap: Update) -> None:
        """A notification cannot be edited. Its used buttons say that they are stale."""

    def _check(self, stream: "httpx.Response") -> None:
        if stream.status_code != 200:
            wait = retry_after(stream.headers, self._exchange.clock.now())
            is_denied = stream.status_code in (401, 403)
            fix = f"Set token_env to a token that may read the reply topic, {RELOAD}."
            reply = Reply(stream.status_code, "", {}, wait)
            raise self._exchange.failure(reply, fix=fix if is_denied else None)

    async def _read(self, stream: "httpx.Response", receiver: Receiver) -> None:
        rest = b""
        async for chunk in stream.aiter_raw():
            *lines, rest = (rest + chunk).split(b"\n")
            if len(rest) > _LONGEST_LINE:
                raise DeliveryError("ntfy sent a line that is too long. Check the address.")
            for line in lines:
                await self._take(line, receiver)
            await anyio.lowlevel.checkpoint()

    async def _take(self, line: bytes, receiver: Receiver) -> None:
        try:
            event = json.loads(line)
            kind, number = event["event"], str(event["id"])
        except (ValueError, LookupError, TypeError, RecursionError):
            return
        receiver.connected()
        if kind == "message":
            token = str(event.get("message")).strip()[:100]
            await receiver.receive(Update(f"tap {number}", chat="", token=token))
            self._since = number
