"""Serves the panel's two pages, their assets, and its feed."""

import functools
from collections.abc import Iterable
from pathlib import Path

from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import Scope

# Importing a module registers its operations.
from gateway.panel import channels, form, job_page, news, overview, problems, shared  # noqa: F401
from gateway.panel.feed import FEED_PATH, serve_feed
from gateway.panel.pictures import PICTURE_PATH, serve_picture
from gateway.panel.watch import steps  # noqa: F401
from gateway.panel.watch.pointing import serve_page
from gateway.service.core import Service

_HERE = Path(__file__).parent
_UNCACHED = {"cache-control": "no-store"}
_BAD_LINK = "This link is not valid. <code>wakegate panel</code> prints a new one."


class _Assets(StaticFiles):
    """Always revalidated, so that a browser never mixes the modules of two versions."""

    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers["cache-control"] = "no-cache"
        return response


class ReadOnlyRoute(Route):
    """A route that a read-only link may GET. That link is refused on every other."""


def read_only_paths(routes: Iterable[BaseRoute]) -> set[str]:
    return {route.path for route in routes if isinstance(route, ReadOnlyRoute)}


def panel_routes(service: Service) -> list[BaseRoute]:
    return [
        ReadOnlyRoute("/", _index),
        Route(FEED_PATH, functools.partial(serve_feed, service)),
        Route(PICTURE_PATH, functools.partial(serve_picture, service)),
        Route("/watched-page", serve_page),
        Mount("/assets", _Assets(directory=_HERE / "assets")),
    ]


def signin_page(status: int, *, after_bad_link: bool = False) -> Response:
    page = _html("signin.html")
    if after_bad_link:
        page = page.replace(" hidden></p>", f">{_BAD_LINK}</p>")
    return HTMLResponse(page, status, _UNCACHED)


@functools.cache
def _html(name: str) -> str:
    return (_HERE / name).read_text()


async def _index(request: Request) -> Response:
    body = f'<body data-role="{request.scope.get("role", "owner")}">'
    return HTMLResponse(_html("index.html").replace("<body>", body), headers=_UNCACHED)
