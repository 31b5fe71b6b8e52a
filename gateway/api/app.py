"""The routes."""

import anyio
import msgspec
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from cron.units import MIB
from gateway.service.core import Service
from gateway.service.dispatch import dispatch
from gateway.service.operation import OPERATIONS, Json

MAX_BODY = 20 * MIB
_BODY_DEADLINE = 30.0


def build_app(service: Service) -> Starlette:
    async def serve(request: Request) -> Response:
        is_write = request.method == "POST"
        given = (
            _json_object(await read_body(request, MAX_BODY)) if is_write else request.query_params
        )
        status, body = await dispatch(
            service, "POST" if is_write else "GET", request.url.path, given
        )
        return Response(body, status, media_type="application/json")

    methods: dict[str, list[str]] = {}
    for method, path in OPERATIONS:
        methods.setdefault(path, []).append(method)
    routes = [Route(path, serve, methods=allowed) for path, allowed in methods.items()]
    return Starlette(routes=routes, exception_handlers={HTTPException: _as_json})


async def read_body(request: Request, limit: int) -> bytes:
    too_large = HTTPException(413, f"The body is larger than the limit of {limit // MIB} MiB.")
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


def _json_object(body: bytes) -> Json:
    try:
        return msgspec.json.decode(body.removeprefix(b"\xef\xbb\xbf") or b"{}", type=Json)
    except (msgspec.MsgspecError, UnicodeError, RecursionError) as error:
        raise HTTPException(400, f"The body must be one JSON object: {error}.") from None


async def _as_json(request: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    return JSONResponse({"error": error.detail}, error.status_code, error.headers)
