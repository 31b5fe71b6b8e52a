"""The routes: every operation, and the few that only HTTP has."""

from collections.abc import Sequence
from functools import partial

import anyio.to_thread
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import BaseRoute, Route

from cron.support.errors import Overloaded, WakegateError
from cron.support.units import MIB
from gateway.api.bodies import error_response, read_json
from gateway.api.events import EventStream
from gateway.api.hooks import Hooks
from gateway.api.metrics import Metrics
from gateway.api.pings import Pings
from gateway.panel.routes import ReadOnlyRoute, panel_routes
from gateway.service.admin.health import is_healthy
from gateway.service.core import Service
from gateway.service.dispatch import dispatch, status_of
from gateway.service.operation import OPERATIONS, Json

MAX_BODY = 20 * MIB
_RETRY_AFTER = 60


def build_routes(service: Service, events: EventStream, metrics: Metrics) -> list[BaseRoute]:
    methods: dict[str, list[str]] = {}
    for method, path in OPERATIONS:
        methods.setdefault(path, []).append(method)
    read_only = {each.path for each in OPERATIONS.values() if each.read_only_link}
    operate = partial(_operate, service)
    return [
        *(
            (ReadOnlyRoute if path in read_only else Route)(path, operate, methods=how)
            for path, how in methods.items()
        ),
        ReadOnlyRoute("/api/sessions/events", events, methods=["GET"]),
        Route("/healthz", partial(_health, service)),
        Route("/metrics", metrics.serve),
        Route("/openapi.json", partial(_openapi, service)),
        Route("/hooks/{job:path}", Hooks(service).receive, methods=["POST"]),
        Route("/ping/{rest:path}", Pings(service).receive, methods=["GET", "POST", "PUT"]),
        *panel_routes(service),
    ]


def build_app(service: Service, routes: Sequence[BaseRoute]) -> Starlette:
    async def as_json(request: Request, error: Exception) -> Response:
        if isinstance(error, HTTPException):
            return error_response(error.status_code, error.detail, error.headers)
        assert isinstance(error, WakegateError)
        headers = {"Retry-After": str(_RETRY_AFTER)} if isinstance(error, Overloaded) else None
        return error_response(status_of(error), service.setup.secrets.mask(str(error)), headers)

    app = Starlette(
        routes=routes, exception_handlers={HTTPException: as_json, WakegateError: as_json}
    )
    app.router.redirect_slashes = False  # Behind a proxy, it would redirect to plain http.
    return app


async def _operate(service: Service, request: Request) -> Response:
    is_write = request.method == "POST"
    given: Json = await read_json(request, MAX_BODY) if is_write else dict(request.query_params)
    if not is_write and "tag" in given:
        given["tag"] = request.query_params.getlist("tag")
    status, body = await dispatch(
        service, "POST" if is_write else "GET", request.scope["path"], given
    )
    return Response(body, status, media_type="application/json")


async def _health(service: Service, request: Request) -> Response:
    is_well = is_healthy(service)
    return JSONResponse({"healthy": is_well}, 200 if is_well else 503)


async def _openapi(service: Service, request: Request) -> Response:
    from gateway.api.openapi import describe_api

    base = service.loaded.config.gateway.public_base
    servers = {"servers": [{"url": base}]} if base else {}  # Or clients would miss its path.
    return JSONResponse(await anyio.to_thread.run_sync(describe_api) | servers)
