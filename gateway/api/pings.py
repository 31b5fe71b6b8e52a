"""A heartbeat's URL. It takes the requests that Healthchecks' ping API does, and Uptime Kuma's."""

from collections.abc import Callable
from contextlib import suppress

import anyio
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, Response

from cron.records.heartbeat import Ping
from cron.support.text import decode, with_lf
from gateway.service.core import Service
from gateway.service.runs.heartbeat import accept_ping

BODY_LIMIT = 100_000
_BODY_DEADLINE = 30.0
_NAMED = {"": Ping("success"), "start": Ping("start"), "fail": Ping("fail"), "log": Ping("log")}
# Of ?status=. As in Uptime Kuma, any other word is a failure.
_WELL = {"", "up", "ok", "success", "0"}
_BAD_ENDING = "After the key, give nothing, /start, /fail, /log or an exit status from 0 to 255."


class Pings:
    def __init__(self, service: Service) -> None:
        self._service = service
        # Anyone can cause a lookup, so they queue here and not ahead of the owner's reads.
        self._one_lookup = anyio.Lock()

    async def receive(self, request: Request) -> Response:
        key, _, ending = request.path_params["rest"].strip().lower().partition("/")
        async with self._one_lookup:
            job_id = await self._service.read(lambda tx: tx.ping_keys.job_with(key))
        if job_id is None:
            return PlainTextResponse("not found", 404)
        if not (ping := _meaning(ending.strip("/"))):
            return PlainTextResponse(_BAD_ENDING, 400)
        statuses = {said.strip().lower() for said in request.query_params.getlist("status")}
        if ping.signal == "success" and not statuses <= _WELL:
            ping = Ping("fail")
        job = await self._service.read(lambda tx: tx.jobs.find(job_id))
        mask = self._service.setup.secrets_for(job.spec).mask
        body = _kept(await _tail(request), mask)
        body = body or _kept(request.query_params.get("msg", "").encode(errors="replace"), mask)
        await accept_ping(self._service, job_id, Ping(ping.signal, body, ping.exit_status))
        return PlainTextResponse("OK", headers={"Ping-Body-Limit": str(BODY_LIMIT)})


def _meaning(ending: str) -> Ping | None:
    if ending.isascii() and ending.isdigit() and len(ending) <= 3 and int(ending) <= 255:
        return Ping("fail", exit_status=int(ending)) if int(ending) else Ping("success")
    return _NAMED.get(ending)


async def _tail(request: Request) -> bytes:
    """A log's end says why it failed. No body, however long or slow, costs a ping its signal."""
    tail = bytearray()
    with anyio.move_on_after(_BODY_DEADLINE), suppress(ClientDisconnect):
        async for chunk in request.stream():
            tail += chunk
            del tail[: -2 * BODY_LIMIT]
    return bytes(tail)


def _kept(tail: bytes, mask: Callable[[str], str]) -> str:
    """Masked before it is cut, so that the cut leaves no half of a secret."""
    text = mask(with_lf(decode(tail))).replace("\0", "").strip()
    return text if len(tail) <= BODY_LIMIT else f"[… the start is cut …]\n{text[-BODY_LIMIT:]}"
