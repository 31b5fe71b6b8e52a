"""Serves the panel's two pages, their assets, and its feed."""

import functools
from pathlib import Path

from starlette.requests import Request
from starlette.responses import FileResponse, HTMLResponse, Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import Scope

# Importing a module registers its operations.
from gateway.panel import channels, form, job_page, news, overview, problems  # noqa: F401
from gateway.panel.feed import FEED_PATH, serve_feed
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


def panel_routes(service: Service) -> list[BaseRoute]:
    return [
        Route("/", _index),
        Route(FEED_PATH, functools.partial(serve_feed, service)),
        Route("/watched-page", serve_page),
        Mount("/assets", _Assets(directory=_HERE / "assets")),
    ]


def signin_page(status: int, *, after_bad_link: bool = False) -> Response:
    page = _signin_html()
    if after_bad_link:
        page = page.replace(" hidden></p>", f">{_BAD_LINK}</p>")
    return HTMLResponse(page, status, _UNCACHED)


@functools.cache
def _signin_html() -> str:
    return (_HERE / "signin.html").read_text()


async def _index(request: Request) -> Response:
    return FileResponse(_HERE / "index.html", headers=_UNCACHED)
