"""Reading a request's body within its limits, and the shape of an error."""

from collections.abc import Mapping

import anyio
import msgspec
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response

from cron.support.units import MIB
from gateway.service.operation import Json

_BODY_DEADLINE = 30.0


async def read_body(request: Request, limit: int) -> bytes:
    size = f"{limit // MIB} MiB" if limit >= MIB else f"{limit} bytes"
    too_large = HTTPException(413, f"The body is larger than the limit of {size}.")
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_large
    body = bytearray()
    try:
        with anyio.fail_after(_BODY_DEADLINE):
            async for chunk in request.stream():
                body += chunk
                if len(body) > limit:
                    raise too_large
    except (TimeoutError, ClientDisconnect):
        raise HTTPException(408, "The body did not arrive in time.") from None
    return bytes(body)


async def read_json(request: Request, limit: int) -> Json:
    body = await read_body(request, limit)
    try:
        return msgspec.json.decode(body.removeprefix(b"\xef\xbb\xbf") or b"{}", type=Json)
    except (msgspec.MsgspecError, UnicodeError, RecursionError) as error:
        raise HTTPException(400, f"The body must be one JSON object: {error}.") from None


def error_response(status: int, text: str, headers: Mapping[str, str] | None = None) -> Response:
    return JSONResponse({"error": text}, status, headers)
