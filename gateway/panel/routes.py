"""Serves the panel's two pages and their assets."""

from pathlib import Path

from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import Scope

_HERE = Path(__file__).parent


class _Assets(StaticFiles):
    """Always revalidated, so that a browser never mixes the modules of two versions."""

    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers["cache-control"] = "no-cache"
        return response


def panel_routes() -> list[BaseRoute]:
    return [Route("/", _index), Mount("/assets", _Assets(directory=_HERE / "assets"))]


def signin_page(status: int) -> Response:
    return _page("signin.html", status)


async def _index(request: Request) -> Response:
    return _page("index.html", 200)


def _page(name: str, status: int) -> Response:
    return FileResponse(_HERE / name, status, headers={"cache-control": "no-store"})
